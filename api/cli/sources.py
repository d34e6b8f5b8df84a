"""A network as the command line names it: its files, and the options that say how to read them."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, NamedTuple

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

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.argument("path", metavar=metavar)
        @click.option("--upper", metavar="MAX.bif", help=f"The upper probabilities, if {metavar} holds the lower ones.")
        @options.parent_order_option
        @options.set_option
        @wraps(command)
        def with_source(**given: object) -> None:
            command(source=Source._make(map(given.pop, Source._fields)), **given)

        return with_source

    return decorate


arcs_option = click.option(
    "--arcs", multiple=True, metavar="'A->B, B->C'", help="Arcs, chains of them, or lone variables. May be repeated."
)
counts_option = click.option("--counts", metavar="COLUMN", help="The column that says how often each row occurs.")
states_option = options.assignments("--states", "states", "X=A,B,C", "Declare a variable's states. May be repeated.")


def graph_of(arcs: Sequence[str]) -> dict[str, list[str]]:
    """The parents of each variable that --arcs names."""
    parents: dict[str, list[str]] = {}
    for chain in (chain for listing in arcs for chain in re.split("[,;]", listing) if chain.strip()):
        names = [name.strip() for name in re.split("->|→", chain)]
        if not all(names) or "<-" in chain or any(name.endswith("<") for name in names):
            raise InputError(f"--arcs {chain.strip()!r} is not of the form A->B")
        parents |= {name: [] for name in names if name not in parents}
        for parent, child in itertools.pairwise(names):
            parents[child] += [parent] * (parent not in parents[child])
    return parents


def cells_of(listing: str, flag: str) -> list[str]:
    """The items of a,b,c. One that holds a comma goes in double quotes, as in a CSV file."""
    import csv

    items = list(map(str.strip, next(csv.reader([" ".join(listing.splitlines())], skipinitialspace=True))))
    if not all(items):
        raise InputError(f"{flag} {listing!r} has an empty item")
    return items


def declared_states(listings: dict[str, str]) -> dict[str, list[str]]:
    return {name: cells_of(listing, "--states") for name, listing in listings.items()}


def spare_inputs(output: str, inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads, under any of its names."""
    if os.path.isfile(output) and any(p and os.path.isfile(p) and os.path.samefile(p, output) for p in inputs):
        raise InputError("this file is an input too, and would be lost; write to another", Place(output))


def observations(items: Sequence[str], is_variable: Callable[[str], bool]) -> dict[str, str]:
    """What --evidence says."""
    return options.assigned(items, "X=STATE", "--evidence", is_variable)
