"""A formula in one symbol, as a Value. Importing this module loads SymPy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy
from gmpy2 import mpq
from sympy.printing.str import StrPrinter

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.symbolic import to_sympy
from exactprob.exact.closed.text import symbol_text
from exactprob.exact.closed.values import exact_value
from exactprob.exact.decimals import DEFAULT_DIGITS
from exactprob.exact.rationals import to_rational
from exactprob.exact.values import ExactValue
from exactprob.support.errors import InputError


class _Printer(StrPrinter):
    def _print(self, expression: Any, **options: Any) -> str:
        if isinstance(expression, sympy.Symbol):
            return symbol_text(expression.name)
        if isinstance(expression, sympy.Rational):
            # Python refuses to write its own integers once they are long.
            return str(mpq(expression.p, expression.q))
        return str(super()._print(expression, **options))


def tidy(scalar: Scalar) -> sympy.Expr:
    number = exact_value(scalar).number
    return to_sympy(number) if isinstance(number, mpq) else number


def cases(pairs: Sequence[tuple[sympy.Expr, Any]]) -> sympy.Expr:
    """Each expression under its condition, and else 0. SymPy would compare every pair of conditions."""
    pairs = [*pairs] if pairs and pairs[-1][1] == sympy.true else [*pairs, (sympy.S.Zero, sympy.true)]
    return sympy.Piecewise(*pairs, evaluate=False) if len(pairs) > 1 else pairs[0][0]


class Formula(ExactValue):
    """A SymPy expression in `symbol` and the program's parameters."""

    def __init__(self, expression: sympy.Expr, symbol: str) -> None:
        self.expression, self.symbol = expression, symbol

    @property
    def number(self) -> sympy.Expr:
        return self.expression

    def at(self, argument: Any) -> sympy.Expr:
        """With a name, a SymPy expression or a number in place of the symbol. None keeps it."""
        if argument is None or argument == self.symbol:
            return self.expression
        if isinstance(argument, str) and argument.isidentifier():
            argument = sympy.Symbol(argument)
            if argument in self.expression.free_symbols:
                raise InputError(f"{argument} is a parameter of the program; choose another symbol")
        elif not isinstance(argument, sympy.Expr):
            argument = to_sympy(to_rational(argument))
        return self.expression.subs(sympy.Symbol(self.symbol), argument)

    def decimal(self, digits: int = DEFAULT_DIGITS) -> None:
        return None

    @cached_property
    def _written(self) -> str:
        return str(_Printer().doprint(self.expression))

    def size(self) -> int:
        return len(self._written)

    def _text(self) -> str:
        return self._written
