"""The numbers of network files: read exactly, and written as decimals that are exact where they can be."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

import gmpy2
from gmpy2 import mpq

from exactprob.credal.limits import MAX_LONG_NUMBER_BITS, check_size
from exactprob.credal.sets import Distribution
from exactprob.exact.decimals import DEFAULT_DIGITS, Rounding, decimal_text
from exactprob.exact.rationals import parse_rational, to_rational
from exactprob.support.errors import InputError
from exactprob.support.limits import MAX_DECIMAL_EXPONENT

MAX_ROUNDING_MISS = mpq(1, 100)

_REMEMBERED = 100_000
_LONG_BITS = 4096
_SHORT_PLACES = 18
_SHORT_SCALE = 10**_SHORT_PLACES
_PLAIN_DECIMAL = re.compile(r"[0-9]\.[0-9]{1,60}|-?[0-9]{1,60}").fullmatch


class NumberReader(dict[str, mpq]):
    """Maps text to its value. Real files repeat few numbers many times, so the first ones are remembered."""

    def __init__(self) -> None:
        self._long_bits = 0
        # The decimal places of numbers that were written with trailing zeros, which their values do not show.
        self._places: dict[mpq, int] = {}

    def rounding_explains(self, row: Sequence[mpq]) -> bool:
        """Whether a row is within 1/100 of a sum of 1, and within what rounding to its decimal places can lose."""
        miss = abs(sum(row) - 1)
        texts = [exact_decimal(number) for number in row] if miss <= MAX_ROUNDING_MISS else [None]
        if None in texts:
            return False
        shown = (-int(Decimal(str(text)).as_tuple().exponent) for text in texts)
        places = max(*shown, *(self._places.get(number, 0) for number in row))
        return 2 * miss * mpq(10) ** places <= len(row)

    def __missing__(self, text: str) -> mpq:
        try:
            # GMP reads a short plain decimal several times faster than the general parser.
            value = mpq(text) if _PLAIN_DECIMAL(text) else parse_rational(text)
        except InputError:
            if "," in text:
                raise InputError(f"{text[:40]!r} is not a number; use a decimal point, and no commas") from None
            raise
        # A few characters such as 1e-99999 make a huge number, so these are counted each time that they occur.
        if (bits := value.numerator.bit_length() + value.denominator.bit_length()) > _LONG_BITS:
            self._long_bits += bits
            check_size(self._long_bits, MAX_LONG_NUMBER_BITS, "the file", "bits of very long numbers", at_least=True)
        elif len(self) < _REMEMBERED:
            self[text] = value
        if text[-1] == "0" and (places := text.partition(".")[2]).isdecimal() and len(self._places) < _REMEMBERED:
            self._places[value] = max(len(places), self._places.get(value, 0))
        return value


def exact_decimal(value: mpq) -> str | None:
    """The decimal that equals a rational, if there is one."""
    bottom = value.denominator
    # Most entries are short decimals that are not tiny, and their digits are one product away.
    if not _SHORT_SCALE % bottom and 1000 * value >= 1:
        digits = str(value.numerator * (_SHORT_SCALE // bottom)).zfill(_SHORT_PLACES + 1)
        return f"{digits[:-_SHORT_PLACES]}.{digits[-_SHORT_PLACES:]}".rstrip("0").rstrip(".")
    odd, twos = gmpy2.remove(bottom, 2)
    rest, fives = gmpy2.remove(odd, 5)
    if rest != 1:
        return None
    return _readable(decimal_text(value, gmpy2.num_digits(value.numerator) + max(twos, fives)))


def _readable(decimal: str) -> str:
    """Without its exponent, if the readers would refuse that."""
    return format(Decimal(decimal), "f") if abs(int(decimal.partition("e")[2] or 0)) > MAX_DECIMAL_EXPONENT else decimal


class DecimalWriter:
    """Writes numbers for the formats that have only decimals, and remembers whether it had to round."""

    def __init__(self) -> None:
        self._exact: dict[mpq, str | None] = {}
        self._rounded = False

    def number(self, entry: mpq | float, rounding: Rounding = "nearest") -> str:
        if isinstance(entry, float):
            return repr(float(entry))
        if entry not in self._exact:
            self._exact[entry] = exact_decimal(entry)
        if (text := self._exact[entry]) is None:
            self._rounded = True
            return _readable(decimal_text(entry, DEFAULT_DIGITS, rounding))
        return text

    def distribution(self, distribution: Distribution, separator: str = " ") -> str:
        """Decimals that sum to exactly 1: the largest takes up what rounding lost, so zeros and small entries stay."""
        texts = [self.number(entry) for entry in distribution]
        if not all(map(self._exact.get, distribution)):
            values = list(map(to_rational, texts))
            largest = values.index(max(values))
            texts[largest] = self.number(values[largest] + 1 - sum(values))
        return separator.join(texts)

    def notes(self) -> tuple[str, ...]:
        if not self._rounded:
            return ()
        return (f"Fractions with no finite decimal were rounded to {DEFAULT_DIGITS} digits; JSON keeps them exact.",)
