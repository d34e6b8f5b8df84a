"""The order in which nodes send their messages. Nodes are numbered with parents before children."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

Parents = Sequence[Sequence[int]]
Stage = list[int]

# A batch costs about as much overhead as this many table entries cost arithmetic.
_ENTRIES_PER_BATCH = 20_000
_FREE_BATCHES = 24
_MOST_STAGES = 64


def ancestry(parents: Parents, nodes: Iterable[int]) -> list[int]:
    """The nodes and all their ancestors, in order."""
    found = set(nodes)
    for node in range(max(found, default=-1), -1, -1):
        if node in found:
            found.update(parents[node])
    return sorted(found)


def is_forest(parents: Parents, nodes: Iterable[int]) -> bool:
    """Whether there is no undirected cycle among nodes that include their own ancestors."""
    leader = list(range(len(parents)))
    for node in nodes:
        for parent in parents[node]:
            while leader[parent] != parent:
                leader[parent] = leader[leader[parent]]
                parent = leader[parent]
            if parent == node:
                return False
            leader[parent] = node
    return True


def levels(parents: Parents, nodes: Iterable[int]) -> list[Stage]:
    """Nodes grouped by the longest path to them within `nodes`, so that each comes after its parents."""
    level: dict[int, int] = {}
    stages = defaultdict(list)
    for node in nodes:
        level[node] = depth = max([level.get(parent, -1) for parent in parents[node]], default=-1) + 1
        stages[depth].append(node)
    return list(stages.values())


def sweep(parents: Parents, nodes: Sequence[int]) -> list[Stage]:
    """The stages of one iteration around loops: the levels, folded onto each other where they are many and thin."""
    stages = levels(parents, nodes)
    degrees = [len(parents[node]) for node in nodes]
    batches = _FREE_BATCHES + sum(degree**2 << degree for degree in degrees) // _ENTRIES_PER_BATCH
    period = min(len(stages), _MOST_STAGES, max(2, batches // len(set(degrees))))
    return [[node for stage in stages[start::period] for node in stage] for start in range(period)]


class Pass(NamedTuple):
    """Messages along some arcs (parent, child). In each stage some nodes send to parents and some to children."""

    stages: list[tuple[Stage, Stage]]
    downward_arcs: set[tuple[int, int]]


def tree_passes(parents: Parents, nodes: Sequence[int], wanted: Collection[int]) -> tuple[Pass, Pass]:
    """The two passes over a forest: in to a root of each tree, and out from there to the wanted nodes only."""
    neighbours = {node: list(parents[node]) for node in nodes}
    for node in nodes:
        for parent in parents[node]:
            neighbours[parent].append(node)
    toward: dict[int, int] = {}
    rings: dict[int, Stage] = defaultdict(list)
    for root in (*sorted(wanted), *nodes):
        ring, distance = ([] if root in toward else [root]), 0
        toward.setdefault(root, root)
        while ring:
            rings[distance] += ring
            beyond = {far: near for near in ring for far in neighbours[near] if far not in toward}
            toward.update(beyond)
            ring, distance = list(beyond), distance + 1

    inward, outward = Pass([], set()), Pass([], set())
    # Every root is visited, because impossible evidence may show only there.
    on_path = {*wanted, *rings[0]}
    feeds_parent: set[int] = set()
    for distance in range(len(rings) - 1, -1, -1):
        ring = rings[distance]
        outward.stages.append(([n for n in ring if n in feeds_parent], [n for n in ring if n in on_path]))
        if not distance:
            break
        inward.stages.append(([n for n in ring if toward[n] < n], [n for n in ring if toward[n] > n]))
        for node in ring:
            near = toward[node]
            if near > node:
                inward.downward_arcs.add((node, near))
            if node in on_path:
                on_path.add(near)
                if near > node:
                    feeds_parent.add(near)
                else:
                    outward.downward_arcs.add((near, node))
    outward.stages.reverse()
    return inward, outward
