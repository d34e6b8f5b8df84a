"""The distributions of a hidden parent: over the response functions of its group, and constrained by the data.

A *response* is the state that a variable takes under one configuration of its parents. A *pattern* gives states to
some responses, and its probability is linear in the hidden parent's distribution. The data fixes the probabilities of
some patterns, and a query needs those of others.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat
from gmpy2 import mpq

from exactprob.credal.limits import MAX_MATRIX_ENTRIES, check_size
from exactprob.credal.sets import ONE, ZERO
from exactprob.exact.elimination.ordering import elimination_order, table_size
from exactprob.exact.geometry import polytopes
from exactprob.exact.geometry.simplex import LinearProgram
from exactprob.exact.geometry.vectors import check_dimension, dot
from exactprob.support import progress

Response = tuple[str, tuple[int, ...]]
Pattern = frozenset[tuple[Response, int]]
# A distribution over response functions: the mass of each, and its responses.
Mixture = list[tuple[mpq, dict[Response, int]]]


def c_factor(
    group: Sequence[str],
    parents: Mapping[str, Sequence[str]],
    sizes: Mapping[str, int],
    counts: Mapping[tuple[int, ...], mpq],
) -> dict[Pattern, mpq]:
    """The patterns whose probabilities the data fixes. `group` has parents first, and `counts` the order of `sizes`.

        P(v₁ … vᵢ respond to their parents as in a record) = Π_{j ≤ i} P(vⱼ | v₁ … vⱼ₋₁, and the parents of v₁ … vⱼ)

    for every i (Tian and Pearl 2002). A context that was never seen gives no pattern. Cost: O(records × group²).
    """
    place = {name: index for index, name in enumerate(sizes)}
    known: dict[Pattern, mpq] = {}
    earlier: dict[tuple[int, ...], Pattern] = dict.fromkeys(counts, frozenset())
    for name in group:
        own, above = place[name], [place[parent] for parent in parents[name]]
        seen: dict[tuple[Pattern, Response], list[mpq]] = {}
        for record, count in counts.items():
            response = name, tuple(record[parent] for parent in above)
            seen.setdefault((earlier[record], response), [ZERO] * sizes[name])[record[own]] += count
            earlier[record] |= {(response, record[own])}
        for (before, response), tally in seen.items():
            scale = known.get(before, ONE) / sum(tally)
            known |= {before | {(response, state)}: scale * count for state, count in enumerate(tally)}
    return known


class Point(NamedTuple):
    """The probability of each wanted pattern, at a solution of a block's linear program."""

    values: tuple[mpq, ...]
    amounts: Mapping[int, mpq]


class _Clique(NamedTuple):
    """`responses` starts with the `shared` ones, which the clique `host` has too."""

    responses: list[int]
    shared: int
    host: int


class Block:
    """Responses that patterns tie together, with the probabilities that `wanted` can have given those of `known`.

    There is no unknown for each response function, of which there are exponentially many, but one for each state of
    each clique of a junction tree whose cliques hold the patterns. Marginals that agree along the tree are those of
    some joint distribution, so nothing is lost.
    """

    def __init__(self, known: Mapping[Pattern, mpq], wanted: Sequence[Pattern], sizes: Mapping[str, int]) -> None:
        self.wanted = wanted
        self._responses = sorted({response for pattern in (*known, *wanted) for response, _ in pattern})
        self._numbers = {response: number for number, response in enumerate(self._responses)}
        self._sizes = {number: sizes[name] for number, (name, _) in enumerate(self._responses)}
        self._cliques = _junction_tree({self._scope(pattern) for pattern in (*known, *wanted)}, self._sizes)
        shapes = [[self._sizes[response] for response in clique.responses] for clique in self._cliques]
        ties = sum(math.prod(shape[: clique.shared]) for shape, clique in zip(shapes, self._cliques, strict=True))
        check_dimension(ties + sum(map(bool, known.values())))
        entries = sum(map(math.prod, shapes)) * (ties + len(known) + len(wanted))
        what = f"the linear program for the responses of {', '.join(dict.fromkeys(n for n, _ in self._responses))}"
        check_size(entries, MAX_MATRIX_ENTRIES, what, "entries")
        # Each column of a grid is a state of its clique. Those that the data rules out get no unknown.
        self._grids = [np.indices(shape).reshape(len(shape), -1) for shape in shapes]
        for pattern in (pattern for pattern, mass in known.items() if not mass):
            for index in self._holders(pattern):
                self._grids[index] = self._grids[index][:, ~self._matches(index, self._states(pattern))]
        self._starts = [0, *itertools.accumulate(grid.shape[1] for grid in self._grids)]
        equations = [*self._agreements(), *((self._row(pattern), mass) for pattern, mass in known.items() if mass)]
        self._matrix = np.array([row for row, _ in equations])
        self._wanted_rows = np.array(list(map(self._row, wanted))).reshape(len(wanted), self._starts[-1])
        self.program = LinearProgram(self._matrix.T.tolist(), [mass for _, mass in equations])

    def _states(self, pattern: Pattern) -> dict[int, int]:
        return {self._numbers[response]: state for response, state in pattern}

    def _scope(self, pattern: Pattern) -> tuple[int, ...]:
        return tuple(sorted(self._states(pattern)))

    def _holders(self, pattern: Pattern) -> Iterator[int]:
        scope = set(self._states(pattern))
        return (index for index, clique in enumerate(self._cliques) if scope.issubset(clique.responses))

    def _matches(self, index: int, states: Mapping[int, int]) -> np.ndarray:
        lines = list(map(self._cliques[index].responses.index, states))
        return np.logical_and.reduce(list(states.values()) == self._grids[index][lines].T, axis=1)

    def _marginal(self, index: int, states: Mapping[int, int]) -> np.ndarray:
        row = np.zeros(self._starts[-1], np.int8)
        row[self._starts[index] : self._starts[index + 1]] = self._matches(index, states)
        return row

    def _row(self, pattern: Pattern) -> np.ndarray:
        return self._marginal(next(self._holders(pattern)), self._states(pattern))

    def _agreements(self) -> Iterator[tuple[np.ndarray, mpq]]:
        yield self._marginal(0, {}), ONE
        for index, (responses, shared, host) in enumerate(self._cliques[1:], 1):
            for joint in itertools.product(*(range(self._sizes[response]) for response in responses[:shared])):
                states = dict(zip(responses[:shared], joint, strict=True))
                yield self._marginal(index, states) - self._marginal(host, states), ZERO

    def least(self, costs: Sequence[mpq]) -> Point:
        """A point at which Σ costᵢ·P(wantedᵢ) is least."""
        by_column = np.full(self._starts[-1], ZERO, object)
        for cost, row in zip(costs, self._wanted_rows, strict=True):
            if cost:
                by_column[row > 0] += cost
        amounts = self.program.minimise(by_column.tolist()).amounts
        masses = list(amounts.values())
        rows = self._wanted_rows[:, list(amounts)].tolist()
        return Point(tuple(sum(itertools.compress(masses, row), ZERO) for row in rows), amounts)

    @cached_property
    def free(self) -> list[int]:
        """Wanted patterns whose probabilities, with the data, fix those of all the others."""
        known = len(self._matrix)
        columns = np.unique(np.vstack([self._matrix, self._wanted_rows]), axis=1)
        reduced, _, rank = fmpz_mat(columns.T.tolist()).rref()
        pivots = (next(j for j in range(i, len(columns)) if reduced[i, j]) for i in range(rank))
        return [pivot - known for pivot in pivots if pivot >= known]

    @cached_property
    def vertices(self) -> list[Point]:
        """The vertices of the wanted probabilities. Their hull grows until no facet of it can be crossed.

        Cost: one linear program for each vertex and each facet, and a conversion of the hull for each round.
        """
        found: dict[tuple[mpq, ...], Point] = {}

        def farthest(direction: Sequence[mpq]) -> mpq:
            costs = [ZERO] * len(self.wanted)
            for index, step in zip(self.free, direction, strict=True):
                costs[index] = -step
            point = self.least(costs)
            found.setdefault(place := tuple(point.values[index] for index in self.free), point)
            return dot(direction, place)

        def crosses(sides: Iterable[polytopes.Inequality]) -> bool:
            return sum(farthest(side.coefficients) > side.bound for side in sides) > 0

        farthest([ONE] * len(self.free))
        tried: set[polytopes.Inequality] = set()
        while self.free:
            equalities, facets = polytopes.facets(found)
            # A flat hull is lifted before its facets are tried, since they would not last.
            if crosses([*equalities, *(equality.opposite() for equality in equalities)]):
                continue
            if not crosses(facet for facet in facets if facet not in tried):
                break
            tried.update(facets)
        return [found[place] for place in (polytopes.extreme_points(found) if self.free else found)]

    def extended(self, mixture: Mixture, point: Point) -> Mixture:
        """A mixture with this block's responses added, clique by clique, so that they have the point's marginals."""
        for index, (numbers, shared, _) in enumerate(self._cliques):
            responses, start = [self._responses[number] for number in numbers], self._starts[index]
            stock: dict[tuple[int, ...], list[tuple[mpq, list[int]]]] = defaultdict(list)
            for column, mass in point.amounts.items():
                if start <= column < self._starts[index + 1]:
                    states = self._grids[index][:, column - start].tolist()
                    stock[tuple(states[:shared])].append((mass, states))
            before, mixture = mixture, []
            for need, function in before:
                pile = stock[tuple(function[response] for response in responses[:shared])]
                while need:
                    mass, states = pile.pop()
                    mixture.append((taken := min(need, mass), function | dict(zip(responses, states, strict=True))))
                    need -= taken
                    pile += [(mass - taken, states)] * (mass > taken)
        return mixture


def _junction_tree(scopes: set[tuple[int, ...]], sizes: Mapping[int, int]) -> list[_Clique]:
    """The cliques of connected scopes, each after its host."""
    order = elimination_order(sorted(scopes), table_size(sizes), {})
    rank = {response: position for position, response in enumerate(order)}
    later: dict[int, set[int]] = {response: set() for response in order}
    for scope in scopes:
        later[min(scope, key=rank.__getitem__)].update(scope)
    for response in order:
        later[response].discard(response)
        if later[response]:
            later[min(later[response], key=rank.__getitem__)] |= later[response]
    cliques = [_Clique([], 0, 0)]
    homes: dict[int, int] = {}
    for response in reversed(order):
        around = sorted(later[response], key=rank.__getitem__)
        homes[response] = host = homes[around[0]] if around else 0
        if len(around) == len(cliques[host].responses):
            cliques[host].responses.append(response)
        else:
            homes[response] = len(cliques)
            cliques.append(_Clique([*around, response], len(around), host))
    return cliques


def tied(patterns: Iterable[Pattern]) -> list[list[Pattern]]:
    """The patterns in classes that share no response. Each class is then free of the others."""
    leaders: dict[Response, Response] = {}

    def leader(response: Response) -> Response:
        while leaders.setdefault(response, response) != response:
            leaders[response] = leaders[leaders[response]]
            response = leaders[response]
        return response

    distinct = list(dict.fromkeys(patterns))
    for pattern in distinct:
        first, *others = (leader(response) for response, _ in pattern)
        leaders.update(dict.fromkeys(others, first))
    classes = defaultdict(list)
    for pattern in distinct:
        classes[leader(min(pattern)[0])].append(pattern)
    return list(classes.values())


class HiddenParent:
    """The probabilities that a group's hidden parent can give to some patterns. The empty one has probability 1."""

    def __init__(self, known: Mapping[Pattern, mpq], wanted: Iterable[Pattern], sizes: Mapping[str, int]) -> None:
        asked = dict.fromkeys(filter(None, wanted))
        self.blocks = []
        for patterns in tied([*asked, *known]):
            if own := [pattern for pattern in patterns if pattern in asked]:
                progress.report("constraining the hidden parents")
                self.blocks.append(Block({p: known[p] for p in patterns if p in known}, own, sizes))
        self.dimension = sum(len(block.free) for block in self.blocks)

    def vertex_count(self) -> int:
        return math.prod(len(block.vertices) for block in self.blocks)

    def vertices(self) -> Iterator[Sequence[Point]]:
        return itertools.product(*(block.vertices for block in self.blocks))

    def least(self, costs: Mapping[Pattern, mpq]) -> Sequence[Point]:
        return [
            block.least([costs.get(pattern, ZERO) for pattern in block.wanted]) if block.free else block.vertices[0]
            for block in self.blocks
        ]

    def probabilities(self, points: Sequence[Point]) -> dict[Pattern, mpq]:
        found: dict[Pattern, mpq] = {frozenset(): ONE}
        for block, point in zip(self.blocks, points, strict=True):
            found.update(zip(block.wanted, point.values, strict=True))
        return found

    def mixture(self, points: Sequence[Point]) -> Mixture:
        mixture: Mixture = [(ONE, {})]
        for block, point in zip(self.blocks, points, strict=True):
            mixture = block.extended(mixture, point)
        return mixture
