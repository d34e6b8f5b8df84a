"""What can be computed on one box of a patch: its values on a grid, and bounds on discs and on tails."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, ctx
from gmpy2 import mpq

from exactprob.exact.closed.balls import rational_ball
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature import intervals as iv
from exactprob.exact.quadrature.conditions import Condition, constant_sign
from exactprob.exact.quadrature.discs import Disc, Discs
from exactprob.exact.quadrature.evaluation import Arithmetic, Evaluator, Grids, Image
from exactprob.exact.quadrature.formulas import Formula
from exactprob.exact.quadrature.regions import Box, Patch, Span
from exactprob.exact.quadrature.reshaping import reshaped
from exactprob.exact.quadrature.rewriting import substituted
from exactprob.exact.quadrature.tails import Growth, Monomial, Tails, extent

UNBOUNDED = arb(0, math.inf)

# About how many microseconds an operand takes in each arithmetic. Budgets count these, so that answers are repeatable.
_DISC_WORK, _TAIL_WORK, _INTERVAL_WORK, _GRID_WORK = 7, 30, 3, 0.3


class Bound(NamedTuple):
    """A ball around an integral, which is `UNBOUNDED` if none is known or if it is proved to diverge."""

    ball: arb
    diverges: bool = False


def is_logarithmic(span: Span) -> bool:
    """Whether nodes are spaced in log t. A power of t is then entire, however many decades the span has."""
    return 0 < 4 * span.low <= span.high < math.inf


def end_of(span: Span) -> int:
    """The power of X in the coordinate: 1 if the span reaches to ∞, −1 if to 0, and otherwise 0."""
    return 1 if span.high == math.inf else -int(span.low == 0)


@functools.lru_cache(maxsize=512)
def _gauss_legendre(count: int, _bits: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = zip(*(arb.legendre_p_root(count, k, weight=True) for k in range(count)), strict=True)
    return np.array(nodes, dtype=object), np.array(weights, dtype=object)


class Chart:
    """A patch with its formulas prepared. Each method gives one entry for each of `numbers`."""

    def __init__(self, patch: Patch, blow_ups: int = 0) -> None:
        self.patch, self.blow_ups = patch, blow_ups
        self.numbers = list(patch.integrands)
        common = formulas.common_factor(list(patch.integrands.values()))
        self._formulas = (common, *(integrand / common for integrand in patch.integrands.values()))
        self._evaluators: dict[tuple[tuple[Formula, ...], type, int], Evaluator] = {}
        self._discs, self._tails, self._grids = Discs(len(patch.axes)), Tails(len(patch.axes)), Grids()
        self._shapes: dict[int, list[tuple[Formula, Formula]]] = {}
        self._growths: dict[tuple[Formula, Box], Growth] = {}
        self._intervals = iv.Intervals()
        self.work = self.grid_work = 0.0

    def _evaluator(self, given: tuple[Formula, ...], arithmetic: Arithmetic[Image]) -> Evaluator[Image]:
        if (key := (given, type(arithmetic), ctx.prec)) not in self._evaluators:
            self._evaluators[key] = Evaluator(given, self.patch.axes, arithmetic)
        return self._evaluators[key]

    def _scale(self, axis: int, span: Span) -> tuple[bool, arb, arb]:
        """Whether the coordinate is the exponential of centre + half·z, or that itself, for z in [−1, 1]."""
        low, high = map(rational_ball, span)
        if in_logs := axis >= self.patch.counts and is_logarithmic(span):
            low, high = low.log(), high.log()
        return in_logs, (low + high) / 2, (high - low) / 2 if in_logs else rational_ball((span.high - span.low) / 2)

    def _on_discs(self, given: tuple[Formula, ...], box: Box, radii: Sequence[int]) -> list[Disc | None]:
        def seed(axis: int) -> Disc:
            in_logs, centre, half = self._scale(axis, box[axis])
            line = self._discs.line(axis, centre, half * radii[axis])
            return Disc(line, None) if in_logs else Disc(None, line)

        evaluator = self._evaluator(given, self._discs)
        before, images = evaluator.operands, evaluator(list(zip(box, radii, strict=True)), seed)
        self.work += _DISC_WORK * (evaluator.operands - before + 10)
        return images

    def discs(self, box: Box, radii: Sequence[int]) -> list[Disc | None]:
        """The integrands on a bounded box's polydisc |zᵢ| ≤ radiiᵢ, times its measure. The integral is their mean."""
        common, *others = self._on_discs(self._formulas, box, radii)
        if common is None:
            return [None] * len(others)
        for axis, span in enumerate(box):
            in_logs, centre, half = self._scale(axis, span)
            line = self._discs.line(axis, centre, half * radii[axis]) if in_logs else None
            common = self._discs.times(common, Disc(line, self._discs.constant(2 * half + self._whole(axis)).factor))
        return [other and self._discs.times(common, other) for other in others]

    def _whole(self, axis: int) -> int:
        return int(axis < self.patch.counts)

    def _growth(self, formula: Formula, box: Box) -> Growth:
        def seed(axis: int) -> Growth:
            (low, high), end = box[axis], end_of(box[axis])
            scale = iv.point(low if end > 0 else high) if end else iv.between(low, high)
            return self._tails.coordinate(axis, scale, end)

        if (formula, box) not in self._growths:
            evaluator = self._evaluator((formula,), self._tails)
            before, (growth,) = evaluator.operands, evaluator(box, seed)
            assert growth is not None
            self._growths[formula, box] = growth
            self.work += _TAIL_WORK * (evaluator.operands - before + 10)
        return self._growths[formula, box]

    def _shapes_of(self, position: int) -> list[tuple[Formula, Formula]]:
        """Ways to write an integrand for real bounds, as a factor that others may share and the rest."""
        if position not in self._shapes:
            shared, own = self._formulas[0], self._formulas[1 + position]
            if any(formulas.is_call(base, "exp") and base.symbols for base, _ in formulas.factors_of(own)[1]):
                shared, own = shared * own, formulas.ONE
            is_sum = len(self.patch.axes) == self.patch.counts
            self._shapes[position] = [(f, own) for f in dict.fromkeys((shared if is_sum else reshaped(shared), shared))]
        return self._shapes[position]

    def _on_intervals(self, formula: Formula, box: Box) -> iv.Interval:
        evaluator = self._evaluator((formula,), self._intervals)
        before, (image,) = evaluator.operands, evaluator(box, lambda axis: iv.between(*box[axis]))
        self.work += _INTERVAL_WORK * (evaluator.operands - before + 10)
        return image or iv.EVERYTHING

    def tail(self, box: Box, position: int) -> Bound:
        """A bound on one integral from real values alone. No span may be all of (0, ∞)."""
        shapes = self._shapes_of(position)
        if all(span.high < math.inf for span in box):
            measure = math.prod(span.high - span.low + self._whole(axis) for axis, span in enumerate(box))
            size = iv.times(iv.times(*(self._on_intervals(own, box) for own in shapes[0])), iv.point(measure))
            if iv.TINY < (largest := iv.magnitude(size)[1]) < iv.INFINITY:
                return Bound(arb(0, iv.to_ball(largest)))
        for shape in shapes:
            shared, own = (self._growth(formula, box) for formula in shape)
            bound = self._integrated(self._tails.times(shared, own), box)
            if bound.diverges or bound.ball.is_finite():
                break
        return bound

    def _integrated(self, value: Growth, box: Box) -> Bound:
        if law := self._tails.ceiling(value.log):
            size = iv.ZERO
            for monomial, c in value.series.items():
                whole = tuple(a + b for a, b in zip(monomial, law.monomial, strict=True))
                size = iv.plus(size, iv.times(c, self._measure(whole, box)))
            if (largest := iv.magnitude(size)[1]) < iv.INFINITY:
                return Bound(arb(0, (iv.to_ball(largest) * iv.to_ball(law.level).exp()).upper()))
        (top, c), floor = self._tails.leading(value.series), self._tails.floor(value.log)
        if not floor or not iv.sign(c):
            return Bound(UNBOUNDED)
        # ∫ X^p·ℓ^β·dX/X diverges from (p, β) = (0, −1) on, and so does its sum.
        ends = [(axis, end) for axis, span in enumerate(box) if (end := end_of(span))]
        orders = [(top[2 * axis] + floor.monomial[2 * axis] + end, top[2 * axis + 1]) for axis, end in ends]
        return Bound(UNBOUNDED, any(order >= (0, -1) for order in orders))

    def _measure(self, monomial: Monomial, box: Box) -> iv.Interval:
        """From 0 to a bound on a monomial's integral. ∫ X^(−q)·dX/X = 1/q, and a sum has its first term besides."""
        measure = iv.UNIT
        for axis, span in enumerate(box):
            if not (end := end_of(span)):
                measure = iv.times(measure, iv.point(span.high - span.low + self._whole(axis)))
                continue
            decay, logs = -mpq(monomial[2 * axis] + end), monomial[2 * axis + 1]
            if decay <= 0:
                return iv.NIL, iv.INFINITY
            if logs > 0:
                decay /= 2
                measure = iv.times(measure, extent((-decay, logs)))
            measure = iv.times(measure, iv.point((span.low if end > 0 else span.high) / decay + self._whole(axis)))
        return measure

    def ceiling(self, box: Box) -> arb:
        """An upper bound on the values of the first integrand, which may be infinite."""
        given, bound = (self.patch.integrands[self.numbers[0]],), arb(math.inf)
        if all(span.high < math.inf for span in box) and (disc := self._on_discs(given, box, [1] * len(box))[0]):
            model = disc.flat()
            if (bound := (model.centre + model.spread).upper()).is_finite() and model.sign:
                return bound
        high = self._tails.values(self._tails.flat(self._growth(given[0], box)))[1]
        return bound if bound < iv.to_ball(high) else iv.to_ball(high)

    def holds(self, condition: Condition, box: Box) -> bool | None:
        """Whether a condition is true all over a box, or false. None if that is not known."""
        formula, axes = condition.formula, self.patch.axes
        used = [axis for axis, name in enumerate(axes) if name in formula.symbols]
        if fixed := {axes[axis]: formulas.rational(box[axis].low) for axis in used if box[axis].low == box[axis].high}:
            try:
                (image,) = substituted([formula], fixed)
            except ZeroDivisionError:
                # Only a limit of a cell that does not hold this count divides by 0 here.
                return False
            if not image.symbols:
                return constant_sign(image) >= condition.is_strict
        box = tuple(span if axis in used else Span(mpq(1), mpq(1)) for axis, span in enumerate(box))
        if all(span.high < math.inf for span in box):
            (disc,) = self._on_discs((formula,), box, [1] * len(box))
            if disc and disc.sign:
                return disc.sign > 0
        if Span(mpq(0), math.inf) in box:
            return None
        growth = self._growth(formula, box)
        sign = self._tails.sign(growth.series) or self._tails.sign(self._tails.flat(growth))
        return sign > 0 if sign else None

    def point(self, box: Box, shares: Sequence[float]) -> tuple[list[arb], arb]:
        """The point so far along each axis, and the measure by which `discs` multiplies the integrands there."""
        point, measure = [], arb(1)
        for axis, (span, share) in enumerate(zip(box, shares, strict=True)):
            in_logs, centre, half = self._scale(axis, span)
            own = centre + half * (2 * share - 1)
            if self._whole(axis):
                own = arb(int(span.low) + int(share * int(span.high - span.low + 1)))
            point.append(own.exp() if in_logs else own)
            measure *= (2 * half + self._whole(axis)) * (point[-1] if in_logs else 1)
        return point, measure

    def values(self, points: Sequence[Sequence[arb]]) -> list[list[arb]]:
        """At each point: the integrands' common factor, what is left of each, and the conditions."""
        given = (*self._formulas, *(own.formula for own in self.patch.conditions))
        columns = [np.array(column, dtype=object) for column in zip(*points, strict=True)]
        images = self._evaluator(given, self._grids)([None] * len(columns), columns.__getitem__)
        return np.array([np.broadcast_to(np.asarray(own, dtype=object), len(points)) for own in images]).T.tolist()

    def grid_cost(self, counts: Sequence[int]) -> float:
        evaluator = self._evaluator(self._formulas, self._grids)
        each = evaluator.mixed_operands + 2 * len(self._formulas)
        return _GRID_WORK * math.prod(counts) * each * max(1, ctx.prec / 200)

    def rule(self, box: Box, counts: Sequence[int]) -> list[arb]:
        """The tensor Gauss–Legendre rule with so many nodes on each real axis, summed over every whole count."""
        points, weights = [], []
        for axis, (span, count) in enumerate(zip(box, counts, strict=True)):
            if self._whole(axis):
                own = np.array([arb(int(span.low) + step) for step in range(count)], dtype=object)
                weight = np.full(count, arb(1), dtype=object)
            else:
                (nodes, weight), (in_logs, centre, half) = _gauss_legendre(count, ctx.prec), self._scale(axis, span)
                own, weight = nodes * half + centre, weight * half
                if in_logs:
                    weight = weight * (own := np.exp(own))
            shape = [count if other == axis else 1 for other in range(len(box))]
            points.append(own.reshape(shape))
            weights.append(weight.reshape(shape))
        evaluator = self._evaluator(self._formulas, self._grids)
        before, (common, *others) = (
            evaluator.operands,
            evaluator(list(zip(box, counts, strict=True)), points.__getitem__),
        )
        alone = evaluator.operands - before - evaluator.mixed_operands
        cost = self.grid_cost(counts) + alone * (3 + 3 * _GRID_WORK * max(counts, default=1)) + 100
        self.work, self.grid_work = self.work + cost, self.grid_work + cost
        weighed = functools.reduce(np.multiply, weights, np.array(arb(1), dtype=object)) * common
        return [_dot(np.asarray(weighed, dtype=object), np.asarray(other, dtype=object)) for other in others]


def _dot(weighed: np.ndarray, factor: np.ndarray) -> arb:
    """The axes on which the factor does not depend are summed first."""
    level = tuple(axis for axis in range(weighed.ndim) if not factor.ndim or factor.shape[axis] == 1)
    return np.sum(np.asarray(weighed.sum(axis=level, keepdims=True), dtype=object) * factor)
