"""Enclosures for a program with a loop that was cut off.

The true measure is the captured one, of total W, plus an unknown one of total at most R, which lies in the variable's
static range. Each enclosure holds for every such unknown measure.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, bits_for, precisions, rational_ball
from exactprob.exact.values import Enclosure
from exactprob.programs.engine.graph import BranchPointError
from exactprob.programs.language.supports import Support
from exactprob.programs.results.answers import Answers
from exactprob.programs.results.measure import Measure
from exactprob.support.errors import LimitError, Place

Interval = tuple[Any, Any]

_UNBOUNDED = Enclosure(-math.inf, math.inf)


class CutOffSummaries:
    is_cut_off = True

    def __init__(self, answers: Answers, supports: Sequence[Support]) -> None:
        self.answers, self.supports = answers, supports
        self.highs = [None if s.high is None or s.continuous else int(s.high) for s in supports]
        for bits in precisions(2 * bits_for(answers.digits), 4096):
            self.bits = bits
            self.captured, (least, self.residue) = self._intervals(lambda m: [m.evidence, m.residue])
            if (self.captured[1] - self.captured[0] + self.residue - least) * 10 ** (answers.digits + 3) <= self.most:
                break
        self.residue = min(self.residue, 1 - self.captured[0])

    @property
    def most(self) -> mpq:
        """An upper bound on the evidence."""
        return min(self.captured[1] + self.residue, mpq(1))

    def _intervals(self, compute: Callable[[Measure], Sequence[arb]]) -> list[Interval]:
        measure = self.answers.in_balls(self.bits)
        with measure.domain.working():
            return [(max(low, mpq(0)), high) for low, high in map(ball_ends, compute(measure))]

    def require_evidence(self) -> None:
        if not self.captured[0]:
            cause = (
                "no run ended within the passes made, so the evidence may be 0; try a larger --unroll or --time-limit"
            )
            raise LimitError(cause, Place(self.answers.compiled.program.file))

    def _average(self, weight: Interval, least: Any, greatest: Any) -> Enclosure:
        """The mean of a function ≥ 0, from its captured integral and its bounds on the unknown measure."""
        low, high = self.captured
        lower = min(weight[0] / high, (weight[0] + self.residue * least) / (high + self.residue))
        if greatest is None or weight[1] == math.inf:
            return Enclosure(max(lower, mpq(least)), math.inf)
        upper = max(weight[1] / low, (weight[1] + self.residue * greatest) / (low + self.residue))
        return Enclosure(max(lower, mpq(least)), min(upper, mpq(greatest)))

    def _chance(self, weight: Interval, possible: bool = True, certain: bool = False) -> Enclosure:
        return self._average(weight, int(certain), int(possible))

    def _holds(self, values: Sequence[int]) -> bool:
        return all(s.low <= v and (s.high is None or v <= s.high) for v, s in zip(values, self.supports, strict=True))

    def evidence(self) -> Enclosure:
        return Enclosure(self.captured[0], self.most)

    def lost(self) -> Enclosure:
        return Enclosure(1 - self.most, 1 - self.captured[0])

    @cached_property
    def _range(self) -> Interval:
        return self.supports[0].low, self.supports[0].high

    def _integrals(self, count: int) -> list[Interval]:
        def raw(measure: Measure) -> list[arb]:
            own, origin = measure.moments(count), measure.domain.convert(measure.origin)
            return [own[0] * origin**k for k in range(count)] if measure.origin else own

        try:
            return self._intervals(raw)
        except BranchPointError:
            return [self.captured, *[(mpq(0), math.inf)] * (count - 1)]

    def moment(self, order: int, central: bool) -> Enclosure:
        low, high = self._range
        if not central or not order:
            bounds = low**order, 1 if not order else None if high is None else high**order
            return self._average(self._integrals(order + 1)[order], *bounds)
        if order == 1:
            return Enclosure(mpq(0), mpq(0))
        floor = self._least_variance() if order == 2 else -math.inf if order % 2 else mpq(0)
        if high is None:
            return Enclosure(floor, math.inf)
        lower, upper = self._in_balls(lambda: self._central(order))
        return Enclosure(max(lower, floor), min(upper, mpq(high - low) ** order))

    def _least_variance(self) -> mpq:
        """A mixture's variance is at least a part's variance times its share."""
        _, first, second = self._integrals(3)
        if first[1] == math.inf:
            return mpq(0)
        return max(mpq(0), (second[0] - first[1] ** 2 / self.captured[0]) / self.most)

    def _in_balls(self, compute: Callable[[], arb]) -> Interval:
        with self.answers.in_balls(self.bits).domain.working():
            return ball_ends(compute())

    def _central(self, order: int) -> arb:
        raw = [self.moment(k, central=False) for k in range(order + 1)]
        balls = [rational_ball(moment.lower).union(rational_ball(moment.upper)) for moment in raw]
        return sum(math.comb(order, k) * math.prod([-balls[1]] * (order - k), start=balls[k]) for k in range(order + 1))

    def standardised(self, order: int) -> Enclosure | None:
        low, high = self._range
        if high is None:
            return _UNBOUNDED if order % 2 else Enclosure(mpq(1), math.inf)
        if low == high:
            return None
        return Enclosure(*self._in_balls(lambda: self._central(order) / self._central(2).sqrt() ** order))

    def covariance(self) -> Enclosure:
        (a, b, *_), (c, d, *_) = self.supports
        if b is None or d is None:
            return _UNBOUNDED
        weights = self._intervals(lambda measure: measure.cross_moments())
        first, second, both = map(self._average, weights, (a, c, a * c), (b, d, b * d))
        return Enclosure(both.lower - first.upper * second.upper, both.upper - first.lower * second.lower)

    def masses(self, count: int) -> list[Enclosure]:
        weights = self._intervals(lambda measure: measure.masses(count))
        return [self._chance(weight, self._holds([value])) for value, weight in enumerate(weights)]

    def joint_masses(self, counts: Sequence[int]) -> list[Enclosure]:
        pairs = zip(itertools.product(*map(range, counts)), self._intervals(lambda m: m.joint(counts)), strict=True)
        return [self._chance(weight, self._holds(values)) for values, weight in pairs]

    def mass(self, value: int, factor: int = 1) -> Enclosure:
        (weight,) = self._intervals(lambda measure: [measure.mass(value)])
        chance = self._chance(weight, self._holds([value]))
        return Enclosure(chance.lower * factor, chance.upper * factor)

    def head(self, count: int) -> Enclosure:
        low, high = self._range
        (weight,) = self._intervals(lambda measure: [measure.domain.total(measure.masses(count))])
        return self._chance(weight, low < count, high is not None and high < count)

    def tail(self, count: int) -> Enclosure:
        head = self.head(count)
        return Enclosure(1 - head.upper, 1 - head.lower)

    def function(self, *_: Any) -> NoReturn:
        raise LimitError("a loop has no exact solution, so there is no generating function in closed form")

    def count_reaching(self, level: mpq, most: int, surely: bool = True) -> int | None:
        """The least N with P(X < N) ≥ level; unless `surely`, the least at which the captured part reaches it."""
        count = 16
        while True:
            count = min(2 * count, most)
            lows, highs = zip(*self._intervals(partial(Measure.masses, count=count)), strict=True)
            for index, weight in enumerate(
                zip(itertools.accumulate(lows), itertools.accumulate(highs), strict=True), 1
            ):
                head = self._chance(weight)
                if head.lower >= level or (not surely and weight[1] >= level * self.captured[0]):
                    return index
                if surely and head.upper >= level:
                    raise LimitError("a loop was cut off too early to decide this quantile; try a larger --unroll")
            if count == most:
                return None
