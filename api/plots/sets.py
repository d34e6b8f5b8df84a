"""A credal set: in its triangle if it has three states, and otherwise as an interval for each state."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

from matplotlib.axes import Axes

from exactprob.credal.sets import CredalSet
from exactprob.plots.canvas import BLUE, INK, PALE_BLUE, label, new_axes
from exactprob.plots.intervals import Interval, draw_intervals
from exactprob.support.errors import InputError

_TOP = math.sqrt(3) / 2
_GRID_LINES = 10


def draw_set(credal_set: CredalSet, ax: Axes | None = None, *, states: Sequence[str] | None = None) -> Axes:
    names = [str(name) for name in (range(credal_set.size) if states is None else states)]
    if len(names) != credal_set.size:
        raise InputError(f"the set has {credal_set.size} states, and `states` has {len(names)} names")
    try:
        vertices = [[float(entry) for entry in vertex] for vertex in credal_set.vertices]
    except TypeError:
        raise InputError("a set with free parameters cannot be drawn; give them values first") from None
    if credal_set.size == 3:
        return _draw_triangle(vertices, names, ax or new_axes(4.4, 4.2))
    columns = zip(names, zip(*vertices, strict=True), strict=True)
    return draw_intervals([Interval("", name, min(column), max(column)) for name, column in columns], ax)


def _point(distribution: Sequence[float]) -> tuple[float, float]:
    return distribution[1] + distribution[2] / 2, distribution[2] * _TOP


def _draw_triangle(vertices: list[list[float]], names: list[str], ax: Axes) -> Axes:
    for step in range(1, _GRID_LINES):
        share = step / _GRID_LINES
        ends = (share, 1 - share, 0), (share, 0, 1 - share)
        for turn in range(3):
            ax.plot(
                *zip(*(_point(end[turn:] + end[:turn]) for end in ends), strict=True), c="#e2e2e2", lw=0.6, zorder=0
            )
    ax.fill([0, 1, 0.5], [0, 0, _TOP], fill=False, ec=INK, lw=1)
    points = [_point(vertex) for vertex in vertices]
    middle_x, middle_y = map(fmean, zip(*points, strict=True))
    points.sort(key=lambda point: math.atan2(point[1] - middle_y, point[0] - middle_x))
    ax.fill(*zip(*points, strict=True), fc=PALE_BLUE, ec=BLUE, lw=1.5, alpha=0.85)
    ax.plot(*zip(*points, strict=True), "o", color=BLUE, markersize=5)
    corners = (-0.04, -0.04, "left", "top"), (1.04, -0.04, "right", "top"), (0.5, _TOP + 0.03, "center", "bottom")
    for name, (x, y, across, down) in zip(names, corners, strict=True):
        ax.text(x, y, f"P({label(name, 16)}) = 1", ha=across, va=down)
    ax.set(xlim=(-0.06, 1.06), ylim=(-0.12, _TOP + 0.11), aspect="equal")
    ax.set_axis_off()
    return ax
