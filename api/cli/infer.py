"""`exactprob infer`: the posterior of a program."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run, time_limit
from exactprob.programs.limits import DEFAULT_TIME_LIMIT
from exactprob.reports.tables import Style
from exactprob.support.workers.serving import off_the_clock

_NATURAL = click.IntRange(0)


def _repeated(flag: str, destination: str, metavar: str, help: str, type: Any = str) -> options.Decorator:
    return click.option(flag, destination, type=type, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


@click.command(short_help="The posterior of a program.")
@click.argument("program")
@options.set_option
@options.data_option
@click.option("--variable", metavar="X", help="Report on X instead of what the program returns.")
@click.option("--limit", type=_NATURAL, metavar="N", help="List the masses at 0 … N-1, or of the N likeliest values.")
@click.option("--no-probs", "masses", is_flag=True, flag_value=False, default=True, help="List no masses.")
@click.option("--joint", is_flag=True, help="The joint masses of a model's results, in place of each one's own.")
@click.option("--most-probable", is_flag=True, help="The most probable value, jointly for several results.")
@click.option("--unroll", type=_NATURAL, metavar="N", help="The passes of a loop that has no exact solution.")
@click.option("--gf", is_flag=True, help="The posterior generating function.")
@click.option("--derivative", type=_NATURAL, metavar="K", help="Its K-th derivative at 0.")
@click.option("--trace", is_flag=True, help="The generating function after each statement.")
@click.option("--pmf", is_flag=True, help="The mass as a formula, and the law's name if it has one.")
@click.option("--density", is_flag=True, help="The density of a continuous result.")
@_repeated("--moment", "moments", "K", "E[X^K].", _NATURAL)
@_repeated("--central-moment", "central_moments", "K", "E[(X - mean)^K].", _NATURAL)
@_repeated("--cdf", "cdf", "K", "P(X <= K).")
@_repeated("--quantile", "quantiles", "LEVEL", "The least k with P(X <= k) >= LEVEL.")
@_repeated("--interval", "intervals", "LEVEL", "The central credible interval, such as 0.95.")
@_repeated("--event", "events", "EVENT", "The probability of an event, such as 'X > 3 and Y = 0'.")
@_repeated("--expectation", "expectations", "VALUE", "The mean of an expression, such as 'max(X, Y)'.")
@options.result_options(DEFAULT_TIME_LIMIT)
def command(format: str, digits: int, full: bool, **given: Any) -> None:
    """The posterior of the program in the file PROGRAM: SGCL, PSI (.psi), or Python (FILE.py or FILE.py:MODEL)."""
    work = partial(_answer, given, Style(format, digits, full), time_limit())
    advice = "try --mode certified or a lower --limit" if given["mode"] == "exact" else "try a lower --limit"
    run(work, advice=advice, watches_deadline=True)


def _answer(given: dict[str, Any], style: Style, seconds: float) -> Outcome:
    # The engine is imported in the worker, as a small process is much cheaper to fork.
    with off_the_clock():
        from exactprob.cli.inferring import answer

    return answer(given, style, seconds)
