"""GMP and FLINT abort the process on a number that is too long, so the length is worked out first."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NUMBER_BITS


def check_bits(bits: int) -> None:
    """Refuse an exact number of this length."""
    if bits > MAX_NUMBER_BITS:
        raise LimitError(f"an exact number would be over the limit of {MAX_NUMBER_BITS:,} bits; try --mode certified")


def height(number: mpq) -> int:
    """The bits of the numerator or of the denominator, whichever is longer."""
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def rational_power(base: mpq, exponent: int) -> mpq:
    if not exponent:
        return mpq(1)
    if base in (0, 1, -1):
        return base ** (1 if exponent % 2 else 2) if base or exponent > 0 else 1 / base
    check_bits(abs(exponent) * height(base))
    return base**exponent
