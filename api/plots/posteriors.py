"""Pictures of the posterior of a program."""

from __future__ import annotations

import itertools
import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from exactprob.exact.closed.values import exact_value
from exactprob.exact.values import Enclosure, Value
from exactprob.plots.canvas import BLUE, ORANGE, PALE_BLUE, label, new_axes, new_panels
from exactprob.plots.curves import Curve, Span, draw_curves, parameters_of, steps
from exactprob.plots.intervals import Interval, draw_intervals
from exactprob.programs.results.posterior import Posterior
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.errors import InputError, suggestion

QUANTITIES = ("masses", "density", "ranges", "mean", "variance", "evidence")

_MOST_SEPARATE_BARS = 120
_MOST_PANELS = 24
# Masses at either end that are below this share of the highest would not show.
_INVISIBLE = 1e-4
_DEVIATIONS_SHOWN = 5
_DENSITY_POINTS = 301


def draw_posterior(posterior: Posterior, ax: Any = None, *, of: str | None = None, span: Span | None = None) -> Any:
    """The masses or the density. With a free parameter, they are drawn against it; `of` chooses another quantity."""
    values = posterior.values
    if values.is_joint and not values.program.parameters and (len(values.variables) > 2 or not values.has_masses):
        return _draw_marginals(posterior, ax, of, span)
    of = of or _natural_quantity(values)
    if of not in QUANTITIES:
        raise InputError(
            f"there is no picture of {of!r}{suggestion(of, QUANTITIES) or '; use ' + ', '.join(QUANTITIES)}"
        )
    if of == "ranges":
        return _draw_ranges(posterior, ax)
    if of == "density":
        return _draw_density(values, span, ax)
    if of == "masses" and not values.has_masses:
        raise InputError(f"{posterior.variable} is continuous, so it has no masses to draw")
    if of == "masses":
        curves = [Curve(f"P({posterior.variable} = {value})", mass, mass) for value, mass in values.masses.items()]
    else:
        curves = [Curve(of, value, value) for value in [getattr(values, of)] if value is not None]
    if not curves:
        raise InputError(f"there is nothing to draw: the result has no {of}")
    if values.program.parameters and parameters_of(curves):
        ranges = {declared.name: declared.range for declared in values.program.parameters}
        return draw_curves(curves, ranges, span, "probability", ax)
    if of != "masses":
        raise InputError(f"the {of} is one number; it can be drawn only against a parameter that it depends on")
    if values.is_joint:
        return _draw_joint(values, ax)
    is_by_count = list(values.masses) == list(range(len(values.masses)))
    return _draw_masses(values, span, ax) if is_by_count else _draw_by_value(values, span, ax)


def _draw_marginals(posterior: Posterior, ax: Axes | None, of: str | None, span: Span | None) -> Axes:
    keys = posterior.values.keys
    if ax is not None or len(keys) > _MOST_PANELS:
        raise InputError(f"each result needs a panel in a new picture, which holds {_MOST_PANELS}; draw a marginal")
    panels = new_panels(len(keys), 4.2, 3)
    for key, panel in zip(keys, panels, strict=True):
        draw_posterior(posterior.marginal(key), panel, of=of, span=span)
    return panels[0]


def _natural_quantity(values: PosteriorValues) -> str:
    parameters = values.program.parameters
    if values.has_masses:
        return "ranges" if len(parameters) > 1 and all(declared.range for declared in parameters) else "masses"
    return "mean" if parameters else "density"


def _ends(value: Value) -> tuple[float, float]:
    return (float(value.lower), float(value.upper)) if isinstance(value, Enclosure) else (float(value),) * 2


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def _draw_masses(values: PosteriorValues, span: Span | None, ax: Any) -> Any:
    ax = ax or new_axes(6.4, 3.6)
    lower, upper = zip(*map(_ends, values.masses.values()), strict=True)
    faint = _INVISIBLE * max(upper)
    visible = [value for value, mass in enumerate(upper) if not mass < faint]
    first, last = (0 if visible[0] <= len(visible) / 4 else visible[0]), visible[-1]
    layers = [(lower, BLUE, "proved")]
    if any(high - low > faint for low, high in zip(lower, upper, strict=True)):
        layers.insert(0, (upper, PALE_BLUE, "possible"))
    for heights, colour, name in layers:
        if last - first < _MOST_SEPARATE_BARS:
            ax.bar(range(first, last + 1), heights[first : last + 1], color=colour, label=name)
        else:
            edges = [value - 0.5 for value in range(first, last + 2)]
            ax.stairs(heights[first : last + 1], edges, fill=True, color=colour, label=name)
    if len(layers) > 1:
        ax.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    if span:
        ax.set_xlim(*(float(steps(span)[end]) for end in (0, -1)))
    ax.xaxis.set_major_locator(_whole_ticks())
    name, tail = label(values.variables[0]), _ends(values.tail)[1] if values.tail else 0
    beyond = f"   (up to {tail:.2g} of the mass is at {len(upper)} or more)" if tail > 0.01 else ""
    ax.set(xlabel=name + beyond, ylabel="probability", title=f"Posterior of {name}")
    return ax


def _draw_by_value(values: PosteriorValues, span: Span | None, ax: Axes | None) -> Axes:
    """Negative, fractional or sparse values stand at their places, and text in its order."""
    ax, name = ax or new_axes(6.4, 3.6), label(values.variables[0])
    heights = [_ends(mass)[0] for mass in values.masses.values()]
    if any(isinstance(value, str) for value in values.masses):
        ax.bar(range(len(heights)), heights, color=BLUE, tick_label=[label(str(value)) for value in values.masses])
    else:
        places = [float(exact_value(value)) for value in values.masses]
        gap = min((high - low for low, high in itertools.pairwise(places)), default=1)
        ax.bar(places, heights, 0.8 * max(gap, (places[-1] - places[0]) / (2 * _MOST_SEPARATE_BARS)), color=BLUE)
    if span:
        ax.set_xlim(*(float(steps(span)[end]) for end in (0, -1)))
    ax.set(xlabel=name, ylabel="probability", title=f"Posterior of {name}")
    return ax


def _draw_joint(values: PosteriorValues, ax: Any) -> Any:
    if len(values.variables) != 2:
        raise InputError("a joint picture shows two variables; draw a marginal")
    ax = ax or new_axes(5.6, 4.4)
    across, up = (list(values.marginal(key).masses) for key in values.keys)
    masses = values.masses
    grid = [[_ends(masses[x, y])[0] if (x, y) in masses else 0 for x in across] for y in up]
    image = ax.imshow(grid, origin="lower", aspect="auto", cmap="Blues", vmin=0, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="probability, at least" if values.is_cut_off else "probability")
    for axis, name, listed in zip((ax.xaxis, ax.yaxis), values.variables, (across, up), strict=True):
        axis.set_major_locator(_whole_ticks())
        axis.set_major_formatter(lambda at, _, own=listed: label(str(own[int(at)])) if 0 <= at < len(own) else "")
        axis.set_label_text(label(name))
    ax.set_title("Joint posterior")
    return ax


def _draw_ranges(posterior: Posterior, ax: Any) -> Any:
    if posterior.ranges is None or not posterior.ranges.masses:
        raise InputError("ranges are drawn for a discrete result, when every parameter has a range")
    name, masses = posterior.variable, posterior.ranges.masses.items()
    bars = [Interval(name, str(k), _ends(ends.least.value)[0], _ends(ends.greatest.value)[1]) for k, ends in masses]
    ax = draw_intervals(bars, ax)
    ax.set_title("Over the ranges of the parameters", fontsize=11)
    return ax


def _draw_density(values: PosteriorValues, span: Span | None, ax: Any) -> Any:
    if values.program.parameters:
        raise InputError("a density is drawn only once its parameters have numbers")
    density, across = values.density, [float(point) for point in steps(span or _bulk(values), _DENSITY_POINTS)]
    ax, name = ax or new_axes(6.4, 3.6), label(values.variables[0])
    ax.fill_between(across, density.heights(across), facecolor=PALE_BLUE, edgecolor=BLUE, linewidth=1.2)
    ax.set(xlabel=name, ylabel="density", title=f"Posterior of {name}")
    ax.set_ylim(bottom=0)
    if density.atoms:
        positions, masses = ([float(value) for value in column] for column in zip(*density.atoms, strict=True))
        beside = ax.twinx()
        beside.vlines(positions, 0, masses, color=ORANGE)
        beside.plot(positions, masses, "o", color=ORANGE)
        beside.set_ylabel("point mass", color=ORANGE)
        beside.set_ylim(bottom=0)
        beside.spines["top"].set_visible(False)
    return ax


def _bulk(values: PosteriorValues) -> Span:
    """The part of the support within a few standard deviations of the mean, or of the quartiles if tails are heavy."""
    if values.variance is None or math.isinf(variance := float(values.variance)):
        quartiles = map(values.quantile, ("1/4", "1/2", "3/4"))
        lower, centre, upper = (float(own if isinstance(own, Value) else exact_value(own)) for own in quartiles)
        reach = _DEVIATIONS_SHOWN * (upper - lower)
    else:
        centre, reach = float(values.mean or 0), _DEVIATIONS_SHOWN * math.sqrt(variance)
    low, high = values.density.support
    low, high = max(low, centre - reach), min(high, centre + reach)
    return (low, high) if low < high else (centre - 1, centre + 1)
