"""`exactprob query`: lower and upper posteriors in a network."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import click
from gmpy2 import mpq

from exactprob.cli import options
from exactprob.cli.givens import Given, given_options, listed_states
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.cli.sources import Source, source_argument, spare_inputs
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT, expectation, probability, query
from exactprob.credal.inference.results import CERTIFICATE_SECONDS, METHODS, Bounds, QueryResult
from exactprob.credal.network import Network
from exactprob.exact.rationals import parse_rational
from exactprob.reports.bounds import bounds_document, query_document, report_of
from exactprob.reports.comparison import compared
from exactprob.reports.tables import Document, Style, render
from exactprob.support.errors import ExactProbError, InputError
from exactprob.support.workers.serving import stop_the_clock

WITNESS_FORMATS = ("json", "bif", "xmlbif", "bayes")
# With --compare, the part of the time limit that the run in floats may use.
_FLOAT_SHARE = 0.25


class Request(NamedTuple):
    source: Source
    targets: Sequence[str]
    event: Sequence[str]
    expected: str | None
    values: Sequence[str]
    given: Given
    method: str
    max_iterations: int | None
    mode: str
    compare: bool
    witness: str | None
    witness_format: str
    certificate: str | None
    plot: str | None
    span: tuple[str, str] | None


@click.command(short_help="Lower and upper posteriors in a network.")
@click.option("--target", "targets", multiple=True, metavar="X", help="May be repeated.  [default: all unobserved]")
@click.option(
    "--event",
    multiple=True,
    metavar="X=STATE",
    help="Ask for one probability: that each variable named has one of the states given for it. May be repeated.",
)
@click.option("--expectation", "expected", metavar="X", help="Ask for the expectation of X.")
@click.option(
    "--value",
    "values",
    multiple=True,
    metavar="STATE=NUMBER",
    help="What a state is worth to --expectation.  [default: its name]",
)
@given_options()
@click.option("--method", type=options.OneOf(METHODS), default="auto", show_default=True)
@click.option("--max-iterations", type=click.IntRange(1), metavar="N", help="A cap for the methods that iterate.")
@source_argument()
@click.option("--witness", metavar="DIR", help="Save, for each bound, a Bayesian network that attains it.")
@click.option("--witness-format", type=options.OneOf(WITNESS_FORMATS), default="json", show_default=True)
@click.option("--certificate", metavar="FILE", help="Save a proof of the bounds, for `exactprob check`.")
@options.result_options(DEFAULT_TIME_LIMIT)
def command(format: str, digits: int, full: bool, **arguments: object) -> None:
    """Lower and upper posterior probabilities in the credal or Bayesian network NET."""
    request = Request._make(map(arguments.get, Request._fields))
    _check(request)
    work = partial(_answer, request, Style(format, digits, full), time_limit())
    run(work, advice=_advice(request), watches_deadline=True)


def _check(request: Request) -> None:
    if bool(request.targets) + bool(request.event) + (request.expected is not None) > 1:
        raise click.UsageError("--target, --event and --expectation ask different questions; give one of them")
    if request.values and request.expected is None:
        raise click.UsageError("--value needs --expectation")
    if request.witness is not None and request.method not in ("auto", "enumerate", "ls"):
        raise click.UsageError(f"method {request.method} finds no witnesses; use auto, enumerate or ls")
    if request.certificate is not None:
        if request.method not in ("auto", "enumerate") or (request.mode == "float" and not request.compare):
            raise click.UsageError("--certificate needs method auto or enumerate, and exact mode")
        spare_inputs(request.certificate, (request.source.path, request.source.upper, request.given.evidence_file))


def _advice(request: Request) -> str:
    if request.method in ("enumerate", "ls"):
        return "try --method auto"
    if request.mode != "float" and request.method != "auto":
        return "try --mode float"
    return "try --method gl2u --mode float" if request.method == "auto" else "try a lower --max-iterations"


def _answer(request: Request, style: Style, seconds: float) -> Outcome:
    started = time.perf_counter()
    network = request.source.read()
    ask = _question(request, network)
    parse_seconds = time.perf_counter() - started

    def solve(mode: str, share: float = 1) -> QueryResult | Bounds:
        # However long the reading took, the search gets a moment to find a bracket.
        left = max(seconds - (time.perf_counter() - started), min(seconds, 1)) if seconds else 0
        limits = {"time_limit": left * share, "max_iterations": request.max_iterations}
        return ask(method=request.method, mode=mode, digits=style.digits, **limits)

    floats, notes = None, []
    if request.compare:
        try:
            floats = _document(solve("float", _FLOAT_SHARE))
        except ExactProbError as error:
            notes.append(f"there is nothing to compare: in float mode, {error}")
    answer = solve("exact" if request.compare and request.mode == "float" else request.mode)
    stop_the_clock()
    document = compared(_document(answer), floats)
    document["seconds"]["parse"] = round(parse_seconds, 6)
    document["notes"] += notes
    failure = _save_files(request, answer, document, seconds)
    return Outcome(render(report_of(document, style), style), document["notes"], failure=failure)


def _document(answer: QueryResult | Bounds) -> Document:
    return query_document(answer) if isinstance(answer, QueryResult) else bounds_document(answer)


def _question(request: Request, network: Network) -> Callable[..., QueryResult | Bounds]:
    evidence, do = request.given.findings(network), request.given.interventions(network)
    if request.event:
        return partial(
            probability, network, listed_states(request.event, "X=STATE", "--event", network), evidence, do=do
        )
    if request.expected is not None:
        is_state = network[request.expected].states.__contains__
        values = options.assigned(request.values, "STATE=NUMBER", "--value", is_state)
        function = values or _numbers(network, request.expected)
        return partial(expectation, network, request.expected, function, evidence, do=do)
    return partial(query, network, list(request.targets) or None, evidence, do=do)


def _numbers(network: Network, variable: str) -> dict[str, mpq]:
    states = network[variable].states
    try:
        return {state: parse_rational(state) for state in states}
    except InputError:
        raise InputError(f"the states of {variable!r} are not numbers; give each a --value STATE=NUMBER") from None


def _save_files(
    request: Request, answer: QueryResult | Bounds, document: Document, seconds: float
) -> ExactProbError | None:
    """Write the files asked for. A failure is handed back, so that the answer is still printed."""
    try:
        if request.witness is not None:
            from exactprob.cli.witnesses import save_witnesses

            save_witnesses(answer, document, request.witness, request.witness_format)
        if request.certificate is not None:
            answer.certificate(seconds and max(CERTIFICATE_SECONDS, 10 * seconds)).save(request.certificate)
            document["notes"].append(f"saved a certificate in {request.certificate}")
        if request.plot is not None:
            answer.plot(request.plot, span=request.span)
    except ExactProbError as error:
        return error
    return None
