"""Rescaling what a block leaves to the weight that entered it. The divisor must have a closed form."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import symbols_of, total
from exactprob.programs.core.operators import Constant
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import NO_SYMBOLS, Symbols, is_random, symbols_in
from exactprob.programs.integrals.elimination import Elimination, consolidated, symbols_of_all
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.integration import INFINITY
from exactprob.programs.integrals.regions import EVERYWHERE, Region
from exactprob.programs.integrals.rows import Row
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.support.errors import InputError, LimitError

_NEGLIGIBLE_BITS = 200
_NO_CLOSED_FORM = "the evidence of a nested model with continuous values must have a closed form, and none was found"


def _mass(rows: Sequence[Row], depth: int, outer: Symbols, context: Region) -> list[Cell]:
    """The integral of the factors above a depth, as disjoint cells of the outer symbols."""
    cells = []
    for row in rows:
        elimination = Elimination(row.weight.region, kept=outer)
        for parts in elimination.reduced(consolidated(row.weight.since(depth)), NO_SYMBOLS, searches=True):
            if symbols_of_all(parts) - outer:
                raise LimitError(_NO_CLOSED_FORM)
            try:
                cells += factors.multiplied(parts, context)
            except NoClosedFormError:
                raise LimitError(_NO_CLOSED_FORM) from None
    cells = factors.disjoint(factors.gathered(cells))
    if any(INFINITY in symbols_of(term.front) for cell in cells for term in cell.terms):
        raise InputError("the posterior of a nested model does not integrate")
    return cells


def _least_densities(rows: list[Row], mass: Callable[[list[Row]], list[Cell]]) -> tuple[list[Row], list[Cell]]:
    for count in sorted({row.densities for row in rows}):
        if cells := mass(ranked := [row for row in rows if row.densities == count]):
            return ranked, cells
    return [], []


def _inverse(cells: Sequence[Cell]) -> Factor:
    return Factor([Cell(region, (terms.packed(parts) ** -1,)) for region, parts in cells])


def _flagged(row: Row, flag: str) -> Row:
    return row._replace(values={**row.values, flag: 1})


def normalized(entering: Row, leaving: list[Row], flag: str | None) -> list[Row]:
    """For a block that ran on one row, and left that row's symbols as they were. A `flag` keeps what would vanish."""
    start = entering.weight
    leaving, cells = _least_densities(leaving, lambda rows: _mass(rows, start.depth, start.symbols, start.region))
    inverse = _inverse([Cell(region.beyond(start.region), parts) for region, parts in cells])
    scaled = ((row, row.weight.times(inverse)) for row in leaving)
    found = [row._replace(weight=weight, densities=entering.densities) for row, weight in scaled if weight is not None]
    if flag is None:
        return found
    empty = [start.region]
    for cell in cells:
        empty = [part for region in empty for part in factors.outside(region, cell.region)]
    return found + [_flagged(entering.weighted(start.within(region)), flag) for region in empty]


def rescaled_by_slices(
    given: Sequence[str], rows: list[Row], run: Callable[[list[Row]], list[Row]], flag: str | None
) -> list[Row]:
    """For a block that also reweighs variables from outside."""

    def mass(part: list[Row]) -> list[Cell]:
        return _mass(part, 0, NO_SYMBOLS, EVERYWHERE)

    slices: dict[tuple[Constant, ...], list[Row]] = {}
    for row in rows:
        if any(map(is_random, key := tuple(row.values.get(name, 0) for name in given))):
            raise LimitError("a normalize that is given a continuous variable must be given every random one it reads")
        slices.setdefault(key, []).append(row)
    found = []
    for part in slices.values():
        entering, before = _least_densities(part, mass)
        leaving, after = _least_densities(run(entering), mass)
        found += [_flagged(row, flag) for row in entering if flag is not None and not after]
        for row in leaving:
            if (weight := row.weight.times(Factor(before), _inverse(after))) is not None:
                found.append(row._replace(weight=weight, densities=entering[0].densities))
    return found


def is_negligible(rows: Sequence[Row], beside: Sequence[Row]) -> bool:
    """Whether some rows weigh far less than others, or cannot be weighed. It only decides where a loop is cut."""
    try:
        cells = [_mass(own, 0, NO_SYMBOLS, EVERYWHERE) for own in (rows, beside)]
    except LimitError:
        return True
    small, large = (total(term.value() for cell in own for term in cell.terms) for own in cells)
    return bool(symbols_in((small, large))) or not ball_of(small - large / 2**_NEGLIGIBLE_BITS, 4096) > 0
