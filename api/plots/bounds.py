"""Pictures of the answers to queries."""

from __future__ import annotations

import math

from gmpy2 import mpq
from matplotlib.axes import Axes

from exactprob.credal.inference.results import Bounds, QueryResult
from exactprob.plots.canvas import set_title
from exactprob.plots.curves import Curve, Span, draw_curves, parameters_of
from exactprob.plots.intervals import Interval, draw_intervals
from exactprob.reports.bounds import given_text

_KINDS = {
    "tight": "Exact bounds",
    "bracket": "Bracketed bounds",
    "inner": "Inner bounds",
    "outer": "Outer bounds",
    "none": "Approximate bounds",
}


def draw_query(result: QueryResult, ax: Axes | None = None, *, span: Span | None = None) -> Axes:
    entries = [(name, state, bounds) for name, states in result.bounds.items() for state, bounds in states.items()]
    return _draw(result, entries, ax, span, "probability")


def draw_bounds(bounds: Bounds, ax: Axes | None = None, *, span: Span | None = None) -> Axes:
    quantity = "probability" if bounds.quantity.startswith("P") else "expectation"
    return _draw(bounds, [("", bounds.quantity, bounds)], ax, span, quantity)


def _draw(
    answer: QueryResult | Bounds,
    entries: list[tuple[str, str, Bounds]],
    ax: Axes | None,
    span: Span | None,
    quantity: str,
) -> Axes:
    curves = [
        Curve(f"{name} = {state}" if name else state, bounds.lower_value, bounds.upper_value)
        for name, state, bounds in entries
    ]
    if parameters_of(curves):
        ax = draw_curves(curves, answer.parameters, span, quantity, ax)
    else:
        ax = draw_intervals([interval_of(*entry) for entry in entries], ax, quantity)
    given = f" given {text}" if (text := given_text(answer.evidence, answer.interventions)) else ""
    set_title(ax, _KINDS[answer.guarantee] + given)
    return ax


def interval_of(name: str, state: str, bounds: Bounds) -> Interval:
    low, high = bounds.inner or (math.nan, math.nan)
    inner = (float(low), float(high)) if bounds.guarantee == "bracket" else None
    ends = (end if isinstance(end, mpq) else float(end) for end in (bounds.lower, bounds.upper))
    bar = Interval(name, state, next(ends), next(ends), inner)
    if bounds.guarantee == "inner":
        return bar._replace(rounding="inward")
    return bar._replace(rounding="nearest") if bounds.guarantee == "none" else bar
