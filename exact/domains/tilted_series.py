"""Series with an exponential factor that is not multiplied out.

polynomial × exponential is closed under products, derivatives and affine substitution. Keeping the exponential apart
makes multiplying by a Poisson law free, and leaves a polynomial that is often far shorter than the series.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.domains.domain import Number
from exactprob.exact.domains.series import Index, Layout, Series
from exactprob.exact.sizes import check_series_bits


class Tilted(NamedTuple):
    """series·exp(Σ slope·t). The slopes are exact."""

    series: Series
    slopes: Mapping[str, Scalar] = {}

    def with_slopes(self, slopes: Mapping[str, Scalar]) -> Series:
        """The series that goes with other slopes."""
        series, domain = self.series, self.series.domain
        for axis, length in series.layout.lengths.items():
            if difference := self.slopes.get(axis, 0) - slopes.get(axis, 0):
                exponential = domain.exponential(difference, length)
                series *= Series.along(domain, axis, exponential, length).fitted(series.layout)
        return series

    def plain(self) -> Series:
        return self.with_slopes({}) if self.slopes else self.series

    def fitted(self, layout: Layout) -> Tilted:
        return Tilted(self.series.fitted(layout), self._within(layout))

    def _within(self, layout: Layout) -> dict[str, Scalar]:
        return {axis: slope for axis, slope in self.slopes.items() if axis in layout.lengths}

    def times(self, other: Tilted) -> Tilted:
        slopes = {axis: self.slopes.get(axis, 0) + other.slopes.get(axis, 0) for axis in {*self.slopes, *other.slopes}}
        return Tilted(self.series * other.series, slopes)

    def plus(self, other: Tilted) -> Tilted:
        """The sum keeps the lesser slopes, so that nothing cancels."""
        pairs = ((axis, slope, other.slopes.get(axis, 0)) for axis, slope in self.slopes.items())
        slopes = {
            axis: a if a == b else min(mpq(a), mpq(b))
            for axis, a, b in pairs
            if a == b or (isinstance(a, mpq) and isinstance(b, mpq))
        }
        return Tilted(self.with_slopes(slopes) + other.with_slopes(slopes), slopes)

    def renamed(self, old: str, new: str) -> Tilted:
        slopes = {new if axis == old else axis: slope for axis, slope in self.slopes.items()}
        return Tilted(self.series.renamed(old, new), slopes)

    def stretched(self, axis: str, factor: Scalar) -> Tilted:
        """With factor·t for the variable t. The factor is exact."""
        slopes = {own: slope * factor if own == axis else slope for own, slope in self.slopes.items()}
        return Tilted(self.series.stretched(axis, self.series.domain.convert(factor)), slopes)

    def column(self, power: int) -> Iterator[tuple[Index, Number]]:
        """Each row's coefficient of one power of the main variable, which alone may have a slope."""
        series, domain = self.series, self.series.domain
        if not (slope := self.slopes.get(series.layout.main, 0)):
            return ((index, row[power]) for index, row in series.rows.items())
        count, factor = min(series.used_length(series.layout.main), power + 1), domain.convert(slope)
        least = power + 1 - count
        first = domain.power(factor, least) / domain.rising(1, least)
        window = domain.stretch(domain.hypergeometric([1], [least + 1], count), factor)
        return ((index, domain.multiply(row, window, count)[count - 1] * first) for index, row in series.rows.items())

    def derivative(self, axis: str, order: int, length: int) -> Tilted:
        """∂ᵏ/k!, cut to `length` in that variable. On the series that is (∂ + slope)ᵏ/k!."""
        series, domain, slope = self.series, self.series.domain, self.slopes.get(axis, 0)
        if not slope or not order:
            result = series.derivative(axis, order, length)
        elif order == 1:
            result = series.derivative(axis, 1, length)
            result += series.fitted(result.layout).scaled(domain.convert(slope))
        else:
            # With coefficient n scaled by n!, ∂ is a shift, and (∂ + slope)ᵏ a product with (1 + slope·t)ᵏ.
            used = series.used_length(axis)
            check_series_bits(used, used * used.bit_length() // 2)
            factorials = list(itertools.accumulate(range(1, used), operator.mul, initial=1))
            binomial = domain.stretch(domain.hypergeometric([-order], [], order + 1), domain.convert(-slope))
            product = series.reweighed(axis, factorials) * Series.along(domain, axis, binomial, order + 1).fitted(
                series.layout
            )
            kept = factorials[:length]
            result = product.lowered(axis, order, length).reweighed(
                axis, [kept[-1] // factorial for factorial in kept], kept[-1] * math.factorial(order)
            )
        return Tilted(result, self._within(result.layout))
