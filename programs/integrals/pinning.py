"""The density of a value at a point: δ(g) = Σ δ(x − r)/|g′(r)| over the roots r of g in one of its symbols x."""

from __future__ import annotations

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import Symbols, age, coefficients, derivative, is_real, replaced
from exactprob.programs.integrals.rows import Row, substituted
from exactprob.programs.integrals.signs import Rewriting, cases, solved
from exactprob.support.errors import InputError

Borders = dict[tuple[str, Scalar], set[int]]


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
    for root, count in case.parts:
        if len(sides := borders.get((symbol, root), ())) > 1:
            raise InputError("the measurement lies on a border that was tested both with < and with <=; use just one")
        # At the end of a range, the density is that of the side that has any.
        tries = (substituted(row, symbol, root, side) for side in sides or (1, -1))
        if count < 0 or (at := next(filter(None, tries), None)) is None:
            continue
        steepness = replaced(slope, symbol, root)
        for side, region in cases(steepness, at.weight.region):
            weight = at.weight.within(region).times(factors.simple(terms.power(steepness * side, -1, region)))
            found += [] if weight is None else [at.weighted(weight)]
    return found
