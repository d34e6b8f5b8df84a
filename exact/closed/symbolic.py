"""The boundary with SymPy. Importing this module loads SymPy."""

from __future__ import annotations

import math
from collections.abc import Sequence

import sympy
from gmpy2 import mpq

from exactprob.exact.closed.nodes import Call, Fold, Node
from exactprob.exact.closed.ratios import Coefficient, written
from exactprob.exact.sympy_rationals import to_sympy_rational
from exactprob.support.progress import check_time

# SymPy tries to factor the base of a root, and does so again in every product or sum that holds it.
_LONGEST_FACTORED_BITS = 256


def _is_long_root(factor: sympy.Expr) -> bool:
    if factor.is_Mul:
        return any(map(_is_long_root, factor.args))
    return bool(factor.is_Pow and _is_long(factor.base))


def _is_long(base: sympy.Expr) -> bool:
    return bool(base.is_Rational and max(abs(base.p), base.q).bit_length() > _LONGEST_FACTORED_BITS)


class ExpressionFold(Fold[sympy.Expr]):
    def coefficient(self, value: Coefficient) -> sympy.Expr:
        return written(value, self)

    def rational(self, value: mpq) -> sympy.Expr:
        check_time("building a SymPy expression")
        return to_sympy_rational(value)

    def symbol(self, name: str) -> sympy.Expr:
        return sympy.Symbol(name)

    def sum(self, terms: Sequence[sympy.Expr]) -> sympy.Expr:
        return sympy.Add(*terms, evaluate=not any(term.is_Pow and _is_long(term.base) for term in terms))

    def product(self, factors: Sequence[sympy.Expr]) -> sympy.Expr:
        return sympy.Mul(*(factor for factor in factors if factor != 1), evaluate=not any(map(_is_long_root, factors)))

    def exp(self, argument: sympy.Expr) -> sympy.Expr:
        return sympy.exp(argument)

    def power(self, base: sympy.Expr, exponent: Coefficient) -> sympy.Expr:
        return self.raised(base, self.coefficient(exponent))

    def raised(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        return sympy.Pow(base, exponent, evaluate=not _is_long(base))

    def call(self, function: Call, arguments: Sequence[sympy.Expr]) -> sympy.Expr:
        own = getattr(sympy, function.name)
        # A rational argument is in normal form already, and SymPy would multiply out any factorial.
        return own(*arguments, evaluate=not all(x.is_Rational for x in arguments)) if arguments else own

    def polylog(self, order: int, argument: sympy.Expr) -> sympy.Expr:
        return sympy.polylog(-order, argument, evaluate=False)

    def kummer(self, a: sympy.Expr, b: sympy.Expr, argument: sympy.Expr) -> sympy.Expr:
        return sympy.hyper((a,), (b,), argument)


def to_sympy(value: Coefficient | Node | float) -> sympy.Expr:
    """An exact scalar, or ±math.inf, as a SymPy expression."""
    if isinstance(value, float):
        assert math.isinf(value)
        return sympy.oo if value > 0 else -sympy.oo
    return ExpressionFold()(value)


def piecewise(
    cases: Sequence[tuple[Sequence[Sequence[tuple[str, Coefficient | Node]]], sympy.Expr]], otherwise: sympy.Expr
) -> sympy.Expr:
    """Each expression holds where all the equations of one of its lists do. SymPy would try to simplify those."""

    def equation(name: str, value: Coefficient | Node) -> sympy.Basic:
        return sympy.Eq(sympy.Symbol(name), to_sympy(value), evaluate=False)

    pairs = [
        (own, sympy.Or(*(sympy.And(*(equation(*e) for e in all_of)) for all_of in any_of))) for any_of, own in cases
    ]
    return sympy.Piecewise(*pairs, (otherwise, sympy.true), evaluate=False)
