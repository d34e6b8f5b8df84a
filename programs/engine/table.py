"""The state of a program, as a table.

A row has a key, with one entry for each variable, and a weight. A variable with few values is written in the key. A
*wide* one, with many or infinitely many, is marked there and lives in the weight's generating function. A variable
that no longer matters is 0, so that rows merge. The key's last entry belongs to the caller and is carried along.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.domains.domain import Domain, Number
from exactprob.programs.core.operators import compared, plain
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.engine import laws, rules, tails
from exactprob.programs.engine.graph import Extent, Node, Request, evaluate
from exactprob.programs.engine.latent import collected
from exactprob.programs.engine.nodes import Coefficient, Leaf, Restrict, Transfer
from exactprob.programs.engine.weights import (
    Factored,
    Weight,
    assembled,
    branches,
    extent_of,
    extents_of,
    part_with,
    replaced,
    split,
    summed,
)
from exactprob.programs.limits import MAX_TABLE_ROWS
from exactprob.support.errors import LimitError

Key = tuple[Any, ...]
Row = tuple[Key, Weight]
Rows = dict[Key, Weight]

_MOST_LISTED_VALUES = 16
_MOST_UNSUBTRACTED_VALUES = 2_048
_CHEAP = 8


class Wide(Enum):
    DISCRETE = "discrete"
    CONTINUOUS = "continuous"

    __hash__ = object.__hash__


def merged(rows: Iterable[Row], into: Rows | None = None) -> Rows:
    """Rows with equal keys added up. One of weight 0 is left out, as its weight no longer holds its wide variables."""
    result = {} if into is None else into
    for key, weight in rows:
        if (total := result[key] + weight if key in result else weight) == 0:
            result.pop(key, None)
        else:
            result[key] = total
    check_rows(len(result))
    return result


def check_rows(count: int) -> None:
    if count > MAX_TABLE_ROWS:
        raise LimitError(f"the joint values of the variables need a table of over {MAX_TABLE_ROWS:,} rows")


class OverBudgetError(NoRuleError):
    """The table has grown to where arrays would be quicker."""


_SHARE_WORTH_FINISHING = 1 / 3
_EXTENSION = 3


@dataclass
class Budget:
    """After so many operations on rows a run gives up, if there `is_another_way`.

    So it does after listing so many `values` of unbounded counts, if there `is_another_way_to_cut`.
    """

    operations: float = math.inf
    is_another_way: Callable[[], bool] = bool
    values: float = math.inf
    is_another_way_to_cut: Callable[[], bool] = bool
    _allowance: float = 0
    _most: float = 0
    _is_extended: bool = False

    def allow(self, operations: float) -> None:
        """Let each step win back so many, so that a long program of small tables never gives up."""
        self._allowance, self._most = operations, self.operations

    def step(self) -> None:
        if self.operations < self._most:
            self.operations += self._allowance

    def reach(self, share: float) -> None:
        """A run that has come this far within its budget is likely to end sooner than another would start."""
        if share >= _SHARE_WORTH_FINISHING and not self._is_extended:
            self._is_extended = True
            self.operations += _EXTENSION * self._most

    def cut(self, values: int) -> None:
        self.values -= values
        if self.values < 0:
            if self.is_another_way_to_cut():
                raise OverBudgetError("too many values are listed to run row by row")
            self.values = math.inf

    def spend(self, operations: int) -> None:
        self.operations -= operations
        if self.operations < 0:
            if self.is_another_way():
                raise OverBudgetError("the table is too large to run row by row")
            self.operations = math.inf


@dataclass
class Work:
    """What the tables of one run share.

    An unsolved loop is cut after `passes` passes, or `depth` if that is None. An unbounded count that has to be listed
    loses about 2^−`tail_bits` of its weight, or with 0 bits is cut after `depth` values. The true measure is then the
    table plus an unknown one, whose total is at most that of the rows in `residue`; `deepens` says whether a greater
    depth would shrink it. Each `normalize` adds to `gains` the factors by which it raised its slices, or makes it None
    if runs that were cut off may meet others. A discrete variable may be held by its moments alone only if
    `may_forget_values`.
    """

    scalars: Domain
    depth: int
    passes: int | None = None
    is_final_domain: bool = True
    may_forget_values: bool = False
    budget: Budget = field(default_factory=Budget)
    tail_bits: int = 0
    residue: list[Row] = field(default_factory=list)
    deepens: bool = False
    was_cut: bool = False
    gains: list[list[Number]] | None = field(default_factory=list)
    _bulks: dict[tuple[Node, str], range] = field(default_factory=dict)

    def bulk(self, part: Node | None, name: str) -> range:
        assert part is not None
        if (part, name) not in self._bulks:
            low = part.extents[name].low
            self._bulks[part, name] = (
                tails.bulk(part, name, self.tail_bits) if self.tail_bits else range(low, low + self.depth)
            )
        return self._bulks[part, name]


class Table:
    """The operations on rows that statements are made of. Numbers in weights belong to `scalars`."""

    def __init__(self, names: Iterable[str], work: Work) -> None:
        self.slots = {name: slot for slot, name in enumerate(names)}
        self.work = work
        self.scalars = work.scalars
        self.spend = work.budget.spend

    def put(self, key: Key, name: str, value: Any) -> Key:
        slot = self.slots[name]
        return (*key[:slot], value, *key[slot + 1 :])

    def plus(self, key: Key, weight: Weight, name: str, amount: Scalar = 0) -> Row:
        """Add a constant to a variable, and bring the key up to date with whether the weight now holds it."""
        value = key[self.slots[name]]
        if isinstance(value, str):
            # Only a row that no run reaches adds to text.
            return key, weight
        amount = plain(amount if isinstance(value, Wide) else value + amount)
        if not isinstance(weight, Factored) or extent_of(weight, name) is None:
            return self.put(key, name, amount), weight
        weight = rules.plus_constant(weight, name, amount)
        extent = extent_of(weight, name)
        return self.put(key, name, Wide.CONTINUOUS if extent and extent.continuous else Wide.DISCRETE), weight

    def widened(self, key: Key, weight: Weight, name: str) -> Row:
        """Move a variable from the key into the generating function."""
        value = key[self.slots[name]]
        if isinstance(value, Wide):
            return key, weight
        leaf = laws.constant(name, value, not isinstance(value, int))
        return self.plus(self.put(key, name, 0), rules.plus_prior(weight, name, leaf), name)

    def forget(self, key: Key, weight: Weight, name: str) -> Row:
        if isinstance(key[self.slots[name]], Wide) and part_with(weight, name) is not None:
            weight = summed([self._summed_out(branch, name) for branch in branches(weight, name)])
        return self.put(key, name, 0), weight

    def _summed_out(self, weight: Weight, name: str) -> Weight:
        part = part_with(weight, name)
        assert part is not None
        if isinstance(part, Transfer) and name in part.copies:
            return replaced(weight, name, rules.without_copy(part, name))
        return self._coefficients(weight, name, part.extents[name].neutral, [0])[0]

    def dropped(self, rows: Rows, names: Iterable[str]) -> Rows:
        for name in sorted(names):
            slot = self.slots[name]
            if any(key[slot] != 0 for key in rows):
                rows = merged(self.forget(key, weight, name) for key, weight in rows.items())
        return rows

    def _coefficients(self, weight: Weight, name: str, point: Scalar, orders: Sequence[int]) -> list[Weight]:
        """Taylor coefficients in one variable. Cheap ones become numbers at once, which keeps tables numeric."""
        if (part := part_with(weight, name)) is None:
            # The variable is 0 in what is left of the weight.
            return [self.scalars.zero if order else weight for order in orders]
        coefficient, parts = split(weight)
        others = [other for other in parts if other is not part]
        if isinstance(part, Leaf) and orders == [0]:
            numbers = [self.scalars.convert(part.function.at(point))]
        elif self._is_cheap(part, others) and max(orders) < 64 + 2 * len(orders):
            (series,) = evaluate(self.scalars, [(part, Request({name: point}, {name: max(orders) + 1}))])
            listed = series.listed(name, max(orders) + 1)
            numbers = [listed[order] for order in orders]
        else:
            nodes = [Coefficient(part, name, point, k) for k in orders]
            return [assembled(coefficient, [*others, own if orders[1:] else collected(own)]) for own in nodes]
        return [number if number == 0 else assembled(coefficient * number, others) for number in numbers]

    def _is_cheap(self, part: Node, others: list[Node]) -> bool:
        # Exact numbers serve another mode only where they let the likelihoods of other variables merge.
        return len(part.extents) == 1 and part.cost <= _CHEAP and (self.work.is_final_domain or bool(others))

    def listed(self, key: Key, weight: Weight, name: str, values: Sequence[int]) -> Iterator[Row]:
        """The rows in which a wide variable has each of some values."""
        self.spend(len(values))
        check_rows(len(values))
        while isinstance(part := part_with(weight, name), Restrict) and part.name == name:
            values = [value for value in values if (value in part.values) == part.inside]
            weight = replaced(weight, name, part.child)
        weights = self._coefficients(weight, name, mpq(0), values) if values else []
        return (
            (self.put(key, name, v), part) for v, part in zip(values, weights, strict=True) if not laws.vanishes(part)
        )

    def enumerated(self, key: Key, weight: Weight, name: str) -> Iterable[Row]:
        """The row with a discrete variable written in the key. An unbounded one is cut."""
        if not isinstance(key[self.slots[name]], Wide):
            return [(key, weight)]
        extent = _extent(weight, name)
        if extent.high is not None:
            return self.listed(key, weight, name, range(extent.low, extent.high + 1))
        values = self.work.bulk(part_with(weight, name), name)
        self.work.budget.cut(len(values))
        self.cut(self.selected(key, weight, name, values, inside=False), deepens=True)
        return self.listed(key, weight, name, values)

    def cut(self, rows: Iterable[Row], deepens: bool) -> None:
        """Give up following these rows."""
        for key, weight in rows:
            self.work.residue.append((key, self.total(weight)))
            self.work.deepens |= deepens
            self.work.was_cut = True

    def total(self, weight: Weight) -> Weight:
        """A weight with all its variables summed out."""
        for name in extents_of(weight):
            if part_with(weight, name) is not None:
                weight = summed([self._summed_out(branch, name) for branch in branches(weight, name)])
        return weight

    def selected(self, key: Key, weight: Weight, name: str, values: range | frozenset[int], inside: bool) -> list[Row]:
        """The rows in which a wide discrete variable is inside a finite set, or outside it."""
        extent = _extent(weight, name)
        low, stop = extent.low, None if extent.high is None else extent.high + 1
        if isinstance(values, range):
            values = range(max(values.start, low), values.stop if stop is None else min(values.stop, stop))
        else:
            values = frozenset(value for value in values if low <= value and (stop is None or value < stop))
        if not values:
            return [] if inside else [(key, weight)]
        ends = (values[0], values[-1]) if isinstance(values, range) else (min(values), max(values))
        check_rows(ends[1])
        if inside and len(values) <= _MOST_LISTED_VALUES:
            return list(self.listed(key, weight, name, sorted(values)))
        if inside:
            whole = stop is not None and len(values) == stop - low
            return [(key, weight if whole else rules.restricted(weight, name, values, True, Extent(False, *ends)))]
        if stop is not None and stop - low - len(values) <= _MOST_LISTED_VALUES:
            return list(self.listed(key, weight, name, [value for value in range(low, stop) if value not in values]))
        while low in values:
            low += 1
        if stop is not None and stop <= _MOST_UNSUBTRACTED_VALUES:
            # Listing the other values avoids a subtraction, whose zeros balls cannot recognise.
            return self.selected(key, weight, name, frozenset(range(low, stop)).difference(values), inside=True)
        return [(key, rules.restricted(weight, name, values, False, extent._replace(low=low)))]

    def capped(self, key: Key, weight: Weight, name: str, cap: int) -> tuple[list[Row], list[Row]]:
        """The rows in which a discrete variable is below a cap, and the others, with the cap subtracted from it."""
        value = key[self.slots[name]]
        if not isinstance(value, Wide):
            is_below = isinstance(value, str) or compared(value, cap) < 0
            return ([(key, weight)], []) if is_below else ([], [(self.put(key, name, value - cap), weight)])
        above = [
            (own_key, rules.lowered(own, name, cap))
            if isinstance(own_key[self.slots[name]], Wide)
            else (self.put(own_key, name, own_key[self.slots[name]] - cap), own)
            for own_key, own in self.selected(key, weight, name, range(cap), inside=False)
        ]
        return self.selected(key, weight, name, range(cap), inside=True), above


def _extent(weight: Weight, name: str) -> Extent:
    extent = extent_of(weight, name)
    assert extent is not None
    if extent.continuous:
        raise NoRuleError(f"generating functions cannot test or list {name}, which they hold by its moments")
    return extent
