"""The density of a value at a point: δ(g) = Σ δ(x − r)/|g′(r)| over the roots r of g in one of its symbols x."""

from __future__ import annotations

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import Symbols, age, coefficients, derivative, is_count, is_real, replaced
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.rows import Borders, Row, substituted
from exactprob.programs.integrals.signs import Rewriting, cases, sign_in, solved
from exactprob.support.errors import InputError


def pinned(row: Row, gap: Scalar, fixed: Symbols, borders: Borders) -> list[Row] | None:
    """The row times δ(gap). None if that cannot be solved for any symbol outside `fixed`."""

    def ease(symbol: str) -> tuple[int, bool, int]:
        entries = coefficients(gap, symbol)
        return len(entries) if entries else 4, bool(entries and symbols_of(entries[-1])), age(symbol)

    for symbol in sorted((own for own in symbols_of(gap) if is_real(own) and own not in fixed), key=ease):
        if (rewritings := solved(gap, symbol, row.weight.region)) is not None:
            try:
                return [own for case in rewritings if case.side for own in _at_roots(row, gap, symbol, case, borders)]
            except ZeroDivisionError:
                continue
    return None


def _at_roots(row: Row, gap: Scalar, symbol: str, case: Rewriting, borders: Borders) -> list[Row]:
    row, slope, found = row.weighted(row.weight.within(case.region)), derivative(gap, symbol), []
    roots = [root for root, count in case.parts if count >= 0]
    for root, part in [(point, own) for point in roots for own in _ties_apart(row, symbol, point)]:
        if len(sides := _sides_at(symbol, root, part.weight.region, borders)) > 1:
            raise InputError("the measurement lies on a border that was tested both with < and with <=; use just one")
        # At the end of a range, the density is that of the side that has any.
        tries = (substituted(part, symbol, root, side) for side in sides or (1, -1))
        if (at := next(filter(None, tries), None)) is None:
            continue
        steepness = replaced(slope, symbol, root)
        for side, region in cases(steepness, at.weight.region):
            weight = at.weight.within(region).times(factors.simple(terms.power(steepness * side, -1, region)))
            found += [] if weight is None else [at.weighted(weight)]
    return found


def _is_of_counts(value: Scalar) -> bool:
    return bool(symbols := symbols_of(value)) and all(map(is_count, symbols))


def _ties_apart(row: Row, symbol: str, root: Scalar) -> list[Row]:
    """Some values of the counts put a root on a border. Each such tie gets a row, in which to choose its side."""
    if not any(map(is_count, row.weight.symbols)):
        return [row]
    cells = (cell for factor in row.weight.since() for cell in factor.cells)
    conditions = (own for cell in cells for own in cell.region.only(lambda bound: symbol in bound.symbols).conditions())
    regions = [row.weight.region]
    for gap in filter(_is_of_counts, dict.fromkeys(replaced(own, symbol, root) for own in conditions)):
        regions = [part for own in regions for _, part in cases(gap, own)]
    return [row.weighted(row.weight.within(own)) for own in regions]


def _sides_at(symbol: str, root: Scalar, region: Region, borders: Borders) -> set[int]:
    points = borders.get(symbol, {})
    if not _is_of_counts(root):
        return points.get(root, set())
    met = (sides for point, sides in points.items() if sign_in(root - point, region) == 0)
    return set().union(*met)
