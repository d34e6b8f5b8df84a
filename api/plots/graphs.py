"""A network's graph. Lengths are in inches, so that a figure can be made as large as its labels need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from exactprob.credal.network import Network
from exactprob.plots.canvas import BLUE, GREY, INK, ORANGE, PALE_BLUE, PALE_ORANGE, label, new_axes
from exactprob.plots.layers import lay_out, layers_of
from exactprob.support.errors import InputError

Point = tuple[float, float]

FONT_POINTS = 10
HEIGHT = 0.36
LAYER_STEP = 0.85
MARGIN = 0.15
# Past these, names could not be read anyway, and each node becomes a dot.
MOST_NAMED_NODES = 250
MOST_BENDS = 4000
LARGEST_INCHES = 40


class Drawing(NamedTuple):
    boxes: dict[str, Bbox]
    routes: list[Path]
    links: list[tuple[str, str]]


def draw_network(
    network: Network,
    ax: Axes | None = None,
    *,
    positions: Mapping[str, Point] | None = None,
    squares: Iterable[str] = (),
) -> Axes:
    """Imprecise variables are shaded, and those in `squares` are drawn as decisions. `positions` may be in any unit."""
    square = {network[name].name for name in squares}
    number = {name: index for index, name in enumerate(network.order)}
    parents = [[number[parent] for parent in network[name].parents] for name in network.order]
    layer = layers_of(parents)
    if not network:
        raise InputError("the network has no variables to draw")
    if positions is not None:
        return _draw_named(network, _placed(network, positions), square, ax)
    bends = sum(layer[node] - layer[parent] - 1 for node, above in enumerate(parents) for parent in above)
    if len(network) <= MOST_NAMED_NODES and bends <= MOST_BENDS:
        return _draw_named(network, _layered(network.order, parents), square, ax)
    return _draw_dots(parents, layer, ax or new_axes(8, 6))


def _width(name: str) -> float:
    points = text_to_path.get_text_width_height_descent(label(name), FontProperties(size=FONT_POINTS), False)[0]
    return max(HEIGHT, points / 72 + 0.22)


def _box(x: float, y: float, width: float) -> Bbox:
    return Bbox.from_bounds(x - width / 2, y - HEIGHT / 2, width, HEIGHT)


def _layered(names: Sequence[str], parents: list[list[int]]) -> Drawing:
    widths = [_width(name) for name in names]
    x, layer, routes = lay_out(parents, widths)
    # Wide drawings have flat arcs, which need more room to be told apart.
    step = LAYER_STEP + min(0.4, (max(x) - min(x)) / 50)
    leaving, arriving = _ports(routes, 0, 1, x, widths), _ports(routes, -1, -2, x, widths)
    paths = []
    for index, route in enumerate(routes):
        stops = [leaving[index], *(x[bend] for bend in route[1:-1]), arriving[index]]
        corners = [(stops[0], -layer[route[0]] * step)]
        for depth, (start, end) in enumerate(pairwise(stops), layer[route[0]]):
            top, bottom = -depth * step - HEIGHT / 2, -(depth + 1) * step + HEIGHT / 2
            middle = (top + bottom) / 2
            corners += [(start, top), (start, middle), (end, middle + 0.08), (end, bottom + 0.08)]
        codes = [Path.MOVETO, *[Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * (len(stops) - 1), Path.LINETO]
        paths.append(Path([*corners, (stops[-1], corners[-1][1] - 0.08)], codes))
    boxes = {name: _box(x[node], -layer[node] * step, widths[node]) for node, name in enumerate(names)}
    return Drawing(boxes, paths, [])


def _ports(routes: list[list[int]], end: int, toward: int, x: list[float], widths: list[float]) -> dict[int, float]:
    """Where each route meets the node at one of its ends: spread along the node, in the order of their directions."""
    meeting = defaultdict(list)
    for index, route in sorted(enumerate(routes), key=lambda entry: x[entry[1][toward]]):
        meeting[route[end]].append(index)
    return {
        index: x[node] + (rank - (len(indices) - 1) / 2) * min(0.14, 0.8 * widths[node] / len(indices))
        for node, indices in meeting.items()
        for rank, index in enumerate(indices)
    }


def _placed(network: Network, positions: Mapping[str, Point]) -> Drawing:
    """The user's positions, enlarged until there is room for an arc between any two nodes."""
    places = {network[name].name: place for name, place in positions.items()}
    if missing := [name for name in network if name not in places]:
        raise InputError(f"`positions` has no place for the variable {missing[0]!r}")
    widths, closeness = {name: _width(name) for name in network}, []
    for (one, (x, y)), (other, (u, v)) in combinations(places.items(), 2):
        across = (widths[one] + widths[other]) / 2 + LAYER_STEP - HEIGHT
        closeness.append(max(abs(x - u) / across, abs(y - v) / LAYER_STEP))
        if not closeness[-1]:
            raise InputError(f"`positions` puts {one!r} and {other!r} in the same place")
    unit = min(closeness, default=1)
    boxes = {name: _box(x / unit, y / unit, widths[name]) for name, (x, y) in places.items()}
    return Drawing(boxes, [], [(parent, node.name) for node in network.nodes for parent in node.parents])


def _curvature(boxes: Mapping[str, Bbox], parent: str, child: str) -> tuple[float, Bbox]:
    """The gentlest bend with which an arc passes the fewest other nodes, and the room that it then takes."""
    start, end = (complex(*boxes[name].get_points().mean(axis=0)) for name in (parent, child))
    others = [box.padded(0.06) for name, box in boxes.items() if name not in (parent, child)]
    arcs = []
    for bend in (0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45, 0.6, -0.6):
        points = (start + (end - start) * (t - 2j * bend * t * (1 - t)) for t in (step / 20 for step in range(21)))
        trace = Path([(point.real, point.imag) for point in points])
        arcs.append((sum(trace.intersects_bbox(box, filled=False) for box in others), bend, trace))
        if not arcs[-1][0]:
            break
    _, bend, trace = min(arcs, key=lambda arc: arc[0])
    return bend, trace.get_extents()


def _draw_named(network: Network, drawing: Drawing, squares: set[str], ax: Axes | None) -> Axes:
    bends = [_curvature(drawing.boxes, *link) for link in drawing.links]
    reaches = [Path(route.vertices).get_extents() for route in drawing.routes]
    frame = Bbox.union([*drawing.boxes.values(), *reaches, *(reach for _, reach in bends)]).padded(MARGIN)
    if ax is None:
        shrink = min(1, LARGEST_INCHES / max(frame.size))
        ax = new_axes(max(frame.width * shrink, 3), frame.height * shrink + 0.35)
    room = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi
    scale = min(1.0, *(1.15 * room / frame.size))
    ax.set(xlim=frame.intervalx, ylim=frame.intervaly, aspect="equal")
    ax.set_axis_off()
    shapes = {}
    for name, box in drawing.boxes.items():
        edge, face = (ORANGE, PALE_ORANGE) if name in squares else (BLUE, PALE_BLUE)
        outline = "square,pad=0" if name in squares else f"round,pad=0,rounding_size={HEIGHT / 2}"
        face = "white" if network[name].is_precise else face
        shapes[name] = FancyBboxPatch(box.min, *box.size, boxstyle=outline, fc=face, ec=edge, lw=1.2 * scale, zorder=2)
        ax.add_artist(shapes[name])
        x, y = box.get_points().mean(axis=0)
        ax.text(x, y, label(name), size=FONT_POINTS * scale, ha="center", va="center_baseline", in_layout=False)
    arrow = partial(FancyArrowPatch, arrowstyle="-|>", mutation_scale=10 * scale, color=INK, lw=0.8 * scale)
    for route in drawing.routes:
        ax.add_artist(arrow(path=route, in_layout=False))
    for (parent, child), (bend, _) in zip(drawing.links, bends, strict=True):
        start, end = (drawing.boxes[name].get_points().mean(axis=0) for name in (parent, child))
        curve = partial(arrow, connectionstyle=f"arc3,rad={bend}", shrinkA=0, shrinkB=1)
        ax.add_artist(curve(start, end, patchA=shapes[parent], patchB=shapes[child]))
    return ax


def _draw_dots(parents: list[list[int]], layer: list[int], ax: Axes) -> Axes:
    rows = defaultdict(list)
    for node, depth in enumerate(layer):
        rows[depth].append(node)
    x: dict[int, float] = {}
    for _, row in sorted(rows.items()):
        row.sort(key=lambda node: sum(x[parent] for parent in parents[node]) / len(parents[node] or [0]))
        x.update((node, (rank + 0.5) / len(row)) for rank, node in enumerate(row))
    points = [(x[node], -depth) for node, depth in enumerate(layer)]
    arcs = [(points[parent], points[node]) for node, above in enumerate(parents) for parent in above]
    ax.add_collection(LineCollection(arcs, colors=GREY, linewidths=0.3, rasterized=True))
    ax.plot(*zip(*points, strict=True), ".", color=BLUE, markersize=3, rasterized=True)
    ax.set_title(f"{len(points):,} variables and {len(arcs):,} arcs, which point down")
    ax.set_axis_off()
    return ax
