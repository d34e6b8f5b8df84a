"""Networks to and from pgmpy and pyAgrum. Both hold floats: entries are rounded going out, and read as they print."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.variables import Variable
from exactprob.support.errors import InputError, require

_PYAGRUM_RESOLUTION = 2e-6


def to_pgmpy(network: Network) -> Any:
    """A Bayesian network as a pgmpy DiscreteBayesianNetwork."""
    _check_numeric(network, "pgmpy")
    if not network.is_precise:
        raise InputError("pgmpy holds only Bayesian networks, and this one is imprecise; try to_pyagrum")
    model = require("pgmpy.models", "pgmpy").DiscreteBayesianNetwork()
    table = require("pgmpy.factors.discrete", "pgmpy").TabularCPD
    model.add_nodes_from(network)
    model.add_edges_from((parent, node.name) for node in network.nodes for parent in node.parents)
    for node in network.nodes:
        values = [list(map(float, column)) for column in zip(*node.distributions(), strict=True)]
        names = {name: list(network[name].states) for name in (node.name, *node.parents)}
        sizes = list(network.parent_sizes(node.name))
        model.add_cpds(table(node.name, node.size, values, list(node.parents), sizes, state_names=names))
    return model


def from_pgmpy(model: Any) -> Network:
    """The network of a pgmpy DiscreteBayesianNetwork. Names become strings."""
    if not isinstance(model, require("pgmpy.models", "pgmpy").DiscreteBayesianNetwork):
        raise TypeError(f"expected a pgmpy DiscreteBayesianNetwork, got {type(model).__name__}")
    tables = {table.variable: table for table in model.get_cpds()}
    check_table_entries(sum(table.values.size for table in tables.values()))
    variables = []
    for name in model.nodes:
        if name not in tables or set(tables[name].variables[1:]) != set(model.predecessors(name)):
            raise InputError(f"variable {name!r} has no table, or one whose parents are not those in the graph")
        table = tables[name]
        states, *parent_states = (list(map(str, table.state_names[member])) for member in table.variables)
        # Rows go by their labels, since two tables may list one variable's states in different orders.
        rows = dict(zip(itertools.product(*parent_states), table.get_values().T.tolist(), strict=True))
        variables.append(Variable(str(name), states, map(str, table.variables[1:]), rows.get((), rows)))
    return Network(variables)


def to_pyagrum(network: Network) -> Any:
    """A pyAgrum BayesNet, or a CredalNet if the network is imprecise."""
    _check_numeric(network, "pyAgrum")
    gum = require("pyagrum", "pyagrum")
    if not network.is_separate:
        raise InputError("pyAgrum holds only separately specified networks; transform this one to DTS first")
    if lone := [node.name for node in network.nodes if node.size == 1]:
        raise InputError(f"pyAgrum needs at least two states for each variable, and {lone[0]!r} has one")
    if not network.is_precise:
        return _credal_net(gum, network)
    model = gum.BayesNet()
    for node in network.nodes:
        model.add(gum.LabelizedVariable(node.name, "", list(node.states)))
    for node in network.nodes:
        # In pyAgrum's tables the parent that was added first changes fastest.
        for parent in reversed(node.parents):
            model.addArc(parent, node.name)
        model.cpt(node.name).fillWith([float(entry) for row in node.distributions() for entry in row])
    return model


def _credal_net(gum: Any, network: Network) -> Any:
    # pyAgrum's L2U runs only on networks that were built from intervals, but it merges ends that are close.
    by_intervals = network.is_binary and all(
        row.is_precise or row.upper[0] - row.lower[0] > _PYAGRUM_RESOLUTION
        for node in network.nodes
        for row in node.rows
    )
    model = gum.CredalNet()
    numbers = {node.name: model.addVariable(node.name, node.size) for node in network.nodes}
    for node in network.nodes:
        _relabel(model.src_bn(), numbers[node.name], node.states)
        for parent in reversed(node.parents):
            model.addArc(numbers[parent], numbers[node.name])
        if by_intervals:
            ends = ([float(p) for row in node.rows for p in getattr(row, end)] for end in ("lower", "upper"))
            model.fillConstraints(numbers[node.name], *ends)
        else:
            model.setCPTs(numbers[node.name], [[list(map(float, v)) for v in row.vertices] for row in node.rows])
    if by_intervals:
        model.intervalToCredal()
        model.computeBinaryCPTMinMax()
    return model


def _relabel(model: Any, variable: int, states: Sequence[str]) -> None:
    """Replace the labels 0, 1, … by way of longer ones, since labels must stay distinct at every step."""
    padding = "_" * max(map(len, states))
    for position in range(len(states)):
        model.changeVariableLabel(variable, str(position), f"{padding}{position}")
    for position, state in enumerate(states):
        model.changeVariableLabel(variable, f"{padding}{position}", state)


def from_pyagrum(model: Any) -> Network:
    """The network of a pyAgrum BayesNet or CredalNet."""
    gum = require("pyagrum", "pyagrum")
    if not isinstance(model, gum.BayesNet | gum.CredalNet):
        raise TypeError(f"expected a pyAgrum BayesNet or CredalNet, got {type(model).__name__}")
    sets = model.credalNet_currentCpt() if isinstance(model, gum.CredalNet) else None
    graph = model if sets is None else model.current_bn()
    check_table_entries(sum(graph.cpt(number).domainSize() for number in graph.nodes()))
    variables = []
    for number in sorted(graph.nodes()):
        table, states = graph.cpt(number), graph.variable(number).labels()
        name, *parents = table.names
        if sets is not None and number not in sets:
            raise InputError(f"variable {name!r} has no vertices yet; call the CredalNet's intervalToCredal() first")
        rows = table.toarray().reshape(-1, len(states)).tolist() if sets is None else sets[number]
        variables.append(Variable(name, states, reversed(parents), rows if parents else rows[0]))
    return Network(variables)


def _check_numeric(network: Network, peer: str) -> None:
    if checked_network(network).parameters:
        raise InputError(f"{peer} cannot hold parameters; give them values with substitute()")
