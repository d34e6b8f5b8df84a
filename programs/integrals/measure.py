"""The unnormalised posterior as a sum of products of factors, and the integral of any function against it."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from exactprob.exact.closed import forms
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.programs.core.operators import Constant, ParameterError
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import NO_SYMBOLS, ONE, POINT, ZERO, Symbols, is_count, is_real, random_among
from exactprob.programs.integrals.draws import Draws
from exactprob.programs.integrals.elimination import Elimination, consolidated, symbols_of_all
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.integration import INFINITY
from exactprob.programs.integrals.regions import EVERYWHERE, Region, has_interior
from exactprob.programs.integrals.rows import Row
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.programs.integrals.signs import sign_in
from exactprob.programs.integrals.terms import oriented
from exactprob.programs.integrals.totals import Integral, Total
from exactprob.programs.integrals.weights import Weight, common_part
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

MOST_NUMERICAL = 3


class Part(NamedTuple):
    """The returned values of a row, and its weight."""

    values: tuple[Constant, ...]
    weight: Weight
    elimination: Elimination


# Weights whose sum is that of a part times a function of its values.
Integrand = Callable[[Part], Iterable[Weight | None]]


class Measure:
    """Every total leaves out `scale`, which is the constant that all rows share."""

    def __init__(self, rows: Sequence[Row], names: Sequence[str], draws: Draws, lost: Sequence[Row]) -> None:
        self.draws, self.searches, self._lost = draws, True, lost
        self._shared = common_part(row.weight for row in (*rows, *lost))
        first = consolidated(self._shared.since())
        self.scale = self.of_products([[own for own in first if not own.symbols]])
        self._first = [own for own in first if own.symbols]
        self.parts = list(self._parts(rows, names))

    def _parts(self, rows: Iterable[Row], names: Sequence[str]) -> Iterator[Part]:
        for row in rows:
            start = Weight.start(row.weight.region.only(lambda own: not random_among(own.symbols)))
            if weight := start.times(*consolidated([*self._first, *row.weight.since(self._shared.depth)])):
                yield Part(tuple(row.values.get(name, 0) for name in names), weight, Elimination(weight.region))

    def lost(self, densities: int) -> Total:
        """The weight of the rows that a loop left unfinished."""
        parts = self._parts((row for row in self._lost if row.densities == densities), ())
        return self.with_parts(parts).total(lambda part: [part.weight])

    def with_parts(self, parts: Iterable[Part]) -> Measure:
        other = copy.copy(self)
        other.parts = list(parts)
        return other

    def products(
        self, integrand: Integrand, late: Callable[[Part], Symbols] = lambda _: NO_SYMBOLS
    ) -> list[list[Factor]]:
        found = []
        for index, part in enumerate(self.parts):
            report("integrating", index, len(self.parts))
            for weight in filter(None, integrand(part)):
                elimination = part.elimination if weight.region == part.weight.region else Elimination(weight.region)
                found += elimination.reduced(weight.since(), late(part), self.searches)
        return found

    def total(self, integrand: Integrand, late: Callable[[Part], Symbols] = lambda _: NO_SYMBOLS) -> Total:
        """`late` names the symbols of a part that the function holds."""
        return self.of_products(self.products(integrand, late))

    def of_products(self, products: Iterable[list[Factor]]) -> Total:
        closed, integrals = [], list[Integral]()
        for parts in products:
            constants = [self._closed(own) for own in consolidated(own for own in parts if not own.symbols)]
            if any(not own for own in constants):
                continue
            is_infinite = any(INFINITY in symbols_of(own) for own in constants)
            if not symbols_of_all(parts):
                if is_infinite:
                    return Total(ZERO, is_infinite=True)
                closed.append(math.prod(constants, start=ONE))
                continue
            for cell in self.cells(parts):
                if INFINITY in cell.terms[0].symbols and _surely_has_weight(cell.region):
                    return Total(ZERO, is_infinite=True)
                integrals.append(self.integral(cell, symbols_of_all(parts)))
        return Total(forms.total(closed), tuple(integrals))

    def _closed(self, factor: Factor) -> Scalar:
        return forms.total(term.value() for region, terms in factor.cells if self._holds(region) for term in terms)

    def _holds(self, region: Region) -> bool:
        """Whether the conditions on parameters alone are met. They must be the same for all values."""
        on_parameters = region.only(lambda own: not random_among(own.symbols) and POINT not in own.symbols)
        sides = {condition: sign_in(condition, self.draws.assumed) for condition in on_parameters.conditions()}
        if -1 in sides.values():
            return False
        for condition in (own for own, side in sides.items() if side is None):
            name = min(symbols_of(condition))
            raise ParameterError(
                f"the answer has one formula where {condition!r} is positive, and another where it is not; "
                f"give {name!r} a value or a narrower range"
            )
        return True

    def cells(self, parts: Sequence[Factor], packed_over: int = 1) -> list[Cell]:
        """A product multiplied out by regions. The sums of terms are packed."""
        try:
            cells = factors.multiplied(parts, EVERYWHERE, packed_over)
        except NoClosedFormError:
            cause = f"the integral over {self._described(symbols_of_all(parts))} has over {factors.MOST_CELLS:,} pieces"
            raise LimitError(cause) from None
        kept = (cell for cell in cells if self._holds(cell.region))
        return [factors.packed(cell) if len(cell.terms) > packed_over else cell for cell in kept]

    def integral(self, cell: Cell, symbols: Symbols) -> Integral:
        region = cell.region.only(lambda own: bool(random_among(own.symbols)) or POINT in own.symbols)
        (term,) = cell.terms
        if len(symbols) > MOST_NUMERICAL:
            raise LimitError(
                f"{len(symbols):,} variables have no closed form, and digits are proved for at most "
                f"{MOST_NUMERICAL}: {self._described(symbols)}; give some of them conjugate priors or fixed values"
            )
        if INFINITY in term.symbols:
            raise LimitError(f"whether the integral over {self._described(symbols)} converges could not be decided")
        if names := (term.symbols | region.symbols) - symbols - {POINT}:
            cause = f"the integral over {self._described(symbols)}" if symbols else "this answer"
            raise ParameterError(f"{cause} has no closed form, and digits need numbers; give {min(names)!r} a value")
        reals, counts = (tuple(sorted(filter(kind, symbols))) for kind in (is_real, is_count))
        return Integral(reals, counts, tuple(region.conditions()), oriented(term, region))

    def _described(self, symbols: Symbols) -> str:
        origins = (self.draws.origins[symbol] for symbol in sorted(symbols)[:200])
        names = list(dict.fromkeys(f"{what} at line {span.place.line}" if span.end else what for what, span in origins))
        return ", ".join(names[:8]) + (" and others" if names[8:] else "")


def _surely_has_weight(region: Region) -> bool:
    is_plain = all(own.slopes and not any(map(is_count, own.symbols)) for own in region.bounds)
    return is_plain and has_interior(region, region.bounds) is True
