"""A layered layout of an acyclic graph, after Sugiyama, Tagawa and Toda (1981). Nodes are numbers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise
from statistics import fmean
from typing import NamedTuple

_SWEEPS = 12
_GAP = 0.22
_BEND_GAP = 0.1


class Layout(NamedTuple):
    """`routes` lists the points that each arc passes. Points past the nodes are bends, one for each layer crossed."""

    x: list[float]
    layer: list[int]
    routes: list[list[int]]


def layers_of(parents: Sequence[Sequence[int]]) -> list[int]:
    """A layer for each node, below those of its parents, which must come before it."""
    layer: list[int] = []
    children: list[list[int]] = [[] for _ in parents]
    for node, above in enumerate(parents):
        layer.append(max((layer[parent] + 1 for parent in above), default=0))
        for parent in above:
            children[parent].append(node)
    for node in reversed(range(len(parents))):
        if len(children[node]) > len(parents[node]):
            layer[node] = min(layer[child] for child in children[node]) - 1
    return layer


def lay_out(parents: Sequence[Sequence[int]], widths: Sequence[float]) -> Layout:
    """Places at which no two nodes overlap, no arc crosses a node, and few arcs cross each other."""
    layer, routes = layers_of(parents), []
    for node, above in enumerate(parents):
        for parent in above:
            crossed = range(layer[parent] + 1, layer[node])
            routes.append([parent, *range(len(layer), len(layer) + len(crossed)), node])
            layer += crossed
    up: list[list[int]] = [[] for _ in layer]
    down: list[list[int]] = [[] for _ in layer]
    for route in routes:
        for higher, lower in pairwise(route):
            up[lower].append(higher)
            down[higher].append(lower)
    rows: list[list[int]] = [[] for _ in range(max(layer) + 1)]
    for point, depth in enumerate(layer):
        rows[depth].append(point)
    rows = _untangled(rows, up, down)
    room = [width + _GAP for width in widths] + [_BEND_GAP] * (len(layer) - len(widths))
    x = [0.0] * len(layer)
    for sweep in range(3 * _SWEEPS):
        for row in rows[:: -1 if sweep % 2 else 1]:
            wishes = [fmean(x[other] for other in up[point] + down[point] or [point]) for point in row]
            for point, place in zip(row, _spread(wishes, [room[point] for point in row]), strict=True):
                x[point] = place
    return Layout(x, layer, routes)


def _untangled(rows: list[list[int]], up: list[list[int]], down: list[list[int]]) -> list[list[int]]:
    """The order with the fewest crossings that sorting by the neighbours' mean position reaches."""
    position = {point: (index + 0.5) / len(row) for row in rows for index, point in enumerate(row)}
    found = []
    for sweep in range(_SWEEPS):
        arcs = [[(position[point], position[other]) for point in row for other in down[point]] for row in rows]
        crossings = sum((a - c) * (b - d) < 0 for gap in arcs for (a, b), (c, d) in combinations(gap, 2))
        found.append((crossings, [list(row) for row in rows]))
        neighbours, step = (down, -1) if sweep % 2 else (up, 1)
        for row in rows[::step]:
            row.sort(key=lambda point: fmean(position[other] for other in neighbours[point] or [point]))
            position.update((point, (index + 0.5) / len(row)) for index, point in enumerate(row))
    return min(found)[1]


def _spread(wishes: Sequence[float], room: Sequence[float]) -> list[float]:
    """The places nearest to the wishes that keep their order and their room, by pooling adjacent violators."""
    offsets = list(accumulate(((left + right) / 2 for left, right in pairwise(room)), initial=0.0))
    pools: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=False):
        mean, count = wish - offset, 1
        while pools and pools[-1][0] > mean:
            earlier, weight = pools.pop()
            mean, count = (earlier * weight + mean * count) / (weight + count), weight + count
        pools.append((mean, count))
    starts = (mean for mean, count in pools for _ in range(count))
    return [start + offset for start, offset in zip(starts, offsets, strict=False)]
