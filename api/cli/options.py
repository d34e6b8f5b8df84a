"""The options that several commands share."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable, Sequence
from typing import Any

import click

from exactprob.exact.decimals import DEFAULT_DIGITS
from exactprob.exact.values import MODES
from exactprob.reports.tables import FORMATS
from exactprob.support.errors import InputError, require, suggestion
from exactprob.support.limits import MAX_DIGITS, MAX_JOBS

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


class OneOf(click.Choice):
    """A word from a list, in any case. A misspelt one gets a suggestion."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(words, case_sensitive=False)

    def get_invalid_choice_message(self, value: object, ctx: click.Context | None) -> str:
        return f"{value!r} is not one of {', '.join(self.choices)}{suggestion(str(value), self.choices)}"


class Amount(click.ParamType):
    """A finite number that is not negative."""

    name = "number"

    def convert(self, value: float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        amount = click.FLOAT.convert(value, param, ctx)
        if not 0 <= amount < math.inf:
            self.fail(f"{value} is not a finite number of at least 0", param, ctx)
        return amount


class PictureFile(click.ParamType):
    """A file for a picture. What would stop it from being drawn is found before the work starts."""

    name = "file"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from exactprob.plots.files import picture_kind

        picture_kind(value)
        if importlib.util.find_spec("matplotlib") is None:
            require("matplotlib", "plot")
        return value


def assignment(item: str, form: str, flag: str, is_name: Callable[[str], bool] = bool) -> tuple[str, str]:
    """The two sides of NAME=VALUE. Either may hold more equals signs, as `>=7.5` does; `is_name` then decides."""
    cuts = ((item[:at].strip(), item[at + 1 :].strip()) for at, sign in enumerate(item) if sign == "=")
    readings = list(filter(all, cuts))
    if not readings:
        raise InputError(f"{flag} {item!r} is not of the form {form}")
    return readings[0] if len(readings) == 1 else next((pair for pair in readings if is_name(pair[0])), readings[0])


def assigned(items: Sequence[str], form: str, flag: str, is_name: Callable[[str], bool] = bool) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in items:
        name, value = assignment(item, form, flag, is_name)
        if values.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name!r} as both {values[name]!r} and {value!r}")
    return values


def assignments(flag: str, destination: str, metavar: str, help: str) -> Decorator:
    """A repeatable NAME=VALUE option, which arrives as a dict of text."""

    def collect(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, str]:
        return assigned(given, metavar, flag)

    return click.option(flag, destination, multiple=True, metavar=metavar, callback=collect, help=help)


def limit_options(seconds: float) -> Decorator:
    """--time-limit, with this default, and --memory-limit. `run` reads them; the command does not receive them."""

    def keep(ctx: click.Context, param: click.Parameter, value: float | None) -> None:
        ctx.meta[f"exactprob.{param.name}"] = value

    kept: dict[str, Any] = {"type": Amount(), "callback": keep, "expose_value": False}
    time = click.option(
        "--time-limit", default=seconds, metavar="SECONDS", show_default=True, help="0 lifts it.", **kept
    )
    memory = click.option(
        "--memory-limit", metavar="GB", help="0 lifts it.  [default: 3/4 of the machine's memory]", **kept
    )
    return lambda command: time(memory(command))


def mode_option(modes: Sequence[str] = MODES) -> Decorator:
    return click.option("--mode", type=OneOf(modes), default="exact", show_default=True, help="The arithmetic.")


format_option = click.option(
    "--format", type=OneOf(FORMATS), default="text", show_default=True, help="The form of the output."
)
digits_option = click.option(
    "--digits",
    type=click.IntRange(1, MAX_DIGITS),
    default=DEFAULT_DIGITS,
    metavar="N",
    show_default=True,
    help="Significant digits shown.",
)
full_option = click.option("--full", is_flag=True, help="Write out exact forms of any length.")
compare_option = click.option("--compare", is_flag=True, help="Show float64 beside exact, with its relative error.")
plot_option = click.option("--plot", type=PictureFile(), help="Save a picture of the result (.png, .svg or .pdf).")
span_option = click.option(
    "--plot-span", "span", nargs=2, metavar="LOW HIGH", help="What the picture's horizontal axis covers."
)
evidence_option = click.option(
    "--evidence", multiple=True, metavar="X=STATE", help="An observed state. May be repeated."
)
parent_order_option = click.option(
    "--parent-order",
    type=OneOf(("crema", "standard")),
    default="crema",
    show_default=True,
    help="The order of the rows in a credal UAI file.",
)
set_option = assignments("--set", "settings", "NAME=VALUE", "Fix a parameter. May be repeated.")
data_option = assignments("--data", "data", "NAME=FILE.csv[:COLUMNS]", "A list, or rows, from CSV. May be repeated.")
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, MAX_JOBS), metavar="N", help="Worker processes.  [default: one for each core]"
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run the cases on this Dask cluster.")


def result_options(seconds: float) -> Decorator:
    """The options of both `infer` and `query`, with this default time limit."""

    def decorate(command: Command) -> Command:
        shown = mode_option(), compare_option, digits_option, format_option, full_option, plot_option, span_option
        for option in reversed((*shown, limit_options(seconds))):
            command = option(command)
        return command

    return decorate
