"""The total weight of all paths through a finite chain, B·(I − P)⁻¹·E, for entries B, steps P and exits E.

A weight is a power series in t, of which the first few coefficients are wanted; without a counter there is one. Each
coefficient flows through the strongly connected components of P's constant term, in order, and most are single states.
"""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.programs.finite.columns import Column, grouped, stacked
from exactprob.programs.finite.dataflow import Wire
from exactprob.programs.finite.loops.systems import Row, System
from exactprob.programs.finite.tables import Table
from exactprob.programs.finite.weights import Weights
from exactprob.support.progress import report

# The columns of a table of edges. POWER is that of t.
SOURCE, TARGET, POWER = Wire(), Wire(), Wire()

LARGEST_UNLUMPED_COMPONENT = 24
_MOST_UNLUMPED_POWERS = 8
_MOST_REFINEMENTS = 24
_STATES_BETWEEN_REPORTS = 1024


class Chain(NamedTuple):
    """The nodes are numbered: first the states, then the exits, and then the entries. No two edges are parallel.

    The edges from the entries are apart, as their weights may be far longer than the others.
    """

    states: int
    exits: int
    entries: int
    edges: Table
    entering: Table


def edge_table(sources: np.ndarray, targets: np.ndarray, powers: np.ndarray, weights: Weights) -> Table:
    return Table({SOURCE: Column.of(sources), TARGET: Column.of(targets), POWER: Column.of(powers)}, weights)


def paths(chain: Chain, length: int) -> tuple[Table, bool]:
    """Edges from each entry to each exit, both counted from 0, with the powers below `length`; and whether some edge
    with a power of t lies inside a component.

    Cost: for each power, and for each entry or each exit, whichever are fewer: the edges that it reaches, and a
    `System` for each component.
    """
    is_backward = chain.exits < chain.entries
    graph = _Graph(chain, is_backward)
    tangled = chain.states if length > _MOST_UNLUMPED_POWERS else max(map(len, graph.groups.values()), default=0)
    if tangled > LARGEST_UNLUMPED_COMPONENT and (smaller := _lumped(chain)):
        chain, graph = smaller, _Graph(smaller, is_backward)
    first_entry = chain.states + chain.exits
    starts = range(chain.states, first_entry) if is_backward else range(first_entry, first_entry + chain.entries)
    found = [(start, *rest) for start in starts for rest in graph.ends(start, length)]
    one, other, powers = (np.array([row[place] for row in found], np.intp) for place in range(3))
    entries, exits = (other, one) if is_backward else (one, other)
    weights = Weights.of([row[3] for row in found])
    return edge_table(entries - first_entry, exits - chain.states, powers, weights), graph.has_growing_cycle


class _Graph:
    """Edges in lists, sorted by source. Node v has those from `offsets[v]`, and those of power 0 up to `middles[v]`."""

    def __init__(self, chain: Chain, is_backward: bool) -> None:
        tables = chain.edges, chain.entering
        sources, targets, powers = (stacked([t.columns[own] for t in tables]).data for own in (SOURCE, TARGET, POWER))
        if is_backward:
            sources, targets = targets, sources
        keys = 2 * sources.astype(np.intp) + (powers > 0)
        order = keys.argsort(kind="stable")
        bounds = keys.take(order).searchsorted(np.arange(2 * (chain.states + chain.exits + chain.entries) + 1))
        self.states = chain.states
        self.offsets, self.middles = bounds[::2].tolist(), bounds[1::2].tolist()
        self.targets, self.powers = targets.take(order).tolist(), powers.take(order).tolist()
        places, distinct = _ranked(chain.edges.weights)
        weights = np.fromiter(distinct.numbers(), object).take(places), np.fromiter(tables[1].weights.numbers(), object)
        self.weights = np.concatenate(weights).take(order).tolist()
        # Each state's component, and a member of each. Edges of power 0 never lead to an earlier one.
        self.ranks = list(range(chain.states))
        self.members = self.ranks
        self.groups: dict[int, list[int]] = {}
        inside = (sources < chain.states) & (targets < chain.states)
        if (sources < targets if is_backward else sources > targets)[inside & (powers == 0)].any():
            self._find_components()
        elif is_backward:
            self.ranks.reverse()
        ranks, rising = np.array(self.ranks), inside & (powers > 0)
        self.has_growing_cycle = bool((ranks[sources[rising]] == ranks[targets[rising]]).any())
        self._systems: dict[int, System | None] = {}
        self._shapes: dict[Hashable, System] = {}

    def _find_components(self) -> None:
        """Tarjan's algorithm. Cost: O(edges)."""
        count, targets, middles = self.states, self.targets, self.middles
        cursors, done = self.offsets[:count], count + 1
        numbers, lows, self.ranks, self.members = [0] * count, [0] * count, [0] * count, [0] * count
        open_states: list[int] = []
        rank = count
        for root in range(count):
            trail = [] if numbers[root] else [root]
            while trail:
                state = trail[-1]
                if not numbers[state]:
                    open_states.append(state)
                    numbers[state] = lows[state] = len(open_states)
                for edge in range(cursors[state], middles[state]):
                    if (target := targets[edge]) < count:
                        if not numbers[target]:
                            cursors[state] = edge
                            trail.append(target)
                            break
                        if lows[target] < lows[state]:
                            lows[state] = lows[target]
                else:
                    trail.pop()
                    if lows[state] == numbers[state]:
                        rank -= 1
                        group = open_states[numbers[state] - 1 :]
                        del open_states[numbers[state] - 1 :]
                        self.members[rank] = state
                        if len(group) > 1:
                            self.groups[rank] = sorted(group)
                        for member in group:
                            self.ranks[member], lows[member] = rank, done

    def ends(self, start: int, length: int) -> Iterator[tuple[int, int, mpq]]:
        """Each node that is no state and that paths from `start` end in, with a power and its coefficient."""
        layers: dict[int, Row] = defaultdict(dict)
        for edge in range(self.offsets[start], self.offsets[start + 1]):
            layers[self.powers[edge]][self.targets[edge]] = self.weights[edge]
        for power in range(length):
            if power in layers:
                self._flow(layers, power, length)
                yield from ((end, power, weight) for end, weight in layers.pop(power).items())

    def _flow(self, layers: dict[int, Row], power: int, length: int) -> None:
        """Move all weight of one power off the states."""
        states, ranks, targets, weights, powers = self.states, self.ranks, self.targets, self.weights, self.powers
        offsets, middles, pending = self.offsets, self.middles, layers[power]
        heap, previous = sorted(ranks[state] for state in pending if state < states), -1
        while heap:
            if (rank := heapq.heappop(heap)) == previous:
                continue
            if rank // _STATES_BETWEEN_REPORTS != previous // _STATES_BETWEEN_REPORTS:
                report("solving a loop", rank, states)
            previous = rank
            for state, visits in self._visits(rank, pending):
                for edge in range(offsets[state], middles[state]):
                    if (target := targets[edge]) in pending:
                        pending[target] += visits * weights[edge]
                    elif target >= states:
                        pending[target] = visits * weights[edge]
                    elif ranks[target] != rank:
                        pending[target] = visits * weights[edge]
                        heapq.heappush(heap, ranks[target])
                for edge in range(middles[state], offsets[state + 1]):
                    if power + powers[edge] < length:
                        later, target = layers[power + powers[edge]], targets[edge]
                        later[target] = later.get(target, 0) + visits * weights[edge]

    def _visits(self, rank: int, pending: Row) -> Iterable[tuple[int, mpq]]:
        """Take a component's arrivals from `pending`. One that nothing leaves is dropped, as its runs never end."""
        if rank not in self.groups:
            state = self.members[rank]
            first, arrivals = self.offsets[state], pending.pop(state)
            if state in (own := self.targets[first : self.middles[state]]):
                stays = self.weights[first + own.index(state)]
                return ((state, arrivals / (1 - stays)),) if stays != 1 else ()
            return ((state, arrivals),)
        group = self.groups[rank]
        if rank not in self._systems:
            self._systems[rank] = self._system(group)
        entering = {place: pending.pop(state) for place, state in enumerate(group) if state in pending}
        if (system := self._systems[rank]) is None:
            return ()
        return [(group[place], visits) for place, visits in system.visits(entering).items()]

    def _system(self, group: list[int]) -> System | None:
        """Components that differ only in variables that do not steer them are equal, and share one."""
        offsets, middles, targets = self.offsets, self.middles, self.targets
        places = dict(zip(group, itertools.count()))
        if all(target in places for state in group for target in targets[offsets[state] : offsets[state + 1]]):
            return None
        rows = [slice(offsets[state], middles[state]) for state in group]
        shape = tuple([(*map(places.get, targets[row]), *map(id, self.weights[row])) for row in rows])
        if shape not in self._shapes:
            edges = (zip(targets[row], self.weights[row], strict=True) for row in rows)
            out = [{places[target]: weight for target, weight in own if target in places} for own in edges]
            self._shapes[shape] = System(dict(enumerate(out)))
        return self._shapes[shape]


def _ranked(weights: Weights) -> tuple[np.ndarray, Weights]:
    """Each weight's place among the distinct weights, and those."""
    if weights.are_small:
        distinct, places = np.unique(weights.data, return_inverse=True)
        return places, weights.holding(distinct)
    seen: dict[int, int] = {}
    places = np.array([seen.setdefault(entry, len(seen)) for entry in weights.data.tolist()], np.intp)
    return places, weights.holding(np.fromiter(seen, object))


def _lumped(chain: Chain) -> Chain | None:
    """The chain in which states with the same weight into each class are one, if few refinements find a smaller one.

    Cost: a sort of the edges for each refinement.
    """
    sources, targets, powers = (chain.edges.columns[own].data for own in (SOURCE, TARGET, POWER))
    others, count = np.arange(chain.exits + chain.entries), 1
    classes = np.concatenate([np.zeros(chain.states, np.intp), count + others])
    for _ in range(_MOST_REFINEMENTS):
        report("lumping a loop's states", count, chain.states)
        edges = edge_table(sources, classes.take(targets), powers, chain.edges.weights).merged()
        kinds = [edges.columns[TARGET], edges.columns[POWER], Column.of(_ranked(edges.weights)[0])]
        text = grouped(kinds, edges.rows).places.astype(np.int32).tobytes()
        bounds = (4 * edges.columns[SOURCE].data.searchsorted(np.arange(chain.states + 1))).tolist()
        seen: dict[bytes, int] = {}
        refined = [seen.setdefault(text[start:stop], len(seen)) for start, stop in itertools.pairwise(bounds)]
        if len(seen) == count:
            is_kept = np.zeros(chain.states, bool)
            is_kept[np.unique(classes[: chain.states], return_index=True)[1]] = True
            edges = edges.taken(is_kept.take(edges.columns[SOURCE].data).nonzero()[0])
            edges.columns[SOURCE] = Column.of(classes.take(edges.columns[SOURCE].data))
            entries, entered, zeros = (chain.entering.columns[own].data for own in (SOURCE, TARGET, POWER))
            entering = edge_table(classes.take(entries), classes.take(entered), zeros, chain.entering.weights)
            return Chain(count, chain.exits, chain.entries, edges, entering.merged())
        if (count := len(seen)) == chain.states:
            break
        classes = np.concatenate([refined, count + others])
    return None
