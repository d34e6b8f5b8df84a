"""One entry P(x) of a network as a parameter p. Each other P(y) of its row becomes P(y)·(1 − p)/(1 − P(x))."""

from __future__ import annotations

from collections.abc import Mapping

from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import State
from exactprob.credal.variables import Variable
from exactprob.exact.closed.ratios import parameter
from exactprob.support.errors import InputError


def sensitivity(
    network: Network,
    variable: str,
    given: Mapping[str, State] | None,
    state: State,
    *,
    name: str = "p",
    span: tuple[object, object] = (0, 1),
) -> Network:
    """The network in which P(variable = state | given) is the parameter `name`, which ranges over `span`.

    The other states share the rest in their present proportions. Each posterior is then a formula in the parameter.
    """
    node = checked_network(network)[variable]
    row, position = network.row(node.name, given), node.state_index(state)
    if name in network.parameters:
        raise InputError(f"the network has a parameter {name!r} already; give the new one another name")
    if not row.is_precise or node.size == 1:
        cause = "has one state" if row.is_precise else "is imprecise in this row"
        raise InputError(f"variable {node.name!r} {cause}, so there is no one entry to vary")
    (entries,) = row.vertices
    if node.size > 2 and entries[position] == 1:
        raise InputError(f"{node.states[position]!r} has probability 1 in this row, so the others have no proportions")
    chance = parameter(name)
    varied = [
        chance if other == position else (1 - chance) * (entry / (1 - entries[position]) if node.size > 2 else 1)
        for other, entry in enumerate(entries)
    ]
    indices = network.state_indices({} if given is None else given)
    index = network.row_index(node.name, [indices[parent] for parent in node.parents])
    rows = [*node.rows[:index], varied, *node.rows[index + 1 :]]
    return network.replace(Variable.like(node, rows), parameters={name: span})
