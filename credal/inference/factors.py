"""A network's local models as arrays, with the evidence sliced in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.ordering import Scope
from exactprob.credal.inference.question import Question
from exactprob.credal.limits import check_table_entries
from exactprob.credal.nodes import Node
from exactprob.exact.progress import report

# Past this a common denominator makes integers slower than fractions.
_LONGEST_COMMON_DENOMINATOR = 4096


@dataclass(eq=False)
class Factor:
    """Alternative tables over the variables `given` and `own`; the latter holds one variable or none.

    `table` has axes (row, alternative, state of the own variable), and is known up to a positive multiple, which lets
    it hold integers. Each row chooses among its first `counts[row]` alternatives, and the rest repeat its first.
    A `tied` factor has one count, and makes one choice for all its rows.

    A factor is made either from some `rows` of a `node`, or from `parts`: factors, each with the options that it takes
    in each of this one's alternatives.
    """

    given: Scope
    own: Scope
    table: np.ndarray
    counts: np.ndarray
    tied: bool
    node: Node | None = None
    rows: Sequence[int] = ()
    parts: Sequence[tuple[Factor, np.ndarray]] = ()

    @property
    def scope(self) -> Scope:
        return self.given + self.own

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    @cached_property
    def floats(self) -> np.ndarray:
        """The table, correctly rounded after scaling so that no row sums to more than 1."""
        return (self.table / (self.table.sum(axis=2).max() or 1)).astype(float)

    def chosen(self, table: np.ndarray, options: np.ndarray) -> np.ndarray:
        """From a table shaped like this factor's, and options (batch, choice), the array (batch, row, state)."""
        return table[np.arange(len(table)), options]


class Factors:
    """The factors of a question, each made when it is first needed."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.numbers: dict[str, int] = {}
        self.sizes: dict[int, int] = {}
        self._made: dict[str, Factor] = {}

    def known_state(self, name: str) -> int | None:
        """The state of a variable that is observed or has only one."""
        return self.question.evidence.get(name, 0 if self.question.network[name].size == 1 else None)

    def number(self, name: str) -> int:
        number = self.numbers.setdefault(name, len(self.numbers))
        self.sizes[number] = self.question.network[name].size
        return number

    def of_ancestors(self, names: Iterable[str]) -> list[Factor]:
        """The factors that are not barren for these variables and the evidence."""
        ancestors = self.question.ancestors(names)
        for name in ancestors:
            if name not in self._made:
                report("reading the tables", len(self._made))
                self._made[name] = self._factor(self.question.network[name])
        return [self._made[name] for name in ancestors]

    def _factor(self, node: Node) -> Factor:
        rows, given = [0], []
        for parent in node.parents:
            size, state = self.question.network[parent].size, self.known_state(parent)
            rows = [row * size + s for row in rows for s in (range(size) if state is None else [state])]
            if state is None:
                given.append(self.number(parent))
        if node.tables:
            sets: list[Sequence[Any]] = [[table[row] for table in node.tables] for row in rows]
        else:
            sets = [node.rows[row].vertices for row in rows]
        state = self.known_state(node.name)
        if state is not None:
            sets = [[vertex[state : state + 1] for vertex in vertices] for vertices in sets]
        counts = [len(vertices) for vertices in sets]
        width = max(counts)
        if width > min(counts):
            check_table_entries(len(rows) * width * len(sets[0][0]) // 4, f"variable {node.name!r}")
            sets = [[*vertices, *vertices[:1] * (width - len(vertices))] for vertices in sets]
        entries = [entry for vertices in sets for vertex in vertices for entry in vertex]
        table = self._array(entries).reshape(len(rows), width, -1)
        own = (self.number(node.name),) if state is None else ()
        tied = not node.is_separate
        return Factor(tuple(given), own, table, np.array(counts[:1] if tied else counts), tied, node, rows)

    def _array(self, entries: list[Any]) -> np.ndarray:
        if self.question.floats:
            return np.array(list(map(float, entries)))
        if all(type(entry) is mpq for entry in entries):
            common = _common_denominator({entry.denominator for entry in entries})
            if common:
                entries = [int(entry * common) for entry in entries]
        return np.fromiter(entries, dtype=object, count=len(entries))


def _common_denominator(denominators: set[Any]) -> Any:
    """The least common multiple, or None if it is far longer than any one denominator."""
    longest = max(denominators).bit_length() + _LONGEST_COMMON_DENOMINATOR
    common = 1
    for denominator in denominators:
        common = gmpy2.lcm(common, denominator)
        if common.bit_length() > longest:
            return None
    return common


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
    return table.reshape(-1, *(sizes[variable] for variable in scope))


def selection_of(options: Iterable[tuple[Factor, np.ndarray]]) -> dict[str, tuple[int, ...]]:
    """The options taken in some factors, as options of the network's own nodes."""
    selection = {}
    pending = list(options)
    for factor, taken in pending:
        taken = np.where(taken < factor.counts, taken, 0)
        if factor.node is None:
            pending += ((part, table[taken[0]]) for part, table in factor.parts)
            continue
        whole = np.zeros(1 if factor.tied else factor.node.row_count, dtype=int)
        whole[0 if factor.tied else factor.rows] = taken[0] if factor.tied else taken
        selection[factor.node.name] = tuple(whole.tolist())
    return selection
