"""Results against a parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq
from matplotlib.axes import Axes

from exactprob.exact.rationals import RationalLike, to_rational
from exactprob.exact.values import Value
from exactprob.plots.canvas import label, new_axes
from exactprob.plots.sampling import sampled, symbols_in
from exactprob.support.errors import InputError

Span = tuple[RationalLike, RationalLike]

MOST_CURVES = 10
POINTS = 121


class Curve(NamedTuple):
    """A line, or a band if its ends differ."""

    name: str
    lower: Value
    upper: Value


def parameters_of(curves: Sequence[Curve]) -> list[str]:
    return sorted({name for curve in curves for end in {curve.lower, curve.upper} for name in symbols_in(end)})


def steps(span: Span, count: int = POINTS) -> list[mpq]:
    low, high = map(to_rational, span)
    if low >= high:
        raise InputError("the span of a picture must run from a lower number to a higher one")
    return [low + (high - low) * step / (count - 1) for step in range(count)]


def draw_curves(
    curves: Sequence[Curve], ranges: Mapping[str, Span | None], span: Span | None, quantity: str, ax: Axes | None = None
) -> Axes:
    """The parameter runs over `span`, or over its declared range, or from 0 to 1."""
    shown = curves[:MOST_CURVES]
    names = parameters_of(curves)
    if len(names) != 1:
        raise InputError(f"a picture can follow one parameter, and this result has {', '.join(names)}; fix the others")
    span = span or ranges.get(names[0])
    points = steps(span or (0, 1))
    across = [float(point) for point in points]
    ax, lines = ax or new_axes(7, 4), []
    for curve in shown:
        lower = sampled(curve.lower, names[0], points)
        lines += ax.plot(across, lower)
        if curve.upper != curve.lower:
            upper = sampled(curve.upper, names[0], points)
            ax.plot(across, upper, color=lines[-1].get_color())
            ax.fill_between(across, lower, upper, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if len(curves) > 1:
        title = f"the first {len(shown)} of {len(curves):,}" if len(shown) < len(curves) else None
        labels = [label(curve.name, 28) for curve in shown]
        ax.legend(lines, labels, title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    caveat = "" if span else " (no range is declared, so the program may not allow all of these)"
    ax.set(xlabel=label(names[0]) + caveat, ylabel=label(quantity if len(curves) > 1 else curves[0].name))
    ax.set_xlim(across[0], across[-1])
    ax.grid(color="#e6e6e6")
    ax.set_axisbelow(True)
    return ax
