"""Lower and upper probabilities, as one bar for each state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from exactprob.plots.canvas import BLUE, GREY, INK, PALE_BLUE, label, new_axes

MOST_BARS = 120
_BAR_INCHES = 0.27


class Interval(NamedTuple):
    """`inner` is the part that witnesses attain, where the ends are only bracketed; NaNs if there is no such part."""

    variable: str
    state: str
    lower: float
    upper: float
    inner: tuple[float, float] | None = None


def draw_intervals(intervals: Sequence[Interval], ax: Any = None, quantity: str = "probability") -> Any:
    shown = intervals[:MOST_BARS]
    ax = ax or new_axes(7, 1.1 + _BAR_INCHES * len(shown))
    rows = range(len(shown))
    lower, upper = [bar.lower for bar in shown], [bar.upper for bar in shown]
    inner = [bar.inner or (bar.lower, bar.upper) for bar in shown]
    bar_style = {"linewidth": 9, "capstyle": "butt"}
    if inner != list(zip(lower, upper, strict=True)):
        ax.hlines(rows, lower, upper, color=PALE_BLUE, label="proved outer bounds", **bar_style)
        ax.hlines(rows, *zip(*inner, strict=True), color=BLUE, label="attained", **bar_style)
        ax.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    else:
        ax.hlines(rows, lower, upper, color=BLUE, **bar_style)
    # The marks keep an interval of no width visible.
    ax.plot([*lower, *upper], [*rows, *rows], "|", color=INK, markersize=12, clip_on=False)
    names = [
        f"{label(bar.variable, 24)} = {label(bar.state, 20)}" if bar.variable else label(bar.state) for bar in shown
    ]
    ax.set_yticks(rows, names)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    for row, bar in enumerate(shown):
        figures = f"{bar.lower:.4g}" if bar.lower == bar.upper else f"{bar.lower:.4g} to {bar.upper:.4g}"
        ax.text(1.02, row, figures, transform=ax.get_yaxis_transform(), va="center", size=9, color=INK)
        if row and bar.variable != shown[row - 1].variable:
            ax.axhline(row - 0.5, color=GREY, linewidth=0.4)
    if quantity == "probability":
        ax.set_xlim(-0.01, 1.01)
    ax.set_xlabel(quantity + (f" (the first {len(shown)} of {len(intervals):,} states)" if shown != intervals else ""))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#e6e6e6")
    ax.set_axisbelow(True)
    return ax
