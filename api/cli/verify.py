"""exactprob verify"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.cli.sources import spare_inputs
from exactprob.reports.tables import Style, render
from exactprob.support.errors import InputError, LimitError

if TYPE_CHECKING:
    from exactprob.credal.checks.verification import Verdict
    from exactprob.credal.network import Network

# Starting workers costs more than checking fewer networks than this.
_WORTH_WORKERS = 50


@click.command()
@click.argument("claim")
@click.argument("nets", nargs=-1, metavar="[NET]...")
@click.option("--random", type=click.IntRange(0), metavar="N", help="Random networks.  [default: 100 without NET]")
@click.option("--seed", type=int, default=0, metavar="S", show_default=True, help="Their seed.")
@click.option("--nodes", type=click.IntRange(1), metavar="N", help="Their most variables.")
@click.option("--states", type=click.IntRange(2), metavar="N", help="Their most states a variable.")
@click.option("--vertices", type=click.IntRange(1), metavar="N", help="Their most vertices a set.")
@click.option("--shape", type=options.OneOf(("polytree", "multi", "chain")), help="Their graph.")
@click.option("-o", "--output", metavar="FILE", help="Save a counterexample here.")
@options.jobs_option
@options.scheduler_option
@options.parent_order_option
@options.format_option
@options.limit_options(600)
def command(
    claim: str,
    nets: tuple[str, ...],
    output: str | None,
    parent_order: str,
    format: str,
    seed: int,
    random: int | None,
    jobs: int | None,
    scheduler: str | None,
    **shape: int | str | None,
) -> None:
    """Check a claim on small networks, by computing both of its sides exactly.

    CLAIM is theorem-1, lemma-1, dts, binarization-outer or 2u, or one of two that are false: binarization-exact and
    l2u-exact. The exit status is 1 for a counterexample, and 3 if a network was too large to check.
    """
    if output is not None:
        spare_inputs(output, nets)
    from exactprob.credal.checks.verification import verify

    if jobs is None and scheduler is None and (random or 0) + len(nets) > _WORTH_WORKERS:
        jobs = os.cpu_count()
    shaped = {name: value for name, value in shape.items() if value is not None}
    check: Callable[..., Verdict] = partial(
        verify, claim.lower(), random=random, seed=seed, jobs=jobs, scheduler=scheduler
    )
    work = partial(_work, partial(check, **shaped), nets, parent_order, seed, output, time_limit(), Style(format))
    run(work, advice="try fewer or smaller networks", watches_deadline=True)


def _work(
    check: Callable[[list[Network] | None], Verdict],
    paths: tuple[str, ...],
    parent_order: str,
    seed: int,
    output: str | None,
    seconds: float,
    style: Style,
) -> Outcome:
    from exactprob.credal.formats.files import read_network, write_network
    from exactprob.reports.verdicts import verdict_report
    from exactprob.support.progress import time_limited

    with time_limited(seconds):
        networks = [read_network(path, parent_order=parent_order) for path in paths]
        verdict = check(networks or None)
    notes = [f"{path}: {note}" for path, network in zip(paths, networks, strict=True) for note in network.notes]
    status = LimitError.exit_status if verdict.unchecked else 0
    if verdict.counterexample is not None:
        status = 1
        if output is not None:
            try:
                notes += write_network(verdict.counterexample, output)
            except InputError as error:
                # The search may have been long, so its result is still printed.
                notes.append(f"the counterexample was not saved: {error}")
                status, output = error.exit_status, None
    return Outcome(render(verdict_report(verdict, paths, seed, output), style), notes, status)
