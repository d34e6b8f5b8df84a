"""Pictures of decisions, classifications, explanations and robustness."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from exactprob.plots.bounds import interval_of
from exactprob.plots.canvas import BLUE, GREY, ORANGE, PALE_BLUE, PALE_ORANGE, label, new_axes, set_title
from exactprob.plots.intervals import Interval, draw_intervals
from exactprob.reports.analyses import VERDICTS, robustness_text

if TYPE_CHECKING:
    from exactprob.credal.analyses.classification import Classification
    from exactprob.credal.analyses.decisions import Decision
    from exactprob.credal.analyses.explanations import Explanation
    from exactprob.credal.analyses.robustness import Robustness

_MOST_SETS = 30
_MOST_STATES = 12


def draw_decision(decision: Decision, ax: Axes | None = None) -> Axes:
    names = {action: f"{action!s:.26} ({VERDICTS[verdict]})" for action, verdict in decision.verdicts.items()}
    bars = [interval_of("", names[action], bounds) for action, bounds in decision.utilities.items()]
    ax = draw_intervals(bars, ax, "expected utility")
    for tick, verdict in zip(ax.get_yticklabels(), decision.verdicts.values(), strict=False):
        if verdict is False:
            tick.set_color(GREY)
    set_title(ax, f"Actions under {decision.rule}")
    return ax


def draw_classification(result: Classification, ax: Axes | None = None) -> Axes:
    """The number of cases for each predicted set, split by whether the set holds the label."""
    sets = Counter(result.predictions).most_common(_MOST_SETS)
    pairs = zip(result.predictions, result.labels, strict=True)
    outcomes = Counter((z, None if z is None or truth is None else truth in z) for z, truth in pairs)
    ax = ax or new_axes(7, 1.5 + 0.27 * len(sets))
    rows, left = range(len(sets)), [0] * len(sets)
    for outcome, color, name in (True, BLUE, "holds the label"), (False, ORANGE, "misses it"), (None, GREY, "no label"):
        if any(widths := [outcomes[classes, outcome] for classes, _ in sets]):
            ax.barh(rows, widths, left=left, color=color, label=name)
            left = [start + width for start, width in zip(left, widths, strict=True)]
    ax.set_yticks(rows, [label("failed" if classes is None else " | ".join(classes)) for classes, _ in sets])
    ax.set_ylim(len(sets) - 0.4, -0.6)
    ax.set_xlabel("cases")
    if any(outcome is not None for _, outcome in outcomes):
        ax.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    set_title(ax, f"Predictions of {result.target} under {result.rule}")
    return ax


def draw_explanation(result: Explanation, ax: Axes | None = None) -> Axes:
    states = [f"{name} = {state}" for name, state in result.states.items()]
    more = f" and {len(states) - _MOST_STATES:,} more" * (len(states) > _MOST_STATES)
    probability = result.probability
    ax = draw_intervals([Interval("", ", ".join(states[:_MOST_STATES]) + more, probability, probability)], ax)
    set_title(ax, "The most probable states")
    return ax


def draw_robustness(result: Robustness, ax: Axes | None = None) -> Axes:
    ax = ax or new_axes(7, 1.9)
    lower, upper = float(result.lower), float(result.upper)
    end = min(1.0, 2 * upper or 0.1)
    spans = (
        (0.0, lower, PALE_BLUE, "dominates"),
        (lower, upper, GREY, "not known"),
        (upper, end, PALE_ORANGE, "does not"),
    )
    for start, stop, color, name in spans:
        if start < stop:
            ax.axvspan(start, stop, color=color, label=name, linewidth=0)
    ax.set(xlim=(0, end), yticks=[], xlabel="ε of contamination")
    ax.spines["left"].set_visible(False)
    ax.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    set_title(ax, robustness_text(result))
    return ax
