"""The twin network: the visible variables, once for each world in which they can differ, over the same hidden ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.causal.responses import Pattern, Response
from exactprob.credal.limits import MAX_CAUSAL_PATTERNS, check_size

# The states allowed to each of some copies.
Event = dict[int, frozenset[int]]


class Copy(NamedTuple):
    """A variable in some world: it responds to other copies, or an action has `forced` its state."""

    variable: str
    parents: tuple[int, ...] = ()
    forced: int | None = None


class Term(NamedTuple):
    weight: mpq
    event: Event


class GroupTable(NamedTuple):
    """For each state of `scope`, the pattern that a group must follow; None if no response function can."""

    scope: tuple[int, ...]
    patterns: list[Pattern | None]


class Worlds:
    """Copies are numbered with parents first. Two worlds share a copy if they treat all its ancestors alike."""

    def __init__(self, parents: Mapping[str, Sequence[str]], sizes: Mapping[str, int]) -> None:
        """`parents` lists each variable after its own."""
        self._parents, self.sizes = parents, sizes
        self._numbers: dict[Copy, int] = {}
        self.copies: list[Copy] = []

    def event(self, action: Mapping[str, int], allowed: Mapping[str, frozenset[int]]) -> Event:
        """An event in the world of an action."""
        numbers: dict[str, int] = {}
        for name, own in self._parents.items():
            copy = Copy(name, (), action[name]) if name in action else Copy(name, tuple(numbers[p] for p in own))
            numbers[name] = self._numbers.setdefault(copy, len(self.copies))
            self.copies += [copy] * (numbers[name] == len(self.copies))
        return {numbers[name]: states for name, states in allowed.items()}

    def domains(self, event: Event) -> dict[int, list[int]]:
        """The states that are left to the copies of an event and to their ancestors."""
        needed = set(event)
        domains = {}
        for number in reversed(range(len(self.copies))):
            if number in needed:
                variable, parents, forced = self.copies[number]
                needed.update(parents)
                states = range(self.sizes[variable]) if forced is None else [forced]
                domains[number] = [state for state in states if state in event.get(number, states)]
        return dict(reversed(domains.items()))

    def table(self, group: Sequence[str], domains: Mapping[int, Sequence[int]]) -> GroupTable:
        """Copies that have one state left stay out of the scope."""
        own = {n: copy for n in domains if (copy := self.copies[n]).variable in group and copy.forced is None}
        involved = sorted({*own, *(parent for copy in own.values() for parent in copy.parents)})
        cells = math.prod(len(domains[number]) for number in involved)
        check_size(cells, MAX_CAUSAL_PATTERNS, f"the table of {', '.join(group)} across the worlds", "entries")
        patterns: list[Pattern | None] = []
        for joint in itertools.product(*(domains[number] for number in involved)):
            state = dict(zip(involved, joint, strict=True))
            pattern = frozenset((response(copy, state), state[number]) for number, copy in own.items())
            patterns.append(pattern if len(dict(pattern)) == len(pattern) else None)
        return GroupTable(tuple(number for number in involved if len(domains[number]) != 1), patterns)


def response(copy: Copy, states: Mapping[int, int]) -> Response:
    return copy.variable, tuple(states[parent] for parent in copy.parents)


def conjunction(events: Iterable[Event]) -> Event:
    joint: Event = {}
    for event in events:
        joint |= {number: states & joint.get(number, states) for number, states in event.items()}
    return joint
