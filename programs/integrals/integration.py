"""Integrating one symbol out of a product of factors.

    ∫ f·[max Lᵢ < x < min Uⱼ] dx = Σᵢⱼ [Lᵢ and Uⱼ bind, and Lᵢ < Uⱼ]·∫ f dx from Lᵢ to Uⱼ

The cost is the number of cells of the product, times the pairs of limits, times that of a rule.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.core.intervals import ceiling, floor
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import (
    coefficients,
    holds,
    is_count,
    is_polynomial,
    is_rational,
    random_among,
    symbols_in,
)
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.rules.definite import MOST_TERMS, integral, opened
from exactprob.programs.integrals.rules.series import series
from exactprob.programs.integrals.rules.shapes import (
    DivergenceError,
    Limit,
    NoClosedFormError,
    UndecidedSignError,
    is_natural,
)
from exactprob.programs.integrals.signs import CurvedCountsError, cases, sides_of, sign_in, solved
from exactprob.programs.integrals.terms import Term
from exactprob.support.progress import report

# A cell that diverges becomes a multiple of this, since other factors may yet be 0 there.
INFINITY = "#infinity"
MOST_SUMMED = 5_000

_MOST_SPLITS = 6
_MOST_TAME_CELLS = 500
_NEAR_ZERO = mpq(1, 2**200)


class Daring(IntEnum):
    """Which closed steps are taken."""

    # Those that keep Gaussians Gaussian and pieces polynomial, so that they never block a later step.
    TAME = 0
    # Any whose terms do not cancel at a pole, which would spoil quadrature.
    CAUTIOUS = 1
    BOLD = 2


def integrated(parts: Sequence[Factor], symbol: str, context: Region, daring: Daring) -> list[Factor] | None:
    """Factors whose product is the integral, or None. `context` is known to hold wherever the weight is not 0."""
    if not _may_have_rule(parts, symbol, daring):
        return None
    neighbours = frozenset().union(*(own.symbols for own in parts))
    known = context.only(lambda own: own.symbol is not None and random_among(own.symbols) <= neighbours)
    most_cells = _MOST_TAME_CELLS if daring == Daring.TAME else factors.MOST_CELLS
    try:
        cells = [own for cell in factors.multiplied(parts, known) for own in _of_cell(cell, symbol, daring)]
    except (NoClosedFormError, CurvedCountsError, ZeroDivisionError):
        return None
    cells = factors.gathered(cells)
    return factors.holding(factors.separated(cells), neighbours - {symbol}) if len(cells) <= most_cells else None


def _may_have_rule(parts: Sequence[Factor], symbol: str, daring: Daring) -> bool:
    """A quick look, before any sum is multiplied out."""
    if is_count(symbol):
        return daring > Daring.TAME or all(
            not isinstance(end, float) for own in parts[:1] for end in own.hull.ends(symbol)
        )
    for factor in set(parts):
        for region, own in factor.cells:
            if daring == Daring.TAME and not all(_is_tame(term, symbol, region) for term in own):
                return False
    return True


def _is_tame(term: Term, symbol: str, region: Region) -> bool:
    if any(holds(own, symbol) for own in (*term.gammas, *term.powers.values())):
        return False
    if any(holds(base, symbol) and not (is_polynomial(base) and is_natural(own)) for base, own in term.powers.items()):
        return False
    return all(own.slopes or symbol not in own.symbols for own in region.bounds)


def _require_tame(term: Term, symbol: str, low: Limit, high: Limit) -> None:
    if low is None and high is None:
        return
    entries = coefficients(term.exponent, symbol)
    if entries is None or len(entries) > 2 or random_among(symbols_in(entries[1:])):
        raise NoClosedFormError


def _of_cell(cell: Cell, symbol: str, daring: Daring) -> Iterator[Cell]:
    pending = [(cell.region, 0)]
    while pending:
        region, splits = pending.pop()
        try:
            yield from list((_summed if is_count(symbol) else _integrated)(Cell(region, cell.terms), symbol, daring))
        except UndecidedSignError as undecided:
            if splits == _MOST_SPLITS or len(parts := cases(undecided.value, region)) < 2:
                raise NoClosedFormError from None
            pending += [(part, splits + 1) for _, part in parts]


def _integrated(cell: Cell, symbol: str, daring: Daring) -> Iterator[Cell]:
    parts = [own for term in cell.terms for own in opened(term, symbol, cell.region)]
    if len(parts) > MOST_TERMS:
        raise NoClosedFormError
    for outer, low, high in limits(cell.region, symbol):
        inside = Region({**cell.region.bounds, **outer.bounds})
        found, diverging = [], []
        for term in parts:
            report("integrating")
            if daring == Daring.TAME:
                _require_tame(term, symbol, low, high)
            try:
                found += integral(term, symbol, low, high, inside)
            except DivergenceError:
                diverging.append(term)
        yield _result(parts, found, diverging, outer, inside, daring)


def _result(
    parts: Sequence[Term], found: list[Term], diverging: list[Term], outer: Region, inside: Region, daring: Daring
) -> Cell:
    if diverging:
        if diverging[1:] and {term.sign_in(inside) for term in diverging} not in ({1}, {-1}):
            raise NoClosedFormError
        return Cell(outer, (Term(parameter(INFINITY)),))
    for base in set().union(*map(_poles, found)):
        # A rule may divide by what is 0 almost nowhere, but one value of a count has weight.
        if all(map(is_count, random_among(symbols_of(base)))) and not sign_in(base, outer):
            raise NoClosedFormError
    if daring < Daring.BOLD and len(found) > 1:
        shared = _poles(found[0]).intersection(*map(_poles, parts))
        for base in set().union(*map(_poles, found)) - shared:
            if sign_in(base - _NEAR_ZERO, outer) != 1 and sign_in(base + _NEAR_ZERO, outer) != -1:
                if len({term.sign_in(outer) for term in found} | {1}) > 1:
                    raise NoClosedFormError
                break
    return Cell(outer, tuple(found))


def _poles(term: Term) -> set[Scalar]:
    return {
        base
        for base, count in term.powers.items()
        if random_among(symbols_of(base)) and is_rational(count) and count <= -1
    }


def _summed(cell: Cell, symbol: str, daring: Daring) -> Iterator[Cell]:
    low, high = cell.region.ends(symbol)
    outer = cell.region.only(lambda own: symbol not in own.symbols)
    if isinstance(low, float):
        raise NoClosedFormError
    first = int(floor(mpq(low))) + 1
    if not isinstance(high, float):
        if mpq(high - low) > MOST_SUMMED:
            raise NoClosedFormError
        whole = Factor([cell])
        for value in range(first, int(ceiling(mpq(high)))):
            report("summing over a count")
            yield from factors.replaced(whole, symbol, mpq(value), outer).cells
    elif len(outer.bounds) + 1 == len(cell.region.bounds):
        parts = [own for term in cell.terms for own in opened(term, symbol, cell.region)]
        found, diverging = [], []
        for term in parts:
            try:
                found += series(term, symbol, first, outer)
            except DivergenceError:
                diverging.append(term)
        yield _result(parts, found, diverging, outer, cell.region, daring)
    else:
        raise NoClosedFormError


def limits(region: Region, symbol: str) -> Iterator[tuple[Region, Limit, Limit]]:
    """Disjoint regions of the other symbols, with the limits of this one in each."""
    for outer, lowers, uppers in _candidates(region, symbol):
        for part, low in _extreme(lowers, 1, outer):
            for piece, high in _extreme(uppers, -1, part):
                if low is None or high is None:
                    yield piece, low, high
                else:
                    yield from ((own, low, high) for side, own in cases(high - low, piece) if side > 0)


def _extreme(values: list[Scalar], turn: int, region: Region) -> list[tuple[Region, Limit]]:
    """Where each value is the greatest, or for −1 the least."""
    values = list(dict.fromkeys(values))
    if len(values) < 2:
        return [(region, values[0] if values else None)]
    found: list[tuple[Region, Limit]] = []
    for index, value in enumerate(values):
        regions = [region]
        for place, other in enumerate(values):
            if place != index:
                sides = (turn, 0) if index < place else (turn,)
                regions = [part for own in regions for side, part in cases(value - other, own) if side in sides]
        found += [(own, value) for own in regions]
    return found


def _candidates(region: Region, symbol: str) -> Iterator[tuple[Region, list[Scalar], list[Scalar]]]:
    """Each condition on the symbol, solved for it."""
    pending: list[tuple[Region, list[Scalar], list[Scalar], list[Scalar]]] = [(region, [], [], [])]
    for _ in range(MOST_TERMS):
        if not pending:
            return
        region, curved, lowers, uppers = pending.pop()
        outer, x = region.only(lambda own: symbol not in own.symbols), parameter(symbol)
        for direction, bounds in region.bounds.items():
            if direction.slopes and (slope := direction.slopes.get(symbol)):
                ends = [[] if isinstance(end, float) else [x + (end - direction.value) / slope] for end in bounds]
                lowers, uppers = lowers + ends[slope < 0], uppers + ends[slope > 0]
            elif symbol in direction.symbols:
                curved = [*curved, *Region({direction: bounds}).conditions()]
        if not curved:
            yield outer, lowers, uppers
            continue
        # Only the symbol's own ends stay, so that the other conditions are not met again.
        rewritings = solved(curved[0], symbol, Region({**outer.bounds, **region.box([symbol]).bounds}))
        if rewritings is None:
            raise NoClosedFormError
        for own in rewritings:
            pending += [(own.region, curved[1:], lowers + below, uppers + above) for below, above in sides_of(own)]
    raise NoClosedFormError
