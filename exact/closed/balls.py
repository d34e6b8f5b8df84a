"""Closed forms as balls: intervals that are proved to hold their values."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Iterator, Mapping, Sequence

from flint import arb, ctx
from gmpy2 import mpq, mpz

from exactprob.exact.closed.forms import Atom, Form, Scalar, symbols_of
from exactprob.exact.closed.nodes import Call, Fold, Node
from exactprob.exact.closed.polylogs import Polylogs
from exactprob.exact.closed.ratios import Coefficient, Ratio, evaluated
from exactprob.exact.decimals import common_decimal
from exactprob.exact.precision import working_precision
from exactprob.exact.rationals import to_fmpq
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NUMBER_BITS, MAX_PRECISION_BITS

_LARGEST_PLAIN_EXPONENT = 10_000
# Where parameters are tried, until every root has a real value. Most are small chances; some are large rates.
_PROBED_RANGES = ((0.05, 0.3), (0.6, 1), (1, 10), (10, 1000), (1e6, 1e9), (-1, 0), (-1000, -1))


def bits_for(digits: int) -> int:
    return int(digits * math.log2(10)) + 40


def precisions(start: int, most: int = 2**16) -> Iterator[int]:
    """Working precisions to try in turn."""
    bits = start
    while bits <= min(MAX_PRECISION_BITS, max(most, 4 * start)):
        yield bits
        bits *= 2


def rational_ball(value: mpq) -> arb:
    numerator, denominator = int(value.numerator), int(value.denominator)
    return arb(numerator) if denominator == 1 else arb(numerator) / denominator


class BallFold(Fold[arb]):
    """Evaluates at FLINT's current precision. Parts without parameters keep their balls for later calls."""

    def __init__(self, values: Mapping[str, arb] | None = None) -> None:
        super().__init__()
        self.values = values or {}
        self.bits = ctx.prec
        self._polylogs: dict[int, Polylogs] = {}

    def recall(self, node: Node) -> arb | None:
        if node.ball is not None and node.ball[0] >= self.bits:
            return node.ball[1]
        return super().recall(node) if self.values else None

    def remember(self, node: Node, image: arb) -> None:
        if self.values and isinstance(node, Form | Atom) and node.symbols:
            super().remember(node, image)
        else:
            node.ball = self.bits, image

    def coefficient(self, value: Coefficient) -> arb:
        if not isinstance(value, Ratio):
            return rational_ball(value)
        point = [self.values[symbol] for symbol in value.symbols]
        return evaluated(value.numerator, point, arb) / evaluated(value.denominator, point, arb)

    def sum(self, terms: Sequence[arb]) -> arb:
        return sum(terms[1:], terms[0])

    def product(self, factors: Sequence[arb]) -> arb:
        return math.prod(factors[1:], start=factors[0])

    def exp(self, argument: arb) -> arb:
        return argument.exp()

    def power(self, base: arb, exponent: Coefficient) -> arb:
        return ball_power(base, self.coefficient(exponent) if isinstance(exponent, Ratio) else exponent)

    def polylog(self, order: int, argument: arb) -> arb:
        # The entry keeps its argument alive, so the id cannot pass to another ball.
        if id(argument) not in self._polylogs:
            self._polylogs[id(argument)] = Polylogs(argument)
        return self._polylogs[id(argument)]([order])[0]

    def kummer(self, a: arb, b: arb, argument: arb) -> arb:
        return argument.hypgeom_1f1(a, b)

    def call(self, function: Call, arguments: Sequence[arb]) -> arb:
        return function.enclosed(*arguments)

    def dot(self, left: Sequence[arb], right: Sequence[arb]) -> arb:
        return sum(map(operator.mul, left, right), arb(0))


def ball_power(base: arb, exponent: mpq | arb) -> arb:
    """A power of a ball. The base of a fractional power is known not to be negative."""
    if not isinstance(exponent, arb):
        if exponent.denominator == 1:
            # FLINT gives no enclosure for a power of a ball that holds 0.
            return base ** int(exponent) if exponent < 0 or 0 not in base else _power_near_zero(base, int(exponent))
        exponent = arb(to_fmpq(exponent))
    if 0 in base and exponent > 0:
        return arb(0) if base.is_zero() else arb(0).union(base.abs_upper() ** exponent)
    return base**exponent


def _power_near_zero(base: arb, exponent: int) -> arb:
    if not exponent or base.is_zero():
        return arb(0 if exponent else 1)
    largest = base.abs_upper() ** exponent
    return largest.union(-largest if exponent % 2 else arb(0))


def ball_of(value: Scalar, bits: int, values: Mapping[str, arb] | None = None) -> arb:
    """A ball around an exact scalar, with balls for any parameters. It is not finite if a denominator may be 0."""
    with working_precision(bits):
        return BallFold(values)(value)


def probe(value: Scalar, bits: int, seed: int = 0) -> arb:
    """A ball around a scalar, at an arbitrary point if it has parameters."""
    for low, high in _PROBED_RANGES:
        point = {name: arb(random.Random(f"{seed}{name}").uniform(low, high)) for name in symbols_of(value)}
        if (ball := ball_of(value, bits, point)).is_finite() or not point:
            break
    return ball


def _dyadic(point: arb) -> mpq:
    mantissa, exponent = map(int, point.man_exp())
    if abs(exponent) > MAX_NUMBER_BITS // 64:
        raise LimitError(f"a number near 2^{exponent} is too extreme to enclose in rationals; try --mode exact")
    return mpq(mpz(mantissa) << exponent) if exponent >= 0 else mpq(mantissa, mpz(1) << -exponent)


def ball_ends(ball: arb) -> tuple[mpq, mpq]:
    """The ends of a ball as rationals, or as infinities."""
    if not ball.is_finite():
        return -math.inf, math.inf
    middle, radius = _dyadic(ball.mid()), _dyadic(ball.rad())
    return middle - radius, middle + radius


def ball_decimal(ball: arb, digits: int) -> str | None:
    """The `digits`-digit decimal to which the whole ball rounds, if there is one."""
    if not ball.is_finite() or (0 in ball and not ball.is_zero()):
        return None
    mantissa, exponent = ball.mid().man_exp()
    size = int(exponent) + mantissa.bit_length()
    if abs(size) < max(_LARGEST_PLAIN_EXPONENT, 8 * digits):
        return common_decimal(*ball_ends(ball), digits)
    # Move the point first, so that the rationals stay short.
    with working_precision(bits_for(digits) + ball.bits() + 2 * abs(size).bit_length()):
        shift = int((size / arb(10).log_base(2)).mid().floor().unique_fmpz()) + 10
        text = common_decimal(*ball_ends(ball / arb(10) ** shift), digits)
    if text is None:
        return None
    figures, _, power = text.partition("e")
    return f"{figures}e{int(power) + shift:+d}"
