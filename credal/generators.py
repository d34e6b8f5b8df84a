"""Seeded random credal networks."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypedDict, Unpack

from gmpy2 import mpq

from exactprob.credal.limits import MAX_STATES, MAX_VARIABLES, check_size, check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ZERO, CredalSet, Distribution
from exactprob.credal.variables import topological_order, whole_tables
from exactprob.exact.geometry.polytopes import extreme_points
from exactprob.support import progress
from exactprob.support.errors import InputError, suggestion

SHAPES = ("polytree", "multi", "chain")

Count = int | tuple[int, int]
Seed = int | random.Random


class _SetOptions(TypedDict, total=False):
    vertices: Count
    zeros: float
    deterministic: float
    shared: float
    non_separate: float
    denominator: int
    max_choices: int | None


def random_network(
    nodes: int,
    *,
    shape: str = "polytree",
    states: Count = 2,
    max_parents: int = 3,
    arcs: int | None = None,
    seed: Seed = 0,
    **options: Unpack[_SetOptions],
) -> Network:
    """A connected network on X0, X1, …, with parents before children. The same seed gives the same network.

    `shape` is "polytree", "chain" or "multi": a polytree with more arcs, up to `arcs` in all (half as many
    again by default) as far as `max_parents` allows. `states` is a number or a (least, most) pair.
    The other options are those of `random_sets`.
    """
    if shape not in SHAPES:
        raise InputError(f"there is no shape {shape!r}{suggestion(str(shape), SHAPES) or f'; choose from {SHAPES}'}")
    if arcs is not None and shape != "multi":
        raise InputError("arcs can be chosen only for the shape 'multi'")
    check_size(_span(nodes, "nodes")[1], MAX_VARIABLES, "the network", "variables")
    _span(max_parents, "max_parents")
    least, most = _span(states, "states")
    check_size(most, MAX_STATES, "a variable", "states")
    rng = _generator(seed)
    parents = [[i - 1] if i else [] for i in range(nodes)] if shape == "chain" else _polytree(rng, nodes, max_parents)
    if shape == "multi":
        if arcs is not None and arcs < nodes - 1:
            raise InputError(f"a connected network of {nodes} variables has at least {nodes - 1} arcs")
        _add_arcs(rng, parents, nodes // 2 if arcs is None else arcs - nodes + 1, max_parents)
    sizes = [rng.randint(least, most) for _ in parents]
    check_table_entries(sum(sizes))
    names = tuple(map(str, range(most)))
    skeleton = [
        Node(f"X{i}", names[: sizes[i]], tuple(f"X{parent}" for parent in sorted(parents[i]))) for i in range(nodes)
    ]
    return random_sets(Network.trusted(skeleton), seed=rng, **options)


def random_sets(
    network: Network,
    *,
    vertices: Count = 2,
    zeros: float = 0,
    deterministic: float = 0,
    shared: float = 0,
    non_separate: float = 0,
    denominator: int = 1000,
    max_choices: int | None = None,
    seed: Seed = 0,
) -> Network:
    """A network with the graph and states of `network`, and random credal sets.

    Each set is the hull of `vertices` distributions (a number, or a (least, most) pair), so it has at most that many
    vertices, and 1 gives a Bayesian network. They are uniform over the positive multiples of 1/`denominator`.
    The next four options are chances: that an entry is 0, that a row is one point mass, that a vertex repeats an
    earlier one of its variable, and that a variable has whole tables. `max_choices` drops vertices at random
    until there are at most that many ways to choose them.
    """
    chances = {"zeros": zeros, "deterministic": deterministic, "shared": shared, "non_separate": non_separate}
    for name, chance in chances.items():
        if not 0 <= chance <= 1:
            raise InputError(f"{name} is a chance, so it must lie between 0 and 1; got {chance}")
    span = _span(vertices, "vertices")
    if _span(denominator, "denominator")[0] < (largest := max(node.size for node in checked_network(network).nodes)):
        raise InputError(f"the denominator must be at least the number of states, {largest}")
    row_counts = [math.prod(network.parent_sizes(name)) for name in network]
    check_table_entries(sum(count * node.size * span[1] for count, node in zip(row_counts, network.nodes, strict=True)))
    sampler = _Sampler(_generator(seed), span, zeros, deterministic, shared, non_separate, denominator)
    nodes: list[Node] = []
    for node, count in zip(network.nodes, row_counts, strict=True):
        progress.report("drawing a network", len(nodes), len(network))
        nodes.append(sampler.node(node, count))
    if max_choices is not None:
        nodes = _thinned(sampler.rng, nodes, _span(max_choices, "max_choices")[1])
    return Network.trusted(nodes)


def _generator(seed: Seed) -> random.Random:
    return seed if isinstance(seed, random.Random) else random.Random(seed)


def _span(count: Count, name: str) -> tuple[int, int]:
    least, most = count if isinstance(count, tuple | list) else (count, count)
    if type(least) is not int or type(most) is not int:
        raise TypeError(f"{name} must be a whole number, got {count!r}")
    if not 1 <= least <= most:
        raise InputError(f"{name} must be at least 1, and a pair must rise; got {count}")
    return least, most


def _polytree(rng: random.Random, count: int, max_parents: int) -> list[list[int]]:
    """Each node's parents, with the nodes numbered parents first."""
    parents: list[list[int]] = [[] for _ in range(count)]
    for new in range(1, count):
        old = rng.randrange(new)
        if len(parents[old]) < max_parents and rng.random() < 0.5:
            parents[old].append(new)
        else:
            parents[new].append(old)
    numbers = {node: number for number, node in enumerate(topological_order(dict(enumerate(parents))))}
    return [[numbers[parent] for parent in parents[node]] for node in numbers]


def _add_arcs(rng: random.Random, parents: list[list[int]], count: int, max_parents: int) -> None:
    room = [min(child, max_parents) - len(own) for child, own in enumerate(parents)]
    if not any(room):
        return
    for child in rng.sample(range(len(parents)), min(count, sum(room)), counts=room):
        while (parent := rng.randrange(child)) in parents[child]:
            pass
        parents[child].append(parent)


@dataclass
class _Sampler:
    rng: random.Random
    vertices: tuple[int, int]
    zeros: float
    deterministic: float
    shared: float
    non_separate: float
    denominator: int

    def node(self, skeleton: Node, row_count: int) -> Node:
        heading = skeleton.name, skeleton.states, skeleton.parents
        earlier: list[Distribution] = []
        if row_count > 1 and self.rng.random() < self.non_separate:
            count = self.rng.randint(*self.vertices)
            options = [self._points(skeleton.size, count, earlier) for _ in range(row_count)]
            return whole_tables(skeleton, zip(*options, strict=True), CredalSet.trusted)
        draws = (self._points(skeleton.size, self.rng.randint(*self.vertices), earlier) for _ in range(row_count))
        return Node(*heading, tuple(CredalSet.trusted(extreme_points(points)) for points in draws))

    def _points(self, size: int, count: int, earlier: list[Distribution]) -> list[Distribution]:
        rng = self.rng
        if rng.random() < self.deterministic:
            return [self._on(size, [rng.randrange(size)])] * count
        points = [
            rng.choice(earlier) if earlier and rng.random() < self.shared else self._fresh(size) for _ in range(count)
        ]
        earlier += points
        return points

    def _fresh(self, size: int) -> Distribution:
        support = [state for state in range(size) if not self.zeros or self.rng.random() >= self.zeros]
        return self._on(size, support or [self.rng.randrange(size)])

    def _on(self, size: int, support: Sequence[int]) -> Distribution:
        cuts: set[int] = {0, self.denominator}
        while len(cuts) <= len(support):
            cuts.add(self.rng.randrange(self.denominator))
        point = [ZERO] * size
        for state, (start, end) in zip(support, pairwise(sorted(cuts)), strict=True):
            point[state] = mpq(end - start, self.denominator)
        return tuple(point)


def _thinned(rng: random.Random, nodes: list[Node], budget: int) -> list[Node]:
    """The nodes with at most `budget` vertex choices. The sets that keep their vertices are picked at random."""
    kept = [[len(node.tables)] if node.tables else [len(row.vertices) for row in node.rows] for node in nodes]
    places = [(counts, index) for counts in kept for index in range(len(counts))]
    rng.shuffle(places)
    for counts, index in places:
        counts[index] = min(counts[index], budget)
        budget //= counts[index]
    return [
        whole_tables(node, node.tables[: counts[0]], CredalSet.trusted)
        if node.tables
        else replace(
            node, rows=tuple(CredalSet.trusted(row.vertices[:n]) for row, n in zip(node.rows, counts, strict=True))
        )
        for node, counts in zip(nodes, kept, strict=True)
    ]
