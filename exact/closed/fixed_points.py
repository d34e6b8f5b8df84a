"""The fixed point of a generating function: the chance that a branching process dies out, or that a walk falls."""

from __future__ import annotations

from flint import arb, ctx
from gmpy2 import mpq

from exactprob.exact.closed.balls import BallFold
from exactprob.exact.closed.forms import Form, Scalar, power
from exactprob.exact.closed.nodes import Recipe, nodes_in
from exactprob.exact.closed.normal import sign
from exactprob.exact.closed.ratios import Ratio, fraction_in, parameter
from exactprob.exact.closed.special import Constant
from exactprob.exact.precision import working_precision
from exactprob.support.progress import report

UNKNOWN = "#unknown"

_SPARE_BITS = 64
_BISECTED_BITS = 16
# Short fractions are avoided as trial points, since a closed form may be 0/0 at one.
_SPLIT = 0.4871


class FixedPoint(Constant):
    """The one u strictly between 0 and `end` with f(u) = u. It has digits, but no formula to show."""

    __slots__ = ("end", "function")
    name = "FixedPoint"
    is_positive = False

    def __init__(self, equation: tuple[Scalar, int]) -> None:
        super().__init__()
        self.function, self.end = equation

    def at(self, *arguments: Scalar) -> Scalar:  # type: ignore[override]
        return self.form()

    def recipe(self) -> Recipe:
        return self.of, ((self.function, self.end),)

    def enclosed(self, *arguments: arb) -> arb:  # type: ignore[override]
        """Bisection comes near and secant steps give the digits. Only a change of sign proves them."""
        bits = ctx.prec
        with working_precision(bits + _SPARE_BITS):
            low, high = self._bisected()
            guess = self._refined(low, high, bits)
            radius = abs(guess) * arb(2) ** -bits
            while low < guess - radius and guess + radius < high:
                below, above = (guess - radius).mid(), (guess + radius).mid()
                if self._gap(below) > 0 > self._gap(above):
                    return below.union(above)
                radius *= 2**_BISECTED_BITS
            return low.union(high)

    def _gap(self, point: arb) -> arb:
        """Positive below the fixed point, and negative above it."""
        report("finding the chance that a walk ends")
        return BallFold({UNKNOWN: point})(self.function) - point

    def _bisected(self) -> tuple[arb, arb]:
        low, high = arb(min(self.end, 0)), arb(max(self.end, 0))
        for _ in range(ctx.prec):
            middle = (low + (high - low) * _SPLIT).mid()
            if 0 in (gap := self._gap(middle)):
                break
            low, high = (middle, high) if gap > 0 else (low, middle)
            if (high - low) * 2**_BISECTED_BITS < 1 - abs(middle):
                break
        return low, high

    def _refined(self, low: arb, high: arb, bits: int) -> arb:
        earlier, later = ((low + (high - low) * share).mid() for share in (_SPLIT, _SPLIT / 2))
        earlier_gap = self._gap(earlier).mid()
        for _ in range(_BISECTED_BITS + 2 * bits.bit_length()):
            gap = self._gap(later)
            step = gap.mid() * (later - earlier) / (gap.mid() - earlier_gap)
            if 0 in gap or not step.is_finite():
                break
            earlier, earlier_gap, later = later, gap.mid(), (later - step).mid()
        return later


def fixed_point(function: Scalar, end: int) -> Scalar:
    """The u strictly between 0 and `end`, which is 1 or −1, at which a function of UNKNOWN is u.

    The function must exceed u below that point, and be less than u above it. A root of a linear or quadratic factor
    comes in closed form.

    >>> u = parameter(UNKNOWN)
    >>> fixed_point((1 + u**3) / 2, 1)
    sqrt(5)/2 - 1/2
    """
    gap = function - parameter(UNKNOWN)
    for factor, count in gap.factors()[1] if isinstance(gap, Ratio) else ():
        for root in _real_roots(fraction_in(factor, UNKNOWN)[0]) if count > 0 else ():
            if sign(root) == end == sign(end - root):
                return root
    return FixedPoint.of((function, end)).form()


def _real_roots(coefficients: list[mpq]) -> list[Scalar]:
    match coefficients:
        case [constant, linear]:
            return [-constant / linear]
        case [constant, linear, square] if (discriminant := linear**2 - 4 * constant * square) > 0:
            return [(side * power(discriminant, mpq(1, 2)) - linear) / (2 * square) for side in (1, -1)]
    return []


def has_formula(value: Scalar) -> bool:
    """Whether a scalar can be written out."""
    return not isinstance(value, Form) or not any(isinstance(node, FixedPoint) for node in nodes_in(value))
