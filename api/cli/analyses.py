"""What `decide`, `classify`, `most-probable` and `robustness` share: the output options, and running on a network."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypeAlias

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.cli.sources import Source
from exactprob.credal.analyses.rules import RULES
from exactprob.credal.network import Network
from exactprob.reports.presenter import report_on
from exactprob.reports.tables import Style, render
from exactprob.support.errors import ExactProbError, InputError
from exactprob.support.progress import time_limited
from exactprob.support.workers.serving import stop_the_clock

if TYPE_CHECKING:
    from exactprob.credal.analyses.classification import Classification
    from exactprob.credal.analyses.decisions import Decision
    from exactprob.credal.analyses.explanations import Explanation
    from exactprob.credal.analyses.robustness import Robustness

Analysis: TypeAlias = "Callable[[Network], Decision | Classification | Explanation | Robustness]"

rule_option = click.option(
    "--rule", type=options.OneOf(RULES), default="maximality", show_default=True, help="The decision rule."
)


class Output(NamedTuple):
    format: str
    digits: int
    full: bool
    plot: str | None


def output_options(seconds: float) -> options.Decorator:
    """The limits, with this default time, and the options of an Output, which the command receives as `output`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @options.digits_option
        @options.format_option
        @options.full_option
        @options.plot_option
        @options.limit_options(seconds)
        @wraps(command)
        def with_output(**arguments: object) -> None:
            command(output=Output._make(map(arguments.pop, Output._fields)), **arguments)

        return with_output

    return decorate


def analyse(source: Source, analysis: Analysis, output: Output, advice: str = "") -> NoReturn:
    """`analysis` must pickle. It runs under the command's time limit."""
    run(partial(_outcome, source, analysis, output, time_limit()), advice=advice, watches_deadline=True)


def _outcome(source: Source, analysis: Analysis, output: Output, seconds: float) -> Outcome:
    style, started = Style(output.format, output.digits, output.full), time.perf_counter()
    with time_limited(seconds):
        network = source.read()
        parse_seconds = time.perf_counter() - started
        result = analysis(network)
        made = report_on(result, style)
    stop_the_clock()
    assert made.document is not None
    made.document["seconds"]["parse"] = round(parse_seconds, 6)
    failure: ExactProbError | None = None
    if errors := list(getattr(result, "errors", {}).values()):
        failure = InputError(f"{len(errors):,} case(s) failed; the first: {errors[0]}")
    try:
        if output.plot is not None:
            result.plot(output.plot)
    except ExactProbError as error:
        failure = error
    return Outcome(render(made, style), result.notes, failure=failure)
