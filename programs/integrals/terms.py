"""Products of powers, kept factored so that p^100000 or (1 + exp(x))^−5 is never multiplied out."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.balls import BallFold, ball_power
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Base, Exp, Form, Monomial, Scalar, is_whole, symbols_of
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Ratio, polynomials_of
from exactprob.exact.extremes.intervals import factors_of
from exactprob.programs.integrals import algebra
from exactprob.programs.integrals.algebra import (
    ONE,
    ZERO,
    Symbols,
    holds,
    is_affine,
    is_polynomial,
    is_rational,
    symbols_in,
)
from exactprob.programs.integrals.regions import EVERYWHERE, Region
from exactprob.programs.integrals.signs import has_denominators, over_one_denominator, sign_in

_Count = TypeVar("_Count", bound=Scalar)
Key = tuple[Scalar, frozenset[tuple[Scalar, Scalar]], frozenset[tuple[Scalar, int]]]

_NOTHING: Mapping[Scalar, int] = {}
# Longer powers and factorials stay symbolic, since they mostly cancel against those of the evidence.
_LONGEST_PLAIN_BITS = 300_000
_LARGEST_PLAIN_GAMMA = 20_000
_LARGEST_EAGER_GAMMA = 200
_LONGEST_FACTORED_RISE = 50
_HIGHEST_MERGED_DEGREE = 12
_LONGEST_FACTORED = 20_000


class Term:
    """front·Π base^power·Π Γ(argument)^count·exp(exponent), as `totals.Product` describes it."""

    __slots__ = ("_symbols", "exponent", "front", "gammas", "powers")

    def __init__(
        self,
        front: Scalar = ONE,
        powers: Mapping[Scalar, Scalar] = _NOTHING,
        gammas: Mapping[Scalar, int] = _NOTHING,
        exponent: Scalar = ZERO,
    ) -> None:
        self.front, self.powers, self.gammas, self.exponent = front, powers, gammas, exponent
        self._symbols: Symbols | None = None

    @property
    def symbols(self) -> Symbols:
        if self._symbols is None:
            self._symbols = symbols_in((self.front, self.exponent, *self.powers, *self.powers.values(), *self.gammas))
        return self._symbols

    @property
    def key(self) -> Key:
        """Terms with one key differ only in front."""
        return self.exponent, frozenset(self.powers.items()), frozenset(self.gammas.items())

    def with_front(self, front: Scalar) -> Term:
        return Term(front, self.powers, self.gammas, self.exponent)

    def __mul__(self, other: Term) -> Term:
        if not (other.powers or other.gammas or other.exponent):
            return self.with_front(self.front * other.front)
        return product((self, other))

    def __truediv__(self, other: Term) -> Term:
        return self * other**-1

    def __pow__(self, count: int) -> Term:
        if count == 1:
            return self
        powers = {base: _tidy(own * count) for base, own in self.powers.items()}
        gammas = {argument: own * count for argument, own in self.gammas.items()}
        return power(self.front, count, EVERYWHERE) * Term(ONE, powers, gammas, self.exponent * count)

    def apart(self, symbol: str) -> tuple[Term, Term]:
        """The factors without a symbol, and those with it."""
        moving = Term(
            self.front if holds(self.front, symbol) else ONE,
            {base: count for base, count in self.powers.items() if holds(base, symbol) or holds(count, symbol)},
            {argument: count for argument, count in self.gammas.items() if holds(argument, symbol)},
            self.exponent if holds(self.exponent, symbol) else ZERO,
        )
        fixed = Term(
            ONE if moving.front is self.front else self.front,
            {base: count for base, count in self.powers.items() if base not in moving.powers},
            {argument: count for argument, count in self.gammas.items() if argument not in moving.gammas},
            ZERO if moving.exponent is self.exponent else self.exponent,
        )
        return fixed, moving

    def value(self) -> Scalar:
        factors = [self.front, forms.exp(self.exponent)]
        for base, count in self.powers.items():
            if is_rational(base) and is_rational(count) and not _is_short(base, count):
                whole = int(count.numerator // count.denominator)
                factors += [forms.power(forms.as_atom(base), whole), forms.power(base, count - whole)]
            else:
                factors.append(algebra.raised(forms.as_one_term(base), count))
        for argument, count in self.gammas.items():
            is_long = is_rational(argument) and argument > _LARGEST_PLAIN_GAMMA
            factors.append(
                forms.power(special.Gamma.of(argument).form() if is_long else special.gamma(argument), count)
            )
        return math.prod(factors, start=ONE)

    def ball(self, point: Mapping[str, mpq]) -> arb:
        """At FLINT's current precision. Raise ArithmeticError at a pole."""
        fold = BallFold()

        def at(value: Scalar) -> arb:
            return fold(substitute(value, point))

        ball = at(self.front) * at(self.exponent).exp()
        for base, count in self.powers.items():
            if (own := at(base)).is_zero() and not at(count) > 0:
                raise ZeroDivisionError
            ball *= ball_power(own, count if is_rational(count) else at(count))
        return math.prod((at(argument).gamma() ** count for argument, count in self.gammas.items()), start=ball)

    def sign_in(self, region: Region) -> int | None:
        odd = [base for base, count in self.powers.items() if isinstance(count, int) and count % 2]
        sides = [sign_in(value, region) for value in (self.front, *odd)]
        return None if None in sides else math.prod(side or 0 for side in sides)

    def replaced(self, symbol: str, image: Scalar, region: Region) -> list[Term]:
        """Raise ZeroDivisionError at a pole."""
        if symbol not in self.symbols:
            return [self]

        def at(value: Scalar) -> Scalar:
            return algebra.replaced(value, symbol, image)

        fixed, moving = self.apart(symbol)
        factors = [fixed, Term(exponent=at(moving.exponent))]
        factors += [power(at(base), at(count), region) for base, count in moving.powers.items()]
        factors += [gamma(at(argument)) ** count for argument, count in moving.gammas.items()]
        return times(product(factors), at(moving.front), region)


UNIT = Term()


def _tidy(count: Scalar) -> Scalar:
    return int(count) if is_whole(count) else count


def _is_short(base: mpq, count: mpq) -> bool:
    return bool(abs(count) * max(base.numerator.bit_length(), base.denominator.bit_length()) <= _LONGEST_PLAIN_BITS)


def _summed(mappings: Sequence[Mapping[Scalar, _Count]]) -> dict[Scalar, _Count]:
    result = dict(mappings[0])
    for mapping in mappings[1:]:
        for key, count in mapping.items():
            if total := _tidy(result.pop(key, 0) + count):
                result[key] = cast(_Count, total)
    return result


def _balanced_product(values: list[Scalar]) -> Scalar:
    while len(values) > 1:
        values = [a * b for a, b in zip(values[::2], values[1::2], strict=False)] + values[len(values) & ~1 :]
    return values[0] if values else ONE


def product(terms: Sequence[Term]) -> Term:
    if len(terms) < 2:
        return terms[0] if terms else UNIT
    powers, fronts = _summed([term.powers for term in terms]), [term.front for term in terms if term.front != 1]
    for base in [base for base, count in powers.items() if type(count) is int and type(base) is mpq]:
        if _is_short(base, powers[base]):
            fronts.append(base ** powers.pop(base))
    exponents = [term.exponent for term in terms if term.exponent]
    exponent = exponents[0] if len(exponents) == 1 else algebra.compact(algebra.added(exponents))
    return Term(_balanced_product(fronts), powers, _summed([term.gammas for term in terms]), exponent)


def power(value: Scalar, count: Scalar, region: Region) -> Term:
    """value^count. Unless the count is whole, the value must not be negative in the region."""
    count = _tidy(count)
    if not count or value == 1:
        return UNIT
    if isinstance(value, Form):
        return _form_power(value, count, region)
    if isinstance(value, Ratio):
        return _ratio_power(value, count, region)
    if not value:
        if sign_in(count, region) != 1:
            raise ZeroDivisionError("0 to a power that is not positive")
        return Term(ZERO)
    value = mpq(value)
    if isinstance(count, int) and _is_short(value, count):
        return Term(value**count)
    return Term(ONE, {value: count})


def _ratio_power(value: Ratio, count: Scalar, region: Region) -> Term:
    constant, parts = factors_of(value)
    powers, undecided = dict[Scalar, Scalar](), []
    for part, times in parts:
        side = 1 if isinstance(count, int) and count * times > 0 else sign_in(part, region)
        if side or isinstance(count, int):
            powers[part if side != -1 else -part] = _tidy(count * times)
            constant *= (side or 1) ** abs(times)
        else:
            undecided.append((part, times))
    if undecided:
        # Their product is positive, and dividing by a square changes nothing about that.
        side, constant = (1, constant) if constant > 0 else (-1, -constant)
        odd = [(part, times) for part, times in undecided if times % 2]
        for part, times in undecided:
            if squares := times // 2:
                powers[part * part] = _tidy(count * squares)
        if odd:
            powers[math.prod((part for part, _ in odd), start=mpq(side))] = count
    return power(constant, count, region) * Term(ONE, powers)


def _form_power(value: Form, count: Scalar, region: Region) -> Term:
    if len(value.terms) == 1:
        ((monomial, coefficient),) = value.terms.items()
        if isinstance(count, int) or all(atom.is_positive_to(own) for atom, own in monomial):
            return power(coefficient, count, region) * _monomial_power(monomial, count, region)
    elif has_denominators(value) and (parts := over_one_denominator(value)) is not None:
        if side := 1 if isinstance(count, int) else sign_in(parts[1], region):
            return power(parts[0] * side, count, region) * power(parts[1] * side, -count, region)
    elif not value.symbols and is_zero(value):
        return power(ZERO, count, region)
    return Term(ONE, {value: count})


def _monomial_power(monomial: Monomial, count: Scalar, region: Region) -> Term:
    factors = []
    for atom, own in monomial:
        if isinstance(atom, Exp):
            factors.append(Term(exponent=atom.operands[0] * own * count))
        elif isinstance(atom, Base) and not (isinstance(inner := atom.operands[0], Form) and len(inner.terms) == 1):
            factors.append(power(atom.operands[0], own * count, region))
        elif isinstance(atom, special.Gamma) and atom.symbols and is_whole(times := own * count):
            factors.append(gamma(atom.operands[0]) ** int(times))
        else:
            base = atom.operands[0] if isinstance(atom, Base) else atom.form()
            factors.append(Term(ONE, {base: _tidy(own * count)}))
    return product(factors)


def gamma(argument: Scalar) -> Term:
    """Γ of a positive value."""
    if is_rational(argument) and argument <= _LARGEST_EAGER_GAMMA:
        return power(special.gamma(mpq(argument)), 1, EVERYWHERE)
    return Term(gammas={argument: 1})


def terms_of(value: Scalar, region: Region) -> list[Term]:
    """A value as a sum."""
    terms = []
    for monomial, coefficient in forms.terms_of(value).items():
        top, bottom = (coefficient, ONE) if is_polynomial(coefficient) else polynomials_of(coefficient)
        factors = [Term(top)]
        factors += [power(bottom, -1, region)] if bottom != 1 else []
        terms.append(product([*factors, _monomial_power(monomial, 1, region)] if monomial else factors))
    return terms


def times(term: Term, value: Scalar, region: Region) -> list[Term]:
    if not term.front or not value:
        return []
    if is_polynomial(value):
        return [term.with_front(term.front * value)]
    return [term * own for own in terms_of(value, region)]


def collected(terms: Iterable[Term]) -> tuple[Term, ...]:
    """The sum with like terms added. Low powers of polynomials move to the front for that."""
    terms = [term for term in terms if term.front]
    if len(terms) < 2:
        return tuple(terms)
    alike: dict[Key, list[Term]] = {}
    for term in map(_with_wider_front, terms):
        alike.setdefault(term.key, []).append(term)
    sums = (own[0].with_front(algebra.added([term.front for term in own])) for own in alike.values())
    return tuple(term for term in sums if term.front)


def _with_wider_front(term: Term) -> Term:
    moved = {
        base: count
        for base, count in term.powers.items()
        if type(count) is int and count > 0 and isinstance(base, Ratio)
    }
    if not moved or sum(moved.values()) > _HIGHEST_MERGED_DEGREE:
        return term
    front = math.prod((base**count for base, count in moved.items()), start=term.front)
    return Term(front, {b: count for b, count in term.powers.items() if b not in moved}, term.gammas, term.exponent)


def packed(terms: Sequence[Term]) -> Term:
    """A sum as one base, beside the powers that all its terms share."""
    if len(terms) == 1:
        return terms[0]
    first = terms[0]
    shared = Term(
        ONE,
        {base: own for base, own in first.powers.items() if all(term.powers.get(base) == own for term in terms)},
        {x: own for x, own in first.gammas.items() if all(term.gammas.get(x) == own for term in terms)},
        first.exponent if all(term.exponent == first.exponent for term in terms) else ZERO,
    )
    rest = forms.total((term / shared).value() for term in terms)
    return shared * (Term(ONE, {rest: 1}) if isinstance(rest, Form) else power(rest, 1, EVERYWHERE))


_known_power = functools.lru_cache(maxsize=256)(power)


class TermArithmetic:
    """The numbers in which a distribution writes its mass or its density, within a region."""

    def __init__(self, region: Region) -> None:
        self.region = region

    def convert(self, value: Scalar) -> Term:
        return self.power(value, 1)

    def power(self, base: Scalar, exponent: Scalar) -> Term:
        symbols = symbols_in((base, exponent))
        if len(symbols) > 1:
            return power(base, exponent, self.region)
        # Observations mostly share their scale.
        return _known_power(base, exponent, self.region.box(symbols))

    def exp(self, argument: Scalar) -> Term:
        return Term(exponent=argument + ZERO)

    def gamma(self, argument: Scalar) -> Term:
        return gamma(argument)

    def rising(self, start: Scalar, count: Scalar) -> Term:
        if not isinstance(count, int) or (symbols_of(start) and count > _LONGEST_FACTORED_RISE):
            return gamma(start + count) / gamma(start)
        if symbols_of(start):
            return product([self.convert(start + step) for step in range(count)])
        return self.convert(forms.rising(start + ZERO, count))

    def absolute(self, value: Scalar) -> Scalar:
        return -value if sign_in(value, self.region) == -1 else value


def oriented(term: Term, region: Region) -> Term:
    """The same term with each polynomial factored, and with its lines positive where their sign is known."""
    parts = [Term(ONE, gammas=term.gammas, exponent=term.exponent)]
    for base, count in ((term.front, 1), *term.powers.items()):
        if is_rational(base) or (isinstance(base, Ratio) and not isinstance(count, int) and is_affine(base)):
            parts.append(power(base, count, region))
        elif not isinstance(base, Ratio) or not isinstance(count, int) or form_size(base) > _LONGEST_FACTORED:
            parts.append(Term(ONE, {base: count}))
        else:
            constant, factors = factors_of(base)
            for part, times in factors:
                side = -1 if -part in term.powers or (is_affine(part) and sign_in(part, region) == -1) else 1
                constant *= side**times
                parts.append(Term(ONE, {part * side: count * times}))
            parts.append(power(constant, count, region))
    return product(parts)
