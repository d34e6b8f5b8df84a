"""What the readers share: counting table entries, naming rows in errors, and putting the network together."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVarTuple

from gmpy2 import mpq

from exactprob.credal.formats.numbers import MAX_ROUNDING_MISS, NumberReader
from exactprob.credal.limits import MAX_STATES, MAX_VARIABLES, check_size, check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ONE, ZERO, CredalSet
from exactprob.credal.variables import (
    parent_states,
    repeated,
    rescaling_notes,
    row_name,
    some_names,
    topological_order,
    whole_tables,
)
from exactprob.exact.rationals import SUM_TOLERANCE
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion

Given = TypeVarTuple("Given")


class Family(NamedTuple):
    """A variable with its parents."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    parent_states: list[tuple[str, ...]]

    @property
    def row_count(self) -> int:
        return math.prod(map(len, self.parent_states))

    def row_name(self, index: int) -> str:
        return row_name(self.name, self.parents, self.parent_states, index)

    def node(self, rows: Iterable[CredalSet]) -> Node:
        return Node(self.name, self.states, self.parents, tuple(rows))


class Assembly:
    """Takes variables, then their parents, then their rows. Errors have no place: the reader knows where it is."""

    def __init__(self, numbers: NumberReader | None = None) -> None:
        self.numbers = NumberReader() if numbers is None else numbers
        self._rounded: dict[str, None] = {}
        self._rescaled: set[str] = set()
        self._zero_rows: dict[str, list[int]] = {}
        self.states: dict[str, tuple[str, ...]] = {}
        self.families: dict[str, Family] = {}
        self._state_count = self._least_entries = self._entries = 0

    def declare(self, name: str, states: Sequence[str]) -> None:
        if not name:
            raise InputError("the name of a variable is empty")
        if name in self.states:
            raise InputError(f"there are two variables called {name!r}")
        if not states:
            raise InputError(f"variable {name!r} has no states")
        self._state_count += len(states)
        check_size(len(self.states) + 1, MAX_VARIABLES, "the network", "variables", at_least=True)
        check_size(len(states), MAX_STATES, f"variable {name!r}", "states")
        check_table_entries(self._state_count, at_least=True)
        if (twice := repeated(states)) is not None:
            raise InputError(f"variable {name!r} lists the state {twice!r} twice")
        self.states[name] = tuple(states)

    def family(self, name: str, parents: Sequence[str]) -> Family:
        if name not in self.states:
            raise InputError(f"{name[:80]!r} is not a declared variable{suggestion(name, self.states)}")
        if name in self.families:
            raise InputError(f"variable {name!r} has two tables")
        family = Family(name, self.states[name], tuple(parents), parent_states(name, parents, self.states))
        self._least_entries += family.row_count * len(family.states)
        check_table_entries(self._least_entries, at_least=True)
        self.families[name] = family
        return family

    def row(self, family: Family, index: int, make: Callable[[*Given], CredalSet], *given: *Given) -> CredalSet:
        """`make(*given)`, as the set of one row."""
        try:
            row = make(*given)
            if row.size != len(family.states):
                raise InputError(f"there are {row.size} probabilities for {len(family.states)} states")
        except ExactProbError as error:
            raise type(error)(f"{family.row_name(index)}: {error.cause}") from None
        if row.rescaled:
            self._rescaled.add(family.name)
        self._entries += row.entry_count
        check_table_entries(self._entries, at_least=True)
        if not index % 256:
            progress.report("reading the network", len(self.families), len(self.states))
        return row

    def distribution(self, family: Family, index: int, numbers: Sequence[mpq]) -> CredalSet:
        """One row of a Bayesian network, as programs write them: rounded, or all zeros where it cannot matter."""
        total, size = sum(numbers), len(family.states)
        if total == 1 and len(numbers) == size and min(numbers) >= 0:
            return self.row(family, index, CredalSet.trusted, (tuple(numbers),))
        if family.parents and len(numbers) == size and not any(numbers):
            self._zero_rows.setdefault(family.name, []).append(index)
            numbers = [ONE / size] * size
        elif abs(total - 1) > SUM_TOLERANCE and self.numbers.rounding_explains(numbers):
            self._rounded[family.name] = None
            numbers = [number / total for number in numbers]
        return self.row(family, index, CredalSet.precise, numbers)

    def table(self, family: Family, numbers: Sequence[mpq], child_slowest: bool = False) -> Node:
        """The node of a whole table, in which the last parent changes fastest."""
        rows = table_rows(family, numbers, child_slowest)
        return family.node(self.distribution(family, index, row) for index, row in enumerate(rows))

    def network(self, nodes: Iterable[Node], file: str | None, notes: Iterable[str] = ()) -> Network:
        """The network of the declared variables, in the order of their declarations."""
        by_name = {node.name: node for node in nodes}
        try:
            if not self.states:
                raise InputError("the file declares no variables")
            for name in self.states:
                if name not in by_name:
                    raise InputError(f"variable {name!r} has no table; the file may have been cut short")
            topological_order({name: node.parents for name, node in by_name.items()})
        except InputError as error:
            raise error.locate(Place(file)) from None
        rescaled = [name for name in self.states if name in self._rescaled]
        notes = [*notes, *rescaling_notes(rescaled)]
        if self._rounded:
            notes.append(
                f"Distributions of {some_names(list(self._rounded))} missed a sum of 1 by what rounding to their "
                "digits explains, and were rescaled exactly."
            )
        if self._zero_rows:
            notes.append(
                f"Rows of zeros in {some_names(list(self._zero_rows))} were made uniform; "
                "the states of their parents cannot occur unless the network is changed."
            )
        network = Network.trusted(map(by_name.__getitem__, self.states), notes=notes)
        for name in network.order if self._zero_rows else ():
            if (index := _first_possible(network, name, self._zero_rows.get(name, []))) is not None:
                cause = f"{self.families[name].row_name(index)} holds only zeros, but these parents' states can occur"
                raise InputError(cause, Place(file))
        return network


def _first_possible(network: Network, name: str, rows: list[int]) -> int | None:
    """The first of some rows whose parents' states can have positive probability."""
    if not rows:
        return None
    from exactprob.credal.inference.query import probability

    node = network[name]
    never, always = CredalSet.trusted([(ONE, ZERO)]), CredalSet.trusted([(ZERO, ONE)])

    def any_occurs(count: int) -> bool:
        chosen = set(rows[:count])
        flag = Node(
            name, ("0", "1"), node.parents, tuple(always if i in chosen else never for i in range(node.row_count))
        )
        above = (network[other] for other in network.order[: network.order.index(name)])
        return probability(Network.trusted([*above, flag]), {name: "1"}, time_limit=None).upper > 0

    return rows[bisect.bisect_left(range(1, len(rows)), True, key=any_occurs)] if any_occurs(len(rows)) else None


def table_rows(family: Family, numbers: Sequence[mpq], child_slowest: bool = False) -> list[Sequence[mpq]]:
    count, size = family.row_count, len(family.states)
    if len(numbers) != count * size:
        raise InputError(f"the table of {family.name!r} has {len(numbers)} numbers, not {count * size}")
    return [numbers[index::count] for index in range(count)] if child_slowest else chunks(numbers, size)


def are_distributions(rows: Iterable[Sequence[mpq]]) -> bool:
    """Whether each row sums to about 1. It tells the layout of a table that was refused; it accepts nothing."""
    return all(abs(sum(row) - 1) <= MAX_ROUNDING_MISS for row in rows)


def alternatives(nodes: Sequence[Node]) -> Node:
    """The node of which one of these precise tables holds."""
    return nodes[0] if len(nodes) == 1 else whole_tables(nodes[0], (tuple(n.distributions()) for n in nodes), CredalSet)


def chunks(numbers: Sequence[mpq], size: int) -> list[Sequence[mpq]]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
