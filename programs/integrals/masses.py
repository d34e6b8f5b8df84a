"""The probabilities of events about the returned values, and the values and quantiles of discrete ones."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterator, Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import rational_ball
from exactprob.exact.closed.forms import symbols_of
from exactprob.exact.closed.normal import UndecidedError, sign
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.precision import working_precision
from exactprob.exact.values import Value
from exactprob.programs.core.operators import IN_ORDER, Constant, Operator, plain
from exactprob.programs.core.spellings import Spellings
from exactprob.programs.integrals.algebra import ONE, is_count, is_real, replaced, symbols_in
from exactprob.programs.integrals.draws import whole_values
from exactprob.programs.integrals.evaluation import Evaluation, is_whole_valued
from exactprob.programs.integrals.measure import Measure, Part
from exactprob.programs.integrals.regions import axis
from exactprob.programs.integrals.totals import Total
from exactprob.programs.integrals.valuing import Valuing
from exactprob.programs.integrals.weights import Weight
from exactprob.programs.limits import MAX_QUANTILE
from exactprob.support.errors import LimitError

Point = tuple[Constant, ...]

_FIRST_WINDOW = 8
_WIDEST_WINDOW = 4_096


def _is_plain(point: Point) -> bool:
    """Whether it equals only what is spelt the same."""
    return all(isinstance(own, (int, mpq, str)) for own in point)


class Masses:
    def __init__(self, measure: Measure, slots: Sequence[int], evidence: Total, valuing: Valuing) -> None:
        self.evidence, self.valuing, self._evaluation = evidence, valuing, Evaluation(measure.draws)
        parts = (part._replace(values=tuple(part.values[slot] for slot in slots)) for part in measure.parts)
        self.measure = measure.with_parts(parts)
        self._by_point: dict[Point, list[Part]] = {}
        for part in self.measure.parts:
            self._by_point.setdefault(part.values if _is_plain(part.values) else (), []).append(part)
        self._chances: dict[tuple[Operator, Point], Total] = {}

    @property
    def is_discrete(self) -> bool:
        return not any(any(map(is_real, symbols_in(part.values))) for part in self.measure.parts)

    def chance(self, operator: Operator, point: Point) -> Total:
        """The weight of the runs in which each value stands in this relation to its coordinate."""

        def integrand(part: Part) -> list[Weight]:
            weights = [part.weight]
            for pair in zip(part.values, point, strict=True):
                tests = (self._evaluation.applied(operator, pair, own) for own in weights)
                weights = [own for outcomes in tests for is_so, own in outcomes if is_so]
            return weights

        if (operator, point) not in self._chances:
            is_plain = operator == "==" and point and _is_plain(point)
            parts = [*self._by_point.get(point, ()), *self._by_point.get((), ())] if is_plain else self.measure.parts
            self._chances[operator, point] = self.measure.with_parts(parts).total(integrand)
        return self._chances[operator, point]

    def probabilities(self, operator: Operator, points: Sequence[Point]) -> list[Value]:
        self.valuing.converge(totals := [self.chance(operator, point) for point in points])
        is_sure = (own == self.evidence and not self.valuing.lost for own in totals)
        return [
            self.valuing.closed(ONE) if is_so else self.valuing.quotients([own], self.evidence)
            for own, is_so in zip(totals, is_sure, strict=True)
        ]

    def _values(self, values: Point, weight: Weight, window: int) -> Iterator[Point | None]:
        """Those with every count within a window about 0, and None if there are others."""
        if (symbol := min(filter(is_count, symbols_in(values)), default=None)) is None:
            yield values
            return
        inside = weight.region.within(axis(symbol), mpq(-2 * window - 1, 2), mpq(2 * window + 1, 2))
        if inside is not weight.region:
            yield None
        for k, part in (whole_values(parameter(symbol), weight.within(inside)) or ()) if inside else ():
            yield from self._values(tuple(plain(replaced(own, symbol, k * ONE)) for own in values), part, window)

    def points(self, most: int) -> list[Point]:
        """The window grows until what lies outside weighs less than the least of the values that are kept."""
        window = _FIRST_WINDOW
        while window <= _WIDEST_WINDOW:
            found = {own for part in self.measure.parts for own in self._values(part.values, part.weight, window)}
            seen = [own for own in found if own is not None]
            spellings = Spellings(value for own in seen for value in own)
            keys = sorted(set(map(spellings.of, seen)), key=lambda key: [IN_ORDER(own) for own in key])
            self.valuing.converge([self.chance("==", key) for key in keys])
            totals = {key: own for key in keys if self.valuing.has_weight(own := self.chance("==", key))}
            keys = list(totals)
            if None not in found and len(keys) <= most:
                return keys
            if len(totals) >= most:
                if any(symbols_of(own.closed) for own in totals.values()):
                    return keys[:most]
                whole, *balls = self.valuing.finite_balls([self.evidence, *totals.values()])
                ranked = sorted(range(len(balls)), key=lambda index: -balls[index].mid())[:most]
                with working_precision(2 * self.valuing.bits):
                    outside = whole - sum(balls, arb(0))
                if None not in found or not ranked or not outside > balls[ranked[-1]]:
                    return [keys[index] for index in sorted(ranked)]
            window *= 2
        raise LimitError(f"beside continuous values, the likeliest counts must be within {_WIDEST_WINDOW:,} of 0")

    def _reaches(self, value: Constant, level: mpq) -> bool:
        total = self.chance("<=", (value,))
        if not total.integrals and not self.evidence.integrals and not self.valuing.lost:
            return sign(total.closed - level * self.evidence.closed) >= 0
        if total == self.evidence and not self.valuing.lost:
            return True
        whole, part, *lost = self.valuing.finite_balls([self.evidence, total, *filter(None, [self.valuing.lost])])
        with working_precision(2 * self.valuing.bits):
            gap = part - rational_ball(level) * whole + sum((own * arb(0, 1) for own in lost), arb(0))
        if not (gap > 0 or gap < 0):
            raise UndecidedError("the level of this quantile could not be told from a value of the cdf")
        return bool(gap > 0)

    def quantile(self, level: mpq) -> Constant:
        """Of a discrete value."""
        reaches = functools.partial(self._reaches, level=level)
        if not any(symbols_in(part.values) for part in self.measure.parts):
            values = sorted({part.values[0] for part in self.measure.parts}, key=IN_ORDER)
            return values[bisect.bisect_left(values[:-1], True, key=reaches)]
        if not all(is_whole_valued(part.values[0]) for part in self.measure.parts):
            raise LimitError("beside continuous values, the quantiles of an unbounded result need it to be whole")
        low, high = -1, 1
        while reaches(low) or not reaches(high):
            low, high = (2 * low, low) if reaches(low) else (high, 2 * high)
            if max(-low, high) > 2 * MAX_QUANTILE:
                raise LimitError(f"the quantile is over the limit of {MAX_QUANTILE:,}")
        return low + bisect.bisect_left(range(low, high), True, key=reaches)
