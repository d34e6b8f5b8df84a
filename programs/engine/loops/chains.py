"""Finite chains whose steps have weights in a field, and the total weight of their paths to each end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from exactprob.exact.closed.ratios import Coefficient
from exactprob.programs.core.encounters import note_divisor
from exactprob.support.progress import report

State = TypeVar("State", bound=Hashable)
# edges[state][next] is a weight. Whatever has no edges of its own is an end.
Edges = Mapping[State, Mapping[State, Coefficient]]
Sources = dict[State, dict[State, None]]


def added(pairs: Iterable[tuple[State, Coefficient]]) -> dict[State, Coefficient]:
    totals: dict[State, Coefficient] = {}
    for key, weight in pairs:
        totals[key] = totals[key] + weight if key in totals else weight
    return {key: weight for key, weight in totals.items() if weight}


def absorption(edges: Edges[State], starts: Iterable[State]) -> dict[State, dict[State, Coefficient]]:
    """For each start, the weight of all paths to each end. Paths that never end carry none.

    States are eliminated one by one, the least connected first, and the starts last.
    Cost: O(n³) operations for n states at worst, and about O(n) for a chain without long cycles.
    """
    starts = dict.fromkeys(starts)
    useful = _reaching_an_end(edges)
    out = {state: {to: w for to, w in edges[state].items() if to in useful} for state in edges if state in useful}
    into: Sources[State] = defaultdict(dict)
    for state, steps in out.items():
        for to in steps:
            into[to][state] = None
    eliminated: list[tuple[State, dict[State, Coefficient]]] = []
    for group in ([state for state in out if state not in starts], [state for state in starts if state in out]):
        for state in _cheapest_first(group, out, into):
            report("solving a loop", len(eliminated), len(edges))
            eliminated.append((state, _eliminate(state, out, into)))
    values: dict[State, dict[State, Coefficient]] = {}
    for state, steps in reversed(eliminated):
        if state in starts:
            values[state] = added(
                (end, weight * share) for to, weight in steps.items() for end, share in values.get(to, {to: 1}).items()
            )
    return {start: values.get(start, {}) for start in starts}


def _reaching_an_end(edges: Edges[State]) -> set[State]:
    sources = defaultdict(list)
    for state, steps in edges.items():
        for to in steps:
            sources[to].append(state)
    pending = [to for to in sources if to not in edges]
    found = set(pending)
    while pending:
        fresh = [state for state in sources[pending.pop()] if state not in found]
        found.update(fresh)
        pending += fresh
    return found


def _cheapest_first(states: list[State], out: Edges[State], into: Sources[State]) -> Iterable[State]:
    def cost(state: State) -> int:
        return len(out[state]) * len(into[state])

    while states:
        # Taking a batch keeps the sorting cheap, and halves a long chain evenly, which keeps its weights short.
        states.sort(key=cost)
        taken, left, touched = 0, [], set[State]()
        lowest = cost(states[0])
        for state in states:
            if state in touched or (taken and cost(state) > 2 * lowest):
                left.append(state)
                continue
            touched.update(out[state], into[state])
            taken += 1
            yield state
        states = left


def _eliminate(
    state: State, out: dict[State, dict[State, Coefficient]], into: Sources[State]
) -> dict[State, Coefficient]:
    steps, sources = out.pop(state), into.pop(state, {})
    if state in steps:
        note_divisor(leaving := 1 - steps.pop(state))
        repeated = 1 / leaving
        steps = {to: weight * repeated for to, weight in steps.items()}
        del sources[state]
    for to in steps:
        del into[to][state]
    for source in sources:
        own = out[source]
        first = own.pop(state)
        for to, weight in steps.items():
            own[to] = own[to] + first * weight if to in own else first * weight
            into[to][source] = None
    return steps
