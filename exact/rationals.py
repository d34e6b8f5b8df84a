"""Rationals: read exactly from what users write, and converted between libraries."""

from __future__ import annotations

import numbers
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, TypeAlias

from gmpy2 import mpq, mpz

from exactprob.support.errors import InputError
from exactprob.support.limits import MAX_DECIMAL_EXPONENT, MAX_LITERAL_CHARACTERS

if TYPE_CHECKING:
    from flint import fmpq, fmpz

# The least and the greatest value of each parameter.
Ranges: TypeAlias = Mapping[str, tuple[mpq, mpq]]
# A number as users may give it.
RationalLike: TypeAlias = int | float | str | numbers.Rational | Decimal | mpq

SUM_TOLERANCE = mpq(1, 1000)

_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")


def parse_rational(text: str) -> mpq:
    """The exact value of a decimal, with or without an exponent, or of a fraction of two.

    >>> parse_rational("1e-3"), parse_rational("2 / 6")
    (mpq(1,1000), mpq(1,3))
    """
    if len(text) > MAX_LITERAL_CHARACTERS:
        raise InputError(f"a number has {len(text):,} characters; the limit is {MAX_LITERAL_CHARACTERS:,}")
    top, slash, bottom = text.partition("/")
    value = _parse_decimal(top.strip(), text)
    if not slash:
        return value
    divisor = _parse_decimal(bottom.strip(), text)
    if not divisor:
        raise InputError(f"{text[:40]!r} divides by zero")
    return value / divisor


def _parse_decimal(text: str, whole_text: str) -> mpq:
    match = _DECIMAL.fullmatch(text)
    if match is None:
        raise InputError(f"{whole_text[:40]!r} is not a number; write one like 0.25, 1/3 or 1e-3")
    sign, whole, fraction, exponent = match.groups("")
    shift = mpz(exponent.lstrip("+"), 10) if exponent else 0
    if abs(shift) > MAX_DECIMAL_EXPONENT:
        raise InputError(f"the exponent of {whole_text[:40]!r} is past the limit of ±{MAX_DECIMAL_EXPONENT:,}")
    shift -= len(fraction)
    digits = mpz(whole + fraction, 10)
    value = mpq(digits * mpz(10) ** shift) if shift >= 0 else mpq(digits, mpz(10) ** -shift)
    return -value if sign == "-" else value


def to_rational(number: object) -> mpq:
    """A user's number as a rational. A float means the decimal that it prints as, so 0.1 is 1/10."""
    if isinstance(number, mpq):
        return number
    if isinstance(number, str):
        return parse_rational(number)
    if isinstance(number, numbers.Rational) and not isinstance(number, bool):
        return mpq(int(number.numerator), int(number.denominator))
    if isinstance(number, numbers.Real | Decimal) and not isinstance(number, bool):
        return parse_rational(str(number))
    import flint

    if isinstance(number, flint.fmpq | flint.fmpz):
        return to_mpq(number)
    raise TypeError(f"expected a rational number or its text, got {type(number).__name__}: {number!r:.60}")


def to_fmpq(number: mpq | int) -> fmpq:
    import flint  # Late, as most networks need no FLINT.

    return flint.fmpq(int(number.numerator), int(number.denominator))


def to_mpq(number: fmpq | fmpz) -> mpq:
    return mpq(int(number.numerator), int(number.denominator))


def rescale_distribution(weights: Sequence[mpq], what: str) -> tuple[tuple[mpq, ...], bool]:
    """Weights that sum to exactly 1, and whether they had to be rescaled. `what` names them in an error."""
    if min(weights, default=0) < 0:
        raise InputError(f"{what} has the negative probability {brief(min(weights))}")
    total = sum(weights, mpq(0))
    if total == 1:
        return tuple(weights), False
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(f"{what} sums to {brief(total)}; it must be within {SUM_TOLERANCE} of 1")
    return tuple(weight / total for weight in weights), True


def brief(number: mpq) -> str:
    """A rational in few characters, for a message."""
    from exactprob.exact.decimals import decimal_text

    return decimal_text(number, 10)
