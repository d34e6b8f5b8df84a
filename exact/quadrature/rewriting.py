"""Formulas from closed forms and from other formulas, in shapes that show their zeros and lose few digits."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from flint import fmpq_mpoly
from gmpy2 import mpq

from exactprob.exact.closed import forms, nodes, normal, special
from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.multivariate import ring
from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.formulas import Call, Constant, Formula, Product, Quotient, Sum, Symbol, call, product
from exactprob.exact.rationals import to_fmpq, to_mpq
from exactprob.support.errors import LimitError

_MOST_PLAIN_TERMS = 7
_LARGEST_OPENED = 80
_HIGHEST_OPENED_POWER = 4
_HIGHEST_FACTORED_DEGREE = 60


class FormulaFold(nodes.Fold[Formula]):
    """Turns closed forms into formulas."""

    def coefficient(self, value: Coefficient) -> Formula:
        if not isinstance(value, Ratio):
            return formulas.rational(value)
        scale, factors = value.factors()
        return product((self._polynomial(factor), count) for factor, count in factors) * scale

    def _polynomial(self, value: Ratio) -> Formula:
        return _long(value) or _with_squares(value.numerator, [formulas.symbol(name) for name in value.symbols])

    def exponent(self, value: Scalar) -> Formula:
        """The same as calling this, but with a rational function's polynomial part set apart, to be cheap in tails."""
        terms = []
        for monomial, own in forms.terms_of(value).items():
            if monomial or not isinstance(own, Ratio):
                terms.append(self(forms.from_terms({monomial: own})))
                continue
            if long := _long(own):
                terms.append(long)
                continue
            symbols = [formulas.symbol(name) for name in own.symbols]
            whole, rest = divmod(own.numerator, own.denominator)
            if len(whole) + len(rest) > len(own.numerator) + len(own.denominator):
                whole, rest = whole * 0, own.numerator
            terms += [_with_squares(whole, symbols), _factors(rest, symbols) / _factors(own.denominator, symbols)]
        return collected(formulas.total(terms), expands=False)

    def sum(self, terms: Sequence[Formula]) -> Formula:
        return formulas.total(terms)

    def product(self, factors: Sequence[Formula]) -> Formula:
        return product((factor, 1) for factor in factors)

    def exp(self, argument: Formula) -> Formula:
        return call("exp", argument)

    def power(self, base: Formula, exponent: Scalar) -> Formula:
        if isinstance(exponent, int | mpq):
            return factored(base) ** exponent
        return call("exp", call("log", factored(base)) * self(exponent))

    def polylog(self, order: int, argument: Formula) -> Formula:
        raise _no_rule("a polylogarithm")

    def kummer(self, a: Formula, b: Formula, argument: Formula) -> Formula:
        raise _no_rule("a hypergeometric function")

    def call(self, function: nodes.Call, arguments: Sequence[Formula]) -> Formula:
        if function.name == "gamma":
            return formulas.gamma(arguments[0])
        for name in ("log", "erf", "erfc", "atan"):
            if function.name == name:
                return call(name, arguments[0])
        raise _no_rule(function.name)

    def recall(self, node: nodes.Node) -> Formula | None:
        if isinstance(node, special.Function) and not node.symbols and node.name != "log":
            ball = ball_of(form := node.form(), 64)
            return formulas.constant(form, (ball > 0) - (ball < 0))
        return super().recall(node)


def _no_rule(what: str) -> LimitError:
    return LimitError(f"quadrature has no error bound for {what} of a continuous variable")


def _long(value: Ratio) -> Formula | None:
    """A rational function of one symbol with many terms, as a power of the symbol times a `Quotient`."""
    if len(value.symbols) > 1 or max(len(value.numerator), len(value.denominator)) <= _MOST_PLAIN_TERMS:
        return None
    top, bottom = ({int(k): to_mpq(c) for (k,), c in own.terms()} for own in (value.numerator, value.denominator))
    step = math.gcd(*(k - min(own) for own in (top, bottom) for k in own))
    above, below = (tuple(own.get(k, mpq(0)) for k in range(min(own), max(own) + 1, step)) for own in (top, bottom))
    x = formulas.symbol(value.symbols[0])
    return formulas.quotient(above, below, x**step) * x ** (min(top) - min(bottom))


def _expanded(polynomial: fmpq_mpoly, generators: Sequence[Formula]) -> Formula:
    return formulas.combination(
        (product((base, int(power)) for base, power in zip(generators, powers, strict=False) if power), to_mpq(c))
        for powers, c in polynomial.terms()
    )


def _with_squares(polynomial: fmpq_mpoly, generators: Sequence[Formula]) -> Formula:
    """A polynomial, with the square completed in each generator whose own square has a constant multiple."""
    squares = []
    for index in range(len(generators)):
        slope = polynomial.derivative(index)
        if polynomial.degrees()[index] == 2 and (curvature := slope.derivative(index)).is_constant():
            square = slope * slope / (2 * curvature)
            if len(polynomial - square) < len(polynomial):
                squares.append(_expanded(slope, generators) ** 2 * (1 / to_mpq(2 * curvature.leading_coefficient())))
                polynomial -= square
    return formulas.total([*squares, _expanded(polynomial, generators)])


def _factors(polynomial: fmpq_mpoly, generators: Sequence[Formula]) -> Formula:
    is_low = polynomial.total_degree() <= _HIGHEST_FACTORED_DEGREE
    scale, factors = polynomial.factor() if is_low else polynomial.factor_squarefree()
    return product((_with_squares(factor, generators), int(count)) for factor, count in factors) * to_mpq(scale)


class Fraction:
    """A formula as top/bottom, which are coprime polynomials in the parts that are not sums or small powers."""

    def __init__(self, formula: Formula) -> None:
        self.generators: list[Formula] = []
        self._ring = ring(2 * formula.size)
        top, bottom = self._opened(formula)
        shared = top.gcd(bottom)
        self.top, self.bottom = top / shared, bottom / shared

    def _opened(self, formula: Formula) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        top = bottom = self._ring.constant(1)
        if isinstance(formula, Sum):
            top *= to_fmpq(formula.offset)
            for part, multiple in zip(formula.parts, formula.multiples, strict=True):
                above, below = self._opened(part)
                shared = bottom.gcd(below)
                top = top * (below / shared) + above * (bottom / shared) * to_fmpq(multiple)
                bottom *= below / shared
        elif isinstance(formula, Product):
            for part, exponent in zip(formula.parts, formula.exponents, strict=True):
                highest = _HIGHEST_OPENED_POWER if isinstance(part, Sum) else _HIGHEST_FACTORED_DEGREE
                whole = 0 if abs(exponent) > highest else math.floor(exponent)
                if whole:
                    above, below = self._opened(part)[:: 1 if whole > 0 else -1]
                    top, bottom = top * above ** abs(int(whole)), bottom * below ** abs(int(whole))
                if exponent != whole:
                    top *= self._generator(part ** (exponent - whole))
        else:
            top = self._generator(formula)
        return top, bottom

    def _generator(self, formula: Formula) -> fmpq_mpoly:
        if formula not in self.generators:
            self.generators.append(formula)
        return self._ring.gen(self.generators.index(formula))

    def factored(self) -> Formula:
        return _factors(self.top, self.generators) / _factors(self.bottom, self.generators)

    def coefficients(self, generator: Formula) -> list[Formula]:
        """Those of the top in one generator, lowest first."""
        index, polynomial, found = self.generators.index(generator), self.top, list[Formula]()
        while not polynomial.is_zero():
            found.append(_factors(polynomial.subs({index: 0}), self.generators))
            polynomial = polynomial.derivative(index) / len(found)
        return found


def collected(formula: Formula, expands: bool) -> Formula:
    """A sum in which terms that differ only by constant factors are one.

    A sum inside a term is multiplied out if all else in the term is constant, or if `expands`.
    """
    offset, pending = formulas.terms_of(formula)
    alike: dict[Formula, list[tuple[Formula, mpq]]] = {}
    while pending:
        part, multiple = pending.pop()
        factors = formulas.factors_of(part)[1]
        varying = [factor for factor in factors if factor[0].symbols]
        inner = next((base for base, power in varying if power == 1 and isinstance(base, Sum)), None)
        if inner and (expands or len(varying) == 1):
            (start, terms), rest = formulas.terms_of(inner), part / inner
            opened = formulas.combination([(rest, start), *((rest * own, scale) for own, scale in terms)]) * multiple
            offset, pending = offset + formulas.terms_of(opened)[0], pending + formulas.terms_of(opened)[1]
        else:
            constant = product(factor for factor in factors if not factor[0].symbols)
            alike.setdefault(product(varying), []).append((constant, multiple))
    return formulas.total(formulas.combination(constants) * part for part, constants in alike.items()) + offset


def is_small(formula: Formula) -> bool:
    return formula.size <= _LARGEST_OPENED


def factored(formula: Formula) -> Formula:
    """A small sum as a product, if terms cancel or it has factors. So 1 − 1/(1 + u) is u/(1 + u)."""
    if not isinstance(formula, Sum) or formula.sign or not is_small(formula) or not any(p.parts for p in formula.parts):
        return formula
    if len(formula.parts) == 1 and not formula.offset:
        return formula
    other = Fraction(formula).factored()
    has_factors = sum(abs(exponent) for _, exponent in formulas.factors_of(other)[1]) != 1
    return other if other.size < formula.size or (has_factors and other.size <= 2 * formula.size) else formula


def substituted(given: Sequence[Formula], values: Mapping[str, Formula]) -> list[Formula]:
    images: dict[Formula, Formula] = {}
    for formula in formulas.inside_out(given):
        parts = [images[part] for part in formula.parts]
        if formula.symbols.isdisjoint(values):
            images[formula] = formula
        elif isinstance(formula, Symbol):
            images[formula] = values[formula.name]
        elif isinstance(formula, Sum):
            images[formula] = formulas.combination(zip(parts, formula.multiples, strict=True), formula.offset)
        elif isinstance(formula, Product):
            images[formula] = product(zip(map(factored, parts), formula.exponents, strict=True))
        elif isinstance(formula, Quotient):
            images[formula] = formulas.quotient(formula.top, formula.bottom, parts[0])
        else:
            assert isinstance(formula, Call)
            images[formula] = call(formula.function, parts[0] if formula.function == "exp" else factored(parts[0]))
    return [images[formula] for formula in given]


def closed_form(given: Formula) -> Scalar:
    """The value of a formula without symbols."""
    images: dict[Formula, Scalar] = {}
    for formula in formulas.inside_out([given]):
        parts = [images[part] for part in formula.parts]
        if isinstance(formula, Constant):
            images[formula] = formula.form
        elif isinstance(formula, Sum):
            images[formula] = formula.offset + forms.total(a * b for a, b in zip(parts, formula.multiples, strict=True))
        elif isinstance(formula, Product):
            images[formula] = math.prod(map(forms.power, parts, formula.exponents), start=mpq(1))
        elif isinstance(formula, Quotient):
            top, bottom = (sum(c * parts[0] ** k for k, c in enumerate(own)) for own in (formula.top, formula.bottom))
            images[formula] = top / bottom
        else:
            assert isinstance(formula, Call)
            images[formula] = _CLOSED[formula.function](parts[0])
    return images[given]


_CLOSED = {
    "exp": forms.exp,
    "log": lambda x: special.log(x * normal.sign(x)),
    "abs": lambda x: x * normal.sign(x),
    "erf": special.erf,
    "erfc": special.erfc,
    "atan": special.atan,
    "log_factorial": lambda x: special.log(special.gamma(x + 1)),
}
