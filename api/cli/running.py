"""How a command runs its work under the supervisor, and prints what comes of it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

import click

from exactprob.cli.supervisor import Limits, supervise
from exactprob.support.errors import ExactProbError, InputError


class Outcome(NamedTuple):
    """`text` goes to standard output, and each note to standard error. A `failure` is reported after them."""

    text: str
    notes: Sequence[str] = ()
    status: int = 0
    failure: ExactProbError | None = None


def time_limit() -> float:
    """The running command's --time-limit in seconds; 0 for none."""
    return click.get_current_context().meta.get("exactprob.time_limit", 0)


def run(work: Callable[[], Outcome], *, advice: str = "", watches_deadline: bool = False) -> NoReturn:
    """Do `work` in a supervised process, print its outcome and end the command.

    `work` must pickle, as a `functools.partial` of a module's function does. `advice` ends the message
    about a limit. Work that watches its own deadline gets a little longer, to hand in what it has.
    """
    context = click.get_current_context()
    limits = Limits(time_limit(), context.meta.get("exactprob.memory_limit"), advice, watches_deadline)
    outcome, printed = supervise(work, limits)
    # As bytes, so that the output is UTF-8 whatever the locale.
    _write(memoryview(printed + outcome.text.encode(errors="replace")))
    for note in outcome.notes:
        click.echo(f"note: {note}", err=True)
    if outcome.failure:
        raise outcome.failure
    context.exit(outcome.status)


def _write(data: memoryview) -> None:
    if sys.stdout is None:
        raise BrokenPipeError
    try:
        while data:  # An unbuffered stream may take only a part.
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write the output: {error.strerror}") from None
