"""GMP and FLINT abort the process on a number that is too long, and no time limit stops one of their calls.

So lengths are worked out first.
"""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NUMBER_BITS, MAX_SERIES_BITS
from exactprob.support.progress import check_time

_LONGEST_UNTIMED_BITS = 2**18
# A quick machine's rates. Rational arithmetic takes gcds, which are far slower than products.
_BITS_OF_A_GCD_IN_A_SECOND = 2**23
_GROWTH_OF_A_GCD = 1.25
_BITS_MULTIPLIED_IN_A_SECOND = 2**28
_BITS_SCALED_IN_A_SECOND = 2**31
_STAGE = "computing with very long numbers"


def check_bits(bits: int) -> None:
    """Refuse an exact number of this length."""
    if bits > MAX_NUMBER_BITS:
        raise LimitError(f"an exact number would be over the limit of {MAX_NUMBER_BITS:,} bits; try --mode certified")
    if bits > _LONGEST_UNTIMED_BITS:
        check_time(_STAGE, (bits / _BITS_OF_A_GCD_IN_A_SECOND) ** _GROWTH_OF_A_GCD)


def check_series_bits(count: int, bits: int, is_product: bool = False) -> None:
    """Refuse a list of so many numbers of this length, which may be the product of two long polynomials."""
    if count * bits > MAX_SERIES_BITS or bits > MAX_NUMBER_BITS:
        raise LimitError(
            f"this needs {count:,} numbers of about {bits:,} bits, which is over the limit of {MAX_SERIES_BITS:,} bits "
            f"in all and {MAX_NUMBER_BITS:,} in each; try --mode certified, or ask for less"
        )
    if count * bits > _LONGEST_UNTIMED_BITS:
        check_bits(bits)
        check_time(_STAGE, count * bits / (_BITS_MULTIPLIED_IN_A_SECOND if is_product else _BITS_SCALED_IN_A_SECOND))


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
