"""Bounds on a polydisc with a real centre, which also prove that a formula is analytic there.

A value is exp(L)·A, where L and A are Taylor models of first order: centre + Σ slopeᵢ·zᵢ + (at most `rest`), for
complex |zᵢ| ≤ 1. Slopes cancel in the logarithm of a product, so a likelihood of n observations on a box of width w
is overestimated by exp(n·w²), where plain balls would give exp(n·w). For a function φ and a model v of spread s,

    φ(v) = φ(c) + φ′(c)·(v − c) + (at most s²/2·sup|φ″|).

`log`, `abs` and powers continue the real function analytically, and have no bound where their argument may be 0.
Cost: O(d) ball operations an operand, on d axes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, assert_never

from flint import arb, arb_poly, arb_series, ctx
from gmpy2 import mpq

from exactprob.exact.closed.balls import rational_ball
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature.evaluation import NoBoundError
from exactprob.exact.quadrature.formulas import Coefficients, Function

_ZERO, _ONE, _HALF, _QUARTER = arb(0), arb(1), arb(0.5), arb(0.25)
# Past this, exp(c²)·erfc(c) is taken from its asymptotic series.
_LARGE = 2**20
_LONGEST_SERIES = 64


class Model:
    __slots__ = ("centre", "rest", "slopes", "spread")

    def __init__(self, centre: arb, slopes: Sequence[arb], rest: arb) -> None:
        self.centre, self.slopes, self.rest = centre, slopes, rest
        self.spread: arb = sum(map(abs, slopes), rest)

    @property
    def sign(self) -> int:
        """That of the real values, or 0 if the model may vanish."""
        return 0 if not abs(self.centre) > self.spread else 1 if self.centre > 0 else -1

    def mapped(self, value: arb, slope: arb, error: arb) -> Model:
        return Model(value, [slope * own for own in self.slopes], abs(slope) * self.rest + error)

    def times(self, other: Model) -> Model:
        a, b = self.centre, other.centre
        slopes = [a * right + b * left for left, right in zip(self.slopes, other.slopes, strict=True)]
        return Model(a * b, slopes, abs(a) * other.rest + abs(b) * self.rest + self.spread * other.spread)

    def power(self, exponent: int) -> Model:
        if exponent <= 2:
            return self if exponent == 1 else self.times(self)
        largest = (abs(self.centre) + self.spread).upper()
        lower = _whole_power(self.centre, exponent - 1)
        if not self.spread * exponent < largest:
            return self.mapped(_ZERO, _ZERO, largest**exponent)
        error = self.spread * self.spread * largest ** (exponent - 2) * (exponent * (exponent - 1) // 2)
        return self.mapped(lower * self.centre, lower * exponent, error)

    def log(self) -> Model:
        size = abs(self.centre)
        if not (share := self.spread / size) < _ONE:
            raise NoBoundError
        return self.mapped(size.log(), _ONE / self.centre, _HALF * share * share / (_ONE - share))

    def exp(self) -> Model:
        spread = self.spread
        if not spread < 2:
            return self.mapped(_ZERO, _ZERO, (self.centre + spread).upper().exp())
        value = self.centre.exp()
        return self.mapped(value, value, value * spread * spread * 3 / (6 - 2 * spread))


def _whole_power(base: arb, exponent: int) -> arb:
    return base**exponent if 0 not in base else base.abs_upper() ** exponent * arb(0, 1)


class Disc(NamedTuple):
    """exp(log)·factor. A part that is None is left out."""

    log: Model | None
    factor: Model | None

    @property
    def sign(self) -> int:
        return 1 if self.factor is None else self.factor.sign

    def flat(self) -> Model:
        if self.log is None:
            assert self.factor is not None
            return self.factor
        return self.log.exp() if self.factor is None else self.log.exp().times(self.factor)

    def largest(self) -> arb:
        """An exact upper bound on the absolute value, which may be infinite or NaN."""
        size = _ONE if self.factor is None else abs(self.factor.centre) + self.factor.spread
        return (size if self.log is None else size * (self.log.centre + self.log.spread).upper().exp()).upper()

    def least(self) -> arb:
        """An exact lower bound on the absolute value."""
        size = _ONE if self.factor is None else abs(self.factor.centre) - self.factor.spread
        size = size if self.log is None else size * (self.log.centre - self.log.spread).lower().exp()
        return size.lower() if size > 0 else _ZERO

    def central(self) -> arb:
        """About the absolute value at the centre."""
        size = _ONE if self.factor is None else abs(self.factor.centre.mid())
        return size if self.log is None else size * self.log.centre.mid().exp()


class Discs:
    def __init__(self, axes: int) -> None:
        self._level = [_ZERO] * axes
        self._one = Model(_ONE, self._level, _ZERO)
        self._pair = self.product([mpq(1), mpq(1)])

    def constant(self, value: arb) -> Disc:
        return Disc(None, Model(value, self._level, _ZERO))

    def line(self, axis: int, centre: arb, radius: arb) -> Model:
        return Model(centre, [radius if own == axis else _ZERO for own in range(len(self._level))], _ZERO)

    def times(self, left: Disc, right: Disc) -> Disc:
        return self._pair((left, right))

    def _combined(self, terms: Sequence[tuple[Model, arb]], offset: arb = _ZERO) -> Model:
        slopes, rest = self._level, _ZERO
        for model, multiple in terms:
            offset += model.centre * multiple
            slopes = [own + slope * multiple for own, slope in zip(slopes, model.slopes, strict=True)]
            rest += model.rest * abs(multiple)
        return Model(offset, slopes, rest)

    def sum(self, offset: mpq, multiples: Sequence[mpq]) -> Callable[[Sequence[Disc]], Disc]:
        start, balls = rational_ball(offset), [rational_ball(multiple) for multiple in multiples]

        def added(parts: Sequence[Disc]) -> Disc:
            terms = list(zip(parts, balls, strict=True))
            if all(part.log is None or part.log.spread < _QUARTER for part in parts):
                return Disc(None, self._combined([(part.flat(), ball) for part, ball in terms], start))
            # The largest term's exponential is taken out, so that the sum of wide terms still has a logarithm.
            terms += [(Disc(None, self._one), start)] * bool(offset)
            shared = max(terms, key=lambda term: (term[0].central() * abs(term[1])).mid())[0].log
            return Disc(shared, self._combined([(self._over(part, shared), ball) for part, ball in terms]))

        return added

    def _over(self, part: Disc, log: Model | None) -> Model:
        if part.log is log:
            return part.factor or self._one
        if log is None:
            return part.flat()
        terms = [(log, -_ONE)] if part.log is None else [(log, -_ONE), (part.log, _ONE)]
        return Disc(self._combined(terms), part.factor).flat()

    def product(self, exponents: Sequence[mpq]) -> Callable[[Sequence[Disc]], Disc]:
        # For each: its ball, its value if it is natural, and whether it is odd.
        powers = [(rational_ball(p), int(p) if p.denominator == 1 and p > 0 else 0, p % 2 == 1) for p in exponents]
        highest_direct = 2 if len(exponents) <= 2 else 0

        def multiplied(parts: Sequence[Disc]) -> Disc:
            logs, whole, is_negative = [], None, False
            for (log, factor), (ball, natural, is_odd) in zip(parts, powers, strict=True):
                if log is not None:
                    logs.append((log, ball))
                if factor is None:
                    continue
                if natural and (natural <= highest_direct or not factor.spread < _HALF * abs(factor.centre)):
                    whole = factor.power(natural) if whole is None else whole.times(factor.power(natural))
                else:
                    logs.append((factor.log(), ball))
                    is_negative ^= is_odd and factor.centre < 0
            if is_negative:
                whole = (whole := whole or self._one).mapped(-whole.centre, -_ONE, _ZERO)
            return Disc(self._combined(logs) if logs else None, whole)

        return multiplied

    def quotient(self, top: Coefficients, bottom: Coefficients) -> Callable[[Sequence[Disc]], Disc]:
        """Far out, it is a power of the argument times the reversed polynomials in the reciprocal."""
        near, far = ([arb_poly(list(map(rational_ball, own[::way]))) for own in (top, bottom)] for way in (1, -1))
        inverse, scaled = self.product([mpq(-1)]), self.product([mpq(1), mpq(len(top) - len(bottom))])
        balance = abs(far[1][0] / near[1][0]) if len(bottom) > 1 else abs(far[0][0] / near[0][0])
        degree = len(bottom if len(bottom) > 1 else top) - 1

        def divided(parts: Sequence[Disc]) -> Disc:
            if parts[0].sign and parts[0].central() ** degree * balance > 1:
                return scaled([_quotient(far[0], far[1], inverse(parts).flat()), parts[0]])
            return _quotient(near[0], near[1], parts[0].flat())

        return divided

    def call(self, function: Function, argument: Disc) -> Disc:
        match function:
            case "exp":
                return Disc(argument.flat(), None)
            case "log":
                logs = [argument.log, argument.factor and argument.factor.log()]
                return Disc(None, self._combined([(log, _ONE) for log in logs if log is not None]))
            case "abs":
                if not argument.sign:
                    raise NoBoundError
                return argument if argument.sign > 0 else self.times(argument, self.constant(-_ONE))
            case "erf" | "erfc":
                return _error_function(argument.flat(), function == "erfc")
            case "atan":
                return Disc(None, self._atan(argument))
            case "log_factorial":
                # |ψ′(z)| ≤ ψ′(Re z) ≤ 1/x + 1/x².
                z = argument.flat()
                if not (x := z.centre + 1 - z.spread) > 0:
                    raise NoBoundError
                error = _HALF * z.spread * z.spread * (x + 1) / (x * x)
                return Disc(None, z.mapped((z.centre + 1).lgamma(), (z.centre + 1).digamma(), error))
            case _:
                assert_never(function)

    def _atan(self, argument: Disc) -> Model:
        if argument.sign and argument.central() > 2:
            small = _atan(self.product([mpq(-1)])([argument]).flat())
            return self._combined([(small, -_ONE)], arb.pi() * argument.sign / 2)
        return _atan(argument.flat())


def _size(polynomial: arb_poly, start: int) -> arb:
    """A bound on the terms from a degree on, in the unit disc."""
    return sum(map(abs, polynomial.coeffs()[start:]), _ZERO)


def _linear(top: arb_poly, bottom: arb_poly) -> tuple[arb, arb, arb] | None:
    """a, b and e with |top/bottom − a − b·u| ≤ e in the unit disc.

    Both are first multiplied by a truncated series of 1/bottom, which makes the bottom nearly constant.
    """
    if not abs(start := bottom[0]) > 0:
        return None
    value = top[0] / start
    slope = (top[1] - value * bottom[1]) / start
    with working_precision(ctx.prec, terms := 8 + min(bottom.degree(), _LONGEST_SERIES)):
        inverse = arb_poly([own.mid() for own in arb_series(bottom.coeffs()[:terms], prec=terms).inv().coeffs()])
    level = bottom * inverse
    if not (least := abs(level[0]) - _size(level, 1)) > 0:
        return None
    return value, slope, _size((top - bottom * arb_poly([value, slope])) * inverse, 2) / least


def _quotient(top: arb_poly, bottom: arb_poly, z: Model) -> Disc:
    """A polynomial without zeros on the disc is given by its logarithm, which is the integral of P′/P."""
    radius = (z.spread + z.centre.rad()).upper() if not z.spread.is_zero() else _ZERO
    if radius.is_zero():
        return Disc(None, z.mapped(top(z.centre) / bottom(z.centre), _ZERO, _ZERO))
    # With an exact centre, the shifted polynomials are narrow.
    z = Model(z.centre.mid(), z.slopes, z.rest + z.centre.rad())
    top, bottom = (own(arb_poly([z.centre, radius])) for own in (top, bottom))
    if bottom.degree() > 0:
        if (line := _linear(top, bottom)) is None:
            raise NoBoundError
        return Disc(None, z.mapped(line[0], line[1] / radius, line[2]))
    top *= 1 / bottom[0]
    if _size(top, 1) < abs(top[0]) / 2 or (line := _linear(top.derivative(), top)) is None:
        return Disc(None, z.mapped(top[0], top[1] / radius, _size(top, 2)))
    log = z.mapped(abs(top[0]).log(), line[0] / radius, abs(line[1]) / 2 + line[2])
    return Disc(log, None if top[0] > 0 else z.mapped(-_ONE, _ZERO, _ZERO))


def _atan(z: Model) -> Model:
    """|φ″| = 2|z|/|1 + z²|², and the disc keeps a gap from ±i."""
    square = z.centre * z.centre + 1
    if not (gap := square.sqrt() - z.spread) > 0:
        raise NoBoundError
    return z.mapped(z.centre.atan(), _ONE / square, z.spread * z.spread * (abs(z.centre) + z.spread) / gap**4)


def _error_function(z: Model, is_complement: bool) -> Disc:
    c, spread, scale = z.centre, z.spread, 2 / arb.pi().sqrt()
    if is_complement and c > 1 and (x := c - spread) > 0:
        # erfc z = exp(−z²)·E(z), and E is completely monotone, so |E″(z)| ≤ E″(Re z) ≤ 2/(√π·x³).
        if c > _LARGE:
            near_one = _ONE + arb(0, 2) / (c * c)
            value, slope = scale / (2 * c) * near_one, -scale / (2 * c * c) * near_one
        else:
            value = c.erfc() * (c * c).exp()
            slope = 2 * c * value - scale
        curvature = scale / x**3 if x > 1 else arb(2)
        return Disc(
            z.mapped(-c * c, -2 * c, spread * spread), z.mapped(value, slope, _HALF * spread * spread * curvature)
        )
    near = abs(c) - spread
    least_square = near * near if near > spread else _HALF * c * c - spread * spread
    error = spread * spread * scale * (abs(c) + spread) * (-least_square).upper().exp()
    slope = scale * (-c * c).exp()
    return Disc(None, z.mapped(c.erfc(), -slope, error) if is_complement else z.mapped(c.erf(), slope, error))


def log_size(value: arb) -> float:
    """The natural logarithm of a ball's middle, for choices on which no proof rests. NaN counts as infinite."""
    if not value.is_finite():
        return math.inf
    return float(abs(value.mid()).log()) if not value.mid().is_zero() else -math.inf
