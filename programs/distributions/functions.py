"""Functions of one variable: the generating functions of the basic laws, and the maps that statements substitute.

Their constants and the points at which they are asked for are exact in every mode.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar, exp, power
from exactprob.exact.closed.hypergeometric import kummer
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import Coefficient
from exactprob.exact.domains.domain import Domain, Number, Polynomial
from exactprob.support.records import record

# The exponents s and u of Xˢ·(1 − X)ᵘ.
Powers = tuple[int, int]

# Up to this order a moment is found from Taylor coefficients, which costs the square of the order.
HIGHEST_EXPANDED_MOMENT = 1_000


class Function(ABC):
    @abstractmethod
    def at(self, point: Scalar) -> Scalar: ...

    @abstractmethod
    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        """The first coefficients of f(point + t)."""

    def after(self, inner: Affine) -> Function | None:
        """f∘inner, if it is of the same family."""
        return None

    def times(self, other: Function) -> Function | None:
        """The product, if it is of the same family."""
        return None

    def knows_moments(self, continuous: bool, highest: Powers) -> bool:
        """Whether `moments` has a formula for this law that is worth using up to these exponents."""
        return False

    def moments(self, domain: Domain, continuous: bool, point: Scalar, powers: Sequence[Powers]) -> list[Number]:
        """E[Xˢ·(1 − X)ᵘ·point^X], or with exp(point·X) for a continuous X."""
        raise TypeError(f"{self} has no formula for its moments")


@record
class Affine(Function):
    """(offset + slope·x)^exponent: binomial, negative binomial and Gamma laws, powers of x, and affine maps."""

    offset: Scalar
    slope: Scalar
    exponent: int | Coefficient = 1

    def at(self, point: Scalar) -> Scalar:
        return power(self.offset + self.slope * point, self.exponent)

    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        base, slope, exponent = self.offset + self.slope * point, domain.convert(self.slope), self.exponent
        if isinstance(exponent, int) and exponent >= 0:
            length = min(length, exponent + 1)
            if is_zero(base):
                leading = [domain.power(slope, exponent)] if exponent < length else []
                return domain.polynomial(leading).left_shift(exponent if leading else 0)
            if exponent == 1 or (domain.is_exact and isinstance(base, Form)):
                # Dividing by the base would leave closed forms with denominators that cancel.
                base = domain.convert(base)
                domain.check_powers(slope, length, length)
                terms = (domain.power(base, exponent - k) * slope**k * math.comb(exponent, k) for k in range(length))
                return domain.polynomial(list(terms))
        base = domain.convert(base)
        binomial = domain.hypergeometric([-exponent], [], length)
        return domain.stretch(binomial, -slope / base) * domain.power(base, exponent)

    def after(self, inner: Affine) -> Function:
        return Affine(self.offset + self.slope * inner.offset, self.slope * inner.slope, self.exponent)

    def times(self, other: Function) -> Function | None:
        if not isinstance(other, Affine) or (self.offset, self.slope) != (other.offset, other.slope):
            return None
        return Affine(self.offset, self.slope, self.exponent + other.exponent)

    def knows_moments(self, continuous: bool, highest: Powers) -> bool:
        if continuous:
            return not highest[1] and bool(self.offset)
        is_negative_binomial = isinstance(self.exponent, int) and self.exponent < 0
        return is_negative_binomial and (self.exponent == -1 or highest[0] > HIGHEST_EXPANDED_MOMENT)

    def moments(self, domain: Domain, continuous: bool, point: Scalar, powers: Sequence[Powers]) -> list[Number]:
        base, orders = domain.convert(self.offset + self.slope * point), [s for s, _ in powers]
        value = domain.power(base, self.exponent)
        if continuous:
            step, least = -domain.convert(self.slope) / base, min(orders)
            first = domain.shared_factor(value * domain.rising(-self.exponent, least) * domain.power(step, least))
            return [first * (domain.rising(least - self.exponent, s - least) * step ** (s - least)) for s in orders]
        scale, ratio = domain.convert(power(self.offset, self.exponent)), -self.slope * point / self.offset
        if isinstance(self.exponent, int) and self.exponent != -1:
            return [scale * domain.high_moment(ratio, s, -self.exponent) if s else value for s in orders]
        return [total * scale if s else value for total, s in zip(domain.polylogs(ratio, orders), orders, strict=True)]


@record
class Exponential(Function):
    """exp(offset + slope·x): the Poisson law, and a constant added to a continuous variable."""

    offset: Scalar
    slope: Scalar

    def at(self, point: Scalar) -> Scalar:
        return exp(self.offset + self.slope * point)

    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        return domain.exponential(self.slope, length) * domain.convert(self.at(point))

    def after(self, inner: Affine) -> Function:
        return Exponential(self.offset + self.slope * inner.offset, self.slope * inner.slope)

    def times(self, other: Function) -> Function | None:
        return (
            Exponential(self.offset + other.offset, self.slope + other.slope)
            if isinstance(other, Exponential)
            else None
        )

    def knows_moments(self, continuous: bool, highest: Powers) -> bool:
        return not continuous and highest[0] > HIGHEST_EXPANDED_MOMENT

    def moments(self, domain: Domain, continuous: bool, point: Scalar, powers: Sequence[Powers]) -> list[Number]:
        scale, value = domain.convert(exp(self.offset)), domain.convert(self.at(point))
        return [scale * domain.high_moment(self.slope * point, s, None) if s else value for s, _ in powers]


@record
class Flat(Function):
    """(1 + x + … + x^(count − 1))/count."""

    count: int

    def at(self, point: Scalar) -> Scalar:
        return mpq(1) if is_zero(point - 1) else (1 - power(point, self.count)) / ((1 - point) * self.count)

    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        length = min(length, self.count)
        if is_zero(point - 1):
            return domain.stretch(domain.hypergeometric([1 - self.count, 1], [2], length), -domain.one)
        top = domain.polynomial([domain.one]) + -Affine(0, 1, self.count).taylor(domain, point, length)
        return domain.multiply(top, Affine(self.count, -self.count, -1).taylor(domain, point, length), length)


@record
class BetaLaw(Function):
    """E[exp(sX)] for X = scale·Beta(alpha, beta)."""

    alpha: Scalar
    beta: Scalar
    scale: Scalar = 1

    def at(self, point: Scalar) -> Scalar:
        return kummer(self.alpha, self.alpha + self.beta, point * self.scale)

    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        series = domain.hypergeometric([self.alpha], [self.alpha + self.beta], length)
        if not is_zero(point):
            tilts = (kummer(self.alpha + k, self.alpha + self.beta + k, point * self.scale) for k in range(length))
            series = domain.polynomial([series[k] * domain.convert(tilt) for k, tilt in enumerate(tilts)])
        return series if self.scale == 1 else domain.stretch(series, domain.convert(self.scale))

    def after(self, inner: Affine) -> Function | None:
        return None if inner.offset else BetaLaw(self.alpha, self.beta, self.scale * inner.slope)

    def knows_moments(self, continuous: bool, highest: Powers) -> bool:
        return self.scale == 1 or not highest[1]

    def moments(self, domain: Domain, continuous: bool, point: Scalar, powers: Sequence[Powers]) -> list[Number]:
        def untilted(alpha: Scalar, beta: Scalar, s: int, u: int) -> Number:
            scale = domain.power(domain.convert(self.scale), s)
            return domain.rising(alpha, s) * domain.rising(beta, u) / domain.rising(alpha + beta, s + u) * scale

        # What all the moments share is worked out once.
        least_s, least_u = map(min, zip(*powers, strict=True))
        first = domain.shared_factor(untilted(self.alpha, self.beta, least_s, least_u))
        return [
            first
            * untilted(self.alpha + least_s, self.beta + least_u, s - least_s, u - least_u)
            * domain.convert(kummer(self.alpha + s, self.alpha + self.beta + s + u, point * self.scale))
            for s, u in powers
        ]


@record
class TimesVariable(Function):
    """x·f(x): each unit of a variable stays, and adds a draw."""

    function: Function

    def at(self, point: Scalar) -> Scalar:
        return point * self.function.at(point)

    def taylor(self, domain: Domain, point: Scalar, length: int) -> Polynomial:
        variable = IDENTITY.taylor(domain, point, length)
        return domain.multiply(variable, self.function.taylor(domain, point, length), length)


IDENTITY = Affine(mpq(0), mpq(1))
