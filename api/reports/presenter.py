"""Finds the report and the picture of an object, for the methods of `Presentable` and `Drawable`."""

from __future__ import annotations

import base64
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from exactprob.exact.decimals import DEFAULT_DIGITS, checked_digits
from exactprob.exact.values import Value
from exactprob.plots.files import picture_kind
from exactprob.reports.tables import Report, Style, Table, render
from exactprob.support.errors import ExactProbError, require
from exactprob.support.files import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame

# By name, so that showing a posterior loads nothing about networks.
_REPORTS = {
    "Network": "exactprob.reports.networks:network_report",
    "CausalModel": "exactprob.reports.causal:model_report",
    "CredalSet": "exactprob.reports.networks:set_report",
    "Posterior": "exactprob.reports.posteriors:posterior_report",
    "QueryResult": "exactprob.reports.bounds:query_report",
    "Bounds": "exactprob.reports.bounds:bounds_report",
    "Decision": "exactprob.reports.analyses:decision_report",
    "Classification": "exactprob.reports.analyses:classification_report",
    "Explanation": "exactprob.reports.analyses:explanation_report",
    "Robustness": "exactprob.reports.analyses:robustness_report",
}
_PICTURES = {
    "Network": "exactprob.plots.graphs:draw_network",
    "CausalModel": "exactprob.plots.causal:draw_model",
    "CredalSet": "exactprob.plots.sets:draw_set",
    "Posterior": "exactprob.plots.posteriors:draw_posterior",
    "QueryResult": "exactprob.plots.bounds:draw_query",
    "Bounds": "exactprob.plots.bounds:draw_bounds",
    "SampleReport": "exactprob.plots.samples:draw_samples",
    "Decision": "exactprob.plots.analyses:draw_decision",
    "Classification": "exactprob.plots.analyses:draw_classification",
    "Explanation": "exactprob.plots.analyses:draw_explanation",
    "Robustness": "exactprob.plots.analyses:draw_robustness",
}


def _maker(makers: dict[str, str], subject: object) -> Callable[..., Any]:
    return pkgutil.resolve_name(
        next(makers[kind.__name__] for kind in type(subject).__mro__ if kind.__name__ in makers)
    )


def report_on(subject: object, style: Style) -> Report:
    return _maker(_REPORTS, subject)(subject, style)


def frame(subject: object) -> DataFrame:
    """The table that CSV has, with the numbers that users compute with."""
    pandas = require("pandas", "pandas")
    (table,) = (part for part in report_on(subject, Style("csv")).parts if isinstance(part, Table))
    rows = [[cell.number if isinstance(cell, Value) else cell for cell in row] for row in table.rows]
    return pandas.DataFrame(rows, columns=table.columns)


def written(subject: object, format: str, *, digits: int | None = None, full: bool = False, **options: object) -> str:
    digits = getattr(subject, "digits", DEFAULT_DIGITS) if digits is None else checked_digits(digits)
    if not isinstance(full, bool):
        raise TypeError(f"full must be True or False, not {full!r:.60}")
    style = Style(format, digits, full)
    report = _maker(_REPORTS, subject)(subject, style, **options)
    if format in ("text", "html") and report.document:
        # The command line has standard error for these.
        report = report._replace(parts=[*report.parts, *(f"Note: {note}" for note in report.document["notes"])])
    text = render(report, style)
    return text + _inline_picture(subject) if format == "html" else text


def _inline_picture(subject: object) -> str:
    try:
        figure = plot(subject, None)
    except ExactProbError:
        # Matplotlib is optional, and not every result has a picture. The tables say it all.
        return ""
    data = base64.b64encode(figure._repr_png_()).decode()
    return f'<img src="data:image/png;base64,{data}" width="{figure.get_figwidth() * 90:.0f}" alt="">\n'


def plot(subject: object, file: PathLike | None, *, title: str | None = None, **options: object) -> Any:
    require("matplotlib", "plot")
    from exactprob.plots.canvas import save, set_title

    if file is not None:
        picture_kind(file)
    ax = _maker(_PICTURES, subject)(subject, **options)
    if title is not None:
        set_title(ax, title, 12)
    if file is not None:
        save(ax.figure, file)
    return ax.figure
