"""exactprob vertices"""

from __future__ import annotations

from functools import partial

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import Source, source_argument
from exactprob.reports.tables import Style, render


@click.command()
@click.option("--variable", "variables", multiple=True, metavar="X", help="List only this variable's local sets.")
@click.option("--joint", is_flag=True, help="List the vertices of the strong extension.")
@click.option("--marginal", multiple=True, metavar="X", help="List those of its marginal on X. May be repeated.")
@source_argument()
@options.format_option
@options.limit_options(600)
def command(source: Source, variables: tuple[str, ...], joint: bool, marginal: tuple[str, ...], format: str) -> None:
    """List the vertices of the local sets, or of the strong extension.

    Beside each local vertex is the state of the DTS's control node that stands for it.
    """
    if bool(variables) + joint + bool(marginal) > 1:
        raise click.UsageError("give only one of --variable, --joint and --marginal")
    run(partial(_work, source, variables or marginal, joint or bool(marginal), Style(format)))


def _work(source: Source, names: tuple[str, ...], joint: bool, style: Style) -> Outcome:
    from exactprob.credal.extensions import strong_extension
    from exactprob.reports.vertices import joint_report, local_report

    network = source.read()
    chosen = list(dict.fromkeys(names or network))
    report = joint_report(strong_extension(network, chosen)) if joint else local_report(network, chosen)
    return Outcome(render(report, style), network.notes)
