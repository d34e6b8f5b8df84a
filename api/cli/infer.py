"""`exactprob infer`: the posterior of a program."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.notation.csv_files import read_selection
from exactprob.programs.inference import DEFAULT_TIME_LIMIT, infer
from exactprob.programs.results.posterior import Posterior
from exactprob.reports.comparison import REFERENCE_DIGITS, compared
from exactprob.reports.posterior_document import Wanted, posterior_document
from exactprob.reports.posteriors import report_of
from exactprob.reports.tables import Document, Style, render
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import time_limited
from exactprob.support.workers.serving import stop_the_clock

_NATURAL = click.IntRange(0)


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


def _repeated(flag: str, destination: str, metavar: str, help: str, type: Any = str) -> options.Decorator:
    return click.option(flag, destination, type=type, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


@click.command(short_help="The posterior of a program.")
@click.argument("program")
@options.set_option
@options.data_option
@click.option("--variable", metavar="X", help="Report on X instead of what the program returns.")
@click.option("--limit", type=_NATURAL, metavar="N", help="List the masses at 0 … N-1, or of the N likeliest values.")
@click.option("--no-probs", "masses", is_flag=True, flag_value=False, default=True, help="List no masses.")
@click.option("--joint", is_flag=True, help="The joint masses of a model's results, in place of each one's own.")
@click.option("--most-probable", is_flag=True, help="The most probable value, jointly for several results.")
@click.option("--unroll", type=_NATURAL, metavar="N", help="The passes of a loop that has no exact solution.")
@click.option("--gf", is_flag=True, help="The posterior generating function.")
@click.option("--derivative", type=_NATURAL, metavar="K", help="Its K-th derivative at 0.")
@click.option("--trace", is_flag=True, help="The generating function after each statement.")
@click.option("--pmf", is_flag=True, help="The mass as a formula, and the law's name if it has one.")
@click.option("--density", is_flag=True, help="The density of a continuous result.")
@_repeated("--moment", "moments", "K", "E[X^K].", _NATURAL)
@_repeated("--central-moment", "central_moments", "K", "E[(X - mean)^K].", _NATURAL)
@_repeated("--cdf", "cdf", "K", "P(X <= K).")
@_repeated("--quantile", "quantiles", "LEVEL", "The least k with P(X <= k) >= LEVEL.")
@_repeated("--interval", "intervals", "LEVEL", "The central credible interval, such as 0.95.")
@_repeated("--event", "events", "EVENT", "The probability of an event, such as 'X > 3 and Y = 0'.")
@_repeated("--expectation", "expectations", "VALUE", "The mean of an expression, such as 'max(X, Y)'.")
@options.result_options(DEFAULT_TIME_LIMIT)
def command(format: str, digits: int, full: bool, **given: Any) -> None:
    """The posterior of the program in the file PROGRAM: SGCL, PSI (.psi), or Python (FILE.py or FILE.py:MODEL)."""
    wanted = Wanted(**{name: given.pop(name) for name in Wanted._fields})
    request = Request(**given)
    work = partial(_answer, request, wanted, Style(format, digits, full), time_limit())
    advice = "try --mode certified or a lower --limit" if request.mode == "exact" else "try a lower --limit"
    run(work, advice=advice, watches_deadline=True)


def _answer(request: Request, wanted: Wanted, style: Style, seconds: float) -> Outcome:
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
