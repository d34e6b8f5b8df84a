"""Deciding whether a closed form is zero, and finding its shortest spelling."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import gmpy2
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of, precisions, probe
from exactprob.exact.closed.folding import Substitution
from exactprob.exact.closed.forms import (
    Atom,
    Base,
    Form,
    Monomial,
    Scalar,
    Terms,
    from_terms,
    is_whole,
    multiply_terms,
    power,
    terms_of,
    total,
)
from exactprob.exact.closed.integers import coprime_basis
from exactprob.exact.closed.multivariate import ring
from exactprob.exact.closed.nodes import Call, nodes_in
from exactprob.exact.closed.printing import form_size, form_text
from exactprob.exact.closed.ratios import Coefficient, Ratio, quotient
from exactprob.exact.closed.special import Log
from exactprob.exact.rationals import to_fmpq
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

# Effort is counted in products of two terms.
CASUAL_EFFORT = 4_000
FULL_EFFORT = 2_000_000
_HIGHEST_CANCELLED_DEGREE = 400
_MOST_CANCELLED_ATOMS = 12
_LONGEST_CANCELLED_ATOM = 10_000


class UndecidedError(LimitError):
    """A value could be neither separated from 0 nor shown to be 0."""


class _TooLongError(Exception):
    pass


def is_zero(value: Scalar) -> bool:
    """Whether a scalar is 0, for all values of its parameters. Raise UndecidedError rather than guess."""
    if not isinstance(value, Form):
        return not value
    for attempt, bits in enumerate(precisions(64)):
        if attempt == 3 and (_cancels(value) or _cancels(_Respelling(value)(value))):
            return True
        if 0 not in (ball := probe(value, bits, attempt)):
            return False
        if ball.is_zero() and not value.symbols:
            return True
    raise UndecidedError("a value could be neither separated from 0 nor shown to be 0")


def _cancels(value: Scalar) -> bool:
    return (parts := fraction(value, FULL_EFFORT)) is not None and not parts[0]


class _Respelling(Substitution):
    """Makes equal atoms meet: arguments go to lowest terms, and integers under roots and logarithms to one basis."""

    def __init__(self, value: Form) -> None:
        super().__init__({})
        operands = (node.operands[0] for node in nodes_in(value) if isinstance(node, Log | Base))
        self.basis = coprime_basis(x.numerator for x in operands if isinstance(x, mpq))

    def _factors(self, value: Scalar) -> list[tuple[Scalar, int]]:
        if not isinstance(value, mpq) or value <= 0:
            return [(value, 1)]
        factors, rest = [], value.numerator
        for factor in self.basis:
            rest, count = gmpy2.remove(rest, factor)
            factors.append((mpq(factor), count))
        return [*factors, (mpq(rest, value.denominator), 1)]

    def exp(self, argument: Scalar) -> Scalar:
        return super().exp(simplified(argument))

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        return math.prod(power(factor, exponent * count) for factor, count in self._factors(base))

    def call(self, function: Call, arguments: Sequence[Scalar]) -> Scalar:
        arguments = list(map(simplified, arguments))
        if isinstance(function, Log):
            return total(function.at(factor) * count for factor, count in self._factors(*arguments))
        return super().call(function, arguments)


def sign(value: Scalar) -> int:
    """−1, 0 or 1 for a scalar without parameters. Raise UndecidedError rather than guess."""
    if isinstance(value, Ratio):
        raise TypeError("a function of parameters has no one sign")
    if not isinstance(value, Form):
        return (value > 0) - (value < 0)
    if is_zero(value):
        return 0
    return next(1 if ball > 0 else -1 for ball in (ball_of(value, bits) for bits in precisions(64)) if 0 not in ball)


def compare(left: Scalar, right: Scalar) -> int:
    """The sign of left − right. `functools.cmp_to_key(compare)` sorts constants."""
    return sign(left - right)


def fraction(value: Scalar, effort: int) -> tuple[Terms, Terms] | None:
    """A numerator and denominator with every sub-expression multiplied out, or None if that takes over `effort`."""
    opener = _Opener(effort)
    parts = terms_of(value), terms_of(1)
    try:
        while parts[0] and (atom := opener.youngest_closed(parts)) is not None:
            parts = opener.opened(parts, atom)
    except _TooLongError:
        return None
    return parts


def _floor(exponent: Coefficient) -> int:
    return 0 if isinstance(exponent, Ratio) else int(exponent.numerator // exponent.denominator)


class _Opener:
    """Replaces atoms by what they stand for, within a budget."""

    def __init__(self, effort: int) -> None:
        self.effort = effort

    def spend(self, amount: int) -> None:
        self.effort -= amount
        report("simplifying a closed form")
        if self.effort < 0:
            raise _TooLongError

    def times(self, left: Terms, right: Terms) -> Terms:
        self.spend(len(left) * len(right))
        return multiply_terms(left, right)

    def youngest_closed(self, parts: tuple[Terms, Terms]) -> Atom | None:
        self.spend(sum(map(len, parts)))
        closed = (a for terms in parts for m in terms for a, exponent in m if _floor(exponent) and a.has_definition)
        return max(closed, key=lambda atom: atom.serial, default=None)

    def opened(self, parts: tuple[Terms, Terms], atom: Atom) -> tuple[Terms, Terms]:
        top, bottom = (_by_whole_power(terms, atom) for terms in parts)
        lowest, definition = min(*top, *bottom), terms_of(atom.definition(self.spend))

        def horner(groups: dict[int, Terms]) -> Terms:
            self.spend(max(groups) - lowest)
            result: Terms = {}
            for exponent in range(max(groups), lowest - 1, -1):
                pieces = self.times(result, definition), groups.get(exponent, {})
                result = terms_of(total(map(from_terms, pieces)))
            return result

        return horner(top), horner(bottom)


def _by_whole_power(terms: Terms, atom: Atom) -> dict[int, Terms]:
    groups: dict[int, Terms] = defaultdict(dict)
    for monomial, coefficient in terms.items():
        exponents = dict(monomial)
        whole = _floor(exponents.get(atom, 0))
        if whole and (rest := exponents.pop(atom) - whole):
            exponents[atom] = rest
        groups[whole][frozenset(exponents.items())] = coefficient
    return groups


def simplified(value: Scalar, effort: int = CASUAL_EFFORT) -> Scalar:
    """An equal scalar, in lowest terms if that is shorter and within `effort`. A rational comes out as an mpq."""
    if not isinstance(value, Form) or (parts := fraction(value, effort)) is None:
        return value
    top, bottom = _without_roots_below(*parts)
    if len(bottom) == 1:
        candidate = from_terms(top) / from_terms(bottom)
    elif (candidate := _single_term_quotient(top, bottom)) is None:
        candidate = _in_lowest_terms(top, bottom)
    if candidate is None:
        return value
    return candidate if not isinstance(candidate, Form) or form_size(candidate) <= 1.5 * form_size(value) else value


def square_root(value: Scalar) -> Scalar:
    """The root of a scalar that is not negative. Squares come out of a number, since no zero test would find them."""
    parts = fraction(value, CASUAL_EFFORT) if isinstance(value, Form) and not value.symbols else None
    factored = _in_lowest_terms(*parts) if parts else None
    if isinstance(factored, Form) and len(factored.terms) == 1:
        (monomial,) = factored.terms
        halves = (atom.form(n / mpq(2)) for atom, n in monomial if isinstance(atom, Base) and is_whole(n / mpq(2)))
        if isinstance(outside := math.prod(halves), Form):
            return outside * sign(outside) * power(factored * power(outside, -2), mpq(1, 2))
    return power(value, mpq(1, 2))


def root_spellings(value: Scalar) -> list[Scalar]:
    """A form whose one atom is a square root of a Ratio, as a + b·√d and as 1/(a + b·√d). Otherwise nothing.

    Either may be 0/0 at points where the form itself is not.
    """
    parts = fraction(value, CASUAL_EFFORT) if isinstance(value, Form) else None
    powers = {power for terms in parts or () for monomial in terms for power in monomial}
    if parts is None or len(powers) != 1 or not all(a.is_radical and exponent == mpq(1, 2) for a, exponent in powers):
        return []
    spellings = []
    for (top, bottom), exponent in ((parts, 1), (parts[::-1], -1)):
        conjugate = {monomial: -c if monomial else c for monomial, c in bottom.items()}
        if norm := from_terms(multiply_terms(bottom, conjugate)):
            spellings.append(simplified(power(from_terms(multiply_terms(top, conjugate)) / norm, exponent)))
    return spellings


def _without_roots_below(top: Terms, bottom: Terms) -> tuple[Terms, Terms]:
    """Clear square roots of integers from a short denominator, by multiplying with its conjugates."""
    atoms = {atom for monomial in bottom for atom, _ in monomial}
    if len(atoms) > 3 or not all(atom.is_radical and not atom.symbols for atom in atoms):
        return top, bottom
    for atom in atoms:
        conjugate = {m: -c if (atom, mpq(1, 2)) in m else c for m, c in bottom.items()}
        if conjugate != bottom:
            top, bottom = multiply_terms(top, conjugate), multiply_terms(bottom, conjugate)
    return top, bottom


def _single_term_quotient(top: Terms, bottom: Terms) -> Scalar | None:
    """top/bottom if that is a rational or a Ratio."""
    if not top:
        return mpq(0)
    if top.keys() != bottom.keys():
        return None
    quotients = (top[monomial] / bottom[monomial] for monomial in top)
    first = next(quotients)
    return first if all(other == first for other in quotients) else None


def _in_lowest_terms(top: Terms, bottom: Terms) -> Scalar | None:
    """Cancel and factor, with a symbol standing for a root of each atom. None if the degrees are too high."""
    steps: dict[tuple[Atom, Coefficient], list[mpq]] = defaultdict(list)
    for monomial in (*top, *bottom):
        for atom, exponent in monomial:
            for unit, multiple in _split(exponent):
                steps[atom, unit].append(multiple)
    if len(steps) > _MOST_CANCELLED_ATOMS or any(form_size(atom) > _LONGEST_CANCELLED_ATOM for atom, _ in steps):
        return None
    units = {key: _common_step(steps[key]) for key in sorted(steps, key=lambda key: form_text(key[0].form(key[1])))}
    if any(abs(multiple) > _HIGHEST_CANCELLED_DEGREE * units[key] for key in units for multiple in steps[key]):
        return None
    names = {key: f"#{index:02}" for index, key in enumerate(units)}
    symbols = tuple(names.values())

    def as_ratio(monomial: Monomial, coefficient: Coefficient) -> Coefficient:
        degrees = {(atom, u): int(m / units[atom, u]) for atom, exponent in monomial for u, m in _split(exponent)}
        above, below = ([max(side * degrees.get(key, 0), 0) for key in units] for side in (1, -1))
        context = ring(len(symbols))
        return quotient(symbols, context.term(to_fmpq(1), above), context.term(to_fmpq(1), below)) * coefficient

    ratio = sum(as_ratio(*term) for term in top.items()) / sum(as_ratio(*term) for term in bottom.items())
    if not isinstance(ratio, Ratio):
        return ratio
    values = {names[atom, unit]: _atom_power(atom, unit * step) for (atom, unit), step in units.items()}
    result, factors = ratio.factors()
    for factor, count in factors:
        base = factor.substitute(values)
        several = isinstance(base, Form) and len(base.terms) > 1
        result *= Base.of(base).form(count) if several else power(base, count)
    return result


def _common_step(multiples: list[mpq]) -> mpq:
    return mpq(math.gcd(*(int(m.numerator) for m in multiples)), math.lcm(*(int(m.denominator) for m in multiples)))


def _atom_power(atom: Atom, exponent: Coefficient) -> Scalar:
    return power(atom.operands[0], exponent) if atom.is_radical else atom.form(exponent)


def _split(exponent: Coefficient) -> list[tuple[Coefficient, mpq]]:
    """An exponent as a rational combination of units."""
    if not isinstance(exponent, Ratio):
        return [(1, mpq(exponent))]
    context = ring(len(exponent.symbols))
    return [
        (quotient(exponent.symbols, context.term(to_fmpq(1), degrees), exponent.denominator), mpq(int(c.p), int(c.q)))
        for degrees, c in exponent.numerator.terms()
    ]
