"""Rows: values of the live variables, with a weight. Dead symbols are integrated out, and equal rows are merged."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.core.expressions import Names
from exactprob.programs.core.operators import Constant, plain
from exactprob.programs.core.statements import NOWHERE
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import (
    NO_SYMBOLS,
    Symbols,
    age,
    components,
    fresh,
    is_affine,
    is_random,
    is_real,
    replaced,
    slopes_of,
    symbols_in,
)
from exactprob.programs.integrals.draws import Origin
from exactprob.programs.integrals.integration import Daring
from exactprob.programs.integrals.weights import Weight, summed
from exactprob.support.progress import report

# For each symbol, the points at which it was tested, with the sides that a value there would have joined.
Borders = dict[str, dict[Scalar, set[int]]]

_MOST_EAGER_NEIGHBOURS = 40
_FEW_ROWS = 12


class Row(NamedTuple):
    """`postponed` are the dead symbols that wait for the end, and `frozen` those that no change of variable helps."""

    values: Mapping[str, Constant]
    weight: Weight
    densities: int = 0
    postponed: Symbols = NO_SYMBOLS
    frozen: Symbols = NO_SYMBOLS

    def weighted(self, weight: Weight) -> Row:
        return Row(self.values, weight, *self[2:])


def substituted(row: Row, symbol: str, image: Scalar, side: int = 1) -> Row | None:
    """Without the Jacobian."""
    if (weight := row.weight.replaced(symbol, image, side)) is None:
        return None
    values = {name: plain(replaced(own, symbol, image)) for name, own in row.values.items()}
    return row._replace(values=values, weight=weight)


class Tidying:
    """`outer` are symbols of an enclosing scope, which stay as they are. `origins` describes each symbol."""

    def __init__(self, origins: dict[str, Origin], borders: Borders) -> None:
        self.origins, self.borders = origins, borders
        self.outer = NO_SYMBOLS

    def tidied(self, rows: Iterable[Row], dying: Names, apart: Names) -> list[Row]:
        """Rows are not merged by renaming the values of the variables in `apart`."""
        found = []
        for row in rows:
            report("integrating")
            if dying:
                row = row._replace(values={name: own for name, own in row.values.items() if name not in dying})
            if (own := self._without_dead(row)) is not None and (own := self._with_fewer_symbols(own)) is not None:
                found.append(own)
        return self._merged(found, apart) if len(found) > 1 else found

    def _dead(self, row: Row) -> Symbols:
        return row.weight.symbols - row.postponed - self.outer - symbols_in(row.values.values())

    def _without_dead(self, row: Row) -> Row | None:
        if not (dead := self._dead(row)):
            return row
        weight, postponed = row.weight, set(row.postponed)
        for symbol in sorted(dead, key=age):
            neighbours = weight.neighbours(symbol)
            # Taking a parent before its postponed children would tie them all together.
            is_safe = postponed.isdisjoint(neighbours) and len(neighbours) <= _MOST_EAGER_NEIGHBOURS
            if (smaller := weight.integrated(symbol, Daring.TAME) if is_safe else weight) is None:
                return None
            if smaller is weight:
                postponed.add(symbol)
            weight = smaller
        return row._replace(weight=weight, postponed=frozenset(postponed))

    def _fixed(self, row: Row) -> Symbols:
        curved = symbols_in(own for own in row.values.values() if not is_affine(own))
        return self.outer | row.frozen | curved

    def _with_fewer_symbols(self, row: Row) -> Row | None:
        """Where affine values hold more symbols than they number, make them the symbols, and integrate the rest."""
        sums = [own for own in row.values.values() if isinstance(own, Ratio) and own.symbols[1:] and is_affine(own)]
        if not sums:
            return row
        fixed = self._fixed(row)
        free = {
            name: symbols
            for name, own in row.values.items()
            if (symbols := frozenset(filter(is_real, symbols_of(own))) - fixed)
        }
        for names, symbols in components(free):
            if len(symbols) > len({row.values[name] for name in names}):
                changed: Row | None = row
                taken = set(fixed)
                for name in sorted(names, key=lambda own: len(free[own])):
                    changed = changed and self._renamed(changed, name, fresh(), taken, fixed)
                if changed is None or (changed := self._without_dead(changed)) is None:
                    return None
                row = changed if changed.postponed == row.postponed else row._replace(frozen=row.frozen | symbols)
        return row

    def _renamed(self, row: Row, name: str, symbol: str, taken: set[str], left_out: Symbols | None) -> Row | None:
        """Change a variable so that an affine value is a new symbol, but for the terms in `left_out`.

        Symbols in `taken` are not replaced, and the value's symbol joins them.
        """
        value = row.values[name]
        if not isinstance(value, Ratio) or not is_affine(value):
            return row
        slopes = dict(slopes_of(value))
        if not (free := [own for own in slopes if is_real(own) and own not in taken]):
            return row
        pivot = min(free, key=age)
        if left_out is not None:
            if len(slopes.keys() - left_out) == 1:
                taken.add(pivot)
                return row
            value -= sum(parameter(own) * slope for own, slope in slopes.items() if own in left_out)
        taken.add(symbol)
        self.origins.setdefault(symbol, self.origins[pivot] if name.startswith("#") else (name, NOWHERE))
        for point, sides in self.borders.get(pivot, {}).items() if value.symbols == (pivot,) else ():
            moved = self.borders.setdefault(symbol, {}).setdefault(replaced(value, pivot, point), set())
            moved.update(side if slopes[pivot] > 0 else -side for side in sides)
        changed = substituted(row, pivot, parameter(pivot) + (parameter(symbol) - value) / slopes[pivot])
        if changed is None or abs(slopes[pivot]) == 1:
            return changed
        weight = changed.weight.times(factors.simple(terms.Term(1 / abs(slopes[pivot]))))
        return None if weight is None else changed.weighted(weight)

    def _merged(self, rows: list[Row], apart: Names) -> list[Row]:
        def outline(row: Row) -> Hashable:
            return row.densities, frozenset(
                (name, None if is_random(own) and name not in apart else own) for name, own in row.values.items()
            )

        return [own for group in _grouped(rows, outline) for own in (self._added(group) if group[1:] else group)]

    def _added(self, rows: list[Row]) -> list[Row]:
        """Of rows that differ only in continuous values."""
        first = rows[0].values
        differing = [name for name in first if any(row.values[name] != first[name] for row in rows)]
        if not differing:
            return self._summed(rows)
        if len(rows) <= _FEW_ROWS and any(row.postponed for row in rows):
            # Renaming would tie what could not be integrated to the new symbols too.
            alike = _grouped(rows, lambda row: frozenset(row.values.items()))
            return [own for group in alike for own in self._summed(group)]
        symbols, renamed = {name: fresh() for name in sorted(differing)}, []
        agreed = symbols_in(own for name, own in first.items() if name not in symbols)
        for row in rows:
            changed: Row | None = row
            taken = set(agreed | self._fixed(row))
            for name, symbol in symbols.items():
                changed = changed and self._renamed(changed, name, symbol, taken, None)
            if changed is not None:
                renamed.append((row, changed))
        found = []
        for group in _grouped(renamed, lambda pair: frozenset(pair[1].values.items())):
            tidy = [own for _, changed in group if group[1:] and (own := self._without_dead(changed)) is not None]
            sums = self._summed(tidy) if group[1:] else [group[0][0]]
            found += sums if len(sums) < len(group) else [row for row, _ in group]
        return found

    def _summed(self, rows: list[Row]) -> list[Row]:
        """Of rows with the same values. A symbol that only some have is worth a bolder step."""
        shared = frozenset.intersection(*(row.weight.symbols for row in rows)) if rows else NO_SYMBOLS
        alike = []
        for row in rows:
            weight: Weight | None = row.weight
            for symbol in sorted(row.weight.symbols - shared, key=age):
                weight = weight and weight.integrated(symbol, Daring.CAUTIOUS)
            if weight is not None:
                alike.append(row._replace(weight=weight, postponed=row.postponed & weight.symbols))
        return [
            group[0]._replace(weight=weight, frozen=NO_SYMBOLS.union(*(row.frozen for row in group)))
            for group in _grouped(alike, lambda row: row.weight.symbols)
            for weight in (summed([row.weight for row in group]) if group[1:] else [group[0].weight])
        ]


_Item = TypeVar("_Item")


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> Iterable[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()
