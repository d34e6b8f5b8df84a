"""Turning a user's own program or network into cases."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from exactprob.credal.formats.files import read_network
from exactprob.credal.formats.numbers import DecimalWriter
from exactprob.credal.network import Network
from exactprob.credal.sets import CredalSet
from exactprob.oracle.cases import Case, write_case
from exactprob.oracle.network_cases import FORMATS, NAMELESS_FORMATS, has_loops, network_case
from exactprob.oracle.program_cases import program_case
from exactprob.programs.language.parser import parse_program
from exactprob.support.errors import InputError
from exactprob.support.files import PathLike, make_folder, read_text

_LONGEST_STEM = 80


def add_cases(
    folder: PathLike,
    model: PathLike | Network,
    target: str | Iterable[str] | None = None,
    evidence: Mapping[str, str] | None = None,
    *,
    upper: PathLike | None = None,
    parent_order: str = "crema",
    limit: int | None = None,
    settings: Mapping[str, object] | None = None,
    data: Mapping[str, object] | None = None,
) -> list[Case]:
    """Solve a program (a .sgcl file) or a network, and write it to a folder as cases, one for each target.

    Without `target`, every unobserved variable is one. The options are those of `read_network` and `infer`.
    """
    name = "network" if isinstance(model, Network) else Path(model).name
    stem = name.partition(".")[0]
    if not isinstance(model, Network) and name.lower().removesuffix(".gz").endswith(".sgcl"):
        if target is not None or evidence or upper is not None:
            raise InputError("a program takes no target, evidence or upper file: it says what it observes and returns")
        program = parse_program(read_text(model), os.fspath(model), settings=settings, data=data)
        cases = [program_case(_plain(stem), program, limit)]
    elif limit is not None or data:
        raise InputError("only a program, in a .sgcl file, takes a limit or data")
    elif isinstance(model, Network) and (upper is not None or parent_order != "crema"):
        raise InputError("an upper file and a parent order are for reading a network, and this one is read already")
    else:
        network = model if isinstance(model, Network) else read_network(model, upper=upper, parent_order=parent_order)
        network = network.substitute(settings) if settings else network
        cases = list(_network_cases(stem, network, target, evidence or {}))
    home = make_folder(folder)
    return [write_case(case.named(case.id), home) for case in cases]


def _plain(name: str) -> str:
    """A name that is safe in a file's name, and as a word of a known-failures file."""
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:_LONGEST_STEM] or "model"


def _network_cases(
    stem: str, network: Network, target: str | Iterable[str] | None, evidence: Mapping[str, str]
) -> Iterator[Case]:
    if network.parameters or network.is_float:
        raise InputError("a case needs exact numbers, and this network has floats, or parameters to fix with --set")
    observed = network.state_indices(evidence)
    if target is None:
        target = [name for name in network if name not in observed]
    targets = dict.fromkeys(network[name].name for name in ([target] if isinstance(target, str | int) else target))
    if not targets:
        raise InputError("there is nothing to ask: no variable is left as a target")
    notes = network.notes
    if network.is_separate:
        network, rounded = _in_decimals(network)
        notes += ("Fractions were rounded to decimals; the answer is for the case's files.",) * rounded
    kind, formats = _kind_and_formats(network)
    for name in targets:
        case = network_case(f"{_plain(stem)}-{_plain(name)}", kind, formats, network, name, evidence)
        yield replace(case, notes=notes)


def _in_decimals(network: Network) -> tuple[Network, bool]:
    """The network as the standard formats hold it, with sums of exactly 1, and whether that changed it."""
    decimals = DecimalWriter()

    def rounded(row: CredalSet) -> CredalSet:
        return CredalSet(decimals.distribution(vertex).split() for vertex in row.vertices)

    nodes = [replace(node, rows=tuple(map(rounded, node.rows))) for node in network.nodes]
    return Network.trusted(nodes), bool(decimals.notes())


def _kind_and_formats(network: Network) -> tuple[str, list[str]]:
    """The first format is one that keeps the network's names."""
    if not network.is_separate:
        return "credal", ["json"]
    kind = "bayes" if network.is_precise else "polytrees" if network.is_binary and not has_loops(network) else "credal"
    numbered = (node.name == str(at) and node.states == _numbers(node.size) for at, node in enumerate(network.nodes))
    if all(numbered):
        return kind, sorted(FORMATS[kind], key=lambda format: format not in NAMELESS_FORMATS)
    return kind, [*["json"] * (kind != "bayes"), *FORMATS[kind]]


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
