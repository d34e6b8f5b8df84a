"""The unnormalised measure of the returned variables, read in one domain."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, exp, power
from exactprob.exact.closed.polylogs import surjections
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.engine.graph import Request
from exactprob.programs.engine.running import Outcome
from exactprob.programs.engine.table import Key, Wide, check_rows
from exactprob.programs.engine.weights import expansions, extents_of, totals


class Measure:
    """Use it only inside `domain.working()`. Moments and masses are those of a single returned variable."""

    def __init__(self, domain: Domain, outcome: Outcome, names: Sequence[str]) -> None:
        self.domain, self.outcome, self.names = domain, outcome, names
        self._rows = [(key[: len(names)], weight) for key, weight in outcome.rows.items()]
        self._wide = [(key, weight) for key, weight in self._rows if any(isinstance(value, Wide) for value in key)]
        self._moments: list[Number] = []
        self._masses: list[Number] = []

    @cached_property
    def _points(self) -> list[tuple[Key, Number]]:
        """The rows in which every variable has one value."""
        rows = [row for row in self._rows if not any(isinstance(value, Wide) for value in row[0])]
        return list(zip((key for key, _ in rows), totals(self.domain, (weight for _, weight in rows)), strict=True))

    @cached_property
    def highs(self) -> list[int | None]:
        """A bound on each variable, if it is discrete and has one."""
        highs = []
        for slot, name in enumerate(self.names):
            own: list[Any] = [
                extents_of(w)[name].high if isinstance(key[slot], Wide) else key[slot] for key, w in self._rows
            ]
            highs.append(max(own, default=0) if all(isinstance(high, int) for high in own) else None)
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
            for (value,), weight in self._points:
                step = domain.convert(value - self.origin)
                domain.check_powers(step, count, count)
                for own in terms:
                    own.append(weight)
                    weight = weight * step
            asked = [(w, Request({name: extents_of(w)[name].neutral}, {name: count})) for _, w in self._wide]
            for ((kind,), _), series in zip(self._wide, expansions(domain, asked), strict=True):
                taylor = [series[{name: k}] for k in range(count)]
                for order, row in sorted(surjections(range(count)).items()):
                    factors = [0] * order + [math.factorial(order)] if kind is Wide.CONTINUOUS else row.coeffs()
                    terms[order] += [taylor[k] * int(factor) for k, factor in enumerate(factors) if factor]
            self._moments = [domain.total(own) for own in terms]
        return self._moments[:count]

    def masses(self, count: int) -> list[Number]:
        if count > len(self._masses):
            self._masses = self.joint([count])
        return self._masses[:count]

    def mass(self, value: int) -> Number:
        (high,) = self.highs
        if high is not None and value > high:
            return self.domain.zero
        if not self._wide:
            return self.domain.total(weight for (own,), weight in self._points if own == value)
        # Asking for a few more keeps a loop over the values from starting afresh each time.
        return self.masses(value + 1 if value < len(self._masses) else max(value + 1, len(self._masses) * 5 // 4))[
            value
        ]

    def is_continuous(self, slot: int) -> bool:
        return any(key[slot] is not Wide.DISCRETE and not isinstance(key[slot], int) for key, _ in self._rows)

    def joint(self, counts: Sequence[int]) -> list[Number]:
        """The mass of each tuple of values below `counts`, the last variable varying fastest."""
        check_rows(math.prod(counts))
        terms: dict[Key, list[Number]] = {}
        for key, weight in self._points:
            terms.setdefault(key, []).append(weight)
        request = Request(dict.fromkeys(self.names, mpq(0)), dict(zip(self.names, counts, strict=True)))
        for (key, _), series in zip(self._wide, self._expanded([request] * len(self._wide)), strict=True):
            for powers, weight in series.entries():
                values = (powers.get(n, 0) if isinstance(v, Wide) else v for n, v in zip(self.names, key, strict=True))
                terms.setdefault(tuple(values), []).append(weight)
        zero, total = self.domain.zero, self.domain.total
        return [total(terms[key]) if key in terms else zero for key in itertools.product(*map(range, counts))]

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
