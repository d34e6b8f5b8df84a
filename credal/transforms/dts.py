"""The decision-theoretic specification (DTS): all imprecision moves into vacuous control nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.credal.transforms.maps import VariableMap, unused_name
from exactprob.support import progress

Vacuous = Callable[[int, tuple[int, ...]], CredalSet]


def _control_state(number: int) -> str:
    return f"c{number}"


def _control_numbers(node: Node) -> dict[Distribution, int]:
    """The distinct vertices of a separately specified variable, numbered row by row.

    L2U cannot tell the k-th vertex of one row from that of another, so it helps if they are alike: numeric vertices
    are taken in sorted order.
    """
    ordered = (vertex for row in node.rows for vertex in _in_order(row.vertices))
    return {vertex: number for number, vertex in enumerate(dict.fromkeys(ordered))}


def _in_order(vertices: Sequence[Distribution]) -> Sequence[Distribution]:
    numeric = all(isinstance(entry, mpq | float) for vertex in vertices for entry in vertex)
    return sorted(vertices) if numeric else vertices


def controlled_vertices(node: Node) -> list[list[tuple[str, Distribution]]]:
    """For each row, its vertices (or its line of each whole table) with the control states that stand for them."""
    if node.tables:
        return [[(_control_state(n), line) for n, line in enumerate(row)] for row in node.row_vertices()]
    numbers = _control_numbers(node)
    return [[(_control_state(numbers[vertex]), vertex) for vertex in _in_order(row.vertices)] for row in node.rows]


def with_controls(network: Network) -> tuple[Network, VariableMap]:
    """The DTS without the limit on its total size, which does not count for rows that are shared."""
    vacuous: Vacuous = cache(CredalSet.vacuous)
    controls: dict[str, Node] = {}
    controlled = []
    for done, node in enumerate(network.nodes):
        progress.report("adding control nodes", done, len(network))
        name = unused_name(f"{node.name}_control", network, controls)
        controls[name], variable = (_split_rows if node.is_separate else _split_tables)(node, name, vacuous)
        controlled.append(variable)
    result = Network.trusted([*controlled, *controls.values()], parameters=network.parameters, notes=network.notes)
    names = {name: (control,) for name, control in zip(network, controls, strict=True)}
    return result, VariableMap(network, {name: (name,) for name in network}, names)


def _split_rows(node: Node, name: str, vacuous: Vacuous) -> tuple[Node, Node]:
    numbers = _control_numbers(node)
    size = len(numbers)
    check_table_entries(size * node.entry_count // node.size, f"the control node of {node.name!r}")
    rows = tuple(vacuous(size, tuple(sorted(map(numbers.__getitem__, row.vertices)))) for row in node.rows)
    control = Node(name, tuple(map(_control_state, range(size))), node.parents, rows)
    return control, Node(node.name, node.states, (name,), tuple(CredalSet.trusted([vertex]) for vertex in numbers))


def _split_tables(node: Node, name: str, vacuous: Vacuous) -> tuple[Node, Node]:
    numbers = tuple(range(len(node.tables)))
    control = Node(name, tuple(map(_control_state, numbers)), (), (vacuous(len(numbers), numbers),))
    rows = tuple(CredalSet.trusted([row]) for row in node.distributions())
    return control, Node(node.name, node.states, (name, *node.parents), rows)
