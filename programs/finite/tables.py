"""Sparse tables: a column for each wire, and a positive weight for each row."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactprob.programs.finite.columns import Column, digits_of, grouped, keys_of, stacked
from exactprob.programs.finite.dataflow import Wire, blamed
from exactprob.programs.finite.weights import PAST_INT64, Weights, concatenated
from exactprob.programs.limits import MAX_TABLE_BYTES
from exactprob.support.errors import LimitError

# The rows that are worked on at once, which should stay in the processor's cache.
BLOCK_ROWS = 2**17
# What sorting a row takes beside the row: its key, its place, and their copies.
_WORKING_BYTES = 24


class Table(NamedTuple):
    columns: dict[Wire, Column]
    weights: Weights

    @property
    def rows(self) -> int:
        return len(self.weights.data)

    @property
    def row_bytes(self) -> int:
        return _WORKING_BYTES + self.weights.bytes_each + sum([own.data.itemsize for own in self.columns.values()])

    def only(self, wires: Iterable[Wire]) -> Table:
        return Table({wire: self.columns[wire] for wire in wires}, self.weights)

    def taken(self, rows: np.ndarray) -> Table:
        return Table({wire: own.taken(rows) for wire, own in self.columns.items()}, self.weights.taken(rows))

    def part(self, start: int, stop: int) -> Table:
        if not start and stop >= self.rows:
            return self
        columns = {wire: own.holding(own.data[start:stop]) for wire, own in self.columns.items()}
        return Table(columns, self.weights.holding(self.weights.data[start:stop]))

    def merged(self, maximises: bool = False) -> Table:
        """Equal rows as one, in lexicographic order. Cost: O(rows) if most possible rows occur, or else a sort."""
        columns, weights = list(self.columns.values()), self.weights
        keys = keys_of(columns, self.rows)
        if keys.is_dense and weights.are_small and not maximises and weights.greatest * self.rows < PAST_INT64:
            present, weights = weights.counted(keys)
            columns = digits_of(present, columns)
        else:
            firsts, weights = weights.summed(keys, maximises)
            columns = [column.taken(firsts) for column in columns]
        return Table(dict(zip(self.columns, columns, strict=True)), weights.reduced())

    def tightened(self) -> Table:
        columns = self.columns.items()
        return Table({wire: own if own.size <= 1 else Column.of(own.data) for wire, own in columns}, self.weights)


UNIT = Table({}, Weights.equal(1))


def united(tables: Sequence[Table]) -> Table:
    """The rows of tables over the same wires, one after another."""
    filled = [table for table in tables if table.rows] or tables[:1]
    if len(filled) == 1:
        return filled[0]
    columns = {wire: stacked([table.columns[wire] for table in filled]) for wire in filled[0].columns}
    return Table(columns, concatenated([table.weights for table in filled]))


def check_size(rows: int, row_bytes: int, wires: Iterable[Wire]) -> None:
    if rows * row_bytes > MAX_TABLE_BYTES:
        raise LimitError(
            f"a table of the joint values of {blamed(wires)} needs at least {rows:,} rows of {row_bytes:,} bytes, "
            f"which is over the limit of {MAX_TABLE_BYTES:,} bytes"
        )


class Pairs:
    """The product of two tables over different wires: each row of the left with a run of rows of the right.

    Row i of the left has case `cases[i]`, and case c has the next `counts[c]` rows of the right. With no cases, it has
    all. The product is made a block at a time, and has at least one block.
    """

    def __init__(
        self, left: Table, right: Table, cases: np.ndarray | None = None, counts: np.ndarray | None = None
    ) -> None:
        self.left, self.right = left, right
        self.rows = left.rows * right.rows
        self.row_bytes = left.row_bytes + right.row_bytes - _WORKING_BYTES
        self._runs: tuple[np.ndarray, np.ndarray] | None = None
        if cases is not None and counts is not None and len(counts) > 1:
            self._runs = (counts.cumsum() - counts).take(cases), counts.take(cases)
            self.rows = int(self._runs[1].sum())

    @classmethod
    def joining(cls, left: Table, right: Table) -> Pairs:
        """The pairs of rows that agree on the wires that both tables have."""
        shared = [wire for wire in left.columns if wire in right.columns]
        if not shared:
            return cls(left, right)
        both = [stacked([left.columns[wire], right.columns[wire]]) for wire in shared]
        places, count, _ = grouped(both, left.rows + right.rows)
        own = places[left.rows :]
        rest = right.only(wire for wire in right.columns if wire not in left.columns)
        return cls(left, rest.taken(own.argsort(kind="stable")), places[: left.rows], np.bincount(own, minlength=count))

    @property
    def is_one_block(self) -> bool:
        return self.rows <= BLOCK_ROWS

    @property
    def wires(self) -> list[Wire]:
        return [*self.left.columns, *self.right.columns]

    def blocks(self) -> Iterator[Table]:
        if self._runs is None and self.is_one_block:
            yield _crossed(self.left, self.right)
            return
        if self._runs is None:
            step = max(1, BLOCK_ROWS // self.right.rows)
            for start in range(0, self.left.rows, step):
                yield _crossed(self.left.part(start, start + step), self.right)
            return
        starts, counts = self._runs
        cuts = counts.cumsum().searchsorted(range(BLOCK_ROWS, self.rows, BLOCK_ROWS), "right").tolist()
        for start, stop in itertools.pairwise([0, *sorted({*cuts} - {0}), self.left.rows]):
            own = counts[start:stop]
            rows = np.arange(len(own)).repeat(own)
            partners = np.arange(len(rows)) + (starts[start:stop] - own.cumsum() + own).take(rows)
            left, right = self.left.part(start, stop).taken(rows), self.right.taken(partners)
            yield Table(left.columns | right.columns, left.weights.times(right.weights))

    def table(self) -> Table:
        check_size(self.rows, self.row_bytes, self.wires)
        return united(list(self.blocks()))


def _crossed(left: Table, right: Table) -> Table:
    """All pairs. The longer table varies fastest, as long runs are quick to copy."""
    if right is UNIT or left is UNIT:
        return left if right is UNIT else right
    outer, inner = (left, right) if left.rows <= right.rows else (right, left)
    times, length = outer.rows, inner.rows

    def tiled(data: np.ndarray) -> np.ndarray:
        return data if times == 1 else data[None].repeat(times, 0).ravel()

    columns = {wire: own.holding(own.data.repeat(length)) for wire, own in outer.columns.items()}
    columns |= {wire: own.holding(tiled(own.data)) for wire, own in inner.columns.items()}
    slow, fast = outer.weights, inner.weights
    if not slow.are_equal and not fast.are_equal:
        weights = slow.holding(slow.data[:, None]).times(fast)
        weights = weights.holding(weights.data.ravel())
    elif not slow.are_equal:
        weights = slow.holding(slow.data.repeat(length)).scaled(fast.scale)
    elif not fast.are_equal:
        weights = fast.holding(tiled(fast.data)).scaled(slow.scale)
    else:
        weights = Weights.equal(times * length, slow.scale * fast.scale)
    return Table({wire: columns[wire] for wire in (*left.columns, *right.columns)}, weights)


class Buffer:
    """Collects blocks. If it `merges`, it does so whenever it has doubled, so that each row is sorted O(1) times."""

    def __init__(self, merges: bool, maximises: bool = False) -> None:
        self.bytes = 0
        self._merges, self._maximises = merges, maximises
        self._merges_blocks = merges
        self._parts: list[Table] = []
        self._rows = self._merged_rows = 0
        self._is_merged = False

    def add(self, block: Table) -> None:
        self._is_merged = self._merges_blocks and not self._parts
        if self._merges_blocks:
            rows, block = block.rows, block.merged(self._maximises)
            self._merges_blocks = 4 * block.rows <= 3 * rows
        self._parts.append(block)
        self._rows += block.rows
        self.bytes += block.rows * block.row_bytes
        if self._merges and self._rows > 4 * self._merged_rows + 8 * BLOCK_ROWS:
            self.table()

    def table(self) -> Table:
        table = united(self._parts)
        if self._merges and not self._is_merged:
            table = table.merged(self._maximises)
        self._parts, self._is_merged = [table], True
        self._rows = self._merged_rows = table.rows
        self.bytes = table.rows * table.row_bytes
        return table

    def add_within_limit(self, block: Table) -> None:
        self.add(block)
        if self.bytes > MAX_TABLE_BYTES:
            table = self.table()
            check_size(table.rows, table.row_bytes, table.columns)
