"""Tokens and the grammar of arithmetic, shared by programs, network entries and exact answers."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from gmpy2 import mpq

from exactprob.exact.rationals import parse_rational
from exactprob.support.errors import ExactProbError, InputError, LimitError, Place
from exactprob.support.limits import MAX_EXPRESSION_BITS, MAX_NESTING

_BITS_A_CHARACTER = 64
_TOKEN = re.compile(
    r"""[^\W\d][\w\u0300-\u036f]*
      | (?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?
      | [:+\-=!<>]= | \+~ | \*\* | // | && | \|\| | \.\. | '[^'\n]*' | \S""",
    re.VERBOSE,
)
OPERATORS = {"+": "+", "-": "-", "−": "-", "*": "*", "×": "*", "·": "*", "/": "/", "**": "**", "^": "**"}
END = ""

Item = TypeVar("Item")


class Fault(Exception):
    """An error at a token, known by its index. Finding the line and column waits until it is reported."""

    def __init__(self, cause: str, at: int, kind: type[ExactProbError] = InputError) -> None:
        super().__init__(cause)
        self.cause = cause
        self.at = at
        self.kind = kind

    def offset(self, text: str) -> int:
        """Where the token starts in the text that was tokenized."""
        token = next(islice(_TOKEN.finditer(text), self.at, None), None)
        return token.start() if token else len(text.rstrip())

    def located(self, place: Place) -> ExactProbError:
        return self.kind(self.cause, place)

    def quoting(self, text: str) -> ExactProbError:
        """The error for a text that has no place of its own in a file."""
        return self.kind(f"in {shown(text)}, at character {self.offset(text) + 1}: {self.cause}")


class Name(NamedTuple):
    text: str
    at: int


class Chain(NamedTuple):
    """`first`, then each (operator, operand, token index) from left to right. A long sum adds no depth."""

    first: Tree
    steps: list[tuple[str, Tree, int]]


class Call(NamedTuple):
    function: str
    arguments: list[Tree]
    at: int


# An int, an mpq, one of the nodes above, or a node that a subclass of Reader adds.
Tree = Any


def shown(token: str) -> str:
    """A token as a message quotes it."""
    return repr(token if len(token) <= 40 else token[:40] + "…")


class Reader:
    """Reads a text by descent. Subclasses add their own forms in `atom` and `argument`."""

    ending = "the end"
    operators = OPERATORS

    def __init__(self, text: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)
        # Padding lets a rule look three tokens ahead.
        self.tokens += (END, END, END, END)
        self.at = 0
        self.depth = 0
        self._added_bits = 0

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise self.expected(shown(token) if token else self.ending)
        self.at += 1

    def expected(self, what: str) -> Fault:
        found = self.tokens[self.at]
        return Fault(f"expected {what}, found {shown(found) if found else self.ending}", self.at)

    def name(self, what: str) -> Name:
        token = self.tokens[self.at]
        if not token.isidentifier():
            raise self.expected(what)
        self.at += 1
        return Name(token, self.at - 1)

    def nested(self, read: Callable[[], Item]) -> Item:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Fault(f"this is nested more deeply than the limit of {MAX_NESTING} levels", self.at, LimitError)
        item = read()
        self.depth -= 1
        return item

    def listed(self, read: Callable[[], Item], closer: str) -> list[Item]:
        """Items between commas, up to and including `closer`."""
        items = []
        while not self.accept(closer):
            items.append(self.nested(read))
            if not self.accept(",") and self.tokens[self.at] != closer:
                raise self.expected(f"',' or {closer!r}")
        return items

    def expression(self) -> Tree:
        """A sum of products."""
        terms: list[tuple[str, Tree, int]] = []
        sign, start = "+", self.at
        while True:
            term, factors = self._factor(), []
            while (operator := self.operators.get(self.tokens[self.at])) in ("*", "/", "//", "%"):
                at = self.at
                self.at += 1
                factors.append((operator, self._factor(), at))
            if factors:
                term = Chain(term, factors)
            if operator is None and not terms:
                return term
            terms.append((sign, term, start))
            if operator is None:
                return Chain(terms[0][1], terms[1:])
            sign, start = operator, self.at
            self.at += 1

    def _factor(self) -> Tree:
        at = self.at
        if (sign := self.operators.get(self.tokens[at])) in ("+", "-"):
            self.at += 1
            return Chain(-1 if sign == "-" else 1, [("*", self.nested(self._factor), at)])
        base = self.atom()
        if self.operators.get(self.tokens[at := self.at]) != "**":
            return base
        self.at += 1
        return Chain(base, [("**", self.nested(self._factor), at)])

    def atom(self) -> Tree:
        at = self.at
        token = self.tokens[at]
        if token.isidentifier():
            self.at += 1
            return Call(token, self.listed(self.argument, ")"), at) if self.accept("(") else Name(token, at)
        if self.accept("("):
            return self.parenthesized()
        if not "0" <= token.removeprefix(".")[:1] <= "9":
            raise self.expected("a number or a name")
        self.at += 1
        return int(token) if len(token) < 19 and token.isdigit() else self.number(token, at)

    def argument(self) -> Tree:
        return self.expression()

    def parenthesized(self) -> Tree:
        inside = self.nested(self.expression)
        self.expect(")")
        return inside

    def number(self, token: str, at: int) -> mpq:
        try:
            value = parse_rational(token)
        except InputError as error:
            raise Fault(error.cause, at) from None
        # A few characters such as 1e-99999 make a huge number, so what exponents add is counted.
        self._added_bits += max(
            0, value.numerator.bit_length() + value.denominator.bit_length() - _BITS_A_CHARACTER * len(token)
        )
        if self._added_bits > MAX_EXPRESSION_BITS:
            raise Fault(f"the exponents here add up to over the limit of {MAX_EXPRESSION_BITS:,} bits", at, LimitError)
        return value
