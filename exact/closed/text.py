"""Sums, products and powers as text in SymPy's syntax, written without loading SymPy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

from gmpy2 import mpq

Written = TypeVar("Written")

# sympify reads hundreds of words as its own. These are the names that it is known to leave alone.
_PLAIN_NAME = re.compile(r"(?![CEINOQS]$|E1$)[A-Za-z](_?[0-9]+)?|alpha|delta|eps|epsilon|mu|rate|rho|sigma|tau|theta")


def symbol_text(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f"Symbol({name!r})"


class Notation(Protocol[Written]):
    """A way to write rational functions."""

    def rational(self, value: mpq) -> Written: ...

    def symbol(self, name: str) -> Written: ...

    def sum(self, terms: Sequence[Written]) -> Written: ...

    def product(self, factors: Sequence[Written]) -> Written: ...

    def raised(self, base: Written, exponent: Written) -> Written: ...


class Text(NamedTuple):
    """number·Π above/Π below. A sum is one factor above, and keeps its terms to be merged into an outer sum."""

    number: mpq
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    terms: tuple[Text, ...] = ()

    def __str__(self) -> str:
        if self.terms and self.number == 1:
            return self.above[0][1:-1]
        top, bottom = abs(self.number.numerator), self.number.denominator
        above = "*".join((str(top),) * (top != 1 or not self.above) + self.above)
        below = (str(bottom),) * (bottom != 1) + self.below
        divisor = "" if not below else f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
        return "-" * (self.number < 0) + above + divisor


def _factor_order(text: str) -> tuple[int, str]:
    return (3 if text.startswith("exp(") else 2 if text.startswith("(") else 0 if text.startswith("sqrt") else 1), text


def call_text(name: str, *arguments: Text | str | int) -> Text:
    """A function at its arguments, or a constant if there are none."""
    return Text(mpq(1), (f"{name}({', '.join(map(str, arguments))})" if arguments else name,))


class TextNotation:
    def rational(self, value: mpq) -> Text:
        return Text(mpq(value))

    def symbol(self, name: str) -> Text:
        return Text(mpq(1), (symbol_text(name),))

    def sum(self, terms: Sequence[Text]) -> Text:
        flat = [inner for term in terms for inner in (term.terms if term.terms and term.number == 1 else [term])]
        flat = [term for term in flat if term.number] or [Text(mpq(0))]
        if len(flat) == 1:
            return flat[0]
        flat.sort(key=lambda term: not (term.above or term.below))
        if len(flat) == 2 and flat[0].number < 0 < flat[1].number:
            flat.reverse()
        rest = (f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in map(str, flat[1:]))
        return Text(mpq(1), (f"({flat[0]}{''.join(rest)})",), (), tuple(flat))

    def product(self, factors: Sequence[Text]) -> Text:
        number = mpq(1)
        for factor in factors:
            number *= factor.number
        named = [factor for factor in factors if factor.above or factor.below]
        if len(named) == 1:
            return named[0]._replace(number=number)
        above = sorted((text for factor in named for text in factor.above), key=_factor_order)
        below = sorted((text for factor in named for text in factor.below), key=_factor_order)
        return Text(number, tuple(above), tuple(below))

    def raised(self, base: Text, exponent: Text) -> Text:
        if exponent == Text(mpq(1)):
            return base
        inverted = not (exponent.above or exponent.below) and exponent.number < 0
        written = str(Text(-exponent.number) if inverted else exponent)
        single = base.number == 1 and len(base.above) == 1 and not base.below
        if written == "1/2":
            text = f"sqrt({base})"
        else:
            bare = single and (base.terms or written == "1" or "**" not in base.above[0])
            text = base.above[0] if bare else f"({base})"
            if written != "1":
                text += f"**{written}" if written.isalnum() else f"**({written})"
        return Text(mpq(1), (), (text,)) if inverted else Text(mpq(1), (text,))
