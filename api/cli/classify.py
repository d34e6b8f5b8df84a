"""`exactprob classify`: a set of classes for each case of a CSV file."""

from __future__ import annotations

from functools import partial

import click

from exactprob.cli import options
from exactprob.cli.analyses import Output, analyse, output_options, rule_option
from exactprob.cli.sources import Source, source_argument
from exactprob.credal.analyses.classification import GAPS, Gaps, classify
from exactprob.credal.analyses.rules import Rule
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT


@click.command(short_help="Classify the cases of a CSV file.")
@source_argument()
@click.argument("cases", metavar="CASES.csv")
@click.option("--target", required=True, metavar="X", help="The variable whose states are the classes.")
@rule_option
@click.option(
    "--missing",
    type=options.OneOf(GAPS),
    default="ignore",
    show_default=True,
    help="Take an empty cell as not observed, or cover each value that it may have had.",
)
@click.option(
    "--time-per-case",
    type=options.Amount(),
    default=DEFAULT_TIME_LIMIT,
    metavar="SECONDS",
    show_default=True,
    help="0 lifts it.",
)
@output_options(600)
def command(
    source: Source, cases: str, target: str, rule: Rule, missing: Gaps, time_per_case: float, output: Output
) -> None:
    """For each row of CASES.csv, the states of the target that a decision rule keeps, in the network NET.

    A column for the target holds the true labels, by which the predictions are scored.
    """
    analysis = partial(classify, target=target, cases=cases, rule=rule, missing=missing, time_limit=time_per_case)
    analyse(source, analysis, output, "try a lower --time-per-case")
