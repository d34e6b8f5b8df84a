"""Reads the values of a JSON result back into numbers, without evaluating their text as code."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from gmpy2 import mpq, mpz

from exactprob.exact.closed.ratios import RATIONAL_TYPES
from exactprob.exact.rationals import parse_rational
from exactprob.exact.values import Enclosure
from exactprob.notation.expressions import bits, too_large
from exactprob.notation.grammar import END, Call, Chain, Fault, Name, Reader, Tree, shown
from exactprob.support.errors import InputError
from exactprob.support.limits import MAX_EXPRESSION_BITS

if TYPE_CHECKING:
    from sympy import Expr

    from exactprob.notation.sympy_calls import Argument

_RELATIONS = {"<": "Lt", "<=": "Le", ">": "Gt", ">=": "Ge"}
_BITS_A_CHARACTER = 256


def read_value(value: Mapping[str, object] | str | None) -> mpq | Expr | Enclosure | float | None:
    """The number in a JSON value, or in its `exact` text of any length.

    An exact value gives an mpq if it is rational, and else a SymPy expression. An enclosed value gives an Enclosure,
    a float value a float, and null gives None.

    >>> read_value("3/6"), read_value({"exact": "2*exp(-Symbol('lambda'))", "status": "exact"})
    (mpq(1,2), 2*exp(-lambda))
    """
    if value is None:
        return None
    if isinstance(value, str):
        return _read_form(value)
    if not isinstance(value, Mapping):
        raise TypeError(f"expected a JSON value or its exact text, got {type(value).__name__}")
    match value:
        case {"exact": str(text)}:
            return _read_form(text)
        case {"status": "enclosed", "enclosure": [str(lower), str(upper)]}:
            return Enclosure(_read_end(lower), _read_end(upper))
        case {"status": "float", "decimal": str(text)}:
            return math.nan if text == "nan" else float(_read_end(text))
        case {"status": "exact"}:
            raise InputError("this value's exact form was left out because it is long; ask for it with --full")
    raise InputError("this is not a value: it needs 'status', and 'exact', 'enclosure' or 'decimal' to match")


def _read_end(text: str) -> mpq | Expr:
    return {"oo": math.inf, "-oo": -math.inf}.get(text) or parse_rational(text)


def _read_form(text: str) -> mpq | Expr:
    try:
        reader = _FormReader(text)
        tree = reader.expression()
        reader.expect(END)
        value = _Builder(MAX_EXPRESSION_BITS + _BITS_A_CHARACTER * len(text)).number(tree, 0)
    except Fault as fault:
        raise fault.quoting(text) from None
    return mpq(value.p, value.q) if getattr(value, "is_Rational", False) else value


class _Group(NamedTuple):
    items: list[Tree]


class _FormReader(Reader):
    """Adds tuples, quoted names and conditions, which become calls of And, Or and the relations."""

    def number(self, token: str, at: int) -> mpq:
        return mpq(mpz(token, 10)) if token.isdigit() else super().number(token, at)

    def argument(self) -> Tree:
        token = self.tokens[self.at]
        if len(token) > 2 and token[0] == "'":
            self.at += 1
            return token[1:-1]
        at = self.at
        alternatives: list[list[Tree]] = [[self._relation()]]
        while (connective := self.tokens[self.at]) in ("&", "|"):
            self.at += 1
            if connective == "|":
                alternatives.append([])
            alternatives[-1].append(self._relation())
        joined = [Call("And", parts, at) if parts[1:] else parts[0] for parts in alternatives]
        return Call("Or", joined, at) if joined[1:] else joined[0]

    def _relation(self) -> Tree:
        left, at = self.expression(), self.at
        if self.tokens[at] not in _RELATIONS:
            return left
        self.at += 1
        return Call(_RELATIONS[self.tokens[at]], [left, self.expression()], at)

    def parenthesized(self) -> Tree:
        items = self.listed(self.argument, ")")
        return items[0] if len(items) == 1 and self.tokens[self.at - 2] != "," else _Group(items)


class _Builder:
    """Keeps rationals as mpq, so that SymPy loads only for a text that needs it."""

    def __init__(self, spare_bits: int) -> None:
        self.spare_bits = spare_bits

    def number(self, tree: Tree, at: int) -> mpq | Expr:
        value = self.anything(tree)
        if not isinstance(value, mpq) and not hasattr(value, "as_coeff_Mul"):
            raise Fault("expected a number here", at)
        if getattr(value, "is_Number", False) and not value.is_extended_real:
            raise Fault("this value is undefined", at)
        return value

    def anything(self, tree: Tree) -> Argument:
        if isinstance(tree, RATIONAL_TYPES):
            return mpq(tree)
        if isinstance(tree, Chain):
            return self._chain(tree)
        if isinstance(tree, _Group):
            return tuple(map(self.anything, tree.items))
        if isinstance(tree, str):
            return tree
        from exactprob.notation import sympy_calls

        if isinstance(tree, Name):
            return sympy_calls.named(tree.text)
        if tree.function not in sympy_calls.FUNCTIONS:
            raise Fault(f"{shown(tree.function)} is not a function that exact answers use", tree.at)
        return sympy_calls.called(tree.function, [self.anything(argument) for argument in tree.arguments], tree.at)

    def _chain(self, chain: Chain) -> mpq | Expr:
        kind, _, start = chain.steps[0]
        operands = [self.number(chain.first, start)]
        for symbol, operand, at in chain.steps:
            value = self.number(operand, at)
            if symbol == "**":
                return self._power(operands[0], value, at)
            operands.append(-value if symbol == "-" else self._inverse(value, at) if symbol == "/" else value)
        rationals = [operand for operand in operands if isinstance(operand, mpq)]
        rational = sum(rationals, mpq(0)) if kind in "+-" else math.prod(rationals, start=mpq(1))
        if len(rationals) == len(operands):
            return rational
        from exactprob.notation import sympy_calls

        others = [operand for operand in operands if not isinstance(operand, mpq)]
        return sympy_calls.joined(kind, rational, others)

    def _inverse(self, value: mpq | Expr, at: int) -> mpq | Expr:
        return 1 / value if isinstance(value, mpq) and value else self._power(value, mpq(-1), at)

    def _power(self, base: mpq | Expr, exponent: mpq | Expr, at: int) -> mpq | Expr:
        if isinstance(exponent, mpq) and exponent < 0 and base == 0:
            raise Fault("this divides by zero", at)
        if isinstance(base, mpq) and isinstance(exponent, mpq) and exponent.denominator == 1:
            self._spend(bits(base) * abs(exponent), at)
            return base ** int(exponent)
        from exactprob.notation import sympy_calls

        self._spend(sympy_calls.power_bits(base, exponent), at)
        return sympy_calls.raised(base, exponent, at)

    def _spend(self, cost: int, at: int) -> None:
        self.spare_bits -= cost
        if self.spare_bits < 0:
            raise too_large(at)
