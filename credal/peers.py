"""Networks to and from pgmpy and pyAgrum. Both hold floats: entries are rounded going out, and read as they print."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly
from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.sets import CredalSet
from exactprob.exact.rationals import to_rational
from exactprob.notation.containers import entries
from exactprob.support.errors import InputError, require

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork
    from pyagrum import BayesNet, CredalNet

# A few roundings of a float near 1.
_FLOAT_ROUNDING = 2**-51


def to_pgmpy(network: Network) -> DiscreteBayesianNetwork:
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


def from_pgmpy(model: DiscreteBayesianNetwork) -> Network:
    """The network of a pgmpy DiscreteBayesianNetwork. Names become strings."""
    if not isinstance(model, require("pgmpy.models", "pgmpy").DiscreteBayesianNetwork):
        raise TypeError(f"expected a pgmpy DiscreteBayesianNetwork, got {type(model).__name__}")
    tables = {table.variable: table for table in model.get_cpds()}
    check_table_entries(sum(table.values.size for table in tables.values()))
    assembly, nodes = Assembly(), []
    for name in model.nodes:
        if name not in tables or set(tables[name].variables[1:]) != set(model.predecessors(name)):
            raise InputError(f"variable {name!r} has no table, or one whose parents are not those in the graph")
        assembly.declare(str(name), list(map(str, tables[name].state_names[name])))
    for name in model.nodes:
        table = tables[name]
        family = assembly.family(str(name), list(map(str, table.variables[1:])))
        # Rows go by their labels, since two tables may list one variable's states in different orders.
        labels = [list(map(str, table.state_names[parent])) for parent in table.variables[1:]]
        for parent, own, states in zip(family.parents, labels, family.parent_states, strict=True):
            if sorted(own) != sorted(states):
                raise InputError(f"the table of {name!r} gives {parent!r} the states {own}, and its own {list(states)}")
        rows = dict(zip(itertools.product(*labels), table.get_values().T, strict=True))
        floats = (p for given in itertools.product(*family.parent_states) for p in entries(rows[given]) or ())
        nodes.append(assembly.table(family, _rationals(family.name, floats)))
    return assembly.network(nodes, None)


def _rationals(variable: str, floats: Iterable[object]) -> list[mpq]:
    try:
        return list(map(to_rational, floats))
    except InputError as error:
        raise InputError(f"in the table of {variable!r}, {error.cause}") from None


def to_pyagrum(network: Network) -> BayesNet | CredalNet:
    """A pyAgrum BayesNet, or a CredalNet if the network is imprecise."""
    _check_numeric(network, "pyAgrum")
    gum = require("pyagrum", "pyagrum")
    if not network.is_separate:
        raise InputError("pyAgrum holds only separately specified networks; transform this one to DTS first")
    if lone := [node.name for node in network.nodes if node.size == 1]:
        raise InputError(f"pyAgrum needs at least two states for each variable, and {lone[0]!r} has one")
    if not network.is_precise:
        # pyAgrum's L2U runs only on a network that was built from intervals, but that way it moves long decimals.
        if network.is_binary and _holds(model := _credal_net(gum, network, by_intervals=True), network):
            return model
        return _credal_net(gum, network, by_intervals=False)
    model = gum.BayesNet()
    for node in network.nodes:
        model.add(gum.LabelizedVariable(node.name, "", list(node.states)))
    for node in network.nodes:
        # In pyAgrum's tables the parent that was added first changes fastest.
        for parent in reversed(node.parents):
            model.addArc(parent, node.name)
        model.cpt(node.name).fillWith([float(entry) for row in node.distributions() for entry in row])
    return model


def _holds(model: CredalNet, network: Network) -> bool:
    """Whether a model has the vertices of a binary network, but for the rounding of floats."""
    found = model.credalNet_currentCpt()
    for number, node in enumerate(network.nodes):
        for row, vertices in zip(node.rows, found[number], strict=True):
            if len(vertices) != len(row.vertices):
                return False
            pairs = zip(itertools.chain(*sorted(vertices)), itertools.chain(*sorted(row.vertices)), strict=True)
            if not all(math.isclose(theirs, ours, rel_tol=_FLOAT_ROUNDING) for theirs, ours in pairs):
                return False
    return True


def _credal_net(gum: ModuleType, network: Network, by_intervals: bool) -> CredalNet:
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


def _relabel(model: BayesNet, variable: int, states: Sequence[str]) -> None:
    """Replace the labels 0, 1, … by way of longer ones, since labels must stay distinct at every step."""
    padding = "_" * max(map(len, states))
    for position in range(len(states)):
        model.changeVariableLabel(variable, str(position), f"{padding}{position}")
    for position, state in enumerate(states):
        model.changeVariableLabel(variable, f"{padding}{position}", state)


def from_pyagrum(model: BayesNet | CredalNet) -> Network:
    """The network of a pyAgrum BayesNet or CredalNet."""
    gum = require("pyagrum", "pyagrum")
    if not isinstance(model, gum.BayesNet | gum.CredalNet):
        raise TypeError(f"expected a pyAgrum BayesNet or CredalNet, got {type(model).__name__}")
    sets = model.credalNet_currentCpt() if isinstance(model, gum.CredalNet) else None
    graph = model if sets is None else model.current_bn()
    check_table_entries(sum(graph.cpt(number).domainSize() for number in graph.nodes()))
    assembly, nodes = Assembly(), []
    for number in sorted(graph.nodes()):
        assembly.declare(graph.variable(number).name(), graph.variable(number).labels())
    for number in sorted(graph.nodes()):
        table = graph.cpt(number)
        name, *parents = table.names
        family = assembly.family(name, parents[::-1])
        if sets is None:
            # The table of an aggregator or a noisy gate is not stored, and has to be computed into one that is.
            stored = gum.Tensor()
            for variable in table.variablesSequence():
                stored.add(variable)
            nodes.append(assembly.table(family, _rationals(name, stored.fillWith(table).toarray().ravel().tolist())))
        elif number in sets:
            nodes.append(family.node(assembly.row(family, i, CredalSet, row) for i, row in enumerate(sets[number])))
        else:
            raise InputError(f"variable {name!r} has no vertices yet; call the CredalNet's intervalToCredal() first")
    return assembly.network(nodes, None)


def _check_numeric(network: Network, peer: str) -> None:
    if checked_network(network).parameters:
        raise InputError(f"{peer} cannot hold parameters; give them values with substitute()")
