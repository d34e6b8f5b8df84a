"""GMP and FLINT abort the process on a number that is too long, so the length is worked out first."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NUMBER_BITS, MAX_SERIES_BITS


def check_bits(bits: int) -> None:
    """Refuse an exact number of this length."""
    if bits > MAX_NUMBER_BITS:
        raise LimitError(f"an exact number would be over the limit of {MAX_NUMBER_BITS:,} bits; try --mode certified")


def check_series_bits(count: int, bits: int) -> None:
    """Refuse a list of so many numbers of this length."""
    if count * bits > MAX_SERIES_BITS or bits > MAX_NUMBER_BITS:
        raise LimitError(
            f"this needs {count:,} numbers of about {bits:,} bits, which is over the limit of {MAX_SERIES_BITS:,} bits "
            f"in all and {MAX_NUMBER_BITS:,} in each; try --mode certified, or ask for less"
        )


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
