"""The numbers in an answer. Each says whether it is exact, enclosed or a float, and gives its digits."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import gmpy2
from gmpy2 import mpq

from exactprob.exact.decimals import DEFAULT_DIGITS, Rounding, decimal_text, proved_decimal
from exactprob.exact.rationals import RationalLike, to_rational

if TYPE_CHECKING:
    from sympy import Expr

Mode = Literal["exact", "certified", "float"]
MODES: tuple[Mode, ...] = ("exact", "certified", "float")
Status = Literal["exact", "enclosed", "float"]

LONGEST_FORM = 2000


class Value(ABC):
    """One number of an answer. Values pickle, and only `number` and `latex` may load SymPy."""

    status: ClassVar[Status]

    @property
    @abstractmethod
    def number(self) -> mpq | Expr | Enclosure | float:
        """What users compute with: an mpq, a SymPy expression, an Enclosure or a float."""

    @abstractmethod
    def decimal(self, digits: int = DEFAULT_DIGITS) -> str | None:
        """At most `digits` significant digits, all correct unless this is a float. None if there are none."""

    def enclosure(self, digits: int = DEFAULT_DIGITS) -> tuple[str, str] | None:
        """The ends of an enclosed value, rounded outward."""
        return None

    def text(self, longest: int | None = LONGEST_FORM) -> str | None:
        """The exact form in SymPy's syntax. None if there is none, or if it is longer than `longest`."""
        return None

    def size(self) -> int:
        """About how many characters the exact form has, found without writing it. 0 if there is none."""
        return 0

    def __float__(self) -> float:
        decimal = self.decimal(25)
        if decimal is None:
            raise TypeError("this value has no digits: it has free parameters, or its enclosure is too wide")
        return float(decimal.replace("oo", "inf"))


class ExactValue(Value):
    status = "exact"

    @abstractmethod
    def _text(self) -> str: ...

    def text(self, longest: int | None = LONGEST_FORM) -> str | None:
        if longest is None:
            return self._text()
        if self.size() > 4 * longest + 100:
            return None
        text = self._text()
        return text if len(text) <= longest else None


@dataclass(frozen=True)
class RationalValue(ExactValue):
    rational: mpq

    @property
    def number(self) -> mpq:
        return self.rational

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str:
        return decimal_text(self.rational, digits)

    def size(self) -> int:
        return gmpy2.num_digits(self.rational.numerator) + gmpy2.num_digits(self.rational.denominator)

    def _text(self) -> str:
        return str(self.rational)


@dataclass(frozen=True)
class Enclosure(Value):
    """A value proved to lie in [lower, upper]. The ends are rationals, or ±math.inf where there is no bound."""

    status = "enclosed"
    lower: mpq
    upper: mpq

    @property
    def number(self) -> Enclosure:
        return self

    @property
    def bounded(self) -> bool:
        return self.lower != -math.inf and self.upper != math.inf

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str | None:
        return proved_decimal(self.lower, self.upper, digits) if self.bounded else None

    def enclosure(self, digits: int = DEFAULT_DIGITS) -> tuple[str, str]:
        return _end_text(self.lower, digits + 3, "down"), _end_text(self.upper, digits + 3, "up")

    def __contains__(self, number: RationalLike | Expr) -> bool:
        if number in (math.inf, -math.inf):
            return number in (self.lower, self.upper)
        if getattr(number, "is_Rational", True):
            return bool(self.lower <= to_rational(number) <= self.upper)
        from exactprob.exact.closed.symbolic import to_sympy

        return bool(to_sympy(self.lower) <= number) and bool(number <= to_sympy(self.upper))

    def __float__(self) -> float:
        return float((self.lower + self.upper) / 2) if self.bounded else super().__float__()

    def __repr__(self) -> str:
        return "Enclosure({}, {})".format(*self.enclosure())


def _end_text(end: mpq | float, digits: int, rounding: Rounding) -> str:
    return decimal_text(end, digits, rounding) if isinstance(end, mpq) else ("oo" if end > 0 else "-oo")


@dataclass(frozen=True)
class FloatValue(Value):
    """A float, or an mpfr of the same precision if it is outside a float's range."""

    status = "float"
    approximation: float

    @classmethod
    def nearest(cls, number: mpq | float) -> FloatValue:
        if isinstance(number, float):
            return cls(float(number))
        rounded = gmpy2.mpfr(number, 53)
        return cls(float(rounded) if float(rounded) == rounded else rounded)

    @property
    def number(self) -> float:
        return self.approximation

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str:
        if not gmpy2.is_finite(self.approximation):
            return str(self.approximation).replace("inf", "oo")
        return decimal_text(mpq(self.approximation), min(digits, DEFAULT_DIGITS))

    def __float__(self) -> float:
        return float(self.approximation)
