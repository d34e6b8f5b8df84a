"""`exactprob causal`: bounds on an effect or a counterfactual, from a CSV file and a graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.cli.sources import arcs_option, cells_of, counts_option, declared_states, graph_of, states_option
from exactprob.credal.causal.model import CausalModel, causal_model, had
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.inference.results import Bounds
from exactprob.reports.bounds import bounds_report
from exactprob.reports.causal import model_report
from exactprob.reports.tables import Style, render
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import time_limited
from exactprob.support.workers.serving import stop_the_clock


class Request(NamedTuple):
    data: str
    arcs: Sequence[str]
    confounded: Sequence[str]
    states: dict[str, str]
    counts: str | None
    effect: tuple[str, str] | None
    treated: str | None
    control: str | None
    state: str | None
    had: Sequence[tuple[str, str]]
    given: Sequence[str]
    plot: str | None


@click.command(short_help="Bounds on a causal effect or a counterfactual.")
@click.argument("data", metavar="DATA.csv")
@arcs_option
@click.option("--confounded", multiple=True, metavar="X,Y", help="Variables with a hidden cause. May be repeated.")
@states_option
@counts_option
@click.option("--effect", nargs=2, metavar="CAUSE OUTCOME", help="Ask for the average effect.")
@click.option("--treated", metavar="STATE", help="The state of CAUSE whose effect it is.  [default: 1, True or yes]")
@click.option("--control", metavar="STATE", help="The state that it is compared with.  [default: 0, False or no]")
@click.option("--state", metavar="STATE", help="The state of OUTCOME that counts.  [default: 1, True or yes]")
@click.option(
    "--had",
    nargs=2,
    multiple=True,
    metavar="ACTION EVENT",
    help="Ask for the probability of EVENT had ACTION been taken; each is like X=1 or X=1,Z=0. May be repeated.",
)
@click.option("--given", "--evidence", multiple=True, metavar="X=STATE", help="What was observed. May be repeated.")
@options.digits_option
@options.format_option
@options.full_option
@options.plot_option
@options.limit_options(DEFAULT_TIME_LIMIT)
def command(format: str, digits: int, full: bool, **given: object) -> None:
    """Bounds that hold in every causal model with this graph that produces the frequencies in DATA.csv.

    Several --had ask for all their events together. Without a question, the model is checked and described.
    """
    request = Request._make(map(given.get, Request._fields))
    if not request.arcs:
        raise click.UsageError("give the graph with --arcs, such as 'Z->X->Y'")
    if request.effect and request.had:
        raise click.UsageError("--effect and --had ask different questions; give one of them")
    if not request.effect and (request.treated, request.control, request.state) != (None, None, None):
        raise click.UsageError("--treated, --control and --state belong to --effect")
    if request.given and not (request.effect or request.had):
        raise click.UsageError("--given needs a question: --effect or --had")
    run(partial(_answer, request, Style(format, digits, full), time_limit()), watches_deadline=True)


def _answer(request: Request, style: Style, seconds: float) -> Outcome:
    with time_limited(seconds):
        groups = [cells_of(group, "--confounded") for group in request.confounded]
        states = declared_states(request.states)
        model = causal_model(graph_of(request.arcs), request.data, groups, states=states, counts=request.counts)
        bounds = _bounds(request, model)
    stop_the_clock()
    text = render(model_report(model, style) if bounds is None else bounds_report(bounds, style), style)
    try:
        if request.plot is not None:
            (model if bounds is None else bounds).plot(request.plot)
    except ExactProbError as error:
        return Outcome(text, model.notes, failure=error)
    return Outcome(text, model.notes)


def _bounds(request: Request, model: CausalModel) -> Bounds | None:
    def assigned(items: Sequence[str], flag: str) -> dict[str, str]:
        return options.assigned(items, "X=STATE", flag, model.parents.__contains__)

    given = assigned(request.given, "--given")
    if request.effect:
        return model.effect(
            *request.effect,
            treated=request.treated,
            control=request.control,
            state=request.state,
            given=given,
            time_limit=None,
        )
    events = [had(*(assigned(cells_of(part, "--had"), "--had") for part in pair)) for pair in request.had]
    return model.probability(*events, given=given, time_limit=None) if events else None
