"""Correctly rounded decimal text for rationals and for intervals of them."""

from __future__ import annotations

import operator
from typing import Literal

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.support.errors import InputError
from exactprob.support.limits import MAX_DIGITS

Rounding = Literal["nearest", "down", "up"]

DEFAULT_DIGITS = 17
_LOWEST_PLAIN_EXPONENT = -4


def checked_digits(digits: int) -> int:
    """A user's number of significant digits."""
    if not 1 <= operator.index(digits) <= MAX_DIGITS:
        raise InputError(f"digits must be between 1 and {MAX_DIGITS:,}, not {digits}")
    return int(digits)


def _rounded(number: mpq, digits: int, rounding: Rounding) -> tuple[mpz, int, bool]:
    """(m, e, exact) with number ≈ m·10^e, where m has `digits` digits."""
    top, bottom = number.numerator, number.denominator
    # num_digits may count one too many, so the estimate needs at most two corrections.
    exponent = gmpy2.num_digits(abs(top)) - gmpy2.num_digits(bottom) - digits - 1
    top, bottom = (top * mpz(10) ** -exponent, bottom) if exponent < 0 else (top, bottom * mpz(10) ** exponent)
    ceiling = mpz(10) ** digits
    while abs(top) >= ceiling * bottom:
        bottom, exponent = bottom * 10, exponent + 1
    mantissa, rest = gmpy2.f_divmod(top, bottom)
    if rest and (rounding == "up" or (rounding == "nearest" and (2 * rest, mantissa % 2) > (bottom, 0))):
        mantissa += 1
    if abs(mantissa) == ceiling:
        mantissa, exponent = mantissa // 10, exponent + 1
    return mantissa, exponent, not rest


def _written(mantissa: mpz, exponent: int, trim: bool) -> str:
    figures = str(abs(mantissa))
    lead = exponent + len(figures) - 1
    plain = _LOWEST_PLAIN_EXPONENT <= lead < len(figures)
    if trim:
        figures = figures.rstrip("0")
    if not plain:
        text = f"{figures[0]}.{figures[1:]}".rstrip(".") + f"e{lead:+d}"
    elif lead < 0:
        text = "0." + "0" * (-lead - 1) + figures
    else:
        text = f"{figures[: lead + 1].ljust(lead + 1, '0')}.{figures[lead + 1 :]}".rstrip(".")
    return "-" + text if mantissa < 0 else text


def decimal_text(number: mpq, digits: int = DEFAULT_DIGITS, rounding: Rounding = "nearest") -> str:
    """`digits` significant digits of a rational. Trailing zeros are dropped when nothing is lost.

    >>> decimal_text(mpq(1, 8)), decimal_text(mpq(2, 3), 4), decimal_text(mpq(2, 3), 4, "down")
    ('0.125', '0.6667', '0.6666')
    """
    return _written(*_rounded(number, digits, rounding)) if number else "0"


def common_decimal(lower: mpq, upper: mpq, digits: int) -> str | None:
    """The `digits`-digit decimal to which every number in the interval rounds, if there is one."""
    if lower == upper:
        return decimal_text(lower, digits)
    if lower <= 0 <= upper:
        return None
    low, high = _rounded(lower, digits, "nearest")[:2], _rounded(upper, digits, "nearest")[:2]
    return _written(*low, trim=False) if low == high else None


def proved_decimal(lower: mpq, upper: mpq, digits: int) -> str | None:
    """The longest decimal, of at most `digits` digits, to which every number in the interval rounds."""
    if lower != upper:
        # An interval cannot agree on many more digits than its relative width allows.
        digits = min(digits, gmpy2.num_digits(mpz(abs(upper) / (upper - lower))) + 1)
    return next(filter(None, (common_decimal(lower, upper, count) for count in range(digits, 0, -1))), None)
