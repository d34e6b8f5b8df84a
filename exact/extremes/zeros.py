"""Where in a box a closed form is 0, and where it is undefined. The ends of a box may be infinite here."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed import special
from exactprob.exact.closed.algebraic import Algebraic, roots_between, univariate
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Base, Exp, Form, Scalar, from_terms, symbols_of
from exactprob.exact.closed.hypergeometric import Kummer, Polylog
from exactprob.exact.closed.nodes import nodes_in
from exactprob.exact.closed.normal import sign
from exactprob.exact.closed.ratios import Ratio, fraction_in, polynomials_of
from exactprob.exact.extremes.calculus import Equation, derivative, solved
from exactprob.exact.extremes.intervals import IntervalFold, UnboundedError, factors_of
from exactprob.exact.extremes.signs import bernstein, sign_over, vanishing_factors
from exactprob.exact.rationals import to_fmpq

Ends: TypeAlias = tuple[mpq | float, mpq | float]
Domain: TypeAlias = Mapping[str, Ends]

_BITS = 128
_LARGEST_EXPANSION = 20_000


class UnsolvedError(ArithmeticError):
    """The zeros of a value could not be written as equations for single parameters."""


def divisors_of(value: Scalar) -> list[Ratio | Form]:
    """Values whose zeros hold every point at which a closed form is undefined as it is written."""
    found: list[Scalar] = []
    coefficients = [value]
    for node in nodes_in(value) if isinstance(value, Form) else ():
        if isinstance(node, Form):
            powers = [pair for monomial in node.terms for pair in monomial]
            coefficients += [*node.terms.values(), *(count for _, count in powers)]
            below = (atom for atom, n in powers if not isinstance(n, Ratio) and n < 0 and not isinstance(atom, Exp))
            found += (atom.operands[0] if isinstance(atom, Base) else atom.form() for atom in below)
        elif operands := getattr(node, "operands", ()):
            coefficients += operands
            found += [operands[-1]] * isinstance(node, special.Log | special.Gamma | special.Polygamma)
            found += (
                [1 - operands[1]] if isinstance(node, Polylog) else [operands[1]] if isinstance(node, Kummer) else []
            )
    # Long polynomials are far quicker to compare than to hash.
    quotients: list[Ratio] = []
    for own in coefficients:
        if isinstance(own, Ratio) and not own.denominator.is_one():
            is_known = any(own.symbols == other.symbols and own.denominator == other.denominator for other in quotients)
            quotients += [] if is_known else [own]
    found += (polynomials_of(own)[1] for own in quotients)
    return sorted({id(own): own for own in found if isinstance(own, Ratio | Form) and own.symbols}.values(), key=_order)


def _order(value: Ratio | Form) -> tuple[bool, list[str], int]:
    return (
        isinstance(value, Form),
        sorted(value.symbols),
        len(value.terms if isinstance(value, Form) else value.numerator),
    )


def zeros_of(value: Scalar, box: Domain) -> list[Equation]:
    """Equations of which one holds wherever a value is 0 in the box, for all values of its other symbols.

    >>> from exactprob.exact.closed.ratios import parameter
    >>> a, b = parameter("a"), parameter("b")
    >>> zeros_of((2 * a - 1) * (a - b) ** 2 * (1 + b), dict.fromkeys("ab", (mpq(0), mpq(1))))
    [('a', mpq(1,2)), ('a', b)]
    """
    own = tuple((name, ends) for name, ends in box.items() if name in symbols_of(value))
    return list(_zeros(value, own)) if own else []


@functools.lru_cache(maxsize=1024)
def _zeros(value: Ratio | Form, ranges: tuple[tuple[str, Ends], ...]) -> tuple[Equation, ...]:
    box = dict(ranges)
    if isinstance(value, Form) and not may_vanish(value, box):
        return ()
    if isinstance(value, Form) and (root := _of_a_line(value, box)):
        found = [root]
    elif isinstance(value, Form):
        found = [equation for part in _rational_parts(value) for equation in zeros_of(part, box)]
    else:
        found = [equation for own, count in factors_of(value)[1] if count > 0 for equation in _of_factor(own, box)]
    return tuple(sorted(dict.fromkeys(found), key=lambda equation: (bool(symbols_of(equation[1])), repr(equation))))


def _of_a_line(value: Form, box: Domain) -> Equation | None:
    """The zero of a form with constant atoms that is linear in a parameter, as a − √2 is."""
    is_plain = not any(atom.symbols or symbols_of(count) for monomial in value.terms for atom, count in monomial)
    for name in box if is_plain and box.keys() >= value.symbols else ():
        if not symbols_of(slope := derivative(value, name, {})):
            return name, -substitute(value, {name: mpq(0)}) / slope
    return None


def _rational_parts(value: Form) -> list[Scalar]:
    """Simpler values of which one is 0 wherever a form is."""
    (monomial, coefficient), *others = value.terms.items()
    if not others and all(isinstance(atom, Exp | Base) for atom, _ in monomial):
        return [coefficient, *(atom.operands[0] for atom, _ in monomial if isinstance(atom, Base))]
    if len(others) == 1 and isinstance(ratio := -from_terms(dict(others)) / from_terms({monomial: coefficient}), Form):
        ((powers, scale),) = ratio.terms.items()
        if scale == 1 and all(isinstance(atom, Exp) for atom, _ in powers):
            return [coefficient, sum(atom.operands[0] * count for atom, count in powers)]
    raise UnsolvedError


def _is_bounded(value: Ratio | Form, box: Domain) -> bool:
    return all(name in box and not any(isinstance(end, float) for end in box[name]) for name in value.symbols)


def may_vanish(value: Scalar, box: Domain) -> bool:
    """False if a value is proved to have no zero in the box."""
    if not isinstance(value, Ratio | Form) or not _is_bounded(value, box):
        return value == 0 or bool(symbols_of(value))
    if isinstance(value, Ratio):
        return bool(vanishing_factors(value, box))
    try:
        low, high = IntervalFold(box, {}, _BITS)(value)
    except UnboundedError:
        return True
    return bool(low <= 0 <= high)


def _of_factor(factor: Ratio, box: Domain) -> list[Equation]:
    if others := [name for name in factor.symbols if name not in box]:
        return zeros_of(min(filter(None, fraction_in(factor, others[0])[0]), key=lambda own: len(repr(own))), box)
    if len(factor.symbols) == 1:
        roots = [own.radical if isinstance(own, Algebraic) else own for own in _roots(factor, box[factor.symbols[0]])]
        if any(root is None for root in roots):
            raise UnsolvedError
        return [(factor.symbols[0], root) for root in roots if root is not None]
    if not may_vanish(factor, box):
        return []
    degrees = dict(zip(factor.symbols, factor.numerator.degrees(), strict=True))
    if _is_bounded(factor, box) and sign_over(factor, box):
        # A zero is an extreme, so it is on a side or the slope is 0 there.
        name = min(degrees, key=degrees.__getitem__)
        if degrees[name] > 1:
            return [*_sides(factor, [name], box), *zeros_of(factor.derivative(name), box)]
        # Along a line it is then 0 at an end, where it is a function of the others.
        return [equation for end in box[name] for equation in zeros_of(factor.substitute({name: end}), box)]
    if _has_no_zero_inside(factor, box):
        return list(_sides(factor, factor.symbols, box))
    if (equation := solved(factor)) is None:
        raise UnsolvedError
    return [equation, *zeros_of(factor.derivative(equation[0]), box)]


def _sides(factor: Ratio, names: Iterable[str], box: Domain) -> Iterator[Equation]:
    sides = ((name, end) for name in names for end in box[name] if not isinstance(end, float))
    return (side for side in sides if may_vanish(factor.substitute(dict([side])), box))


def _has_no_zero_inside(factor: Ratio, box: Domain) -> bool:
    """Whether all coefficients have one sign once each range is mapped onto the positive numbers."""
    low, high = (
        [None if isinstance(end := box[name][side], float) else to_fmpq(end) for name in factor.symbols]
        for side in (0, 1)
    )
    ranges = list(zip(low, high, strict=True))
    size = math.prod(int(degree) + 1 for degree in factor.numerator.degrees())
    if size > _LARGEST_EXPANSION or any(start is None and end is None for start, end in ranges):
        return False
    return len({own > 0 for own in bernstein(factor.numerator, ranges).coeffs()}) == 1


def _roots(polynomial: Ratio, ends: Ends) -> list[mpq | Algebraic]:
    sizes = [mpq(abs(int(own.p)), int(own.q)) for own in polynomial.numerator.coeffs()]
    # No root is further out than Cauchy's bound.
    reach = 1 + max(sizes) / sizes[0]
    return roots_between(univariate(polynomial.numerator), max(ends[0], -reach), min(ends[1], reach))


def where_not_negative(value: Ratio, ends: Ends) -> Ends | None:
    """An interval around the points of another at which a function of one parameter is not negative, if it has any."""
    (name,), factors = value.symbols, factors_of(value)[1]
    found = {root: count for factor, count in factors for root in _roots(factor, ends)}
    if len(roots := {root: count for root, count in found.items() if not isinstance(root, Algebraic)}) < len(found):
        return ends
    kept = [root for root, count in roots.items() if count > 0]
    for low, high in itertools.pairwise(sorted({*ends, *roots})):
        if sign(value.substitute({name: inside((low, high))})) > 0:
            kept += [low, high]
    return (min(kept), max(kept)) if kept else None


def inside(ends: Ends, parts: int = 2) -> mpq:
    """A point strictly between two ends, and another for each number of parts."""
    low, high = ends
    low = (mpq(0) if high == math.inf else high - 1) if low == -math.inf else low
    return low + (mpq(1) if high == math.inf else high - low) / parts
