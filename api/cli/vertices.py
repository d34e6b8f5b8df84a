"""exactprob vertices"""

from __future__ import annotations

from functools import partial

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.reports.tables import Style, render


@click.command()
@click.argument("net")
@click.option("--variable", "variables", multiple=True, metavar="X", help="List only this variable's local sets.")
@click.option("--joint", is_flag=True, help="List the vertices of the strong extension.")
@click.option("--marginal", multiple=True, metavar="X", help="List those of its marginal on X. May be repeated.")
@options.set_option
@options.upper_option
@options.parent_order_option
@options.format_option
@options.limit_options(600)
def command(
    net: str,
    variables: tuple[str, ...],
    joint: bool,
    marginal: tuple[str, ...],
    settings: dict[str, str],
    upper: str | None,
    parent_order: str,
    format: str,
) -> None:
    """List the vertices of the local sets, or of the strong extension.

    Beside each local vertex is the state of the DTS's control node that stands for it.
    """
    if bool(variables) + joint + bool(marginal) > 1:
        raise click.UsageError("give only one of --variable, --joint and --marginal")
    run(
        partial(
            _work, net, upper, parent_order, settings, variables or marginal, joint or bool(marginal), Style(format)
        )
    )


def _work(
    path: str,
    upper: str | None,
    parent_order: str,
    settings: dict[str, str],
    names: tuple[str, ...],
    joint: bool,
    style: Style,
) -> Outcome:
    from exactprob.credal.extensions import strong_extension
    from exactprob.credal.formats.files import read_network
    from exactprob.reports.vertices import joint_report, local_report

    network = read_network(path, upper=upper, parent_order=parent_order)
    if settings:
        network = network.substitute(settings)
    chosen = list(dict.fromkeys(names or network))
    report = joint_report(strong_extension(network, chosen)) if joint else local_report(network, chosen)
    return Outcome(render(report, style), network.notes)
