"""Small networks are solved before the later stages of the search start, so each strategy brings some forward."""

import math

from exactprob.credal.inference.search import bounds, branching, orders, solver, targets, vectors
from exactprob.credal.inference.search.relaxation import Relaxation

STRATEGIES = ["as shipped", "levels", "collapse", "grouping", "drops", "any order"]


def _shuffled(search, start, *_):
    order = list(start.order)
    search._random.shuffle(order)
    return Relaxation(start.model, order), 0


def _walked(search, start, *_):
    for _ in range(10):
        start = Relaxation(start.model, search._neighbour(start))
    return start, 0


def follow(strategy, monkeypatch):
    if strategy == "as shipped":
        return
    begin = targets.Target.begin

    def review_and_begin(target):
        target.review(10**8)
        begin(target)

    monkeypatch.setattr(targets.Target, "begin", review_and_begin)
    # With poor incumbents, a bound that cuts too much off changes the answer.
    monkeypatch.setattr(targets.Target, "_climb", lambda *_: None)
    monkeypatch.setattr(vectors, "_PAIRS_WORTH_FLOATS", 10)
    if strategy != "collapse":
        monkeypatch.setattr(targets, "collapsed", lambda model, _: model)
    if strategy not in ("collapse", "grouping"):
        monkeypatch.setattr(targets, "grouped", lambda model, _: model)
    if strategy == "levels":
        monkeypatch.setattr(solver, "_EARLY_LADDER", 0.7)
        monkeypatch.setattr(bounds, "_LEAST_RUNG_EFFORT", 100_000)
    else:
        start = branching.Search.__init__

        def start_with_sweeps(search, *arguments):
            start(search, *arguments)
            search._sweep_credit = math.inf

        monkeypatch.setattr(branching.Search, "__init__", start_with_sweeps)
        monkeypatch.setattr(branching, "_FEW", 0)
    if strategy in ("any order", "grouping"):
        monkeypatch.setattr(orders.Orders, "improved", _shuffled if strategy == "any order" else _walked)
