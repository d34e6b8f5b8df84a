"""Whether switching wins, when the host opens door 3. The host's own choice is an inference."""

from exactprob.models import UniformInt, model, nested, observe


def host(prize, pick):
    door = UniformInt(1, 3)
    observe(door not in (prize, pick))
    return door


@model
def monty_hall():
    prize = UniformInt(1, 3)
    observe(nested(host, prize, 1) == 3)
    return prize == 2
