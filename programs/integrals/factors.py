"""A factor of a weight is a sum of cells, and a cell is a sum of terms on a region.

Cells may overlap, but in a weight none is negative. So one that diverges cannot be cancelled by another.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import sign
from exactprob.programs.integrals import algebra, terms
from exactprob.programs.integrals.algebra import NO_SYMBOLS, ONE, Symbols, random_among
from exactprob.programs.integrals.regions import EVERYWHERE, IN_ORDER, Direction, Region, hull
from exactprob.programs.integrals.rules.definite import MOST_TERMS
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.programs.integrals.signs import cases
from exactprob.programs.integrals.terms import Term
from exactprob.support.progress import report

MOST_CELLS = 5_000


class Cell(NamedTuple):
    region: Region
    terms: tuple[Term, ...]

    @property
    def symbols(self) -> Symbols:
        return self.region.symbols.union(*(own.symbols for own in self.terms))


class Factor:
    """`symbols` are the random ones, and `hull` holds every cell. Factors compare by identity."""

    __slots__ = ("cells", "hull", "symbols")

    def __init__(self, cells: Sequence[Cell], symbols: Symbols = NO_SYMBOLS) -> None:
        self.cells = tuple(cells)
        self.hull = cells[0].region if len(cells) == 1 else hull(cell.region for cell in cells) if cells else EVERYWHERE
        parts = (cell.symbols for cell in cells)
        self.symbols = random_among(symbols.union(*parts))

    @property
    def is_simple(self) -> bool:
        return len(self.cells) == 1 and len(self.cells[0].terms) == 1


def simple(term: Term, region: Region = EVERYWHERE) -> Factor:
    return Factor([Cell(region, (term,))] if term.front else [])


def indicator(regions: Iterable[Region]) -> Factor:
    return Factor([Cell(region, (terms.UNIT,)) for region in regions])


def holding(parts: list[Factor], symbols: Symbols) -> list[Factor]:
    """With a factor of 1 for the symbols that occur in no term. They are flat, and must still be integrated."""
    missing = symbols.difference(*(own.symbols for own in parts))
    return [*parts, *(Factor([Cell(EVERYWHERE, (terms.UNIT,))], frozenset((own,))) for own in missing)]


def gathered(cells: Iterable[Cell]) -> list[Cell]:
    """The same sum with one cell for each region. Intervals of a single direction become disjoint, and in order."""
    by_region: dict[Region, list[Term]] = {}
    for region, own in cells:
        by_region.setdefault(region, []).extend(own)
    found = [Cell(region, own) for region, parts in by_region.items() if (own := terms.collected(parts))]
    if len(found) < 2:
        return found
    shared = found[0].region.only(
        lambda own: all(cell.region.bounds.get(own) == found[0].region.bounds[own] for cell in found)
    )
    directions = {own for cell in found for own in cell.region.bounds if own not in shared.bounds}
    return _swept(found, shared, directions.pop()) if len(directions) == 1 else found


def disjoint(cells: Sequence[Cell]) -> list[Cell]:
    """The same sum with no overlaps. The cost can grow exponentially with the number of cells."""
    done: list[Cell] = []
    for cell in cells:
        rest, refined = [cell.region], []
        for other in done:
            if (shared := other.region & cell.region) is None:
                refined.append(other)
                continue
            refined += [Cell(own, other.terms) for own in outside(other.region, cell.region)]
            refined += [Cell(shared, own)] if (own := terms.collected((*other.terms, *cell.terms))) else []
            rest = [part for own in rest for part in outside(own, other.region)]
        done = refined + [Cell(own, cell.terms) for own in rest]
    return done


def outside(region: Region, hole: Region) -> list[Region]:
    found, rest = list[Region | None](), region
    if region & hole is None:
        return [region]
    for direction, (low, high) in hole.bounds.items():
        found += [rest.within(direction, -math.inf, low), rest.within(direction, high, math.inf)]
        if (inner := rest.within(direction, low, high)) is None:
            break
        rest = inner
    return [own for own in found if own is not None]


def _swept(cells: list[Cell], shared: Region, direction: Direction) -> list[Cell]:
    spans = [cell.region.bounds.get(direction, (-math.inf, math.inf)) for cell in cells]
    ends = sorted({end for span in spans for end in span}, key=IN_ORDER)
    rank = {end: index for index, end in enumerate(ends)}
    between: list[list[Cell]] = [[] for _ in ends[1:]]
    for cell, (low, high) in zip(cells, spans, strict=True):
        for own in between[rank[low] : rank[high]]:
            own.append(cell)
    sums = (
        own[0].terms if len(own) == 1 else terms.collected(t for cell in own for t in cell.terms) for own in between
    )
    found, low = [], 0
    for _, group in itertools.groupby(sums, key=_Spelling):
        parts, *others = group
        span = ends[low], ends[low := low + 1 + len(others)]
        if parts and (region := shared.within(direction, *span)) is not None:
            found.append(Cell(region, parts))
    return found


class _Spelling:
    """A sum of terms, compared without hashing them."""

    def __init__(self, parts: tuple[Term, ...]) -> None:
        self.parts = [(own.front, own.exponent, own.powers, own.gammas) for own in parts]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Spelling) and self.parts == other.parts


def simple_product(factors: Iterable[Factor], region: Region | None) -> list[Cell]:
    """Of simple factors, within a region. Equal ones are raised to a power."""
    counts = Counter(factors)
    for factor in counts:
        region = region and region & factor.hull
    if region is None:
        return []
    return [Cell(region, (terms.product([own.cells[0].terms[0] ** count for own, count in counts.items()]),))]


def multiplied(factors: Sequence[Factor], region: Region, packed_over: int | None = None) -> list[Cell]:
    """The product within a region. Sums are kept as bases past `packed_over` terms, or else refused if too long."""
    cells = simple_product((own for own in factors if own.is_simple), region)
    for factor in sorted((own for own in factors if not own.is_simple), key=lambda own: -len(own.cells)):
        report("multiplying weights")
        others = factor.cells
        lengths = [max(map(_length, own), default=0) for own in (cells, others)]
        if packed_over and math.prod(lengths) > packed_over:
            cells, others = list(map(packed, cells)), tuple(map(packed, others))
        elif math.prod(lengths) > max(2 * MOST_TERMS, *lengths):
            raise NoClosedFormError
        cells = gathered(
            Cell(shared, tuple(a * b for a in one.terms for b in other.terms))
            for one in cells
            for other in others
            if (shared := one.region & other.region) is not None
        )
        if len(cells) > MOST_CELLS:
            raise NoClosedFormError
    return cells


def _length(cell: Cell) -> int:
    return len(cell.terms)


def packed(cell: Cell) -> Cell:
    return Cell(cell.region, (terms.packed(cell.terms),))


def separated(cells: Sequence[Cell]) -> list[Factor]:
    """Factors with this product: a constant apart, so that later steps do not carry it."""
    if len(cells) != 1 or len(cells[0].terms) != 1:
        return [Factor(cells)]
    region, (term,) = cells[0]
    fixed = {base: own for base, own in term.powers.items() if not symbols_of(base) and not symbols_of(own)}
    if len(fixed) < 2:
        return [Factor(cells)]
    rest = Term(term.front, {b: own for b, own in term.powers.items() if b not in fixed}, term.gammas, term.exponent)
    return [simple(Term(ONE, fixed)), simple(rest, region)]


def replaced(factor: Factor, symbol: str, image: Scalar, context: Region, side: int = 1) -> Factor:
    """With a value for a symbol. On the border of a cell, the symbol counts as a little to one side of it."""
    cells = []
    for region, parts in factor.cells:
        kept = region.only(lambda own: symbol not in own.symbols) & context
        regions = [] if kept is None else [kept]
        for condition in region.only(lambda own: symbol in own.symbols).conditions():
            value = algebra.replaced(condition, symbol, image)
            found = [case for own in regions for case in cases(value, own)]
            has_border = not all(own for own, _ in found) and _is_entered(condition, symbol, image, side)
            regions = [part for own, part in found if own > 0 or (has_border and not own)]
        cells += [Cell(own, tuple(t for term in parts for t in term.replaced(symbol, image, own))) for own in regions]
    return Factor(gathered(cells))


def _is_entered(condition: Scalar, symbol: str, image: Scalar, side: int) -> bool:
    """Whether a condition that is 0 at a value of the symbol holds a little to one side of it."""
    slope = algebra.replaced(algebra.derivative(condition, symbol), symbol, image)
    return bool(symbols_of(slope)) or sign(slope) != -side
