"""The unnormalised measure of the returned variables, read in one domain."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, exp, power
from exactprob.exact.closed.polylogs import surjections
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.core.operators import IN_ORDER, Constant, ParameterError, compared, computed
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.spellings import Spellings, is_irrational
from exactprob.programs.engine.graph import Request
from exactprob.programs.engine.running import Outcome
from exactprob.programs.engine.table import Key, Wide, check_rows
from exactprob.programs.engine.weights import expansions, extents_of, totals
from exactprob.support.errors import InputError
from exactprob.support.progress import report, timed

Point = tuple[Constant, ...]
Item = TypeVar("Item", Constant, Point)

# A count is listed until what is left is this small a part of the whole.
_NEGLIGIBLE_BITS = 64
_POINTS_AT_ONCE = 1024


class Measure:
    """Use it only inside `domain.working()`. Moments and masses are those of a single returned variable."""

    def __init__(self, domain: Domain, outcome: Outcome, names: Sequence[str]) -> None:
        self.domain, self.outcome, self.names = domain, outcome, names
        self._rows = [(key[: len(names)], weight) for key, weight in outcome.rows.items()]
        self._wide = [(key, weight) for key, weight in self._rows if any(isinstance(value, Wide) for value in key)]
        self._moments: list[Number] = []
        self.normalised_moments = [domain.one]
        self._masses: dict[Point, Number] = {}
        self._counts = [0] * len(names)

    @cached_property
    def _points(self) -> list[tuple[Key, Number]]:
        """The rows in which every variable has one value."""
        rows = [row for row in self._rows if not any(isinstance(value, Wide) for value in row[0])]
        return list(zip((key for key, _ in rows), totals(self.domain, (weight for _, weight in rows)), strict=True))

    @property
    def has_wide_rows(self) -> bool:
        return bool(self._wide)

    @cached_property
    def has_text(self) -> bool:
        return any(isinstance(value, str) for key, _ in self._rows for value in key)

    def _require_numbers(self, what: str) -> None:
        if self.has_text:
            raise InputError(f"this result can be text, which has no {what}")

    @cached_property
    def highs(self) -> list[int | None]:
        """A bound on each variable, if it is a count and has one."""
        highs = []
        for slot, name in enumerate(self.names):
            own: list[Any] = [
                extents_of(w)[name].high if isinstance(key[slot], Wide) else key[slot] for key, w in self._rows
            ]
            highs.append(max(own, default=0) if all(isinstance(high, int) and high >= 0 for high in own) else None)
        return highs

    @cached_property
    def evidence(self) -> Number:
        return self.total * self.scale

    @cached_property
    def scale(self) -> Number:
        """The factor of the evidence that all else here leaves out."""
        return totals(self.domain, [self.outcome.scale])[0]

    @cached_property
    def total(self) -> Number:
        if self._moments:
            return self._moments[0]
        return self.domain.total([*(w for _, w in self._points), *totals(self.domain, (w for _, w in self._wide))])

    @cached_property
    def residue(self) -> Number:
        return self.domain.total(totals(self.domain, self.outcome.residue))

    @cached_property
    def origin(self) -> Scalar:
        """The value about which `moments` are taken. A single point then has variance exactly 0 in every domain."""
        return self._points[0][0][0] if len(self._rows) == 1 and not self._wide else 0

    def moments(self, count: int) -> list[Number]:
        """The integrals of (X − origin)ᵏ for k < count."""
        if count > len(self._moments):
            domain, (name,) = self.domain, self.names
            terms: list[list[Number]] = [[] for _ in range(count)]
            for done in range(0, len(self._points), _POINTS_AT_ONCE):
                report("adding up the moments", done, len(self._points))
                points, origin = self._points[done : done + _POINTS_AT_ONCE], self.origin
                values, weights = [value - origin for (value,), _ in points], [weight for _, weight in points]
                steps = list(map(domain.convert, values))
                are_whole = all(type(value) is int for value in values)
                for step in [domain.convert(max(map(abs, values)))] if are_whole else steps:
                    domain.check_powers(step, count, count)
                for order, own in enumerate(terms):
                    weights = list(map(operator.mul, weights, steps)) if order else weights
                    own.append(domain.total(weights))
            asked = [(w, Request({name: extents_of(w)[name].neutral}, {name: count})) for _, w in self._wide]
            for ((kind,), _), series in zip(self._wide, expansions(domain, asked), strict=True):
                taylor = [series[{name: k}] for k in range(count)]
                for order, row in timed(sorted(surjections(range(count)).items()), "adding up the moments"):
                    factors = [0] * order + [math.factorial(order)] if kind is Wide.CONTINUOUS else row.coeffs()
                    terms[order] += [taylor[k] * int(factor) for k, factor in enumerate(factors) if factor]
            self._moments = [domain.total(own) for own in timed(terms, "adding up the moments")]
        return self._moments[:count]

    def masses(self, count: int) -> list[Number]:
        """The weights of 0, …, count − 1."""
        return self.weights([(value,) for value in range(count)])

    def is_continuous(self, slot: int) -> bool:
        """Whether a variable's generating function is E[exp(sX)], since it is no count."""
        values = (key[slot] for key, _ in self._rows)
        return any(value is not Wide.DISCRETE and not (isinstance(value, int) and value >= 0) for value in values)

    @cached_property
    def _spellings(self) -> Spellings:
        values = [value for key, _ in self._rows for value in key]
        # A form may also equal a value that only a wide row has.
        floors = [computed("floor", value) for value in values if is_irrational(value)] if self._wide else []
        return Spellings([*values, *floors])

    @cached_property
    def _listed(self) -> dict[Point, Number]:
        terms: dict[Point, list[Number]] = {}
        for key, weight in self._points:
            terms.setdefault(self._spellings.of(key), []).append(weight)
        return {key: self.domain.total(own) if own[1:] else own[0] for key, own in terms.items()}

    def _wide_weights(self, counts: Sequence[int]) -> dict[Point, Number]:
        """What the wide rows give to each tuple of values, at least where each wide one is below its count."""
        if any(Wide.CONTINUOUS in key for key, _ in self._wide):
            raise NoRuleError("generating functions give only the moments of this result")
        if not self._wide or all(map(operator.le, counts, self._counts)):
            return self._masses
        # Asking for a few more keeps a loop over the values from starting afresh each time.
        self._counts = [
            known if c <= known else max(c, known * 5 // 4) for c, known in zip(counts, self._counts, strict=True)
        ]
        counts, self._counts = self._counts, [0] * len(counts)
        check_rows(
            max(math.prod(c for c, v in zip(counts, key, strict=True) if isinstance(v, Wide)) for key, _ in self._wide)
        )
        terms: dict[Point, list[Number]] = {}
        request = Request(
            dict.fromkeys(self.names, mpq(0)), {n: max(c, 1) for n, c in zip(self.names, counts, strict=True)}
        )
        for (key, _), series in zip(self._wide, self._expanded([request] * len(self._wide)), strict=True):
            for powers, weight in series.entries():
                values = (powers.get(n, 0) if isinstance(v, Wide) else v for n, v in zip(self.names, key, strict=True))
                terms.setdefault(self._spellings.of(tuple(values)), []).append(weight)
        self._masses, self._counts = {key: self.domain.total(own) for key, own in terms.items()}, counts
        return self._masses

    def weights(self, points: Sequence[Point]) -> list[Number]:
        listed, zero, points = self._listed, self.domain.zero, list(map(self._spellings.of, points))
        if not self._wide:
            return [listed.get(point, zero) for point in points]
        counts = [
            1
            + max(
                (v for point in points if isinstance(v := point[slot], int) and (high is None or v <= high)), default=0
            )
            for slot, high in enumerate(self.highs)
        ]
        wide = self._wide_weights([max(count, 1) for count in counts]) if points else {}
        return [wide[p] + listed[p] if p in wide and p in listed else wide.get(p, listed.get(p, zero)) for p in points]

    def rest(self, points: Sequence[Point]) -> Number:
        """The weight of all other values. A subtraction, whose zeros balls cannot recognise, is the last resort."""
        if not self._wide:
            known = set(map(self._spellings.of, points))
            return self.domain.total(weight for point, weight in self._listed.items() if point not in known)
        counts = [high + 1 for high in self.highs if high is not None]
        if len(counts) == len(self.names) and math.prod(counts) < 2 * len(points) + 100:
            others = set(itertools.product(*map(range, counts))).difference(points)
            return self.domain.total(self.weights(sorted(others)))
        return self.total - self.domain.total(self.weights(points))

    def listing(self, count: int) -> tuple[list[Constant], list[Number]]:
        """One variable's values in order, with their weights. With wide rows, only those below `count`."""
        values = {value for (value,) in self._listed}
        if self._wide:
            count = count if self.highs[0] is None else min(count, self.highs[0] + 1)
            check_rows(count)
            values = {*range(count), *(value for value in values if compared(value, count) < 0)}
        ordered = in_order(values)
        return ordered, self.weights([(value,) for value in ordered])

    def up_to(self, bound: mpq) -> Number:
        self._require_numbers("cumulative probability")
        values, weights = self.listing(max(int(-(-bound.numerator // bound.denominator)) + 1, 0))
        return self.domain.total(w for value, w in zip(values, weights, strict=True) if compared(value, bound) <= 0)

    def likeliest(self, most: int, ball: Callable[[Number], arb]) -> list[Point]:
        """In order, the `most` heaviest tuples of values, of those that are proved to have weight."""
        if not self._wide and len(self._listed) <= most and self.domain.is_exact:
            return in_order(point for point, weight in self._listed.items() if not self.domain.is_zero(weight))
        count = 16
        while True:
            wide = self._wide_weights([count if high is None else min(count, high + 1) for high in self.highs])
            points = in_order({*self._listed, *wide})
            balls = {point: own for point, own in zip(points, map(ball, self.weights(points)), strict=True) if own > 0}
            best = sorted(balls, key=lambda point: -balls[point].mid())[:most]
            rest = ball(self.total) - sum(balls.values())
            is_whole = not self._wide or all(high is not None and high < count for high in self.highs)
            is_enough = len(best) == most and (not most or rest < balls[best[-1]])
            if is_whole or is_enough or not rest > ball(self.total) * arb(2) ** -_NEGLIGIBLE_BITS:
                return in_order(best)
            count *= 2

    def _expanded(self, requests: Sequence[Request]) -> list[Series]:
        if not requests or 0 in requests[0].lengths.values():
            return [Series(self.domain, Layout({}))] * len(requests)
        return expansions(self.domain, [(w, request) for (_, w), request in zip(self._wide, requests, strict=True)])

    def cross_moments(self) -> list[Number]:
        """The integrals of X, Y and XY, for two variables."""
        neutral = [{name: extent.neutral for name, extent in extents_of(weight).items()} for _, weight in self._wide]
        series = self._expanded([Request(points, dict.fromkeys(points, 2)) for points in neutral])

        def integral(*slots: int) -> Number:
            wide = (
                (key, own[{self.names[slot]: 1 for slot in slots if isinstance(key[slot], Wide)}])
                for (key, _), own in zip(self._wide, series, strict=True)
            )
            return self.domain.total(
                weight * self.domain.convert(math.prod(key[slot] for slot in slots if not isinstance(key[slot], Wide)))
                for key, weight in (*self._points, *wide)
            )

        return [integral(0), integral(1), integral(0, 1)]

    def function(self, symbols: Sequence[Scalar], continuous: Sequence[bool]) -> Scalar:
        """The generating function, in the exact domain, at symbolic points."""
        self._require_numbers("generating function")

        def requested(key: Key) -> Request:
            points = {
                name: exp(symbol) if is_continuous and value is Wide.DISCRETE else symbol
                for name, value, symbol, is_continuous in zip(self.names, key, symbols, continuous, strict=True)
            }
            return Request(points, dict.fromkeys(points, 1))

        series = self._expanded([requested(key) for key, _ in self._wide])
        terms = []
        for key, weight in (*self._points, *((key, own[{}]) for (key, _), own in zip(self._wide, series, strict=True))):
            for value, symbol, is_continuous in zip(key, symbols, continuous, strict=True):
                if not isinstance(value, Wide):
                    weight *= exp(symbol * value) if is_continuous else power(symbol, value)
            terms.append(weight)
        return self.domain.total(terms)


def in_order(items: Iterable[Item]) -> list[Item]:
    """Values, or tuples of them, from the least."""
    listed = list(items)
    values = itertools.chain.from_iterable(item if isinstance(item, tuple) else (item,) for item in listed)
    if all(isinstance(value, (int, mpq)) for value in values):
        return sorted(listed)  # type: ignore[type-var]
    try:
        return sorted(listed, key=lambda item: [*map(IN_ORDER, item if isinstance(item, tuple) else (item,))])
    except ParameterError:
        return sorted(listed, key=repr)
