"""Writing BIF, and either half of a pair of files with lower and upper probabilities."""

from __future__ import annotations

import itertools
import re
from typing import Literal

from exactprob.credal.formats.bif import PLAIN_NAME
from exactprob.credal.formats.numbers import DecimalWriter
from exactprob.credal.network import Network
from exactprob.credal.sets import CredalSet
from exactprob.support import progress
from exactprob.support.errors import InputError, LimitError

_PLAIN = re.compile(PLAIN_NAME)
_PORTABLE = re.compile(
    r"(?!(?:network|variable|probability|property|type|discrete|table|default)$)(?:[A-Za-z_][A-Za-z0-9_]*|[0-9]+)"
)
_SPECIAL = re.compile(r"//|/\*|\bproperty$")


def bif_text(network: Network, end: Literal["lower", "upper"] | None = None) -> tuple[str, tuple[str, ...]]:
    """A Bayesian network, or with `end` the lower or upper probabilities of a credal one, rounded outward."""
    decimals = DecimalWriter()

    def numbers(row: CredalSet) -> str:
        if end is None:
            return decimals.distribution(row.vertices[0], ", ")
        return ", ".join(decimals.number(entry, "down" if end == "lower" else "up") for entry in getattr(row, end))

    states = {node.name: list(map(_name, node.states)) for node in network.nodes}
    lines = ["network unknown {", "}"]
    for name, own in states.items():
        lines += [f"variable {_name(name)} {{", f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};", "}"]
    for done, node in enumerate(network.nodes):
        progress.report("writing the network", done, len(network))
        given = " | " + ", ".join(map(_name, node.parents)) if node.parents else ""
        lines.append(f"probability ( {_name(node.name)}{given} ) {{")
        for labels, row in zip(itertools.product(*map(states.__getitem__, node.parents)), node.rows, strict=True):
            lines.append(f"  ({', '.join(labels)}) {numbers(row)};" if labels else f"  table {numbers(row)};")
        lines.append("}")
    notes = decimals.notes()
    names = (name for node in network.nodes for name in (node.name, *node.states))
    if (awkward := next(itertools.filterfalse(_PORTABLE.fullmatch, names), None)) is not None:
        advice = "" if end else "; XMLBIF holds them for both"
        notes += (f"pgmpy or pyAgrum may not read names such as {awkward[:40]!r} in BIF{advice}.",)
    if end and not all(_is_intervals(row) for node in network.nodes for row in node.rows):
        notes += ("Some sets are smaller than the intervals around them, so the pair is an outer approximation.",)
    return "\n".join([*lines, ""]), notes


def _is_intervals(row: CredalSet) -> bool:
    try:
        return row.size <= 2 or row.is_precise or row == CredalSet.from_intervals(row.lower, row.upper)
    except LimitError:
        return False


def _name(name: str) -> str:
    if _PLAIN.fullmatch(name) and not _SPECIAL.search(name):
        return name
    if not {'"', "\n", "\r"}.isdisjoint(name):
        raise InputError(f"BIF cannot hold the name {name!r}; JSON can")
    return f'"{name}"'
