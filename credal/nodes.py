"""Nodes: the checked variables of a network, each with its local credal sets."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

from exactprob.credal.sets import CredalSet, Distribution, UnlistedSet
from exactprob.notation.containers import scalar
from exactprob.support.errors import InputError, suggestion

Table = tuple[Distribution, ...]
# A state as a user names it.
State: TypeAlias = str | int | float
Item = TypeVar("Item")

_STATES_SHOWN = 8
_SURROGATE = re.compile("[\ud800-\udfff]")


def to_name(name: object, what: str) -> str:
    """The name of a variable or state. An integer stands for its digits, as in UAI files."""
    if isinstance(name, str):
        if not name.isascii() and _SURROGATE.search(name):
            raise InputError(f"the name {name!a:.60} is not valid Unicode")
        return str(name)
    if isinstance(name, numbers.Integral) and not isinstance(name, bool):
        return str(int(name))
    raise TypeError(f"the name of {what} must be a string, got {type(name).__name__}: {name!r:.60}")


class Choice(NamedTuple):
    """One independent choice of a network: each option gives a distribution to each of some rows of a node."""

    rows: tuple[int, ...]
    options: tuple[Table, ...]


@dataclass(frozen=True, slots=True)
class Node:
    """A variable of a network. Rows follow the parents' configurations, with the last parent changing fastest.

    A separately specified variable has `rows`, one credal set each, and no `tables`.
    Any other has `tables`, of which one is chosen whole, and no `rows`.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...] = ()
    rows: tuple[CredalSet, ...] = ()
    tables: tuple[Table, ...] = ()

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.states)

    @property
    def row_count(self) -> int:
        return len(self.rows or self.tables[0])

    @property
    def is_separate(self) -> bool:
        return not self.tables

    @property
    def is_precise(self) -> bool:
        return len(self.tables) <= 1 and all(row.is_precise for row in self.rows)

    @property
    def is_listed(self) -> bool:
        """Whether every row is held by its vertices."""
        return not any(isinstance(row, UnlistedSet) for row in self.rows)

    @property
    def entry_count(self) -> int:
        """How many numbers the node holds."""
        return sum(row.entry_count for row in self.rows) + self.size * len(self.tables) * self.row_count

    def distributions(self) -> Iterator[Distribution]:
        """Every vertex of every row, or every row of every table."""
        for group in self.tables or (row.vertices for row in self.rows):
            yield from group

    def row_vertices(self) -> list[tuple[Distribution, ...]]:
        """For each row, its vertices, or its line of each whole table."""
        return list(zip(*self.tables, strict=True)) if self.tables else [row.vertices for row in self.rows]

    def choices(self) -> list[Choice]:
        """The independent choices: one for each row, or one for the whole table."""
        if self.tables:
            return [Choice(tuple(range(self.row_count)), self.tables)]
        return [Choice((index,), tuple((vertex,) for vertex in row.vertices)) for index, row in enumerate(self.rows)]

    def state_index(self, state: object) -> int:
        """The position of a state, given by name."""
        return find_state(self.name, self.states, state)


def find_state(variable: str, states: Sequence[str], state: object) -> int:
    """A number or a truth value stands for the state that spells it: 1.0 for "1", or True for "TRUE"."""
    if type(state) is str and state in states:
        return states.index(state)
    from exactprob.notation.tables import equal_state, state_name

    state = scalar(state)
    is_spelt = isinstance(state, numbers.Number) or (state is not None and state_name(state) in states)
    name = state_name(state) if is_spelt else to_name(state, "a state")
    if (position := states.index(name) if name in states else equal_state(name, states)) is not None:
        return position
    shown = ", ".join(map(repr, states[:_STATES_SHOWN])) + (", …" if len(states) > _STATES_SHOWN else "")
    hint = suggestion(name, states) or f"; its states are {shown}"
    raise InputError(f"variable {variable!r} has no state {name[:80]!r}{hint}")


def by_state(variable: str, states: Sequence[str], labelled: Iterable[tuple[object, Item]], what: str) -> list[Item]:
    """The item of each state, in order. Each state needs exactly one; `what` names an item in an error."""
    by_position: dict[int, Item] = {}
    for state, item in labelled:
        if (position := find_state(variable, states, state)) in by_position:
            raise InputError(f"the state {states[position]!r} is given twice")
        by_position[position] = item
    for position, state in enumerate(states):
        if position not in by_position:
            raise InputError(f"the state {state!r} has no {what}")
    return [by_position[position] for position in range(len(states))]
