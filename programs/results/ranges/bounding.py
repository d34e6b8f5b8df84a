"""The infimum and supremum of one answer over the parameter values with positive evidence, and their attainment."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic, univariate
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import UndecidedError, is_zero
from exactprob.exact.closed.printing import form_text
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.extremes.optimum import Optimum, Point, Region, Sense, best_of, compare, ends_of
from exactprob.exact.extremes.reduction import Optimiser
from exactprob.exact.extremes.zeros import UnsolvedError, inside, may_vanish, zeros_of
from exactprob.exact.values import Enclosure
from exactprob.programs.results.arithmetic import scalar_in
from exactprob.programs.results.ranges.exceptions import Question
from exactprob.programs.results.ranges.faces import Face
from exactprob.support.errors import LimitError

_MOST_FACES_TRIED = 200
_BITS = 128


def extreme(parts: list[Bounding], optimiser: Optimiser, sense: Sense) -> tuple[Optimum, bool | None]:
    """The optimum, with a value for every parameter, and whether it is attained. If so, it is at that point."""
    # Among equals the first keeps its point.
    found = sorted((own.extreme(optimiser, sense) for own in parts), key=lambda own: (True, None, False).index(own[1]))
    best = best_of((optimum for optimum, _ in found), sense, optimiser.digits)
    verdicts = {verdict for optimum, verdict in found if not compare(optimum.value, best.value)}
    if True in verdicts and not isinstance(best.value, Enclosure):
        return best, True
    return best, verdicts.pop() if len(verdicts) == 1 else None


class Bounding:
    """A face's formula gives its infimum, since it holds on a dense part. The program says if that is attained."""

    def __init__(self, face: Face, question: Question) -> None:
        self.face, self.question = face, question
        if not face.fills_box:
            curve = " and ".join(f"{name} = {form_text(value)}" for name, value in face.fixed.items())
            raise LimitError(f"the answers may jump where {curve}; narrow the ranges to avoid that", face.faces.place)
        self.formula = self._answer(face)

    def _answer(self, face: Face) -> Scalar | float | None:
        """None if the evidence is 0."""
        if face.values is None:
            return None
        if isinstance(value := self.question.ask(face.values, face.fixed), InfiniteValue):
            return value.side * math.inf
        if value is None or (scalar := scalar_in(value)) is None:
            what = "is undefined" if value is None else "has no closed form"
            raise LimitError(
                f"the answer {what} at some values of the parameters, so it has no range", face.faces.place
            )
        return scalar

    @cached_property
    def _special(self) -> tuple[dict[str, list[Scalar]], bool]:
        """The values of each parameter at which a path closes or the answer jumps, and whether that is all."""
        face, is_complete = self.face, True
        equations = self.question.jumps(face)
        for edge in face.edges:
            try:
                equations += zeros_of(edge, face.box)
            except UnsolvedError:
                is_complete = False
        special = {name: [value for own, value in equations if own == name] for name in face.box}
        return special, is_complete and all(isinstance(value, mpq) for _, value in equations)

    @cached_property
    def _ordinary(self) -> dict[str, mpq]:
        """A point that is on no special value, and on no diagonal unless those are harmless."""
        (special, is_complete), point = self._special, {}
        for place, (name, ends) in enumerate(self.face.box.items()):
            tried = (inside(ends, parts) for parts in itertools.count(2 if is_complete else 2 + 5 * place))
            point[name] = next(own for own in tried if own not in special[name])
        return point

    def _within(self, point: Point) -> Face | None:
        fixed = self.face.fixed
        try:
            return self.face.faces.where({**{name: substitute(own, point) for name, own in fixed.items()}, **point})
        except ZeroDivisionError:
            return None

    def extreme(self, optimiser: Optimiser, sense: Sense) -> tuple[Optimum, bool | None]:
        assert self.formula is not None
        optimum = optimiser.optimum(self.formula, self.face.box, sense)
        if isinstance(optimum.value, Enclosure):
            is_sure = optimum.is_converged and all(map(self._is_regular, optimum.regions))
            point, verdict = optimum.point, True if is_sure else None
        else:
            point, verdict = self._attainment(optimum, optimiser, sense)
        return dataclasses.replace(optimum, point=self._whole({**self._ordinary, **point})), verdict

    def _whole(self, point: Point) -> Point:
        return {**point, **{name: _value_at(value, point) for name, value in self.face.fixed.items()}}

    def _attainment(self, optimum: Optimum, optimiser: Optimiser, sense: Sense) -> tuple[Point, bool | None]:
        pending: list[tuple[Point, Optimum]] = [({}, optimum)]
        is_complete = True
        for _ in range(_MOST_FACES_TRIED):
            fixed, own = pending.pop()
            is_complete &= own.is_complete
            for point in own.points:
                if attains := self._attains(point, optimum):
                    return point, True
                is_complete &= attains is not None
            for smaller, face, formula in self._alternatives(fixed, own):
                rival = optimiser.optimum(formula, face.box, sense).within(smaller)
                order = compare(rival.value, optimum.value)
                is_complete &= order is not None
                pending += [(smaller, rival)] if order == 0 else []
            if not pending:
                return optimum.point, False if is_complete and self._special[1] else None
        return optimum.point, None

    def _attains(self, point: Point, optimum: Optimum) -> bool | None:
        full = {**self._ordinary, **point}
        if any(isinstance(own, Algebraic) for own in full.values()):
            is_finite = not isinstance(optimum.value, float) or optimum.value == self.formula
            return True if is_finite and self._is_regular(full) else None
        if (face := self._within(full)) is None or (answer := self._answer(face)) is None:
            return False
        return None if (order := compare(answer, optimum.value)) is None else order == 0

    def _is_regular(self, region: Region) -> bool:
        """Whether it is proved that all over a small region the evidence is positive and the formula holds."""
        box = {name: own if isinstance(own, tuple) else ends_of(own, _BITS) for name, own in region.items()}
        box = {name: box.get(name, (own, own)) for name, own in self._ordinary.items()}
        fixed = {name: low for name, (low, high) in box.items() if low == high}
        if (face := self._within(fixed)) is None or (formula := self._answer(face)) is None:
            return False
        if self.question.jumps(self.face) and not _restricts_to(self.formula, fixed, formula):
            return False
        loose = {name: ends for name, ends in box.items() if name not in fixed}
        suspects = [*face.edges, *(parameter(name) - value for name, value in self.question.jumps(face))]
        return not any(may_vanish(own, loose) for own in suspects if loose.keys() >= set(symbols_of(own)))

    def _alternatives(self, fixed: Point, optimum: Optimum) -> Iterator[tuple[Point, Face, Scalar | float]]:
        """Where else the optimum may be attained: with other values for one parameter that sits on a special one."""
        special = self._special[0]
        names = (name for point in optimum.points for name, own in point.items() if own in special[name])
        if (name := next((name for name in names if name not in fixed), None)) is None:
            return
        taken = (point[name] for point in optimum.points if isinstance(point.get(name), mpq))
        for value in dict.fromkeys([*taken, *self.face.box[name], self._ordinary[name]]):
            smaller = {**fixed, name: value}
            if (face := self._within(smaller)) and (formula := self._restricted(face, smaller)) is not None:
                yield smaller, face, formula

    def _restricted(self, face: Face, fixed: Point) -> Scalar | float | None:
        """Where nothing jumps, putting numbers into the formulas spares a run."""
        evidence = self.face.values and self.face.values.evidence and scalar_in(self.face.values.evidence)
        if isinstance(evidence, Ratio) and isinstance(self.formula, Ratio) and not self.question.jumps(self.face):
            with contextlib.suppress(ZeroDivisionError):
                return substitute(self.formula, fixed) if substitute(evidence, fixed) != 0 else None
        return self._answer(face)


def _restricts_to(general: Scalar | float | None, fixed: Point, own: Scalar | float) -> bool:
    if general is None or isinstance(general, float) or isinstance(own, float):
        return general == own
    try:
        return is_zero(substitute(general, fixed) - own)
    except (ArithmeticError, UndecidedError):
        return False


def _value_at(value: Scalar, point: Point) -> Scalar | Algebraic:
    """A fixed parameter at a point. Where it follows an irrational coordinate, it is a function of that alone."""
    value = substitute(value, {name: own for name, own in point.items() if not isinstance(own, Algebraic)})
    if not isinstance(value, Ratio):
        return value
    root = point[value.symbols[0]]
    assert isinstance(root, Algebraic)
    return root.image(univariate(value.numerator), univariate(value.denominator))
