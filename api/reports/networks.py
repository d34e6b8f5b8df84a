"""Reports on a network and on a credal set."""

from __future__ import annotations

from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet, UnlistedSet
from exactprob.reports.tables import Cell, Report, Style, Table


def network_report(network: Network, style: Style) -> Report:
    kind = "Bayesian" if network.is_precise else "credal"
    rows = [
        [node.name, ", ".join(node.states), ", ".join(node.parents), _specification(node)] for node in network.nodes
    ]
    table = Table(["variable", "states", "parents", "specification"], rows)
    return Report([f"A {kind} network of {len(network):,} variables.", table, *network.notes])


def _specification(node: Node) -> str:
    if node.is_precise:
        return "precise"
    if not node.is_separate:
        return f"one of {len(node.tables):,} whole tables"
    if not node.is_listed:
        return f"{node.row_count:,} sets by constraints" if node.row_count > 1 else "a set by constraints"
    most = max(len(row.vertices) for row in node.rows)
    return f"{node.row_count:,} sets of up to {most:,} vertices" if node.row_count > 1 else f"{most:,} vertices"


def set_report(credal_set: CredalSet, style: Style) -> Report:
    if isinstance(credal_set, UnlistedSet):
        ends: list[list[Cell]] = [["lower", *credal_set.lower], ["upper", *credal_set.upper]]
        table = Table(["bound", *(f"P({state})" for state in range(credal_set.size))], ends)
        return Report(["A set that is held by its constraints, with these ranges.", table])
    rows: list[list[Cell]] = [[number, *map(str, vertex)] for number, vertex in enumerate(credal_set.vertices)]
    return Report([Table(["vertex", *(f"P({state})" for state in range(credal_set.size))], rows)])
