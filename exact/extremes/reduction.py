"""The optimum over a box, brought down to faces on which an exact method or a search can finish."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar, symbols_of
from exactprob.exact.closed.normal import simplified
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes import univariate
from exactprob.exact.extremes.calculus import Equation, without_rooted_squares
from exactprob.exact.extremes.intervals import Effort
from exactprob.exact.extremes.multilinear import corner_optimum, is_multilinear
from exactprob.exact.extremes.objective import Objective, halves
from exactprob.exact.extremes.optimum import GREATEST, Bounds, Box, Optimum, Point, Sense, best_of
from exactprob.exact.extremes.search import Search
from exactprob.support.progress import report

# About 3 seconds.
SEARCH_EFFORT = 500_000
_EFFORT_A_FACE = 1_000
_MOST_PARAMETERS_FOR_CORNERS = 5

# A function, its box, and the parameters that were fixed on the way to it.
_Problem = tuple[Scalar, Box, Point]


class Optimiser:
    """For functions with values within `bounds`. Where one is undefined, its limits count.

    The result is exact for a rational function of one parameter, for one that is linear-fractional in each, and
    wherever monotonicity leads to those or to a point. Otherwise it is an enclosure, with fewer than `digits` digits if
    `effort` operations on intervals do not suffice.

    >>> from exactprob.exact.closed.ratios import parameter
    >>> p = parameter("p")
    >>> best = Optimiser(17).optimum(3 * p * (1 - p) ** 2, {"p": (mpq(1, 5), mpq(9, 10))}, GREATEST)
    >>> best.value, best.point
    (mpq(4,9), {'p': mpq(1,3)})
    """

    def __init__(self, digits: int, bounds: Bounds = (-math.inf, math.inf), effort: int = SEARCH_EFFORT) -> None:
        self.digits, self.bounds, self.most_effort = digits, bounds, effort
        self._effort = Effort()
        self._objectives: dict[tuple[object, ...], Objective] = {}

    def optimum(self, function: Scalar | float, box: Box, sense: Sense) -> Optimum:
        """No range may be a single point. A float is ±math.inf."""
        effort, most = self._effort, self._effort.spent + self.most_effort
        pending: list[_Problem] = [(function, box, {})]
        found, unsolved, seen, is_complete = [], [], set(), True
        while pending:
            report("bounding an answer over the ranges")
            function, box, fixed = pending.pop()
            if (key := (function, *box.items(), frozenset(fixed.items()))) in seen:
                continue
            seen.add(key)
            if isinstance(function, Form) and function.symbols:
                function, kinks = without_rooted_squares(function, box)
                if kinks:
                    pending += [(function, half, fixed) for half in halves(box, *kinks[0])]
                    continue
                function = simplified(function)
            if exact := _exact(function, box, sense):
                found += [own.within(fixed) for own in exact]
                continue
            objective = self._objective(function, box)
            effort.spent += _EFFORT_A_FACE + form_size(function)
            faces, keeps_all = _deciding_faces(objective, sense) if effort.spent < most else ([], True)
            limits = [objective.limit(dict([face])) for face in faces]
            if limits and not any(limit is None for limit in limits):
                pending += [
                    (limit, box, {**fixed, name: end}) for limit, (name, end) in zip(limits, faces, strict=True)
                ]
                is_complete &= keeps_all
            elif utmost := self._utmost(objective, sense):
                found.append(utmost.within(fixed))
            else:
                unsolved.append((objective, fixed))
        for done, (objective, fixed) in enumerate(unsolved):
            share = (most - effort.spent) // (len(unsolved) - done)
            found.append(Search(objective, sense, self.digits).run(effort.spent + share).within(fixed))
        best = best_of(found, sense, self.digits)
        return dataclasses.replace(best, is_complete=is_complete)

    def _objective(self, function: Scalar, box: Box) -> Objective:
        key = function, *box.items()
        if key not in self._objectives:
            self._objectives[key] = Objective(function, box, self.bounds, self._effort)
        return self._objectives[key]

    def _utmost(self, objective: Objective, sense: Sense) -> Optimum | None:
        """A face or corner on which the function is at its bound. A search could only come ever nearer to it."""
        goal = self.bounds[sense == GREATEST]
        return next(
            (Optimum.at(goal, place) for place in _sides_and_corners(objective) if objective.limit(place) == goal), None
        )


def _exact(function: Scalar, box: Box, sense: Sense) -> list[Optimum]:
    if not symbols_of(function):
        return [Optimum.at(function, {})]
    if not isinstance(function, Ratio):
        return []
    if len(function.symbols) == 1:
        return univariate.candidates(function, *box[function.symbols[0]])
    return [corner_optimum(function, box, sense)] if is_multilinear(function) else []


def _deciding_faces(objective: Objective, sense: Sense) -> tuple[list[Equation], bool]:
    """Faces of which one holds an optimum, and whether any other optimum is on a line from there along an axis."""
    box, straight = objective.box, []
    for name, ends in box.items():
        if trend := objective.trend(name):
            return [(name, ends[trend * sense == GREATEST])], True
        straight += [name] if trend == 0 else []
    if straight:
        return [(straight[0], end) for end in box[straight[0]]], True
    pair = next((pair for pair in itertools.combinations(box, 2) if objective.has_open_contours(*pair)), None)
    if pair is not None and objective.is_finite():
        return [(name, end) for name in pair for end in box[name]], False
    return [], True


def _sides_and_corners(objective: Objective) -> Iterator[Point]:
    box = objective.box
    yield from (
        {name: at} for name, at in objective.faces if isinstance(at, mpq) and box[name][0] <= at <= box[name][1]
    )
    if 1 < len(box) <= _MOST_PARAMETERS_FOR_CORNERS:
        yield from (dict(zip(box, corner, strict=True)) for corner in itertools.product(*box.values()))
