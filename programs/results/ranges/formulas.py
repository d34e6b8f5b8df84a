"""A formula in a symbol of its own, with its exceptions. Importing this module loads SymPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy
from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.symbolic import piecewise, to_sympy
from exactprob.exact.values import Value
from exactprob.programs.results.formulas.expressions import Formula
from exactprob.programs.results.ranges.exceptions import Question, conditions_of, exceptions
from exactprob.programs.results.ranges.faces import Face, Faces
from exactprob.programs.results.values import PosteriorValues

# An exponent such as k − 2 is negative only for the first few counts.
_COUNTS_TRIED = 12


def _rational_function(expression: sympy.Expr) -> Scalar | None:
    if expression.is_Rational or expression.is_Symbol:
        return mpq(expression.p, expression.q) if expression.is_Rational else parameter(expression.name)
    parts = [_rational_function(own) for own in expression.args]
    if any(own is None for own in parts):
        return None
    if expression.is_Pow:
        return parts[0] ** int(expression.exp) if expression.exp.is_Integer else None
    total = mpq(expression.is_Mul)
    for own in parts:
        total = total * own if expression.is_Mul else total + own
    return total if expression.is_Mul or expression.is_Add else None


class _Expressions:
    def __init__(self, faces: Faces, symbol: str) -> None:
        self.faces, self.symbol = faces, sympy.Symbol(symbol)

    def written(self, value: Value | None) -> sympy.Expr:
        assert isinstance(value, Formula)
        return value.expression.xreplace({sympy.Symbol(value.symbol): self.symbol})

    def divisors(self, value: Value | None) -> Sequence[Scalar]:
        powers = sorted(self.written(value).atoms(sympy.Pow), key=sympy.default_sort_key)
        bases = [_rational_function(own.base) for own in powers if not own.exp.is_positive]
        known = [own for base in bases if base is not None and base != 0 for own in (base, 1 / base)]
        start = self.faces.where({})
        return [*known, *(start.edges if start and len(known) < 2 * len(bases) else ())]

    def gives(self, value: Value | None, face: Face, actual: Value | None) -> bool:
        here = self.written(value).subs({sympy.Symbol(name): to_sympy(own) for name, own in face.fixed.items()})
        first = [here.subs(self.symbol, count) for count in range(_COUNTS_TRIED)]
        if any(own.has(sympy.nan, sympy.zoo) for own in (here, *first)):
            return False
        start, truth = self.faces.where({}), self.written(actual)
        return not (start and start.jumps) or sympy.expand(here - truth) == 0


def formula_everywhere(faces: Faces, ask: Callable[[PosteriorValues], Formula]) -> Formula:
    general = ask(faces.whole)
    notation = _Expressions(faces, general.symbol)
    pieces = exceptions(faces, Question(lambda values, _: ask(values)), notation)
    cases = [([conditions_of(own.face)], notation.written(own.value)) for own in pieces]
    return Formula(piecewise(cases, general.expression), general.symbol) if cases else general
