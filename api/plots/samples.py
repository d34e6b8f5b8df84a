"""A sampler's draws against the truth."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from exactprob.plots.canvas import BLUE, INK, ORANGE, PALE_BLUE, Picture, label, wrapped
from exactprob.samples.checks import Check, Sample
from exactprob.samples.judging import Judgement, SampleReport
from exactprob.support.errors import InputError, suggestion

_COLUMNS = 3
_MOST_PANELS = 12
_MOST_STEPS = 500
_LEAST_MASS_SHOWN = 0.9


def draw_samples(report: SampleReport, ax: Axes | None = None, *, of: str | None = None) -> Axes:
    """A panel for each result, failures first. Each proved value has a bar over the range that passes."""
    names = sorted(report.results, key=lambda name: report.results[name].outcome == "pass")[:_MOST_PANELS]
    if of is not None:
        if of not in report.results:
            raise InputError(f"there is no result {of!r}{suggestion(str(of), report.results)}")
        names = [of]
    if ax is not None and len(names) > 1:
        raise InputError("your own axes hold one result; name it with of=")
    rows, columns = math.ceil(len(names) / _COLUMNS), min(len(names), _COLUMNS)
    if ax is None:
        figure = Picture(figsize=(1.2 + 4 * columns, 3.4 * rows), layout="constrained")
        panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(names))]
    else:
        panels = [ax]
    for name, panel in zip(names, panels, strict=True):
        _draw_result(name, report.results[name], panel)
    return panels[0]


def _draw_result(name: str, result: Judgement, ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    verdict = result.cause or f"passes, with {result.effective_draws:,.0f} effective draws"
    ax.set_title(wrapped(f"{name}: {verdict}", 50), fontsize=9)
    if result.sample is None:
        ax.set_axis_off()
        return
    masses = [check for check in result.checks if check.quantity.startswith(f"P({name} = ")]
    cdf = [check for check in result.checks if check.quantity.startswith(f"P({name} <= ")]
    if masses and (not cdf or sum(check.expected for check in masses) > _LEAST_MASS_SHOWN):
        ax.bar(range(len(masses)), [check.got for check in masses], color=PALE_BLUE, label="draws")
        ax.set_xticks(range(len(masses)), [label(str(check.at), 12) for check in masses], fontsize=8)
        ax.set(xlabel=label(name), ylabel="probability")
        _draw_truths(range(len(masses)), masses, ax)
    elif cdf:
        points = np.array([check.at for check in cdf], float)
        _draw_cumulative(result.sample, points.min(), points.max(), ax)
        ax.set(xlabel=label(name), ylabel="cumulative probability")
        _draw_truths(points.tolist(), cdf, ax)
    else:
        # Draws that are too few to judge are best understood from their course.
        stride = 1 + result.sample.values.shape[1] // (4 * _MOST_STEPS)
        chains = result.sample.values[:_MOST_PANELS, ::stride]
        ax.plot(stride * np.arange(chains.shape[1]), chains.T, linewidth=0.6)
        ax.set(xlabel="draw", ylabel=label(name))


def _draw_cumulative(sample: Sample, low: float, high: float, ax: Axes) -> None:
    order = np.argsort(sample.values, axis=None)
    shares = np.concatenate([[0], np.cumsum(sample.weights.flat[order]) / sample.weights.sum()])
    margin = (high - low) / 8 or 1
    points = np.linspace(low - margin, high + margin, _MOST_STEPS)
    ax.plot(points, shares[np.searchsorted(sample.values.flat[order], points, "right")], color=BLUE, label="draws")


def _draw_truths(places: Sequence[float], checks: Sequence[Check], ax: Axes) -> None:
    for passes, colour, text in ((True, INK, "proved"), (False, ORANGE, "proved, and missed")):
        if own := [(x, check) for x, check in zip(places, checks, strict=True) if check.passes == passes]:
            reach = np.array([(c.expected - c.least, c.most - c.expected) for _, c in own]).T.clip(0)
            heights = [check.expected for _, check in own]
            ax.errorbar([x for x, _ in own], heights, reach, fmt="o", markersize=3, capsize=3, color=colour, label=text)
    ax.legend(frameon=False, fontsize=8)
