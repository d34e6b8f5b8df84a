"""`exactprob robustness`: how much contamination a diagnosis can bear."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import click

from exactprob.cli.analyses import Output, analyse, output_options
from exactprob.cli.givens import Given, given_options
from exactprob.cli.sources import Source, source_argument
from exactprob.credal.analyses.robustness import DEFAULT_TOLERANCE, Robustness, robustness
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.network import Network


class Request(NamedTuple):
    target: str
    given: Given
    tolerance: str
    variables: Sequence[str]
    keep_zeros: bool


@click.command(short_help="How much contamination a diagnosis can bear.")
@source_argument()
@click.option("--target", required=True, metavar="X", help="The variable to diagnose.")
@given_options(interventions=False)
@click.option(
    "--tolerance", default=str(DEFAULT_TOLERANCE), metavar="T", show_default=True, help="The bracket's width."
)
@click.option("--variable", "variables", multiple=True, metavar="X", help="Contaminate only these.  [default: all]")
@click.option("--keep-zeros", is_flag=True, help="Leave impossible states impossible.")
@output_options(DEFAULT_TIME_LIMIT)
def command(source: Source, output: Output, **arguments: object) -> None:
    """The least epsilon of contamination at which the target's most probable state in NET stops dominating."""
    analyse(source, partial(_bracketed, Request._make(map(arguments.get, Request._fields))), output)


def _bracketed(request: Request, network: Network) -> Robustness:
    return robustness(
        network,
        request.target,
        request.given.findings(network),
        tolerance=request.tolerance,
        variables=request.variables or None,
        keep_zeros=request.keep_zeros,
        time_limit=None,
    )
