"""A generating function as a sum of polynomials, each times an exponential and powers of linear factors."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from gmpy2 import mpq

from exactprob.exact.closed import forms, hypergeometric
from exactprob.exact.closed.folding import Substitution
from exactprob.exact.closed.forms import Form, Scalar, from_terms, is_whole, symbols_of
from exactprob.exact.closed.nodes import Call, Fold, Node
from exactprob.exact.closed.normal import FULL_EFFORT, fraction, is_zero, sign, simplified
from exactprob.exact.closed.ratios import Ratio, fraction_in, parameter
from exactprob.support.errors import InputError
from exactprob.support.progress import report

SYMBOL = "#x"
# Coefficients by power of x, which may be negative.
Laurent = dict[int, Scalar]


class NoFormulaError(InputError):
    """The generating function is outside the families whose masses or density are known."""


class Polylog(NamedTuple):
    """Σ k^order·(ratio·x)ᵏ."""

    order: int
    ratio: Scalar


class Kummer(NamedTuple):
    """₁F₁(a; b; offset + slope·x)."""

    a: Scalar
    b: Scalar
    offset: Scalar
    slope: Scalar


class Shape(NamedTuple):
    """exp(rate·x)·Π (1 − q·x)^−α·special, over the pairs (q, α) of `poles`. A whole α is positive."""

    rate: Scalar = mpq(0)
    poles: frozenset[tuple[Scalar, Any]] = frozenset()
    special: Polylog | Kummer | None = None


Terms = dict[Shape, Laurent]
PLAIN = Shape()


def fractional_part(exponent: Any) -> Any:
    """The same for exponents that differ by a whole number."""
    if not isinstance(exponent, Ratio):
        return mpq(exponent) % 1
    constant = exponent.substitute(dict.fromkeys(exponent.symbols, 0)) if exponent.denominator.is_one() else 0
    return exponent - mpq(constant) // 1


def terms_of(function: Scalar) -> Terms:
    """Of a closed form in SYMBOL."""
    return _TermFold()(function)


def _constant(value: Scalar) -> Terms:
    return {PLAIN: {0: value}} if value else {}


def _gathered(entries: Iterable[tuple[int, Scalar]]) -> Laurent:
    columns = defaultdict(list)
    for degree, coefficient in entries:
        columns[degree].append(coefficient)
    return {degree: total for degree, column in columns.items() if (total := forms.total(column))}


def _times(left: Laurent, right: Laurent) -> Laurent:
    report("finding a formula")
    return _gathered((i + j, a * b) for i, a in left.items() for j, b in right.items())


def _linear_power(q: Scalar, count: int) -> Laurent:
    """(1 − q·x)^count."""
    powers = {0: mpq(1)}
    for degree in range(count):
        powers[degree + 1] = powers[degree] * q * mpq(degree - count, degree + 1)
    return powers


def _term(rate: Scalar, poles: Iterable[tuple[Scalar, Any]], special: Any, polynomial: Laurent) -> Terms:
    orders: dict[Scalar, Any] = defaultdict(int)
    for q, order in poles:
        orders[q] += order
    for q in [q for q, order in orders.items() if is_whole(order) and order <= 0]:
        polynomial = _times(polynomial, _linear_power(q, -int(orders.pop(q))))
    return {Shape(rate, frozenset(orders.items()), special): polynomial}


def _sum(parts: Iterable[Terms]) -> Terms:
    entries: dict[Shape, list[tuple[int, Scalar]]] = defaultdict(list)
    for terms in parts:
        for shape, polynomial in terms.items():
            entries[shape] += polynomial.items()
    return {shape: polynomial for shape, own in entries.items() if (polynomial := _gathered(own))}


def _product(left: Terms, right: Terms) -> Terms:
    if any(shape.special for shape in left) and any(shape.special for shape in right):
        left, right = opened(left), opened(right)
    return _sum(
        _term(one.rate + other.rate, (*one.poles, *other.poles), one.special or other.special, _times(p, q))
        for one, p in left.items()
        for other, q in right.items()
    )


def is_multiple(terms: Terms, model: Terms) -> bool:
    """Whether some terms add up to a constant times a model, which is one power of x times a shape."""
    ((shape, (degree,)),) = model.items()
    inverse = Shape(-shape.rate, frozenset((q, -order) for q, order in shape.poles))
    quotient = combined(_product(terms, {inverse: {-degree: mpq(1)}}))
    return quotient.keys() == {PLAIN} and quotient[PLAIN].keys() == {0}


def opened(terms: Terms) -> Terms:
    """With exponentials and poles in place of the special functions."""
    return _sum(_product({shape._replace(special=None): own}, _defined(shape.special)) for shape, own in terms.items())


def _defined(special: Polylog | Kummer | None) -> Terms:
    if special is None:
        return _constant(mpq(1))
    x = parameter(SYMBOL)
    if isinstance(special, Polylog):
        return terms_of(hypergeometric.polylog_formula(special.order, special.ratio * x))
    function = hypergeometric.kummer(special.a, special.b, special.offset + special.slope * x)
    if not (is_whole(special.a) and is_whole(special.b)) or (parts := fraction(function, FULL_EFFORT)) is None:
        raise NoFormulaError("a Beta variable whose parameters are not small whole numbers is added to another")
    return terms_of(from_terms(parts[0]) / from_terms(parts[1]))


def combined(terms: Terms) -> Terms:
    """Over common denominators, in lowest terms. What is left apart is linearly independent, but for specials."""
    classes: dict[Any, Terms] = defaultdict(dict)
    for shape, polynomial in terms.items():
        roots = frozenset((q, fractional_part(order)) for q, order in shape.poles if not is_whole(order))
        classes[shape.rate, roots, shape.special][shape] = polynomial
    return _sum(map(_over_one_denominator, classes.values()))


def _over_one_denominator(terms: Terms) -> Terms:
    highest: dict[Scalar, Any] = {}
    for shape in terms:
        for q, order in shape.poles:
            highest[q] = order if q not in highest or order - highest[q] > 0 else highest[q]
    cleared = _product(terms, {Shape(poles=frozenset((q, -order) for q, order in highest.items())): {0: mpq(1)}})
    return _sum(cancelled(shape._replace(poles=frozenset(highest.items())), own) for shape, own in cleared.items())


def cancelled(shape: Shape, polynomial: Laurent) -> Terms:
    """One term, with tidy coefficients and without the factors that its polynomial shares with its poles."""
    polynomial = {degree: simplified(own) for degree, own in polynomial.items() if not is_zero(own)}
    poles = dict(shape.poles)
    for q in poles:
        while poles[q] and len(polynomial) > 1 and (quotient := _divided(polynomial, q)) is not None:
            polynomial, poles[q] = quotient, poles[q] - 1
    return _term(shape.rate, poles.items(), shape.special, polynomial) if polynomial else {}


def _divided(polynomial: Laurent, q: Scalar) -> Laurent | None:
    """The quotient by 1 − q·x, if there is no remainder."""
    report("finding a formula")
    if not is_zero(forms.total(own * forms.power(q, -degree) for degree, own in polynomial.items())):
        return None
    quotient, carried = {}, mpq(0)
    for degree in range(min(polynomial), max(polynomial)):
        quotient[degree] = carried = simplified(carried * q + polynomial.get(degree, 0))
    return {degree: own for degree, own in quotient.items() if not is_zero(own)}


def _linear_factors(polynomial: Laurent) -> list[tuple[Scalar, int]]:
    """Each q and multiplicity in Π (1 − q·x), for a polynomial whose constant term is 1."""
    degree = max(polynomial)
    if not degree:
        return []
    q = simplified(-polynomial.get(1, mpq(0)) / degree)
    if q and all(is_zero(own - polynomial.get(power, 0)) for power, own in _linear_power(q, degree).items()):
        return [(q, degree)]
    if not any(isinstance(own, Form) for own in polynomial.values()):
        _, factors = cast(Ratio, forms.total(own * parameter(SYMBOL) ** k for k, own in polynomial.items())).factors()
        parts = [(fraction_in(factor, SYMBOL)[0], count) for factor, count in factors if SYMBOL in factor.symbols]
        if len(parts) > 1 or parts[0][1] > 1:
            scaled = (({power: c / own[0] for power, c in enumerate(own)}, count) for own, count in parts)
            return [(q, inner * count) for own, count in scaled for q, inner in _linear_factors(own)]
    discriminant = simplified(q * q - polynomial[degree])
    if degree > 2 or (not symbols_of(discriminant) and sign(discriminant) < 0):
        raise NoFormulaError("its generating function has poles that are neither real nor simple to write")
    return [(q + side * forms.power(discriminant, mpq(1, 2)), 1) for side in (1, -1)]


def _line(terms: Terms) -> tuple[Scalar, Scalar]:
    """The offset and the slope of a linear function."""
    terms = terms if terms.keys() <= {PLAIN} else combined(terms)
    polynomial = terms.get(PLAIN, {})
    if not (terms.keys() <= {PLAIN} and polynomial.keys() <= {0, 1}):
        raise NoFormulaError("its generating function is that of a compound law")
    return simplified(polynomial.get(0, mpq(0))), simplified(polynomial.get(1, mpq(0)))


class _TermFold(Fold):
    def recall(self, node: Node) -> Any:
        return _constant(node) if isinstance(node, Form) and SYMBOL not in node.symbols else super().recall(node)

    def coefficient(self, value: Any) -> Terms:
        if SYMBOL not in symbols_of(value):
            return _constant(value if isinstance(value, Ratio) else mpq(value))
        top, bottom = ({PLAIN: _gathered(enumerate(own))} for own in fraction_in(value, SYMBOL))
        return _product(top, self.power(bottom, -1))

    def sum(self, terms: Sequence[Terms]) -> Terms:
        return _sum(terms)

    def product(self, factors: Sequence[Terms]) -> Terms:
        return functools.reduce(_product, factors)

    def exp(self, argument: Terms) -> Terms:
        offset, slope = _line(argument)
        return {Shape(rate=slope): {0: forms.exp(offset)}}

    def power(self, base: Terms, exponent: Any) -> Terms:
        is_monomial = sum(map(len, base.values())) == 1 and not any(shape.special for shape in base)
        if is_whole(exponent) and exponent > 0 and not is_monomial:
            return self._multiplied(base, int(exponent))
        if len(base := base if is_monomial else combined(opened(base))) != 1:
            raise NoFormulaError("its generating function is that of a compound law")
        ((shape, polynomial),) = base.items()
        lowest = min(polynomial)
        if lowest and not is_whole(exponent):
            raise NoFormulaError("its generating function has a root of a power")
        factors = _linear_factors({degree - lowest: own / polynomial[lowest] for degree, own in polynomial.items()})
        poles = [(q, order * exponent) for q, order in (*shape.poles, *((q, -count) for q, count in factors))]
        scale = {int(lowest * exponent): forms.power(polynomial[lowest], exponent)}
        return _term(shape.rate * exponent, poles, None, scale)

    def _multiplied(self, base: Terms, count: int) -> Terms:
        result = base
        for bit in bin(count)[3:]:
            result = _product(result, result)
            result = _product(result, base) if bit == "1" else result
        return result

    def polylog(self, order: int, argument: Terms) -> Terms:
        offset, slope = _line(argument)
        if not slope:
            return _constant(hypergeometric.polylog(order, offset))
        if offset or order <= 1:
            return terms_of(hypergeometric.polylog_formula(order, offset + slope * parameter(SYMBOL)))
        return {Shape(special=Polylog(order, slope)): {0: mpq(1)}}

    def call(self, function: Call, arguments: Sequence[Terms]) -> Terms:
        lines = list(map(_line, arguments))
        if any(slope for _, slope in lines):
            raise NoFormulaError(f"its generating function holds {function.name}")
        return _constant(Substitution({}).call(function, [offset for offset, _ in lines]))

    def kummer(self, a: Terms, b: Terms, argument: Terms) -> Terms:
        own = Kummer(_line(a)[0], _line(b)[0], *_line(argument))
        return (
            {Shape(special=own): {0: mpq(1)}}
            if own.slope
            else _constant(hypergeometric.kummer(own.a, own.b, own.offset))
        )
