"""A command whose work goes wrong in a chosen way: `python -m tests.api.troubles trouble NAME`."""

import os
import subprocess
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import click
import flint

from exactprob.cli import main, options, supervisor
from exactprob.cli.running import Outcome, run
from exactprob.support import progress
from exactprob.support.errors import InputError, Place
from exactprob.support.workers import supervision


def answer():
    return Outcome("é\n", ["a note"], status=1)


def refuse():
    raise InputError("no", Place("file", 1, 2))


def fault():
    return 1 / 0


def stay_in_flint():
    """One call that takes minutes and ignores signals, after starting a worker and saying who both are."""
    worker = subprocess.Popen(["sleep", "60"])
    progress.report("factoring", 1, 2)
    Path("draft").write_text(f"{os.getpid()} {worker.pid}")
    Path("draft").rename("pids")
    pow(flint.fmpz(3), flint.fmpz(2) ** 300_000, flint.fmpz(3) ** 300_000 + 2)


def exhaust_gmp():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    flint.fmpz(3) ** (2**35)


def exhaust_flint():
    flint.fmpz_poly([1]).left_shift(2**50)


def reach_the_cpu_limit():
    import resource

    resource.setrlimit(resource.RLIMIT_CPU, (1, 100))
    while True:
        progress.report("counting")


def hoard():
    kept = b"1" * 400_000_000
    time.sleep(60)
    return kept


def overrun():
    time.sleep(0.3)
    return Outcome("a bracket\n")


def flood():
    return Outcome("line\n" * 500_000)


def clock_that_waits(file):
    """A clock that stands still until a file exists, so that a busy machine cannot use up a time limit."""
    started = cache(time.monotonic)
    return SimpleNamespace(monotonic=lambda: 1 + (time.monotonic() - started() if file.exists() else 0))


@click.command()
@click.argument("name")
@click.option("--watches-deadline", is_flag=True)
@options.limit_options(30)
def command(name, watches_deadline):
    supervisor.GRACE_SECONDS = 20
    if name == "stay_in_flint":
        supervision.time = clock_that_waits(Path("pids"))
    run(globals()[name], advice="try less", watches_deadline=watches_deadline)


if __name__ == "__main__":
    if os.environ.get("WITHOUT_FORK"):
        del os.fork
    main.COMMANDS["trouble"] = __spec__.name
    main.main()
