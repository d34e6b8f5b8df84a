"""The infimum and supremum of one answer over the parameter values with positive evidence, and their attainment."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.normal import UndecidedError, is_zero
from exactprob.exact.closed.values import ClosedValue, InfiniteValue
from exactprob.exact.extremes.optimum import Optimum, Point, Sense, best_of, compare
from exactprob.exact.extremes.reduction import Optimiser
from exactprob.exact.values import Enclosure, Value
from exactprob.programs.results.ranges.faces import Faces
from exactprob.programs.results.values import PosteriorValues

Question = Callable[[PosteriorValues], Value | None]

_MOST_FACES_TRIED = 200


def scalar_of(value: Any) -> Any:
    """An answer as a scalar, math.inf or an Enclosure."""
    if isinstance(value, ClosedValue):
        return value.form
    return math.inf if isinstance(value, InfiniteValue) else value.number


class Bounding:
    """A formula gives the infimum, since the points at which it holds are dense. The program says if it is attained."""

    def __init__(self, faces: Faces, question: Question, optimiser: Optimiser) -> None:
        self.faces, self.question, self.optimiser = faces, question, optimiser

    def extreme(self, sense: Sense) -> tuple[Optimum, bool | None]:
        """The optimum, and whether it is attained. If it is exact and attained, its point attains it."""
        found = []
        for face in self.faces.with_own_formulas():
            found.append(self._attained(face, self._optimum(face, self._answer(face), sense), sense))
        # Among equals the first keeps its point.
        found.sort(key=lambda pair: (True, None, False).index(pair[1]))
        best = best_of((optimum for optimum, _ in found), sense, self.optimiser.digits)
        verdicts = {verdict for optimum, verdict in found if not compare(optimum.value, best.value)}
        if True in verdicts and not isinstance(best.value, Enclosure):
            return best, True
        return best, verdicts.pop() if len(verdicts) == 1 else None

    def _answer(self, fixed: Mapping[str, mpq]) -> Any:
        return scalar_of(self.question(self.faces.posterior(fixed)))  # type: ignore[arg-type]

    def _optimum(self, fixed: Point, function: Any, sense: Sense) -> Optimum:
        box = {name: ends for name, ends in self.faces.box.items() if name not in fixed}
        return self.optimiser.optimum(function, box, sense).within(fixed)

    def _holds(self, face: Point, point: Point) -> bool:
        """Whether the evidence is positive at a point, and the answer there is the limit of a face's formula."""
        if not self.faces.allows(point):
            return False
        smaller = self.faces.face_of(point)
        if not self.faces.can_jump or smaller == face:
            return True
        formula, actual = self._answer(face), self._answer(smaller)
        if any(isinstance(own, float | Enclosure) for own in (formula, actual)):
            return bool(formula == actual)
        try:
            return is_zero(substitute(formula, smaller) - actual)
        except (ZeroDivisionError, UndecidedError):
            # The smaller face is optimised by itself too, so nothing is lost.
            return False

    def _attained(self, face: Point, optimum: Optimum, sense: Sense) -> tuple[Optimum, bool | None]:
        faces = self.faces
        if isinstance(optimum.value, Enclosure):
            touched = {frozenset(own.items()) for region in optimum.regions for own in faces.touched(region)}
            is_sure = faces.is_plain and all(self._holds(face, dict(own)) for own in touched)
            return optimum, True if is_sure else None
        pending, is_complete = [(face, optimum)], faces.is_plain
        for _ in range(_MOST_FACES_TRIED):
            fixed, own = pending.pop()
            is_complete &= own.is_complete
            for point in own.regions:
                if self._holds(face, point) and (own.value != math.inf or self._is_infinite(point)):
                    return dataclasses.replace(optimum, point=point), True
            for smaller in self._alternatives(fixed, own):
                rival = self._optimum(smaller, self._restricted(face, smaller), sense)
                order = compare(rival.value, optimum.value)
                is_complete &= order is not None
                pending += [(smaller, rival)] if order == 0 else []
            if not pending:
                return optimum, False if is_complete else None
        return optimum, None

    def _is_infinite(self, point: Point) -> bool:
        """Only a loop can give an infinite answer."""
        full = {**self.faces.inside, **point}
        is_rational = all(isinstance(value, mpq) for value in full.values())
        return self.faces.can_jump and (not is_rational or self._answer(full) == math.inf)

    def _alternatives(self, fixed: Point, optimum: Optimum) -> list[Point]:
        """Where else the optimum may be attained: with other values for one parameter that sits on a special one."""
        faces = self.faces
        special = itertools.chain.from_iterable(map(faces.face_of, optimum.regions))
        if (name := next((name for name in special if name not in fixed), None)) is None:
            return []
        taken = (point[name] for point in optimum.regions if isinstance(point.get(name), mpq))
        options = ({**fixed, name: value} for value in dict.fromkeys([*taken, *faces.box[name], faces.inside[name]]))
        return [option for option in options if faces.allows(option)]

    def _restricted(self, face: Point, smaller: Point) -> Any:
        if not self.faces.can_jump and (formula := self._answer(face)) != math.inf:
            with contextlib.suppress(ZeroDivisionError):
                return substitute(formula, smaller)
        return self._answer(smaller)
