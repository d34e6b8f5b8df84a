"""A network as the command line names it: its files, and the options that say how to read them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from exactprob.cli import options
from exactprob.support.errors import InputError, Place

if TYPE_CHECKING:
    from exactprob.credal.network import Network


class Source(NamedTuple):
    path: str
    upper: str | None
    parent_order: str
    settings: dict[str, str]

    def read(self) -> Network:
        from exactprob.credal.formats.files import read_network

        network = read_network(self.path, upper=self.upper, parent_order=self.parent_order)
        return network.substitute(self.settings) if self.settings else network


def source_argument(metavar: str = "NET") -> options.Decorator:
    """The argument and options of a Source, which the command receives as `source`."""

    def decorate(command: Callable[..., None]) -> Any:
        @click.argument("path", metavar=metavar)
        @click.option("--upper", metavar="MAX.bif", help=f"The upper probabilities, if {metavar} holds the lower ones.")
        @options.parent_order_option
        @options.set_option
        @wraps(command)
        def with_source(**given: Any) -> None:
            command(source=Source(*map(given.pop, Source._fields)), **given)

        return with_source

    return decorate


def spare_inputs(output: str, inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads, under any of its names."""
    if os.path.isfile(output) and any(p and os.path.isfile(p) and os.path.samefile(p, output) for p in inputs):
        raise InputError("this file is an input too, and would be lost; write to another", Place(output))


def observations(items: Sequence[str], is_variable: Callable[[str], bool]) -> dict[str, str]:
    """What --evidence says."""
    return options.assigned(items, "X=STATE", "--evidence", is_variable)
