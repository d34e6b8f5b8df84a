"""What the readers share: counting table entries, naming rows in errors, and putting the network together."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from exactprob.credal.limits import MAX_STATES, MAX_VARIABLES, check_size, check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.credal.variables import parent_states, repeated, rescaling_notes, row_name, topological_order
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion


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

    def __init__(self) -> None:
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

    def row(self, family: Family, index: int, make: Callable[..., CredalSet], *given: Any) -> CredalSet:
        """`make(*given)`, as the set of one row."""
        try:
            row = make(*given)
            if row.size != len(family.states):
                raise InputError(f"there are {row.size} probabilities for {len(family.states)} states")
        except ExactProbError as error:
            raise type(error)(f"{family.row_name(index)}: {error.cause}") from None
        self._entries += len(row.vertices) * row.size
        check_table_entries(self._entries, at_least=True)
        if not index % 256:
            progress.report("reading the network", len(self.families), len(self.states))
        return row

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
        rescaled = [name for name in self.states if any(row.rescaled for row in by_name[name].rows)]
        return Network.trusted(map(by_name.__getitem__, self.states), notes=(*notes, *rescaling_notes(rescaled)))


def chunks(numbers: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
