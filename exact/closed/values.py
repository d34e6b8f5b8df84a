"""Exact values that are not plain rationals."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_decimal, ball_ends, ball_of, bits_for, precisions, probe
from exactprob.exact.closed.folding import rational_value
from exactprob.exact.closed.forms import Form, Scalar, symbols_of
from exactprob.exact.closed.normal import FULL_EFFORT, UndecidedError, simplified
from exactprob.exact.closed.printing import form_size, form_text
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.text import symbol_text
from exactprob.exact.decimals import DEFAULT_DIGITS, decimal_text
from exactprob.exact.values import ExactValue, RationalValue, Value
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_WRITTEN_CHARACTERS

if TYPE_CHECKING:
    from sympy import Expr

_LONGEST_TIDIED = 6_000
_LARGEST_SUSPECTED_DENOMINATOR = 2**28


class ClosedValue(ExactValue):
    """A closed form. Its digits and size cost far less than its text or its SymPy expression."""

    def __init__(self, form: Scalar) -> None:
        self._form = form

    @cached_property
    def form(self) -> Scalar:
        """The exact scalar, tidied; an mpq if it turns out to be a short rational."""
        form = self._form
        if form_size(form) <= _LONGEST_TIDIED:
            form = simplified(_opened(form))
        if isinstance(form, Form) and _looks_rational(form):
            form = simplified(_opened(form), FULL_EFFORT // 10)
        return form

    @cached_property
    def number(self) -> mpq | Expr:
        if not isinstance(form := _opened(self.form), Form | Ratio):
            return form
        from exactprob.exact.closed.symbolic import to_sympy

        return to_sympy(form)

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str | None:
        if not isinstance(self.form, Form | Ratio):
            return decimal_text(self.form, digits)
        if symbols_of(self.form):
            return None
        for attempt, bits in enumerate(precisions(max(128, bits_for(digits)))):
            if (text := ball_decimal(ball_of(self.form, bits), digits)) is not None:
                return text
            if attempt == 3 and isinstance(rational := simplified(self.form, FULL_EFFORT), mpq):
                return decimal_text(rational, digits)
        raise UndecidedError("a value could not be separated from 0, or from a rounding boundary, at any precision")

    def size(self) -> int:
        return form_size(self.form)

    def _text(self) -> str:
        if self.size() > MAX_WRITTEN_CHARACTERS:
            raise LimitError(f"an exact form is over the limit of {MAX_WRITTEN_CHARACTERS:,} characters written out")
        return form_text(_opened(self.form))

    def __getstate__(self) -> dict[str, Scalar]:
        return {"_form": self._form}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClosedValue) and self.form == other.form

    def __hash__(self) -> int:
        return hash(self.form)

    def __repr__(self) -> str:
        return f"ClosedValue({self.form!r})"


def _opened(value: Scalar) -> Scalar:
    """An mpq for a form that only names long rationals. That takes long gcds, which digits do not need."""
    rational = rational_value(value) if isinstance(value, Form) and not value.symbols else None
    return value if rational is None else rational


def _looks_rational(form: Form) -> bool:
    """Whether even a narrow ball holds a short fraction. This only decides how hard to look for a proof."""
    suspect = _short_fraction_in(probe(form, 128))
    return suspect is not None and all(0 in probe(form - suspect, bits) for bits in (512, 4096))


def _short_fraction_in(ball: arb) -> mpq | None:
    if 0 in ball:
        return mpq(0)
    if not arb(2) ** -28 < abs(ball) < 2**28:
        return None
    low, high = ball_ends(ball)
    # The continued fractions of the ends agree until the simplest fraction between them.
    (top, bottom), previous = (1, 0), (0, 1)
    while bottom <= _LARGEST_SUSPECTED_DENOMINATOR:
        whole = -(-low.numerator // low.denominator)
        if whole <= high:
            suspect = mpq(whole * top + previous[0], whole * bottom + previous[1])
            return suspect if suspect.denominator <= _LARGEST_SUSPECTED_DENOMINATOR else None
        whole -= 1
        (top, bottom), previous = (whole * top + previous[0], whole * bottom + previous[1]), (top, bottom)
        low, high = 1 / (high - whole), 1 / (low - whole)
    return None


@dataclass(frozen=True)
class InfiniteValue(ExactValue):
    """side·∞, the value of a moment that diverges."""

    side: int = 1

    @property
    def number(self) -> mpq | Expr:
        import sympy

        return sympy.oo * self.side

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str:
        return self._text()

    def size(self) -> int:
        return len(self._text())

    def _text(self) -> str:
        return "oo" if self.side > 0 else "-oo"


# Parameters and their values, all of which hold.
Equations = tuple[tuple[str, Scalar], ...]


@dataclass(frozen=True)
class PiecewiseValue(ExactValue):
    """The first of the `pieces` whose equations hold, and `otherwise` elsewhere. None is an undefined value."""

    pieces: tuple[tuple[Equations, Value | None], ...]
    otherwise: Value | None

    def _cases(self) -> list[tuple[list[Equations], Value | None]]:
        groups = itertools.groupby(self.pieces, key=lambda piece: piece[1])
        return [([equations for equations, _ in group], value) for value, group in groups]

    @property
    def number(self) -> Expr:
        import sympy

        from exactprob.exact.closed.symbolic import piecewise, to_sympy

        def written(value: Value | None) -> Expr:
            number = sympy.nan if value is None else value.number
            return to_sympy(number) if isinstance(number, mpq) else number

        return piecewise([(any_of, written(value)) for any_of, value in self._cases()], written(self.otherwise))

    def decimal(self, digits: int = DEFAULT_DIGITS) -> None:
        return None

    def size(self) -> int:
        values = (*(value for _, value in self._cases()), self.otherwise)
        return sum(12 + (own.size() if own else 3) for own in values) + sum(12 * len(own) for own, _ in self.pieces)

    def _text(self) -> str:
        def condition(equations: Equations) -> str:
            return " & ".join(f"Eq({symbol_text(name)}, {form_text(value)})" for name, value in equations)

        cases = [(value, " | ".join(map(condition, any_of))) for any_of, value in self._cases()]
        pairs = (f"({own.text(None) if own else 'nan'}, {test})" for own, test in (*cases, (self.otherwise, "True")))
        return f"Piecewise({', '.join(pairs)})"


def exact_value(scalar: Scalar) -> Value:
    """An mpq, a Ratio or a Form as the value of an answer."""
    return ClosedValue(scalar) if isinstance(scalar, Form | Ratio) else RationalValue(mpq(scalar))
