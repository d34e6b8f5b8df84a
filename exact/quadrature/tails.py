"""Real bounds on a box that reaches to 0 or to ∞ on some axes, where a formula need not be analytic or bounded.

On such an axis the coordinate is a multiple of X or of 1/X, with X ≥ 1. A *series* is a sum of monomials
Π Xᵢ^αᵢ·ℓᵢ^βᵢ, where ℓ = 1 + log X ≥ 1, with intervals as coefficients: at each point of the box, some choice of
them gives the value. A value is exp(L)·A for two series. So n·log n cancels between two Stirling formulas, and
1 − exp(−t) is known to shrink like t. Nothing is truncated. Without such an axis, this is interval arithmetic.

Cost: O(m²) interval operations an operand for series of m terms, which products keep short.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, assert_never

from flint import arb
from gmpy2 import mpfr, mpq

from exactprob.exact.quadrature import intervals as iv
from exactprob.exact.quadrature.formulas import Coefficients, Function
from exactprob.exact.quadrature.intervals import DOWN, INFINITY, NIL, UNITY, UP, Interval

# α₀, β₀, α₁, β₁, …
Monomial = tuple[int | mpq, ...]
Series = dict[Monomial, Interval]
Mapped = Callable[[Interval], Interval]

_MOST_PRODUCT_TERMS = 12
_HIGHEST_SLOPE = 2**20
_ERF_SLOPE = iv.times(iv.point(2), iv.power(iv.PI, mpq(-1, 2)))


class Growth(NamedTuple):
    """exp(log)·series. A sum with exponentials also keeps its terms."""

    log: Series
    series: Series
    terms: tuple[Growth, ...] = ()


class PowerLaw(NamedTuple):
    """exp(level)·monomial, where the monomial has no logarithms."""

    level: mpfr
    monomial: Monomial


@functools.lru_cache(maxsize=4096)
def _pairs(monomial: Monomial) -> list[tuple[int | mpq, int | mpq]]:
    return list(zip(monomial[::2], monomial[1::2], strict=True))


@functools.lru_cache(maxsize=4096)
def _over(top: Monomial, bottom: Monomial) -> Monomial:
    return tuple(map(operator.sub, top, bottom))


@functools.lru_cache(maxsize=4096)
def extent(monomial: Monomial) -> Interval:
    """The range of a monomial. X^(−q)·ℓ^β is greatest at ℓ = β/q."""
    largest = iv.ONE
    for power, logs in _pairs(monomial):
        if (power, logs) > (0, 0):
            return UNITY if min(monomial) >= 0 else NIL, INFINITY
        if logs > -power:
            peak = iv.times(iv.power(iv.point(mpq(logs) / -power), logs), iv.exp(iv.point(-power - logs)))
            largest = iv.times(largest, peak)
    return (NIL, largest[1]) if any(monomial) else iv.ONE


def _added(*all_series: Series) -> Series:
    total: Series = {}
    for series in all_series:
        for monomial, c in series.items():
            total[monomial] = iv.plus(total[monomial], c) if monomial in total else c
    return {monomial: c for monomial, c in total.items() if c[0] or c[1]}


def _scaled(series: Series, factor: Interval) -> Series:
    return series if factor == iv.ONE else {monomial: iv.times(c, factor) for monomial, c in series.items()}


def _hull(left: Series, right: Series) -> Series:
    return {m: iv.hull(left.get(m, iv.ZERO), right.get(m, iv.ZERO)) for m in left | right}


class Tails:
    def __init__(self, axes: int) -> None:
        self.unit: Monomial = (0,) * (2 * axes)
        self._pair = self.product([mpq(1), mpq(1)])

    def _single(self, position: int, power: int | mpq) -> Monomial:
        return tuple(power if own == position else 0 for own in range(len(self.unit)))

    def constant(self, value: arb) -> Growth:
        return Growth({}, {self.unit: iv.from_ball(value)})

    def coordinate(self, axis: int, scale: Interval, power: int) -> Growth:
        return Growth({}, {self._single(2 * axis, power): scale})

    def times(self, left: Growth, right: Growth) -> Growth:
        return self._pair((left, right))

    def leading(self, series: Series) -> tuple[Monomial, Interval]:
        """The series as one term, with the least monomial that bounds all of its own."""
        if len(series) <= 1:
            return next(iter(series.items()), (self.unit, iv.ZERO))
        top = tuple(x for axis in zip(*map(_pairs, series), strict=True) for x in max(axis))
        return top, functools.reduce(iv.plus, (iv.times(c, extent(_over(m, top))) for m, c in series.items()))

    def values(self, series: Series) -> Interval:
        monomial, c = self.leading(series)
        return iv.times(c, extent(monomial))

    def _multiplied(self, left: Series, right: Series) -> Series:
        if len(left) == len(right) == 1:
            ((m, a),), ((n, b),) = left.items(), right.items()
            return {tuple(map(operator.add, m, n)): iv.times(a, b)}
        is_long = len(left) * len(right) > _MOST_PRODUCT_TERMS and min(len(left), len(right)) > 1
        # A term with an infinite coefficient could not outweigh its own multiples.
        if is_long or any(c[1] == INFINITY or c[0] == iv.MINUS_INFINITY for c in (*left.values(), *right.values())):
            left, right = dict([self.leading(left)]), dict([self.leading(right)])
        return _added(
            *({tuple(map(operator.add, m, n)): iv.times(a, b) for n, b in right.items()} for m, a in left.items())
        )

    def ceiling(self, log: Series) -> PowerLaw | None:
        """A power law that is at least exp(log), if one is found."""
        highs = {monomial: c[1] for monomial, c in log.items() if c[1]}
        logs = [self._single(position, 1) for position in range(1, len(self.unit), 2)]
        for monomial in [m for m, c in highs.items() if c > 0 and m != self.unit]:
            # A positive term is charged to a constant, or to a negative term that outgrows it, or to a logarithm.
            own = highs.pop(monomial)
            creditors = [m for m, c in highs.items() if c < 0 and m != self.unit]
            for other in (self.unit, *creditors, *logs):
                if (share := extent(_over(monomial, other))[1]) < INFINITY:
                    charged = UP.add(highs.get(other, NIL), UP.mul(own, share))
                    if charged <= 0 or other == self.unit or other in logs:
                        highs[other] = charged
                        break
            else:
                return None
        level, slopes = NIL, [NIL] * len(logs)
        for monomial, c in highs.items():
            # A monomial without negative powers is at least 1 + Σ (α + ⌊β⌋)·log X, and ℓ is just that.
            if min(monomial, default=0) >= 0:
                level = UP.add(level, c)
                for axis, (power, count) in enumerate(_pairs(monomial)):
                    if power or count:
                        slopes[axis] = UP.add(slopes[axis], UP.mul(c, iv.point(power + count // 1)[0]))
        if level == INFINITY or max(slopes, default=0) > _HIGHEST_SLOPE:
            return None
        rounded = (mpq(UP.ceil(UP.mul(max(slope, -_HIGHEST_SLOPE), 2**20))) / 2**20 for slope in slopes)
        return PowerLaw(level, tuple(x for slope in rounded for x in (slope, 0)))

    def floor(self, log: Series) -> PowerLaw | None:
        """A power law that is at most exp(log), if one is found."""
        law = self.ceiling({monomial: iv.negated(c) for monomial, c in log.items()})
        return law and PowerLaw(DOWN.minus(law.level), _over(self.unit, law.monomial))

    def sign(self, series: Series) -> int:
        """The sign that a series has all over the box, or 0 if none is found."""
        if sign := iv.sign((self._least_term(series) or self.leading(series))[1]):
            return sign
        for sign in (1, -1):
            law = self.ceiling(_scaled(series, iv.point(-sign)))
            if law and law.level < 0 and max(law.monomial, default=0) <= 0:
                return sign
        return 0

    def _through(self, series: Series, function: Mapped, slope: Mapped) -> Series:
        """φ(c + δ) = φ(c) + φ′(·)·δ, which keeps a small δ in view, or else the range of φ."""
        values = self.values(series)
        if (small := {m: c for m, c in series.items() if m != self.unit}) and iv.magnitude(values)[1] < INFINITY:
            start = series.get(self.unit, iv.ZERO)
            value, change = function(start), _scaled(small, slope(iv.hull(values, start)))
            if value == iv.ZERO or UP.mul(iv.magnitude(self.values(change))[1], 2) < iv.magnitude(value)[0]:
                return _added({self.unit: value}, change)
        return {self.unit: function(values)}

    def _exponential(self, log: Series) -> Series:
        if not log:
            return {self.unit: iv.ONE}
        if iv.magnitude(self.values(log))[1] < INFINITY:
            return self._through(log, iv.exp, iv.exp)
        above, below = self.ceiling(log), self.floor(log)
        if above and (not below or max(above.monomial) <= 0 or min(below.monomial) < 0):
            is_tight = below and below.monomial == above.monomial
            return {above.monomial: (DOWN.exp(below.level) if below and is_tight else NIL, UP.exp(above.level))}
        if below:
            is_tight = above and below.monomial == above.monomial
            return {below.monomial: (DOWN.exp(below.level), UP.exp(above.level) if above and is_tight else INFINITY)}
        return {self.unit: (NIL, INFINITY)}

    def flat(self, value: Growth) -> Series:
        """Term by term, unless ∞ − ∞ arises: the exponential of one term can hide what is known of the others."""
        if value.terms:
            series = _added(*map(self.flat, value.terms))
            lows, highs = zip(iv.ZERO, *series.values(), strict=True)
            if min(lows) > iv.MINUS_INFINITY or max(highs) < INFINITY:
                return series
        return self._multiplied(self._exponential(value.log), value.series) if value.log else value.series

    def sum(self, offset: mpq, multiples: Sequence[mpq]) -> Callable[[Sequence[Growth]], Growth]:
        start, scales = [Growth({}, {self.unit: iv.point(offset)})] * bool(offset), list(map(iv.point, multiples))

        def added(parts: Sequence[Growth]) -> Growth:
            terms = [Growth(own.log, _scaled(own.series, scale)) for own, scale in zip(parts, scales, strict=True)]
            whole = functools.reduce(self._plus, terms + start) if terms or start else Growth({}, {})
            return whole._replace(terms=(*terms, *start)) if whole.log else whole

        return added

    def _plus(self, left: Growth, right: Growth) -> Growth:
        if left.log is right.log or not (left.log or right.log):
            return Growth(left.log, _added(left.series, right.series))
        choices = []
        for kept, other in ((left, right), (right, left)):
            gap = _added(other.log, _scaled(kept.log, iv.point(-1)))
            if law := self.ceiling(gap):
                # Where it costs little, the sum keeps the plainer exponential, so that 1 − exp(−t) can cancel.
                choices.append(((max((0, *law.monomial)), max(law.level, 1), bool(kept.log)), kept, other, gap))
        if choices:
            _, kept, other, gap = min(choices, key=lambda choice: choice[0])
            return Growth(kept.log, _added(kept.series, self.flat(Growth(gap, other.series))))
        ends = [c for term in (left, right) for c in term.series.values()]
        share = iv.ONE if all(c[0] >= 0 for c in ends) or all(c[1] <= 0 for c in ends) else iv.UNIT
        return Growth(_hull(left.log, right.log), _added(_scaled(left.series, share), _scaled(right.series, share)))

    def product(self, exponents: Sequence[mpq]) -> Callable[[Sequence[Growth]], Growth]:
        scales = list(map(iv.point, exponents))

        def multiplied(parts: Sequence[Growth]) -> Growth:
            powers = (self._power(part.series, exponent) for part, exponent in zip(parts, exponents, strict=True))
            log = _added(*(_scaled(part.log, scale) for part, scale in zip(parts, scales, strict=True)))
            return Growth(log, functools.reduce(self._multiplied, powers))

        return multiplied

    def quotient(self, top: Coefficients, bottom: Coefficients) -> Callable[[Sequence[Growth]], Growth]:
        above, below = (list(map(iv.point, own)) for own in (top, bottom))
        scaled = self.product([mpq(1), mpq(len(top) - len(bottom))])

        def divided(parts: Sequence[Growth]) -> Growth:
            x = self.values(self.flat(parts[0]))
            if is_far := iv.magnitude(x)[0] >= 1:
                x = iv.power(x, -1)
            over, under = (iv.polynomial(own[::-1] if is_far else own, x) for own in (above, below))
            ratio = Growth({}, {self.unit: iv.times(over, iv.power(under, -1))})
            return scaled([ratio, parts[0]]) if is_far else ratio

        return divided

    def _least_term(self, series: Series) -> tuple[Monomial, Interval] | None:
        """A term that is no larger than the series in size, and has its sign."""
        if all(c[0] >= 0 for c in series.values()) or all(c[1] <= 0 for c in series.values()):
            definite = [term for term in series.items() if iv.sign(term[1])]
            return max(definite, key=lambda term: (sum(term[0][::2]), iv.magnitude(term[1])[0]), default=None)
        return None

    def _one_signed(self, series: Series) -> Series:
        """The same values, with a constant of the other sign moved into a term that outweighs it."""
        others = {monomial: c for monomial, c in series.items() if monomial != self.unit}
        if self._least_term(series) or len(others) < 2 or not (least := self._least_term(others)):
            return series
        share = extent(_over(self.unit, least[0]))
        return _added(others, {least[0]: iv.times(series.get(self.unit, iv.ZERO), share)})

    def _power(self, series: Series, exponent: mpq) -> Series:
        if exponent == 1:
            return series
        if exponent in (2, 3, 4) and 1 < len(series) <= 4 and self._least_term(own := self._one_signed(series)):
            return functools.reduce(self._multiplied, [own] * int(exponent))
        top, c = self.leading(series)
        if iv.sign(c) and 1 < len(series) <= 3 and abs(exponent) <= 2:
            near = self._through(
                {_over(m, top): own for m, own in series.items()},
                lambda x: iv.power(x, exponent),
                lambda x: iv.times(iv.power(x, exponent - 1), iv.point(exponent)),
            )
            return self._multiplied(near, {tuple(x * exponent for x in top): iv.ONE})
        if exponent < 0 and not iv.sign(c) and (least := self._least_term(series)):
            top, c = least[0], iv.times(least[1], (UNITY, INFINITY))
        return {tuple(x * exponent for x in top): iv.power(c, exponent)}

    def _log_of(self, monomial: Monomial) -> Series:
        """log X = ℓ − 1, and 0 ≤ log ℓ < √ℓ."""
        terms: list[Series] = []
        for axis, (power, logs) in enumerate(_pairs(monomial)):
            terms.append({self._single(2 * axis + 1, 1): iv.point(power), self.unit: iv.point(-power)})
            terms.append({self._single(2 * axis + 1, mpq(1, 2)): iv.hull(iv.ZERO, iv.point(logs))})
        return _added(*terms)

    def _log(self, series: Series) -> Series:
        top, c = self.leading(series)
        if iv.sign(c):
            near = self._through({_over(m, top): own for m, own in series.items()}, iv.log, lambda x: iv.power(x, -1))
            return _added(self._log_of(top), near)
        if least := self._least_term(series):
            above = _added(self._log_of(top), {self.unit: iv.log((iv.magnitude(c)[1],) * 2)})
            return _hull(above, _added(self._log_of(least[0]), {self.unit: iv.log(least[1])}))
        return _added(self._log_of(top), {self.unit: iv.log(c)})

    def call(self, function: Function, argument: Growth) -> Growth:
        match function:
            case "exp":
                return Growth(self.flat(argument), {self.unit: iv.ONE})
            case "log":
                return Growth({}, _added(argument.log, self._log(argument.series)))
            case "abs":
                top, c = self.leading(argument.series)
                sign = self.sign(argument.series)
                series = _scaled(argument.series, iv.point(sign)) if sign else {top: iv.magnitude(c)}
                return Growth(argument.log, series)
            case "erf":
                return Growth({}, self._through(self.flat(argument), iv.erf, _erf_slope))
            case "erfc":
                return self._erfc(self.flat(argument))
            case "atan":
                return Growth({}, self._atan(self.flat(argument)))
            case "log_factorial":
                return self._log_factorial(argument)
            case _:
                assert_never(function)

    def _erfc(self, z: Series) -> Growth:
        """For z ≥ 1, z·exp(z²)·erfc z lies in [0.42, 0.57]."""
        if (values := self.values(z))[0] < 1:
            return Growth({}, self._through(z, iv.erfc, lambda x: iv.negated(_erf_slope(x))))
        z = z if values[1] == INFINITY else {self.unit: values}
        share = iv.between(mpq(42, 100), mpq(57, 100))
        return Growth(_scaled(self._power(z, mpq(2)), iv.point(-1)), _scaled(self._power(z, mpq(-1)), share))

    def _atan(self, z: Series) -> Series:
        values = self.values(z)
        if (sign := iv.sign(values)) and iv.magnitude(values)[1] == INFINITY:
            small = self._through(self._power(z, mpq(-1)), iv.atan, _atan_slope)
            return _added({self.unit: iv.times(iv.PI, iv.point(mpq(sign, 2)))}, _scaled(small, iv.point(-1)))
        return self._through(z, iv.atan, _atan_slope)

    def _log_factorial(self, argument: Growth) -> Growth:
        """log Γ(w) − (w − ½)·log w + w lies in [0.918, 1] for w ≥ 1. So log z! − z·(log z − 1) lies in [0, 1.1·√z]."""
        if (values := self.values(z := self.flat(argument)))[1] < INFINITY:
            return Growth({}, {self.unit: iv.log_factorial(values)})
        if argument.log and values[0] >= 1:
            rest = iv.plus(iv.point(-1), iv.times(iv.power(values, mpq(-1, 2)), iv.between(0, mpq(11, 10))))
            return self.times(argument, Growth({}, _added(self.call("log", argument).series, {self.unit: rest})))
        w = _added(z, {self.unit: iv.ONE})
        main = self._multiplied(_added(z, {self.unit: iv.point(mpq(1, 2))}), self._log(w))
        return Growth({}, _added(main, _scaled(w, iv.point(-1)), {self.unit: iv.between(mpq(918, 1000), 1)}))


def _erf_slope(x: Interval) -> Interval:
    return iv.times(_ERF_SLOPE, iv.exp(iv.negated(iv.power(x, 2))))


def _atan_slope(x: Interval) -> Interval:
    return iv.power(iv.plus(iv.ONE, iv.power(x, 2)), -1)
