"""A network's local models as arrays, with the evidence sliced in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.arrays import arrays_of
from exactprob.credal.inference.question import Question
from exactprob.credal.nodes import Node
from exactprob.exact.elimination.ordering import Scope

_ALL = slice(None)


class Source(NamedTuple):
    """Choice j of `factor` takes option `options[k, j]` when choice `leaders[j]` of the factor made from it takes k."""

    factor: Factor
    options: np.ndarray
    leaders: np.ndarray


@dataclass(eq=False)
class Factor:
    """Alternative tables over the variables `given` and `own`; the latter holds one variable or none.

    `table` has axes (row, alternative, state of the own variable), and is known up to a positive multiple, which lets
    it hold integers. The rows fall into equal runs, one for each choice. Choice i is among its rows' first `counts[i]`
    alternatives, and the rest repeat the first. A factor is made from some `rows` of a `node`, or from `sources`.
    """

    given: Scope
    own: Scope
    table: np.ndarray
    counts: np.ndarray
    node: Node | None = None
    rows: np.ndarray | None = None
    sources: Sequence[Source] = ()

    @property
    def scope(self) -> Scope:
        return self.given + self.own

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    @property
    def tied(self) -> bool:
        """Whether one choice settles all the rows."""
        return len(self.counts) == 1

    @property
    def run(self) -> int:
        """The number of rows that a choice settles."""
        return len(self.table) // len(self.counts)

    def by_choice(self, array: np.ndarray) -> np.ndarray:
        """Sum an array's first axis, of rows, down to one of choices."""
        return array if self.run == 1 else array.reshape(-1, self.run, *array.shape[1:]).sum(axis=1)

    @cached_property
    def floats(self) -> np.ndarray:
        """The table, correctly rounded after scaling so that no row sums to more than 1."""
        return (self.table / (self.table.sum(axis=2).max() or 1)).astype(float)

    def chosen(self, table: np.ndarray, options: np.ndarray) -> np.ndarray:
        """From a table shaped like this factor's, and options (batch, choice), the array (batch, row, state)."""
        return table[np.arange(len(table)), options if self.run == 1 else options.repeat(self.run, axis=-1)]


class Factors:
    """The factors of a question, each made when it is first needed."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.numbers: dict[str, int] = {}
        self.sizes: dict[int, int] = {}
        self._arrays = arrays_of(question.network, question.floats)
        self._made: dict[str, Factor] = {}

    def known_state(self, name: str) -> int | None:
        """The state of a variable that is observed or constant."""
        return self.question.evidence.get(name, self._arrays.constants.get(name))

    def number(self, name: str) -> int:
        if (number := self.numbers.get(name)) is None:
            self.numbers[name] = number = len(self.numbers)
            self.sizes[number] = self.question.network[name].size
        return number

    def of_ancestors(self, names: Iterable[str]) -> list[Factor]:
        """The factors that are not barren for these variables and the evidence."""
        return list(map(self.of, self.question.ancestors(names)))

    def of(self, name: str) -> Factor:
        if name not in self._made:
            self._made[name] = self._factor(self.question.network[name])
        return self._made[name]

    def _factor(self, node: Node) -> Factor:
        whole = self._arrays.of(node)
        given, where = [], []
        for parent in node.parents:
            state = self.known_state(parent)
            where.append(_ALL if state is None else slice(state, state + 1))
            if state is None:
                given.append(self.number(parent))
        rows, table = whole.rows, whole.table
        if len(given) < len(where):
            rows = rows.reshape(self.question.network.parent_sizes(node.name))[tuple(where)].ravel()
            table = table[rows]
        counts = whole.counts if node.tables else whole.counts[rows]
        if table.shape[1] > 1:
            table = table[:, : counts.max()]
        if (state := self.known_state(node.name)) is None:
            return Factor(tuple(given), (self.number(node.name),), table, counts, node, rows)
        return Factor(tuple(given), (), table[:, :, state : state + 1], counts, node, rows)


def holders_of(factors: Iterable[Factor]) -> dict[int, list[Factor]]:
    """For each variable, the factors over it."""
    holders = defaultdict(list)
    for factor in factors:
        for variable in factor.scope:
            holders[variable].append(factor)
    return holders


def connected_to(target: int, factors: Sequence[Factor]) -> list[Factor]:
    """The factors that are not d-separated from a variable. The others only scale the evidence's probability."""
    holders = holders_of(factors)
    found, pending = set(), [target]
    while pending:
        for factor in holders.pop(pending.pop(), ()):
            found.add(factor)
            pending += factor.scope
    return [factor for factor in factors if factor in found]


def shaped(table: np.ndarray, scope: Scope, sizes: Mapping[int, int]) -> np.ndarray:
    """A batch of tables with an axis for each variable."""
    return table.reshape(-1, *map(sizes.__getitem__, scope))


def selection_of(options: Iterable[tuple[Factor, np.ndarray]]) -> dict[str, tuple[int, ...]]:
    """The options taken in some factors, as options of the network's own nodes."""
    selection = {}
    pending = list(options)
    for factor, taken in pending:
        taken = np.where(taken < factor.counts, taken, 0)
        if factor.node is None:
            pending += ((source, table[taken[led], np.arange(len(led))]) for source, table, led in factor.sources)
            continue
        if factor.node.is_separate:
            taken, in_rows = np.zeros(factor.node.row_count, dtype=int), taken
            taken[factor.rows] = in_rows
        selection[factor.node.name] = tuple(taken.tolist())
    return selection
