"""Splitting a region by the sign of a value, and solving for one symbol. Sets of measure 0 are ignored."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.algebraic import roots_between, univariate
from exactprob.exact.closed.forms import Atom, Base, Exp, Form, Monomial, Scalar, from_terms, is_whole, symbols_of
from exactprob.exact.closed.normal import CASUAL_EFFORT, fraction, is_zero, sign
from exactprob.exact.closed.ratios import Ratio, fraction_in, parameter
from exactprob.exact.extremes.intervals import factors_of
from exactprob.exact.extremes.signs import sign_over
from exactprob.programs.core.encounters import note_test
from exactprob.programs.core.operators import computed
from exactprob.programs.integrals.algebra import (
    HALF,
    ONE,
    Symbols,
    coefficients,
    holds,
    horner,
    is_affine,
    is_count,
    is_polynomial,
    is_rational,
    replaced,
    symbols_in,
)
from exactprob.programs.integrals.regions import Direction, Region, oriented
from exactprob.support.errors import LimitError

Case = tuple[int, Region]
# Values with their whole powers.
Parts = list[tuple[Scalar, int]]

_LONGEST_STUDIED = 400
_HIGHEST_ISOLATED = 16
_MOST_CASES = 64


class CurvedCountsError(LimitError):
    """Where two counts tie could not be written as a region."""


class Rewriting(NamedTuple):
    """In the region, a value has the sign of side·Π part^count, and the same zeros."""

    region: Region
    side: int
    parts: Parts


def sign_in(value: Scalar, region: Region) -> int | None:
    """The sign, if it is found to be the same almost everywhere."""
    if not symbols_of(value):
        return sign(value)
    try:
        sides = {side for side, _ in cases(value, region)}
    except CurvedCountsError:
        return None
    return sides.pop() if len(sides) == 1 else None


def where_positive(value: Scalar, region: Region) -> list[Region]:
    return [part for side, part in cases(value, region) if side > 0]


def cases(value: Scalar, region: Region) -> list[Case]:
    """Disjoint parts of a region, with the sign of the value in each."""
    symbols = frozenset(symbols_of(value))
    if not symbols:
        return [(sign(value), region)]
    note_test(value)
    if not is_affine(value):
        if (rewritings := _rewritten(value, symbols, region)) is not None:
            return _united([case for own in rewritings for case in _product_cases(own)], region)
        if not all(map(is_count, symbols)):
            parts = zeros_apart(value, region)
            return [case for side, own in parts for case in (_curved_cases(value, own) if side else [(0, own)])]
        if (known := _plain_sign(value, region)) is not None and _keeps_off_zero(value, known, region):
            return [(known, region)]
    return _halves(value, region)


def zeros_apart(value: Scalar, region: Region) -> list[Case]:
    """0 where the counts make every coefficient vanish, as in n·x + m·exp(y), and 1 elsewhere."""
    if not any(map(is_count, symbols_of(value))):
        return [(1, region)]
    entries: list[Scalar] = list(forms.terms_of(value).values())
    for symbol in itertools.filterfalse(is_count, symbols_in(entries)):
        entries = [entry for own in entries for entry in coefficients(own, symbol) or [ONE] if entry]
    if not all(map(symbols_of, entries)):
        return [(1, region)]
    others, zeros = list[Case](), [region]
    for entry in sorted(entries, key=is_affine, reverse=True):
        found = [case for own in zeros for case in cases(entry, own)]
        others += [(1, part) for side, part in found if side]
        zeros = [part for side, part in found if not side]
    return _united([*others, *((0, own) for own in zeros)], region)


def _keeps_off_zero(value: Scalar, side: int, region: Region) -> bool:
    """Whether a polynomial in counts, which has one sign almost everywhere, is never 0 at whole values."""
    if not isinstance(value, Ratio) or not is_polynomial(value):
        return True
    step = mpq(1, math.lcm(*(int(own.q) for own in value.numerator.coeffs())))
    return _plain_sign(value - side * step / 2, region) == side


def _curved_cases(value: Scalar, region: Region) -> list[Case]:
    return _halves(value, region) if (known := _plain_sign(value, region)) is None else [(known, region)]


def _halves(value: Scalar, region: Region) -> list[Case]:
    side, direction, threshold = oriented(value)
    if all(map(is_count, symbols_of(value))):
        return _united(_count_cases(side, direction, threshold, region), region)
    halves = (
        (side, region.within(direction, threshold, math.inf)),
        (-side, region.within(direction, -math.inf, threshold)),
    )
    return _united([(own, half) for own, half in halves if half is not None], region)


def _count_cases(side: int, direction: Direction, threshold: Scalar, region: Region) -> list[Case]:
    """A tie between counts has weight. So the bounds go halfway between the values that the direction can take."""
    if direction.slopes is None:
        raise CurvedCountsError(
            "unbounded counts beside continuous values can only be compared through their linear terms"
        )
    step = mpq(1, math.lcm(*(int(slope.denominator) for slope in direction.slopes.values())))
    below = computed("floor", threshold / step)
    high = (below + HALF) * step
    low = high - step if is_zero(below * step - threshold) else high
    spans = ((-side, -math.inf, low), (0, low, high), (side, high, math.inf))
    return [(own, part) for own, *span in spans if (part := region.within(direction, *span)) is not None]


def _united(found: list[Case], region: Region) -> list[Case]:
    return [(found[0][0], region)] if len({side for side, _ in found}) == 1 else found


def _product_cases(rewriting: Rewriting) -> list[Case]:
    found = [(rewriting.side, rewriting.region)]
    for part, count in rewriting.parts:
        if count % 2 or isinstance(part, Form) or all(map(is_count, symbols_of(part))):
            found = [(side * own ** abs(count), piece) for side, rest in found for own, piece in cases(part, rest)]
    return found


def _plain_sign(value: Scalar, region: Region) -> int | None:
    """Of an irreducible polynomial, or of a form that has no rewriting."""
    if isinstance(value, Ratio):
        return _polynomial_sign(value, region)
    assert isinstance(value, Form)
    if len(value.terms) > 1:
        sides = (sign_in(from_terms(dict([term])), region) for term in value.terms.items())
        if (first := next(sides)) is not None and all(side == first for side in sides):
            return first
    return 0 if not value.is_arithmetic and len(value.terms) < 8 and _vanishes(value) else None


def _vanishes(value: Form) -> bool:
    parts = fraction(value, CASUAL_EFFORT)
    return parts is not None and not parts[0]


def _polynomial_sign(value: Ratio, region: Region) -> int | None:
    ends = {symbol: region.rational_ends(symbol) for symbol in value.symbols}
    if side := _termwise_sign(value, {symbol for symbol, (low, _) in ends.items() if low >= 0}):
        return side
    if len(value.numerator) > _LONGEST_STUDIED:
        return None
    moved: Scalar = value
    for symbol, (low, high) in ends.items():
        if low != 0 and not (isinstance(low, float) and isinstance(high, float)):
            x = parameter(symbol)
            moved = replaced(moved, symbol, high - x if isinstance(low, float) else low + x)
    bounded = {symbol for symbol, own in ends.items() if not all(isinstance(end, float) for end in own)}
    if isinstance(moved, Ratio) and (side := _termwise_sign(moved, bounded)):
        return side
    if len(ends) == 1 and value.numerator.total_degree() <= _HIGHEST_ISOLATED:
        return _univariate_sign(value, *ends[value.symbols[0]])
    for symbol in value.symbols:
        if value.numerator.degrees()[value.symbols.index(symbol)] == 2:
            c, b, a = fraction_in(value, symbol)[0]
            if sign_in(b * b - 4 * a * c, region.box(set(value.symbols) - {symbol})) == -1:
                return sign_in(a, region)
            break
    if len(ends) <= 3 and not any(isinstance(end, float) for own in ends.values() for end in own):
        return sign_over(value, ends) or None
    return None


def _termwise_sign(value: Ratio, positive: set[str]) -> int:
    free = [index for index, symbol in enumerate(value.symbols) if symbol not in positive]
    if free and any(degrees[index] % 2 for degrees in value.numerator.monoms() for index in free):
        return 0
    sides = {1 if coefficient > 0 else -1 for coefficient in value.numerator.coeffs()}
    return sides.pop() if len(sides) == 1 else 0


def _univariate_sign(value: Ratio, low: mpq | float, high: mpq | float) -> int | None:
    entries = [abs(mpq(own)) for own in fraction_in(value, value.symbols[0])[0]]
    # No root is further out than Cauchy's bound.
    reach = 2 + max(entries) / entries[-1] + sum(abs(end) for end in (low, high) if not isinstance(end, float))
    low, high = max(low, -reach), min(high, reach)
    if roots_between(univariate(value.numerator), low, high):
        return None
    return sign(replaced(value, value.symbols[0], low))


def _rewritten(value: Scalar, unknowns: Symbols, region: Region) -> list[Rewriting] | None:
    """One step towards parts that are affine in the unknowns. None if there is none."""
    if isinstance(value, Ratio):
        constant, parts = factors_of(value)
        if len(parts) > 1 or parts[0][1] != 1:
            return [Rewriting(region, sign(constant), list(parts))]
    elif (found := _rewritten_form(value, unknowns, region)) is not None:
        return found
    symbol, *others = unknowns.intersection(symbols_of(value))
    entries = None if others else coefficients(value, symbol)
    return _quadratic(entries, symbol, region) if entries and len(entries) == 3 else None


def _quadratic(entries: list[Scalar], symbol: str, region: Region) -> list[Rewriting]:
    c, b, a = entries
    gap, offset = (b * b - 4 * a * c) / (4 * a * a), parameter(symbol) + b / (2 * a)
    found = []
    for side, part in cases(gap, region):
        roots = [(offset + turn * root_of(gap, part), 1) for turn in (1, -1)] if side > 0 else []
        found.append(Rewriting(part, 1, [(a, 1), *roots]))
    return found


def root_of(value: Scalar, region: Region, exponent: mpq = HALF) -> Scalar:
    """A fractional power of a positive value, without the factors of known sign that can leave the root."""
    outside: Scalar = ONE
    if isinstance(value, Ratio):
        for part, count in factors_of(value)[1]:
            if is_whole(count * exponent) and (side := sign_in(part, region)):
                outside, value = outside * (part * side) ** int(count * exponent), value / (part * side) ** count
    return outside * forms.power(value, exponent)


def _rewritten_form(value: Form, unknowns: Symbols, region: Region) -> list[Rewriting] | None:
    groups: dict[Monomial, list[Scalar]] = defaultdict(list)
    for monomial, coefficient in value.terms.items():
        own = frozenset(pair for pair in monomial if not unknowns.isdisjoint(symbols_in(pair)))
        groups[own].append(from_terms({monomial - own: coefficient}))
    terms = [(forms.total(scales), monomial) for monomial, scales in groups.items()]
    if len(terms) == 1 and terms[0][1]:
        (scale, monomial), parts = terms[0], []
        for atom, count in monomial:
            if not atom.is_positive_to(count):
                if (inner := _with_the_sign_of(atom)) is None:
                    return None
                parts += [(inner, int(mpq(count)))] if not isinstance(atom, special.Gamma) else []
        return [Rewriting(region, 1, [(scale, 1), *parts])]
    if has_denominators(value) and (opened := over_one_denominator(value)) is not None:
        return [Rewriting(region, 1, [(opened[0], 1), (opened[1], -1)])]
    return _two_terms(terms[0], terms[1], unknowns, region) if len(terms) == 2 else None


def has_denominators(value: Form) -> bool:
    """Whether a sum that holds symbols divides some term, or a polynomial does."""
    return not all(map(is_polynomial, value.terms.values())) or any(
        type(atom) is Base and atom.symbols and is_whole(count) and count < 0
        for monomial in value.terms
        for atom, count in monomial
    )


def over_one_denominator(value: Form) -> tuple[Scalar, Scalar] | None:
    """A numerator and a denominator, neither of which `has_denominators`. None if they are too long."""
    if (parts := fraction(value, CASUAL_EFFORT)) is None:
        return None
    common: Scalar = ONE
    for coefficient in itertools.chain(parts[0].values(), parts[1].values()):
        if isinstance(scaled := coefficient * common, Ratio):
            common *= math.prod((part**-count for part, count in factors_of(scaled)[1] if count < 0), start=ONE)
    top, bottom = (from_terms(own) * common for own in parts)
    return None if any(isinstance(own, Form) and has_denominators(own) for own in (top, bottom)) else (top, bottom)


def _with_the_sign_of(atom: Atom) -> Scalar | None:
    if isinstance(atom, special.Log):
        return atom.operands[0] - 1
    return atom.operands[0] if isinstance(atom, (Base, special.Erf, special.Atan, special.Gamma)) else None


def _two_terms(
    one: tuple[Scalar, Monomial], other: tuple[Scalar, Monomial], unknowns: Symbols, region: Region
) -> list[Rewriting] | None:
    """a·M + b·N, through a logarithm, an exponential or a power of both terms."""
    (a, first), (b, second) = sorted((one, other), key=lambda term: -len(term[1]))
    pairs, is_scaled = [*first, *second], unknowns.isdisjoint(symbols_of(b / a))
    if len(pairs) == 1 and isinstance(pairs[0][0], special.Log) and pairs[0][1] == 1 and is_scaled:
        parts: Parts = [(a, 1), (pairs[0][0].operands[0] - forms.exp(-b / a), 1)]
        return [Rewriting(own, 1, parts if side else [(b, 1)]) for side, own in zeros_apart(a, region)]
    are_roots = all(isinstance(atom, Base) and is_rational(count) and not is_whole(count) for atom, count in pairs)
    are_powers = all(isinstance(atom, Exp) or (atom.is_radical and not atom.symbols) for atom, _ in pairs)
    is_one_power = len(pairs) == 1 and pairs[0][0].is_radical and unknowns.isdisjoint(symbols_of(pairs[0][1]))
    if not are_roots and not ((are_powers or is_one_power) and is_scaled):
        return None
    left, right, found = from_terms({first: ONE}), from_terms({second: ONE}), []
    for side, outer in cases(a, region):
        for own, part in cases(b, outer):
            if own * side >= 0:
                found.append(Rewriting(part, side or own, []))
            elif are_roots:
                degree = math.lcm(*(int(count.denominator) for _, count in pairs))
                gap = _whole_power(a * side, first, degree) - _whole_power(b * own, second, degree)
                found.append(Rewriting(part, side, [(gap, 1)]))
            else:
                gap = special.log(left) - special.log(right) - special.log(-b / a)
                found.append(Rewriting(part, side, [(gap, 1)]))
    return found


def _whole_power(scale: Scalar, roots: Monomial, degree: int) -> Scalar:
    opened = (forms.power(atom.operands[0], count * degree) for atom, count in roots)
    return math.prod(opened, start=forms.power(scale, degree))


def solved(value: Scalar, symbol: str, region: Region) -> list[Rewriting] | None:
    """Rewritings whose parts are roots r, each standing for symbol − r. None if the value cannot be solved for."""
    done, pending = list[Rewriting](), [(Rewriting(region, 1, []), [(value, 1)])]
    for _ in range(_MOST_CASES):
        if not pending:
            return done
        found, parts = pending.pop()
        if not parts:
            done.append(found)
        elif (steps := _solving_step(*parts[0], symbol, found.region)) is None:
            return None
        else:
            pending += [
                (Rewriting(own.region, found.side * own.side, found.parts + own.parts), more + parts[1:])
                for own, more in steps
            ]
    return None


def _solving_step(value: Scalar, count: int, symbol: str, region: Region) -> list[tuple[Rewriting, Parts]] | None:
    """For each case, the roots that were found and the parts that are still to be solved."""
    entries = coefficients(value, symbol)
    leading = zeros_apart(entries[-1], region) if entries and entries[1:] else []
    if entries and not all(side for side, _ in leading):
        # Where counts make the leading coefficient 0, the lower terms decide.
        lower = horner(entries[:-1], parameter(symbol))
        return [(Rewriting(part, 1, []), [(value if side else lower, count)]) for side, part in leading]
    if entries and len(entries) <= 2:
        roots = [(-entries[0] / entries[1], count)] if holds(value, symbol) else []
        found = cases(entries[-1], region) if count % 2 else [(int(not is_zero(entries[-1])), region)]
        return [(Rewriting(part, side, roots), []) for side, part in found]
    if (rewritings := _rewritten(value, frozenset((symbol,)), region)) is None:
        side = _plain_sign(value, region)
        return None if side is None else [(Rewriting(region, side ** abs(count), []), [])]
    return [
        (Rewriting(own.region, own.side ** abs(count), []), [(part, times * count) for part, times in own.parts])
        for own in rewritings
    ]


def sides_of(rewriting: Rewriting) -> Iterator[tuple[list[Scalar], list[Scalar]]]:
    """Each choice of the roots below the symbol and those above it that makes a solved value positive."""
    roots = [root for root, count in rewriting.parts if count % 2]
    for sides in itertools.product((1, -1), repeat=len(roots)):
        if math.prod(sides) * rewriting.side > 0:
            below, above = ([root for root, own in zip(roots, sides, strict=True) if own == side] for side in (1, -1))
            yield below, above
