"""exactprob transform"""

from __future__ import annotations

from functools import partial

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import Source, source_argument, spare_inputs
from exactprob.reports.tables import Style, render


@click.command()
@click.option("--to", "kind", type=options.OneOf(("dts", "binary", "exact-binary")), required=True)
@click.option("-o", "--output", metavar="OUT", required=True, help="The new network. Its ending picks the format.")
@options.mode_option(("exact", "float"))
@options.compare_option
@source_argument()
@options.format_option
@options.limit_options(600)
def command(source: Source, kind: str, output: str, mode: str, compare: bool, format: str) -> None:
    """Binarize a network, or give it control nodes.

    dts moves all imprecision into vacuous control nodes. binary replaces variables by bits, and may widen the
    bounds. exact-binary does one after the other, which changes no bound. The report says where each variable went.
    """
    spare_inputs(output, (source.path, source.upper))
    run(partial(_work, source, kind, output, mode, compare, Style(format)))


def _work(source: Source, kind: str, output: str, mode: str, compare: bool, style: Style) -> Outcome:
    from exactprob.credal.formats.files import format_for, write_network
    from exactprob.credal.transforms.entries import float_errors
    from exactprob.credal.transforms.transformed import binarization, dts, exact_binarization
    from exactprob.reports.transformations import transformation_report

    file_format, network = format_for(output), source.read()
    transform = {"dts": dts, "binary": binarization, "exact-binary": exact_binarization}[kind]
    results = {each: transform(network, mode=each) for each in (("exact", "float") if compare else (mode,))}
    errors = float_errors(results["exact"].network, results["float"].network) if compare else None
    notes = write_network(results[mode].network, output, file_format)
    report = transformation_report(results[mode], kind, mode, output, file_format == "uai", errors)
    return Outcome(render(report, style), [*results[mode].network.notes, *notes])
