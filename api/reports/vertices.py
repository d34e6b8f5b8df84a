"""Lists of vertices: of local sets, and of strong extensions."""

from __future__ import annotations

from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.credal.extensions import StrongExtension
from exactprob.credal.network import Network
from exactprob.credal.transforms.dts import controlled_vertices
from exactprob.exact.closed.ratios import Coefficient
from exactprob.reports.tables import Report, Table

FORMAT = "exactprob-vertices/1"


def _cell(entry: Coefficient) -> mpq | str:
    return entry if isinstance(entry, mpq) else str(entry)


def local_tables(network: Network, names: Sequence[str], controls: bool = True) -> list[Table]:
    """One table for each variable, with a line for each vertex of each row."""
    tables = []
    for node in map(network.__getitem__, names):
        # Without its control state, nothing would say which whole table a line belongs to.
        extra = ["control" if controls else "table"] if controls or node.tables else []
        lines = [
            [*given, *[control][: len(extra)], *map(_cell, vertex)]
            for given, row in zip(network.configurations(node.name), controlled_vertices(node), strict=True)
            for control, vertex in row
        ]
        title = f"K({node.name}{' | ' * bool(node.parents)}{', '.join(node.parents)})"
        columns = [*node.parents, *extra, *(f"{node.name}={state}" for state in node.states)]
        tables.append(Table(columns, lines, title + ", chosen as whole tables" * bool(node.tables)))
    return tables


def local_report(network: Network, names: Sequence[str]) -> Report:
    variables = {
        node.name: {
            "states": node.states,
            "parents": node.parents,
            "separate": node.is_separate,
            "rows": [
                {
                    "given": dict(zip(node.parents, given, strict=True)),
                    "controls": [control for control, _ in row],
                    "vertices": [list(map(str, vertex)) for _, vertex in row],
                }
                for given, row in zip(network.configurations(node.name), controlled_vertices(node), strict=True)
            ],
        }
        for node in map(network.__getitem__, names)
    }
    return Report(local_tables(network, names), {"format": FORMAT, "variables": variables})


def joint_report(extension: StrongExtension) -> Report:
    vertices = extension.vertices
    columns = [" ".join(map("{}={}".format, extension.variables, joint)) for joint in extension.joint_states]
    count = "1 vertex" if len(vertices) == 1 else f"{len(vertices):,} vertices"
    document = {
        "format": FORMAT,
        "variables": extension.variables,
        "joint_states": extension.joint_states,
        "vertices": [list(map(str, vertex)) for vertex in vertices],
    }
    sentence = f"The strong extension on {', '.join(extension.variables)} has {count}."
    return Report([sentence, Table(columns, vertices)], document)
