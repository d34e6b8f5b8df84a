"""Truncated power series in several variables, over any domain."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence

from gmpy2 import mpq

from exactprob.exact.domains.domain import Domain, Number, Polynomial
from exactprob.exact.sizes import check_series_bits
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_SERIES_COEFFICIENTS
from exactprob.support.progress import report, timed

Index = tuple[int, ...]
Lengths = Mapping[str, int]

_LONGEST_SINGLE_BLOCK = 16
_STAGE = "working on a series"


class Layout:
    """How many coefficients are kept in each variable. `main` runs along the polynomials; by default the longest."""

    __slots__ = ("lengths", "limits", "main", "others", "width")

    def __init__(self, lengths: Lengths, main: str | None = None) -> None:
        axes = sorted((name != main, -length, name) for name, length in lengths.items() if length > 1)
        self.lengths = {name: -length for _, length, name in axes}
        self.main, self.width = next(iter(self.lengths.items()), ("", 1))
        self.others = tuple(self.lengths)[1:]
        self.limits = tuple(self.lengths.values())[1:]

    def changed(self, axis: str, length: int) -> Layout:
        return Layout({**self.lengths, axis: length})

    def check(self, domain: Domain) -> None:
        size = self.width * math.prod(self.limits)
        if self.width > domain.longest_series or size > MAX_SERIES_COEFFICIENTS:
            shape = " × ".join(f"{length:,}" for length in self.lengths.values())
            advice = "--mode certified or a lower --limit" if domain.is_exact else "a lower --limit"
            raise LimitError(f"this needs a series of {shape} coefficients, which is past the limit; try {advice}")
        domain.check_powers(domain.one, size)


class Series:
    """rows[i] is the polynomial in the main variable that multiplies the other variables to the powers i.

    A series knows its layout. Sums and products need equal layouts, which `fitted` brings about.
    """

    __slots__ = ("domain", "layout", "rows")

    def __init__(self, domain: Domain, layout: Layout, rows: Iterable[tuple[Index, Polynomial]] = ()) -> None:
        self.domain = domain
        self.layout = layout
        self.rows: dict[Index, Polynomial] = {}
        for index, row in rows:
            if row.length():
                self.rows[index] = self.rows[index] + row if index in self.rows else row

    @classmethod
    def along(cls, domain: Domain, axis: str, polynomial: Polynomial, length: int) -> Series:
        return cls(domain, Layout({axis: length}), [((), polynomial.truncate(length))])

    @classmethod
    def constant(cls, domain: Domain, value: Number, layout: Layout) -> Series:
        return cls(domain, layout, [((0,) * len(layout.others), domain.polynomial([value]))])

    @classmethod
    def of(cls, domain: Domain, layout: Layout, entries: Iterable[tuple[Mapping[str, int], Number]]) -> Series:
        """From coefficients with their powers. Those outside the layout are left out."""
        rows: dict[Index, list[Number]] = {}
        for powers, value in entries:
            if all(power < layout.lengths.get(axis, 1) for axis, power in powers.items()):
                row = rows.setdefault(tuple(powers.get(axis, 0) for axis in layout.others), [])
                place = powers.get(layout.main, 0)
                row += [domain.zero] * (place + 1 - len(row))
                row[place] = value
        return cls(domain, layout, ((index, domain.polynomial(row)) for index, row in rows.items()))

    def entries(self) -> Iterable[tuple[dict[str, int], Number]]:
        for index, row in timed(self.rows.items(), _STAGE):
            powers = dict(zip(self.layout.others, index, strict=True))
            for place, value in enumerate(self.domain.coefficients(row, row.length())):
                yield {**powers, self.layout.main: place}, value

    def __getitem__(self, powers: Mapping[str, int]) -> Number:
        row = self.rows.get(tuple(powers.get(axis, 0) for axis in self.layout.others))
        return self.domain.zero if row is None else row[powers.get(self.layout.main, 0)]

    def listed(self, axis: str, count: int) -> list[Number]:
        """The first coefficients of a series in one variable."""
        assert self.layout.main in (axis, "") and not self.layout.others
        return self.domain.coefficients(self.rows[()], count) if self.rows else [self.domain.zero] * count

    def fitted(self, layout: Layout) -> Series:
        """Cut to a layout, or padded with zeros where it is longer."""
        old = self.layout
        if old.main == layout.main and old.lengths == layout.lengths:
            return self
        cut = self.truncated(old.main, layout.lengths.get(old.main, 1))
        if layout.main != old.main and (old.main in layout.lengths or layout.main in old.lengths):
            return Series.of(self.domain, layout, cut.entries())
        rows: Iterable[tuple[Index, Polynomial]] = cut.rows.items()
        if (layout.others, layout.limits) != (old.others, old.limits):
            bounds = [layout.lengths.get(axis, 1) for axis in old.others]
            places = [old.others.index(axis) if axis in old.others else None for axis in layout.others]
            rows = (
                (tuple(0 if place is None else index[place] for place in places), row)
                for index, row in rows
                if all(map(operator.lt, index, bounds))
            )
        return Series(self.domain, layout, rows)

    def renamed(self, old: str, new: str) -> Series:
        """With `old` called `new`, which the series must not depend on yet."""
        if old == new or old not in self.layout.lengths:
            return self
        layout = Layout({new if axis == old else axis: length for axis, length in self.layout.lengths.items()})
        if list(layout.lengths) == [new if axis == old else axis for axis in self.layout.lengths]:
            return Series(self.domain, layout, self.rows.items())
        moved = (({new if axis == old else axis: k for axis, k in powers.items()}, c) for powers, c in self.entries())
        return Series.of(self.domain, layout, moved)

    def _mapped(self, change: Callable[[Index, Polynomial], Polynomial]) -> Series:
        return Series(
            self.domain, self.layout, ((index, change(index, row)) for index, row in timed(self.rows.items(), _STAGE))
        )

    def __add__(self, other: Series) -> Series:
        return Series(self.domain, self.layout, itertools.chain(self.rows.items(), other.rows.items()))

    def __sub__(self, other: Series) -> Series:
        return self + other._mapped(lambda _, row: -row)

    def __mul__(self, other: Series) -> Series:
        layout, multiply = self.layout, self.domain.multiply
        few, many = (self, other) if len(self.rows) <= len(other.rows) else (other, self)

        def products() -> Iterable[tuple[Index, Polynomial]]:
            for shift, factor in few.rows.items():
                report("multiplying series")
                rows: Iterable[tuple[Index, Polynomial]] = many.rows.items()
                if any(shift):
                    moved = ((tuple(map(operator.add, index, shift)), row) for index, row in rows)
                    rows = [(index, row) for index, row in moved if all(map(operator.lt, index, layout.limits))]
                yield from ((index, multiply(row, factor, layout.width)) for index, row in timed(rows, _STAGE))

        return Series(self.domain, layout, products())

    def scaled(self, factor: Number) -> Series:
        return self._mapped(lambda _, row: row * factor)

    def stretched(self, axis: str, factor: Number) -> Series:
        """With factor·t for the variable t."""
        if axis == self.layout.main:
            return self._mapped(lambda _, row: self.domain.stretch(row, factor))
        count = self.layout.lengths.get(axis, 1) - 1
        self.domain.check_powers(factor, len(self.rows), count)
        return self._times(axis, [self.domain.one, *itertools.accumulate([factor] * count, operator.mul)])

    def reweighed(self, axis: str, weights: Sequence[int], divisor: int = 1) -> Series:
        """With the coefficient of tᵏ multiplied by weights[k]/divisor, or dropped if there is no such weight."""
        if axis == self.layout.main:
            reweigh = self.domain.reweigher(weights, divisor)
            return self._mapped(lambda _, row: reweigh(row))
        return self._times(axis, [self.domain.convert(mpq(weight, divisor)) if weight else None for weight in weights])

    def used_length(self, axis: str) -> int:
        """One more than the highest power of a variable that has a coefficient."""
        if axis == self.layout.main:
            return max((row.length() for row in self.rows.values()), default=1)
        if axis not in self.layout.others:
            return 1
        at = self.layout.others.index(axis)
        return 1 + max((index[at] for index in self.rows), default=0)

    def _times(self, axis: str, factors: Sequence[Number | None]) -> Series:
        place = self.layout.others.index(axis) if axis in self.layout.lengths else None
        powers = ((index, row, 0 if place is None else index[place]) for index, row in self.rows.items())
        rows = ((index, row * factors[k]) for index, row, k in powers if k < len(factors) and factors[k] is not None)
        return Series(self.domain, self.layout, rows)

    def lowered(self, axis: str, count: int, length: int) -> Series:
        """Divided by t^count, dropping what does not divide, and cut to `length` in t."""
        if not count:
            moved = self
        elif axis == self.layout.main:
            moved = self._mapped(lambda _, row: row.right_shift(count).truncate(length))
        elif axis in self.layout.others:
            at = self.layout.others.index(axis)
            rows = (((*i[:at], i[at] - count, *i[at + 1 :]), row) for i, row in self.rows.items() if i[at] >= count)
            moved = Series(self.domain, self.layout, rows)
        else:
            moved = Series(self.domain, self.layout)
        return moved.fitted(self.layout.changed(axis, length))

    def truncated(self, axis: str, length: int) -> Series:
        """Without the powers of one variable from `length` on, in the same layout."""
        if axis == self.layout.main:
            fits = self.used_length(axis) <= length
            return self if fits else self._mapped(lambda _, row: row.truncate(length))
        if axis not in self.layout.others:
            return self
        at = self.layout.others.index(axis)
        return Series(self.domain, self.layout, ((i, row) for i, row in self.rows.items() if i[at] < length))

    def moved(self, axis: str, point: Number, layout: Layout) -> Series:
        """With point + t for t, in a variable in which the series is a whole polynomial. The point is not 0."""
        domain, length = self.domain, min(layout.lengths.get(axis, 1), self.layout.lengths.get(axis, 1))

        def shifted(_: Index, row: Polynomial) -> Polynomial:
            sums = [domain.at_one(row)]
            for order in timed(range(1, min(length, row.length())), _STAGE):
                row = row.derivative() * (domain.one / order)
                sums.append(domain.at_one(row))
            return domain.polynomial(sums)

        moved = self.stretched(axis, point)
        if axis == self.layout.main:
            moved = moved._mapped(shifted)
        elif axis in self.layout.others:
            at = self.layout.others.index(axis)
            rows = (
                (
                    (*index[:at], order, *index[at + 1 :]),
                    row * domain.convert(math.comb(index[at], order)) if order else row,
                )
                for index, row in moved.rows.items()
                for order in range(min(length, index[at] + 1))
            )
            moved = Series(domain, self.layout, rows)
        return moved.fitted(layout).stretched(axis, domain.one / point)

    def derivative(self, axis: str, order: int, length: int) -> Series:
        """∂ᵏ/k!, cut to `length` in that variable."""
        if not order or length == 1:
            return self.lowered(axis, order, length)
        if order == 1 and axis == self.layout.main:
            return self._mapped(lambda _, row: row.derivative()).fitted(self.layout.changed(axis, length))
        check_series_bits(length, min(order + length, min(order, length) * (order + length).bit_length()))
        binomials = itertools.accumulate(range(1, length), lambda c, k: c * (order + k) // k, initial=1)
        return self.lowered(axis, order, length).reweighed(axis, list(binomials))

    def composed(self, axis: str, inner: Series, layout: Layout) -> Series:
        """With `inner`, whose constant term is 0, for one variable.

        Horner's rule runs over blocks of √n of the n terms, so that only 2√n products are of two long series.
        """
        count, inner = max(self.used_length(axis), 1), inner.fitted(layout)
        block = count if count <= _LONGEST_SINGLE_BLOCK else math.isqrt(count)
        powers = [Series.constant(self.domain, self.domain.one, layout)]
        powers += itertools.accumulate([inner] * (block - (block == count)), operator.mul)
        result = Series(self.domain, layout)
        for start in reversed(range(0, count, block)):
            terms = (self.lowered(axis, k, 1).fitted(layout) * powers[k - start] for k in range(count)[start:][:block])
            result = sum(terms, result * powers[-1])
        return result

    def without_constant(self) -> Series:
        origin = (0,) * len(self.layout.others)
        return self._mapped(lambda index, row: row.right_shift(1).left_shift(1) if index == origin else row)

    def inverse_root(self, degree: int) -> Series:
        """f^(−1/degree) by Newton's iteration, which doubles the correct order. The constant term must not be 0."""
        domain, layout, start = self.domain, self.layout, self[{}]
        unit = Series.constant(domain, domain.one, layout)
        monic, result = unit + self.without_constant().scaled(domain.one / start), unit
        order = 1
        while order <= sum(layout.lengths.values()) - len(layout.lengths):
            order *= 2
            partial = Layout({axis: min(length, order) for axis, length in layout.lengths.items()})
            result = result.fitted(partial)
            error = math.prod([result] * degree, start=monic.fitted(partial)).without_constant()
            result -= (result * error).scaled(domain.one / degree)
        return result.fitted(layout).scaled(domain.power(start, mpq(-1, degree)))
