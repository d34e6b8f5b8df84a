"""`exactprob convert`: a network in another format, or a query on it as a program."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import Source, observations, source_argument, spare_inputs
from exactprob.credal.formats.files import FORMATS, format_for, network_text, write_text


class Request(NamedTuple):
    source: Source
    out: str
    to: str | None
    target: str | None
    evidence: Sequence[str]


@click.command(short_help="Write a network in another format, or a query as a program.")
@source_argument("IN")
@click.argument("out")
@click.option("--to", type=options.OneOf((*FORMATS, "sgcl")), help="The format.  [default: by the ending of OUT]")
@click.option("--target", metavar="X", help="The variable that the program returns (sgcl only).")
@options.evidence_option
@options.limit_options(600)
def command(**given: object) -> None:
    """Write the network IN to the file OUT, or to standard output if OUT is -.

    A note says what the format could not keep. The format sgcl is a program that answers one query, with a
    parameter for each imprecise row.
    """
    request = Request._make(map(given.get, Request._fields))
    if request.to is None and request.out.lower().removesuffix(".gz").endswith(".sgcl"):
        request = request._replace(to="sgcl")
    if request.to == "sgcl" and request.target is None:
        raise click.UsageError("a program answers one query; name its variable with --target")
    if request.to != "sgcl" and (request.target is not None or request.evidence):
        raise click.UsageError("--target and --evidence belong to programs; use --to sgcl, or the ending .sgcl")
    if request.out != "-":
        spare_inputs(request.out, (request.source.path, request.source.upper))
    run(partial(_convert, request, request.to or ("json" if request.out == "-" else format_for(request.out))))


def _convert(request: Request, format: str) -> Outcome:
    network = request.source.read()
    notes = network.notes
    if request.target is None:
        text, losses = network_text(network, format)
        notes += losses
    else:
        from exactprob.credal.formats.sgcl import query_program

        text = query_program(network, request.target, observations(request.evidence, network.__contains__))
    if request.out == "-":
        return Outcome(text, notes)
    write_text(request.out, text)
    return Outcome("", notes)
