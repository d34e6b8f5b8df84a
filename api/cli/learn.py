"""`exactprob learn`: a credal network from a CSV file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import arcs_option, counts_option, declared_states, graph_of, spare_inputs, states_option
from exactprob.credal.formats.files import FORMATS, format_for, network_text, read_network, write_text


class Request(NamedTuple):
    data: str
    arcs: Sequence[str]
    naive: str | None
    structure: str | None
    states: dict[str, str]
    counts: str | None
    strength: str
    missing: Literal["conservative", "ignore"]
    output: str
    to: str | None


@click.command(short_help="Learn a credal network from a CSV file.")
@click.argument("data", metavar="DATA.csv")
@arcs_option
@click.option("--naive", metavar="CLASS", help="Make CLASS the only parent of every other column.")
@click.option("--structure", metavar="NET", help="Take the graph and the states from a network.")
@states_option
@counts_option
@click.option("--strength", default="2", metavar="S", show_default=True, help="The weight of what was not observed.")
@click.option(
    "--missing",
    type=options.OneOf(("conservative", "ignore")),
    default="conservative",
    show_default=True,
    help="Cover every value of a missing cell, or leave its record out.",
)
@click.option("-o", "--output", default="-", metavar="FILE", help="Save the network here.  [default: print it]")
@click.option("--to", type=options.OneOf(FORMATS), help="The format.  [default: by the ending of FILE]")
@options.limit_options(600)
def command(**given: object) -> None:
    """Learn a credal network from the records in DATA.csv, by the imprecise Dirichlet model.

    One of --arcs, --naive and --structure gives the graph. An empty cell, ? and NA are missing.
    """
    request = Request._make(map(given.get, Request._fields))
    if sum(map(bool, (request.arcs, request.naive, request.structure))) != 1:
        raise click.UsageError("give the graph by one of --arcs, --naive and --structure")
    if request.output != "-":
        spare_inputs(request.output, (request.data, request.structure))
    run(partial(_learn, request, request.to or ("json" if request.output == "-" else format_for(request.output))))


def _learn(request: Request, format: str) -> Outcome:
    from exactprob.credal.learning import imprecise_dirichlet

    graph = "naive" if request.naive else read_network(request.structure) if request.structure else None
    network = imprecise_dirichlet(
        graph or graph_of(request.arcs),
        request.data,
        request.strength,
        target=request.naive,
        states=declared_states(request.states),
        counts=request.counts,
        missing=request.missing,
    )
    text, losses = network_text(network, format)
    if request.output != "-":
        write_text(request.output, text)
    return Outcome(text if request.output == "-" else "", (*network.notes, *losses))
