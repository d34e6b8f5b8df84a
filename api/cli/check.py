"""`exactprob check`: replay a certificate."""

from __future__ import annotations

import inspect
import json
from functools import partial

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import Source
from exactprob.credal.certificates import checker
from exactprob.support.files import read_bytes


@click.command(short_help="Check a certificate of bounds.")
@click.argument("file", required=False)
@click.option("--network", metavar="NET", help="Also check that the proof is about the network in this file.")
@click.option("--upper", metavar="MAX.bif", help="The upper probabilities, if NET holds the lower ones.")
@options.parent_order_option
@options.set_option
@click.option("--show-checker", is_flag=True, help="Print the checker, which needs only Python's standard library.")
@options.limit_options(0)
def command(
    file: str | None,
    network: str | None,
    upper: str | None,
    parent_order: str,
    settings: dict[str, str],
    show_checker: bool,
) -> None:
    """Replay the proof in FILE, from `query --certificate`, and print its claim.

    The exit status is 0 if the claim is proved, and 1 if not.
    """
    if show_checker == (file is not None) or (show_checker and network is not None):
        raise click.UsageError("give either a certificate or --show-checker")
    if network is None and (upper is not None or settings):
        raise click.UsageError("--upper and --set need --network")
    if file is None:
        run(partial(Outcome, inspect.getsource(checker)))
    run(partial(_check, file, None if network is None else Source(network, upper, parent_order, settings)))


def _check(file: str, source: Source | None) -> Outcome:
    data = read_bytes(file)
    network = None if source is None else source.read()
    try:
        lines = ["Proved:", *checker.check(data)]
    except checker.NotProvedError as failure:
        return Outcome(f"Not proved: {failure}\n", status=1)
    if source is not None:
        from exactprob.credal.formats.files import parse_network

        if parse_network(json.dumps(json.loads(data)["network"])) != network:
            return Outcome(f"Not proved: the certificate is about another network than {source.path}\n", status=1)
        lines.append(f"The network is that of {source.path}.")
    return Outcome("\n".join(lines) + "\n")
