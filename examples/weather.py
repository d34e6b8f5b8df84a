"""The weather on each day, from what somebody did: a hidden Markov model."""

from exactprob.models import choice, model, observe

WEATHER = ["rain", "sun"]
NEXT = {"rain": [0.7, 0.3], "sun": [0.2, 0.8]}
ACTIVITY = {"rain": [0.1, 0.9], "sun": [0.8, 0.2]}


@model
def weather(seen=("walk", "shop", "shop", "walk")):
    days = []
    for activity in seen:
        days.append(choice(WEATHER, NEXT[days[-1]] if days else [0.4, 0.6]))
        observe(choice(["walk", "shop"], ACTIVITY[days[-1]]) == activity)
    return days
