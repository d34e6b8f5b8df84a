"""A change of variables that frees one symbol from every factor without a closed form.

If those factors are constant along a direction v with v_p = 1, then putting xᵢ + vᵢ·x_p for each other xᵢ takes x_p
out of them, with Jacobian 1. So a logistic function of a sum of ten Gaussians leaves one symbol, not ten.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from flint import fmpq, fmpq_mat, fmpq_mpoly
from gmpy2 import mpq

from exactprob.exact.closed.forms import Atom, Form, Scalar
from exactprob.exact.closed.nodes import nodes_in
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import Symbols, is_polynomial, is_real
from exactprob.programs.integrals.factors import Factor
from exactprob.programs.integrals.regions import EVERYWHERE
from exactprob.programs.integrals.rules.shapes import is_natural

_MOST_SYMBOLS = 30
_MOST_EQUATIONS = 3_000


def _awkward(parts: Iterable[Factor], with_cuts: bool) -> Iterator[Scalar]:
    for region, terms in (cell for part in parts for cell in part.cells):
        yield from (own.value for own in region.bounds if with_cuts or not own.slopes)
        for term in terms:
            yield from (base for base, count in term.powers.items() if not (is_polynomial(base) and is_natural(count)))
            yield from (*term.powers.values(), *term.gammas)
            if isinstance(term.exponent, Form):
                yield from (atom.form(count) for monomial in term.exponent.terms for atom, count in monomial)


def _ratios_in(value: Scalar) -> Iterator[Ratio]:
    inner: list[object] = [value]
    for node in nodes_in(value) if isinstance(value, Form) else ():
        if isinstance(node, Form):
            inner += [*node.terms.values(), *(count for monomial in node.terms for _, count in monomial)]
        elif isinstance(node, Atom):
            inner += node.operands
    return (own for own in inner if isinstance(own, Ratio))


def _equations(polynomial: fmpq_mpoly, names: Sequence[str], symbols: Sequence[str]) -> list[list[fmpq]]:
    """The coefficients of Σ vᵢ·∂ᵢP = 0."""
    rows = defaultdict[tuple[int, ...], list[fmpq]](lambda: [fmpq(0)] * len(symbols))
    for column, symbol in enumerate(symbols):
        for degrees, coefficient in polynomial.derivative(names.index(symbol)).terms() if symbol in names else ():
            rows[degrees][column] = coefficient
    return list(rows.values())


def _idle_direction(values: Iterable[Scalar], symbols: Sequence[str]) -> dict[str, mpq] | None:
    """One along which all the values are constant, and which is no single symbol."""
    rows = []
    for ratio in {ratio for value in values for ratio in _ratios_in(value)}:
        rows += [row for own in (ratio.numerator, ratio.denominator) for row in _equations(own, ratio.symbols, symbols)]
        if len(rows) > _MOST_EQUATIONS:
            return None
    if not rows:
        return None
    basis, count = fmpq_mat(rows).numer_denom()[0].nullspace()
    vectors = ({s: mpq(int(basis[i, j])) for i, s in enumerate(symbols) if basis[i, j]} for j in range(count))
    return min((own for own in vectors if len(own) > 1), key=len, default=None)


def sheared(parts: Sequence[Factor], symbols: Symbols) -> list[Factor] | None:
    """Factors with the same integral over the symbols, or None if no direction is idle."""
    reals = sorted(filter(is_real, symbols))
    if not 1 < len(reals) <= _MOST_SYMBOLS:
        return None
    direction = _idle_direction(_awkward(parts, True), reals) or _idle_direction(_awkward(parts, False), reals)
    if direction is None:
        return None
    pivot, scale = direction.popitem()
    for symbol, slope in direction.items():
        image = parameter(symbol) + parameter(pivot) * (slope / scale)
        parts = [factors.replaced(own, symbol, image, EVERYWHERE) if symbol in own.symbols else own for own in parts]
    return factors.holding(list(parts), symbols)
