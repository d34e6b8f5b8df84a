"""The work of `exactprob infer`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from exactprob.cli.running import Outcome
from exactprob.programs.inference import infer
from exactprob.programs.results.posterior import Posterior
from exactprob.reports.comparison import REFERENCE_DIGITS, compared
from exactprob.reports.posterior_document import Wanted, posterior_document
from exactprob.reports.posteriors import report_of
from exactprob.reports.tables import Document, Style, render
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import time_limited
from exactprob.support.workers.serving import stop_the_clock


class Request(NamedTuple):
    program: str
    settings: dict[str, str]
    data: dict[str, str]
    variable: str | None
    limit: int | None
    unroll: int | None
    mode: str
    compare: bool
    plot: str | None
    span: tuple[str, str] | None


def answer(given: Mapping[str, Any], style: Style, seconds: float) -> Outcome:
    """`given` has the command's parameters by name."""
    wanted = Wanted(**{name: given[name] for name in Wanted._fields})
    request = Request(**{name: given[name] for name in Request._fields})
    data = read_data(request.data)

    def solve(**chosen: Any) -> Posterior:
        posterior = infer(Path(request.program), settings=request.settings, data=data, time_limit=seconds, **chosen)
        return posterior if request.variable is None else posterior.marginal(request.variable)

    mode = "exact" if request.compare and request.mode == "float" else request.mode
    digits = max(style.digits, REFERENCE_DIGITS) if request.compare and mode == "certified" else style.digits
    posterior = solve(mode=mode, digits=digits, limit=request.limit, unroll=request.unroll)
    # A loop that was cut off has had its time, and what it left is read in the supervisor's grace.
    with time_limited(
        None if posterior.values.is_cut_off else seconds and max(seconds - posterior.values.seconds, 1e-3)
    ):
        document = posterior_document(posterior, wanted)
        if request.compare:
            document = _beside_floats(document, posterior, solve, wanted)
    text = render(report_of(document, style), style)
    stop_the_clock()
    try:
        if request.plot is not None:
            posterior.plot(request.plot, span=request.span)
    except ExactProbError as error:
        return Outcome(text, document["notes"], failure=error)
    return Outcome(text, document["notes"])


def read_data(sources: dict[str, str]) -> dict[str, Any]:
    """The lists that --data names."""
    if not sources:
        return {}
    from exactprob.notation.csv_files import read_selection

    return {name: read_selection(*_file_and_column(source)) for name, source in sources.items()}


def _file_and_column(source: str) -> tuple[str, str | None]:
    """FILE or FILE:COLUMN, where either may hold a colon: the file is the longest start that exists."""
    colons = [index for index, character in enumerate(source) if character == ":"]
    end = next((end for end in (len(source), *reversed(colons)) if os.path.exists(source[:end])), len(source))
    return source[:end], source[end + 1 :] or None


def _beside_floats(document: Document, exact: Posterior, solve: Callable[..., Posterior], wanted: Wanted) -> Document:
    if exact.parameters or exact.values.is_cut_off:
        cause = "the program has free parameters" if exact.parameters else "a loop has no exact solution"
        return document | {"notes": [*document["notes"], f"there is nothing to compare: {cause}"]}
    limit = exact.values.limit if document.get("masses") and not exact.values.is_joint else exact.values.options.limit
    numeric = wanted._replace(quantiles=(), intervals=(), gf=False, pmf=False, density=False, trace=False)
    try:
        return compared(document, posterior_document(solve(mode="float", raw=True, limit=limit), numeric))
    except ExactProbError as error:
        return document | {"notes": [*document["notes"], f"there is nothing to compare: in float mode, {error}"]}
