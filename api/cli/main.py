"""The `exactprob` command: finds the subcommand, and turns every failure into one message and an exit status."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from exactprob import __version__
from exactprob.support.errors import ExactProbError, suggestion
from exactprob.support.memory import RARE_COLLECTIONS

# Each module defines `command`, and is imported only when that command is run.
COMMANDS: dict[str, str] = {
    "infer": "exactprob.cli.infer",
    "query": "exactprob.cli.query",
    "check": "exactprob.cli.check",
    "decide": "exactprob.cli.decide",
    "classify": "exactprob.cli.classify",
    "most-probable": "exactprob.cli.most_probable",
    "robustness": "exactprob.cli.robustness",
    "oracle": "exactprob.cli.oracle",
    "learn": "exactprob.cli.learn",
    "causal": "exactprob.cli.causal",
    "convert": "exactprob.cli.convert",
    "transform": "exactprob.cli.transform",
    "vertices": "exactprob.cli.vertices",
    "verify": "exactprob.cli.verify",
}

INTERRUPTED = 130
PIPE_CLOSED = 141


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            hint = suggestion(cmd_name, COMMANDS) or f"; the commands are {', '.join(COMMANDS)}"
            raise click.UsageError(f"there is no command {cmd_name!r}{hint}")
        return importlib.import_module(COMMANDS[cmd_name]).command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="exactprob")
def exactprob() -> None:
    """Provably exact inference for probabilistic programs and credal networks."""


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        with exactprob.make_context("exactprob", list(arguments)) as context:
            exactprob.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return error.exit_code
    except click.ClickException as error:
        return _complain(error.format_message(), ExactProbError.exit_status)
    except ExactProbError as error:
        return _complain(str(error), error.exit_status)
    except KeyboardInterrupt:
        return _complain("interrupted", INTERRUPTED)
    except BrokenPipeError:
        return PIPE_CLOSED
    return 0


def _complain(message: str, status: int) -> int:
    click.echo(f"error: {message}", err=True)
    return status


def main() -> NoReturn:
    # Importing and computing make many objects and few cycles, so frequent collections are wasted.
    gc.set_threshold(*RARE_COLLECTIONS)
    if sys.argv[1:2] != ["oracle"]:
        # Our matrices are small: threads double NumPy's import time and gain nothing. Engines under test keep theirs.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Everything is flushed as it is written, and tearing the interpreter down would cost a tenth of a short run.
    os._exit(execute(sys.argv[1:]))
