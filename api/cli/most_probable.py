"""`exactprob most-probable`: the most probable states in a Bayesian network."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal

import click

from exactprob.cli import options
from exactprob.cli.analyses import Output, analyse, output_options
from exactprob.cli.givens import Given, given_options
from exactprob.cli.sources import Source, source_argument
from exactprob.credal.analyses.explanations import Explanation, most_probable
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.network import Network


@click.command(short_help="The most probable states in a Bayesian network.")
@source_argument()
@click.option("--target", "targets", multiple=True, metavar="X", help="May be repeated.  [default: all unobserved]")
@given_options()
@options.mode_option(("exact", "float"))
@output_options(DEFAULT_TIME_LIMIT)
def command(
    source: Source, targets: Sequence[str], given: Given, mode: Literal["exact", "float"], output: Output
) -> None:
    """The most probable joint state of the targets in the Bayesian network NET, with its other variables summed out."""
    analyse(source, partial(_explained, targets, given, mode), output, "try --mode float" * (mode == "exact"))


def _explained(targets: Sequence[str], given: Given, mode: Literal["exact", "float"], network: Network) -> Explanation:
    findings, do = given.findings(network), given.interventions(network)
    return most_probable(network, targets or None, findings, do=do, mode=mode, time_limit=None)
