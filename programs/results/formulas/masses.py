"""The mass at k as a formula, read off the generating function. Importing this module loads SymPy."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import sympy
from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, power, total
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.results.formulas.expressions import Formula, cases, tidy
from exactprob.programs.results.formulas.fractions import excess, partial_fractions
from exactprob.programs.results.formulas.laws import Law
from exactprob.programs.results.formulas.source import Source
from exactprob.programs.results.formulas.terms import (
    Laurent,
    NoFormulaError,
    Polylog,
    Shape,
    cancelled,
    fractional_part,
    opened,
    terms_of,
)
from exactprob.support.progress import report


def mass_formula(source: Source, law: Law | None, symbol: str, has_high_powers: bool) -> Formula:
    """Valid for every whole k ≥ 0."""
    k = sympy.Symbol(symbol)
    if law is not None and law.name != "Bernoulli":
        return Formula(_of_law(law, k), symbol)
    (high,) = source.measure.highs
    if high is not None:
        return Formula(cases(_listed(source, high + 1, k)), symbol)
    series = _Series(symbol)
    for shape, polynomial in terms_of(source.function if has_high_powers else source.multiplied_out()).items():
        is_product = shape.special is not None and (shape.rate or shape.poles)
        for own, own_polynomial in (opened({shape: polynomial}) if is_product else {shape: polynomial}).items():
            for term in cancelled(own, own_polynomial).items():
                series.add(*term)
    parts = series.parts()
    start = max(series.regular_from, min((first for first, _ in parts), default=0))
    formula = sympy.Add(*(part if first <= start else cases([(part, k >= first)]) for first, part in parts))
    listed = _listed(source, start, k) if series.regular_from else []
    return Formula(cases([*listed, (formula, k >= start if start else sympy.true)]), symbol)


def _listed(source: Source, count: int, k: sympy.Symbol) -> list[tuple[sympy.Expr, Any]]:
    masses = enumerate(source.masses(count))
    return [(tidy(mass), sympy.Eq(k, value, evaluate=False)) for value, mass in masses if not is_zero(mass)]


def _of_law(law: Law, k: sympy.Symbol) -> sympy.Expr:
    first, *others = map(tidy, law.constants)
    if law.name == "Dirac":
        return cases([(sympy.S.One, sympy.Eq(k, first))])
    if law.name == "UniformDisc":
        return cases([(1 / (others[0] - first), (k >= first) & (k < others[0]))])
    shift = int(mpq(law.offset))
    n, inside = k - shift, k >= shift if shift else sympy.true
    if law.name == "Poisson":
        return cases([(first**n * sympy.exp(-first) / sympy.factorial(n), inside)])
    count, chance = (first, others[0]) if others else (sympy.S.One, first)
    failure = tidy(1 - law.constants[-1])
    if law.name in ("Geometric", "NegBinomial"):
        return cases([(_multisets(count, n) * chance**count * failure**n, inside)])
    return cases([(sympy.binomial(count, n) * chance**n * failure ** (count - n), inside & (k <= count + shift))])


def _multisets(kinds: sympy.Expr, n: sympy.Expr) -> sympy.Expr:
    """The coefficient of xⁿ in (1 − x)^−kinds."""
    return sympy.binomial(n + kinds - 1, kinds - 1 if kinds.is_Integer else n)


class _Series:
    """Collects the coefficient of xᵏ. It is the sum of `parts` from `regular_from` on."""

    def __init__(self, symbol: str) -> None:
        self.regular_from = 0
        self._k, self._symbol = parameter(symbol), sympy.Symbol(symbol)
        self._parts: list[tuple[int, sympy.Expr]] = []
        # By first k, ratio and fractional part of the exponent: the coefficient of each exponent.
        self._poles: dict[tuple[int, Scalar, Any], dict[Any, Scalar]] = defaultdict(dict)
        # By first k and ratio: polynomials in k.
        self._powers: dict[tuple[int, Scalar], list[Scalar]] = defaultdict(list)

    def add(self, shape: Shape, polynomial: Laurent) -> None:
        report("finding a formula")
        first = min(polynomial)
        moved = {degree - first: own for degree, own in polynomial.items()}
        if isinstance(shape.special, Polylog):
            for degree, own in polynomial.items():
                self._powers[degree, shape.special.ratio].append(own * (self._k - degree) ** shape.special.order)
        elif shape.special or (shape.rate and shape.poles):
            raise NoFormulaError("each mass is a sum or an integral with no closed form")
        elif shape.rate:
            self._add_poisson(shape.rate, first, moved)
        else:
            if excess(shape, moved) >= 0:
                self.regular_from = max(self.regular_from, first + excess(shape, moved) + 1)
            for q, order, own in partial_fractions(shape, moved):
                family = self._poles[first, q, fractional_part(order)]
                family[order] = family.get(order, 0) + own

    def _add_poisson(self, rate: Scalar, first: int, polynomial: Laurent) -> None:
        """xʲ·exp(λx) has λⁿ/n!·n(n − 1)⋯(n − j + 1)/λʲ at xⁿ."""
        terms, falling = [], mpq(1)
        for degree in range(max(polynomial) + 1):
            report("finding a formula")
            terms.append(polynomial.get(degree, 0) * power(rate, -degree) * falling)
            falling *= self._k - first - degree
        n = self._symbol - first
        self._parts.append((first, tidy(total(terms)) * tidy(rate) ** n / sympy.factorial(n)))

    def _negative_binomial(self, first: int, q: Scalar, family: dict[Any, Scalar]) -> sympy.Expr:
        """Raising α by 1 multiplies the coefficient of xⁿ in (1 − q·x)^−α by (n + α)/α."""
        some = next(iter(family))
        steps = [order - some for order in family]
        lowest, terms, rising = some + min(steps), [], mpq(1)
        for step in range(int(max(steps) - min(steps)) + 1):
            report("finding a formula")
            terms.append(family.get(lowest + step, 0) * rising)
            rising *= (self._k - first + lowest + step) / (lowest + step)
        n = self._symbol - first
        return tidy(total(terms)) * _multisets(tidy(lowest), n) * tidy(q) ** n

    def parts(self) -> list[tuple[int, sympy.Expr]]:
        """Each with the first k at which it counts."""
        poles = [(key[0], self._negative_binomial(*key[:2], family)) for key, family in self._poles.items()]
        powers = [
            (first, tidy(total(terms)) * tidy(ratio) ** (self._symbol - first))
            for (first, ratio), terms in self._powers.items()
        ]
        return [*self._parts, *poles, *powers]
