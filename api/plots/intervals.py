"""Lower and upper probabilities, as one bar for each state."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from gmpy2 import mpq
from matplotlib.axes import Axes

from exactprob.exact.decimals import DEFAULT_DIGITS, Rounding, decimal_text
from exactprob.exact.rationals import to_rational
from exactprob.plots.canvas import BLUE, GREY, INK, PALE_BLUE, label, new_axes, wrapped

MOST_BARS = 120
_BAR_INCHES = 0.27
_DIGITS = 4
_ROUNDINGS: dict[str, tuple[Rounding, Rounding]] = {
    "outward": ("down", "up"),
    "inward": ("up", "down"),
    "nearest": ("nearest", "nearest"),
}


class Interval(NamedTuple):
    """`inner` is the part that witnesses attain, where the ends are only bracketed; NaNs if there is no such part."""

    variable: str
    state: str
    lower: mpq | float
    upper: mpq | float
    inner: tuple[float, float] | None = None
    rounding: Literal["outward", "inward", "nearest"] = "outward"

    def figures(self) -> str:
        """The ends in four digits, rounded so that what they claim stays true.

        >>> Interval("", "", 0.0955067, 0.3773273).figures()
        '0.0955 to 0.3774'
        """
        if self.lower == self.upper:
            return _figure(self.lower, "nearest")
        below, above = _ROUNDINGS[self.rounding]
        for digits in range(_DIGITS, DEFAULT_DIGITS):
            ends = _figure(self.lower, below, digits), _figure(self.upper, above, digits)
            if self.rounding != "inward" or float(ends[0]) <= float(ends[1]):
                break
        return "{} to {}".format(*ends)


def _figure(end: mpq | float, rounding: Rounding, digits: int = _DIGITS) -> str:
    if isinstance(end, float) and not math.isfinite(end):
        return str(end)
    return decimal_text(to_rational(decimal_text(to_rational(end), digits, rounding)), digits)


def draw_intervals(intervals: Sequence[Interval], ax: Axes | None = None, quantity: str = "probability") -> Axes:
    shown = intervals[:MOST_BARS]
    names = [
        f"{label(bar.variable, 24)} = {label(bar.state, 20)}" if bar.variable else label(bar.state) for bar in shown
    ]
    if len(shown) == 1 and not shown[0].variable:
        names = [wrapped(shown[0].state, 30)]
    ax = ax or new_axes(7, 1.1 + _BAR_INCHES * sum(1 + name.count("\n") for name in names))
    rows = range(len(shown))
    lower, upper = [float(bar.lower) for bar in shown], [float(bar.upper) for bar in shown]
    inner = [bar.inner or ends for bar, ends in zip(shown, zip(lower, upper, strict=True), strict=True)]
    draw_bars = partial(ax.hlines, rows, linewidth=9, capstyle="butt")
    if inner != list(zip(lower, upper, strict=True)):
        draw_bars(lower, upper, color=PALE_BLUE, label="proved outer bounds")
        draw_bars(*zip(*inner, strict=True), color=BLUE, label="attained")
        ax.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    else:
        draw_bars(lower, upper, color=BLUE)
    # The marks keep an interval of no width visible.
    ax.plot([*lower, *upper], [*rows, *rows], "|", color=INK, markersize=12, clip_on=False)
    ax.set_yticks(rows, names)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    for row, bar in enumerate(shown):
        ax.text(1.02, row, bar.figures(), transform=ax.get_yaxis_transform(), va="center", size=9, color=INK)
        if row and bar.variable != shown[row - 1].variable:
            ax.axhline(row - 0.5, color=GREY, linewidth=0.4)
    if quantity == "probability":
        ax.set_xlim(-0.01, 1.01)
    ax.set_xlabel(quantity + (f" (the first {len(shown)} of {len(intervals):,} states)" if shown != intervals else ""))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#e6e6e6")
    ax.set_axisbelow(True)
    return ax
