"""Greedy orders in which to eliminate variables."""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

Scope = tuple[int, ...]
Graph = Mapping[int, set[int]]
Score = Callable[[int, Graph], float]

# No table over so many variables fits in memory, and scoring a hub again and again would be quadratic.
_MOST_NEIGHBOURS = 48


def table_size(sizes: Mapping[int, int]) -> Score:
    """Score a variable by the size of the table that its elimination leaves."""
    return lambda variable, graph: math.prod(sizes[other] for other in graph[variable])


def fill_in(sizes: Mapping[int, int]) -> Score:
    """Score a variable by the edges that its elimination adds, weighted by their ends' numbers of states."""

    def score(variable: int, graph: Graph) -> float:
        around = graph[variable]
        return sum(sizes[one] * sizes[other] for one in around for other in around - graph[one] if one < other)

    return score


def fewest_neighbours_first(scopes: Iterable[Scope]) -> list[int]:
    """An order that costs next to nothing, as it ignores the edges that elimination adds."""
    degrees: dict[int, int] = {}
    for scope in scopes:
        for variable in scope:
            degrees[variable] = degrees.get(variable, 0) + len(scope) - 1
    return sorted(degrees, key=degrees.__getitem__, reverse=True)[::-1]


def elimination_order(
    scopes: Iterable[Scope], score: Score, after: Mapping[int, Sequence[int]], stages: Mapping[int, int] | None = None
) -> list[int]:
    """All variables of the scopes, each time the one of least score in the earliest stage, which is 0 by default.

    Those in `after[v]` come later than v.

    Cost: O(n w) scorings for n variables and width w.
    """
    graph: dict[int, set[int]] = defaultdict(set)
    for scope in scopes:
        for variable in scope:
            graph[variable].update(other for other in scope if other != variable)
    waiting = Counter(later for variables in after.values() for later in variables)
    scores: dict[int, float] = {}
    heap: list[tuple[int, float, int]] = []
    stage = (stages or {}).get

    def rescore(variables: Iterable[int]) -> None:
        for variable in variables:
            if not waiting[variable]:
                degree = len(graph[variable])
                scores[variable] = score(variable, graph) if degree <= _MOST_NEIGHBOURS else 1e200 * degree
                heapq.heappush(heap, (stage(variable, 0), scores[variable], variable))

    rescore(graph)
    order = []
    while heap:
        _, least, variable = heapq.heappop(heap)
        if variable not in graph or scores[variable] != least:
            continue
        order.append(variable)
        around = graph.pop(variable)
        for other in around:
            graph[other] |= around
            graph[other] -= {other, variable}
        waiting.subtract(after.get(variable, ()))
        rescore(around.union(after.get(variable, ())))
    return order
