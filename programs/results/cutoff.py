"""Enclosures for a program in which a loop or an unbounded count was cut off.

The true measure is the captured one, of total W, plus an unknown one of total at most R, which lies in the variables'
types. By Hölder's inequality its integral of |X|ᵏ is at most ‖X‖ₖqᵏ·R^(1 − 1/q). Each enclosure holds for every such
unknown measure.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NoReturn

import gmpy2
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, bits_for, precisions, rational_ball
from exactprob.exact.decimals import decimal_text
from exactprob.exact.values import Enclosure
from exactprob.programs.core import intervals
from exactprob.programs.core.growth import growths
from exactprob.programs.core.intervals import Interval
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.supports import End, Growth, Support
from exactprob.programs.engine.graph import BranchPointError
from exactprob.programs.limits import MAX_QUANTILE
from exactprob.programs.results.answers import Answers
from exactprob.programs.results.measure import Measure, Point
from exactprob.support.errors import LimitError, Place

NO_BOUND_ON_MOMENTS = "the runs that were cut off may end on any value, so the moments have no upper bound"

_UNBOUNDED = Enclosure(-math.inf, math.inf)
_HOLDER_EXPONENT = 8
_SUMMARY_ORDER = 4


class CutOffSummaries:
    is_cut_off = True
    densities = 0

    def __init__(self, answers: Answers) -> None:
        self.answers, self.supports = answers, answers.subject.supports
        self.highs = [int(s.high) if s.is_natural and s.high != math.inf else None for s in self.supports]
        unroll, has_loop = answers.subject.options.unroll, answers.subject.runs.has_unsolved_loops
        self.passes = (answers.depth if unroll is None else unroll) if has_loop else None
        least_bits = bits_for(answers.digits) + max(bits_for(answers.digits), answers.exact.outcome.tail_bits)
        for bits in precisions(least_bits, max(4096, least_bits)):
            self.bits = bits
            (self.captured,) = self._weights(lambda measure: [measure.total])
            least, self.residue = self._in_balls(lambda: answers.in_balls(self.bits).residue)
            if (self.captured[1] - self.captured[0] + self.residue - least) * 10 ** (answers.digits + 3) <= self.most:
                break
        self.residue = min(self.residue, 1 - self.captured[0])

    @property
    def notes(self) -> list[str]:
        notes = [
            f"a loop has no exact solution and was unrolled (depth {self.passes:,}); values are enclosed"
            if self.passes is not None
            else "there is no rule for some counts, so their tails were cut; values are enclosed"
        ]
        if not self._has_text and None in self._growths:
            notes.append(NO_BOUND_ON_MOMENTS)
        return notes

    @property
    def most(self) -> mpq:
        """An upper bound on the evidence."""
        return min(self.captured[1] + self.residue, mpq(1))

    @cached_property
    def proved_digits(self) -> float:
        """About how many the evidence and the first moments have."""
        if not self.captured[0]:
            return -math.inf
        doubt = self.residue / self.captured[0]
        if len(self.supports) == 1 and not self._has_text and (spill := self._spill([_SUMMARY_ORDER])) != math.inf:
            doubt = max(doubt, spill / (self._integrals(_SUMMARY_ORDER + 1)[-1][1] or self.captured[0]))
        return float(-gmpy2.log10(doubt)) if doubt else math.inf

    def _in_balls(self, compute: Callable[[], arb]) -> Interval:
        with self.answers.in_balls(self.bits).domain.working():
            ball = compute()
            return ball_ends(ball) if ball.is_finite() else (-math.inf, math.inf)

    def _intervals(self, compute: Callable[[Measure], Sequence[arb]]) -> list[Interval]:
        measure = self.answers.in_balls(self.bits)
        with measure.domain.working():
            return [ball_ends(ball * measure.scale) for ball in compute(measure)]

    def _weights(self, compute: Callable[[Measure], Sequence[arb]]) -> list[Interval]:
        return [(max(low, mpq(0)), high) for low, high in self._intervals(compute)]

    def require_evidence(self) -> None:
        if not self.captured[0]:
            cause = (
                "no run ended within the passes made, so the evidence may be 0; try a larger --unroll or --time-limit"
                if self.passes is not None
                else f"the evidence may be 0: it is at most {decimal_text(self.most, 2, 'up')}"
            )
            raise LimitError(cause, Place(self.answers.subject.program.source.file))

    @cached_property
    def _has_text(self) -> bool:
        return self.answers.in_balls(self.bits).has_text

    @cached_property
    def _growths(self) -> list[Growth | None]:
        subject = self.answers.subject
        reaches = [max(-own.low, own.high) for own in self.supports]
        found = growths(subject.program.body) if math.inf in reaches and self._gain != math.inf else {}
        return [
            found.get(name) if reach == math.inf else Growth(int(intervals.ceiling(reach)), 0)
            for name, reach in zip(subject.names, reaches, strict=True)
        ]

    @cached_property
    def _gain(self) -> End:
        """The most by which all the `normalize` blocks together raise the weight of a run."""
        measure = self.answers.in_balls(self.bits)
        if (gains := measure.outcome.gains) is None:
            return math.inf
        return math.prod(
            max([1, *(self._in_balls(partial(measure.domain.convert, own))[1] for own in slices)]) for slices in gains
        )

    def _spill(self, orders: Sequence[int]) -> End:
        """A bound on the unknown measure's integral of Π|Xᵢ|^orderᵢ."""
        if any(own is None for own, order in zip(self._growths, orders, strict=True) if order):
            return math.inf
        known = [(own, order) for own, order in zip(self._growths, orders, strict=True) if own and order]
        exponent = _HOLDER_EXPONENT * sum(orders)
        norm = math.prod((own.scale * exponent**own.degree) ** order for own, order in known)
        if not any(own.degree for own, _ in known):
            return norm * self.residue
        return (
            self._gain
            * norm
            * self._in_balls(lambda: rational_ball(self.residue) ** (arb(1) - arb(1) / _HOLDER_EXPONENT))[1]
        )

    def _average(self, weight: Interval, values: Interval, spill: End = math.inf) -> Enclosure:
        """The mean of a function, from its captured integral, its range, and a bound on its unknown integral."""
        ends = []
        for side in (-1, 1):
            # Turned so that both ends are upper ends.
            known, extreme = side * weight[side > 0], side * values[side > 0]
            bounds = [extreme]
            if known != math.inf and extreme != math.inf:
                shares = itertools.product(self.captured, (0, self.residue))
                bounds.append(max((known + lost * extreme) / (kept + lost) for kept, lost in shares))
            if known != math.inf and spill != math.inf:
                bounds.append(max((known + spill) / total for total in (self.captured[0], self.most)))
            end = side * min(bounds)
            ends.append(end if isinstance(end, float) else mpq(end))
        return Enclosure(*ends)

    def _chance(self, weight: Interval, possible: bool = True, certain: bool = False) -> Enclosure:
        return self._average(weight, (int(certain), int(possible)))

    def evidence(self) -> Enclosure:
        return Enclosure(self.captured[0], self.most)

    def _integrals(self, count: int) -> list[Interval]:
        def raw(measure: Measure) -> list[arb]:
            own, origin = measure.moments(count), measure.domain.convert(measure.origin)
            return [own[0] * origin**k for k in range(count)] if measure.origin != 0 else own

        try:
            return self._intervals(raw)
        except BranchPointError:
            return [self.captured, *[(-math.inf, math.inf)] * (count - 1)]

    def _raw(self, order: int) -> Enclosure:
        values = intervals.support_of("**", [self.supports[0], Support.integers(order, order)])
        return self._average(self._integrals(order + 1)[order], values[:2], self._spill([order]))

    def moment(self, order: int, central: bool) -> Enclosure | None:
        if self._has_text:
            return None
        if not central or not order:
            return self._raw(order)
        if order == 1:
            return Enclosure(mpq(0), mpq(0))
        floor = self._least_variance() if order == 2 else -math.inf if order % 2 else mpq(0)
        lower, upper = self._in_balls(lambda: self._central(order))
        low, high = self.supports[0][:2]
        return Enclosure(
            max(lower, floor), upper if -math.inf in (low, -high) else min(upper, mpq(high - low) ** order)
        )

    def _least_variance(self) -> mpq:
        """A mixture's variance is at least a part's variance times its share."""
        _, first, second = self._integrals(3)
        if first[1] == math.inf:
            return mpq(0)
        return max(mpq(0), (second[0] - max(map(abs, first)) ** 2 / self.captured[0]) / self.most)

    def _central(self, order: int) -> arb:
        balls = [_ball(self._raw(k)) for k in range(order + 1)]
        return sum(math.comb(order, k) * math.prod([-balls[1]] * (order - k), start=balls[k]) for k in range(order + 1))

    def standardised(self, order: int) -> Enclosure | None:
        if self._has_text or self.supports[0].low == self.supports[0].high:
            return None
        lower, upper = self._in_balls(lambda: self._central(order) / self._central(2).sqrt() ** order)
        return Enclosure(lower if order % 2 else max(lower, mpq(1)), upper)

    def covariance(self) -> Enclosure | None:
        if self._has_text:
            return None
        ranges = [own[:2] for own in (*self.supports, intervals.support_of("*", self.supports))]
        spills = map(self._spill, ([1, 0], [0, 1], [1, 1]))
        try:
            weights = self._intervals(lambda measure: measure.cross_moments())
        except BranchPointError:
            return _UNBOUNDED
        first, second, both = map(self._average, weights, ranges, spills)
        return Enclosure(*self._in_balls(lambda: _ball(both) - _ball(first) * _ball(second)))

    def _is_possible(self, point: Point) -> bool:
        def fits(value: Constant, own: Support) -> bool:
            if not isinstance(value, (int, mpq)):
                return not own.is_whole
            return own.low <= value <= own.high and (isinstance(value, int) or not own.is_whole)

        return all(map(fits, point, self.supports))

    def masses(self, points: Sequence[Point], factor: int = 1) -> list[Enclosure]:
        weights = self._weights(lambda measure: measure.weights(points))
        chances = map(self._chance, weights, map(self._is_possible, points))
        return [Enclosure(own.lower * factor, own.upper * factor) for own in chances]

    def rest(self, points: Sequence[Point]) -> Enclosure:
        (weight,) = self._weights(lambda measure: [measure.rest(points)])
        sizes = [own.high - own.low + 1 if own.is_whole else math.inf for own in self.supports]
        covered = sum(map(self._is_possible, points))
        return self._chance(weight, math.inf in sizes or covered < math.prod(sizes), not covered)

    def points(self, most: int) -> list[Point]:
        """Those that were seen."""
        measure = self.answers.in_balls(self.bits)
        with measure.domain.working():
            return measure.likeliest(most, lambda ball: ball)

    def cdf(self, value: mpq) -> Enclosure:
        low, high = self.supports[0][:2]
        (weight,) = self._weights(lambda measure: [measure.up_to(value)])
        return self._chance(weight, low <= value, high <= value)

    def function(self, *_: object) -> NoReturn:
        raise LimitError("something had to be cut off, so there is no generating function in closed form")

    def quantile(self, level: mpq, most: int = MAX_QUANTILE, surely: bool = True) -> Constant | None:
        """None if that is a count of `most` or more. Unless `surely`, where the captured part reaches the level."""
        count, measure = 16, self.answers.in_balls(self.bits)
        while True:
            count = min(2 * count, most)
            with measure.domain.working():
                values, weights = measure.listing(count)
                sums = [ball_ends(own * measure.scale) for own in itertools.accumulate(weights)]
            below = (mpq(0), mpq(0))
            for value, weight in zip(values, sums, strict=True):
                if not surely and weight[1] >= level * self.captured[0]:
                    return value
                if surely and self._chance(weight).upper >= level:
                    if self._chance(weight).lower < level or self._chance(below).upper >= level:
                        raise LimitError("too much was cut off to decide this quantile; try more --digits or --unroll")
                    return value
                below = weight
            if count == most or not measure.has_wide_rows:
                return None


def _ball(value: Enclosure) -> arb:
    return rational_ball(value.lower).union(rational_ball(value.upper)) if value.bounded else arb("nan")
