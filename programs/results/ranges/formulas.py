"""A formula in a symbol of its own, with its exceptions. Importing this module loads SymPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy
from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Scalar, total
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.symbolic import piecewise, to_sympy
from exactprob.exact.closed.values import exact_value
from exactprob.exact.values import Value
from exactprob.programs.results.arithmetic import scalar_in
from exactprob.programs.results.formulas.densities import Density
from exactprob.programs.results.formulas.expressions import Formula
from exactprob.programs.results.ranges.exceptions import (
    Question,
    conditions_of,
    defined,
    exceptions,
    jumping_faces,
)
from exactprob.programs.results.ranges.faces import Face, Faces, Fixed
from exactprob.programs.results.values import PosteriorValues

# An exponent such as k − 2 is negative only for the first few counts.
_COUNTS_TRIED = 12


def _rational_function(expression: sympy.Expr) -> Scalar | None:
    if expression.is_Rational or expression.is_Symbol:
        return mpq(expression.p, expression.q) if expression.is_Rational else parameter(expression.name)
    parts = [part for own in expression.args if (part := _rational_function(own)) is not None]
    if len(parts) < len(expression.args):
        return None
    if expression.is_Pow:
        return parts[0] ** int(expression.exp) if expression.exp.is_Integer else None
    total = mpq(expression.is_Mul)
    for own in parts:
        total = total * own if expression.is_Mul else total + own
    return total if expression.is_Mul or expression.is_Add else None


def _is_undefined(expression: sympy.Expr) -> bool:
    return bool(expression.has(sympy.nan, sympy.zoo))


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
        here = self.written(value).xreplace({sympy.Symbol(name): to_sympy(own) for name, own in face.fixed.items()})
        start, truth = self.faces.where({}), self.written(actual)
        for count in (self.symbol, *range(_COUNTS_TRIED)):
            if _is_undefined(here.subs(self.symbol, count)) and not _is_undefined(truth.subs(self.symbol, count)):
                return False
        return not (start and start.jumps) or sympy.expand(here - truth) == 0


def formula_everywhere(faces: Faces, ask: Callable[[PosteriorValues], Formula]) -> Formula:
    general = ask(faces.whole)
    notation = _Expressions(faces, general.symbol)
    pieces = exceptions(faces, Question(lambda values, _: ask(values)), notation)
    cases = [([conditions_of(own.face)], notation.written(own.value)) for own in pieces]
    return Formula(piecewise(cases, general.expression), general.symbol) if cases else general


def mend_density(density: Density, faces: Faces) -> None:
    """Give a density its exceptions, and the point masses that appear only at special values of the parameters."""
    positions = dict.fromkeys(scalar_in(position) for position, _ in density.atoms)

    def ask(values: PosteriorValues) -> Density:
        return values.density

    def chance_of(position: Scalar) -> Question:
        def chance(values: PosteriorValues, fixed: Fixed) -> Value:
            here = substitute(position, fixed)
            return exact_value(total(scalar_in(mass) for at, mass in values.density.atoms if scalar_in(at) == here))

        return Question(chance)

    density.expression = formula_everywhere(faces, ask).expression
    for face in jumping_faces(faces, Question(lambda values, _: ask(values))):
        known = [substitute(own, face.fixed) for own in positions]
        atoms = ask(face.values).atoms if face.values else []
        positions |= dict.fromkeys(own for at, _ in atoms if (own := scalar_in(at)) not in known)
    density.atoms = [(exact_value(own), defined(faces, chance_of(own))) for own in positions]
