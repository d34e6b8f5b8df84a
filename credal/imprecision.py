"""Credal networks from a Bayesian network, or from data."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node, to_name
from exactprob.credal.parameters import ParametricSets, checked_ranges
from exactprob.credal.sets import ONE, ZERO, CredalSet, listed
from exactprob.credal.variables import Variable, parent_states
from exactprob.exact.rationals import to_rational
from exactprob.support.errors import InputError, suggestion


def contaminate(
    network: Network,
    epsilon: Any,
    variables: Iterable[str] | None = None,
    *,
    parameters: Mapping[Any, Any] | None = None,
) -> Network:
    """ε-contamination: each row K of `variables` (all by default) becomes (1 − ε)·K + ε·Q, for any distribution Q.

    `epsilon` may be an expression in the network's parameters and in new ones: `"eps", parameters={"eps": (0, 0.2)}`.
    """
    ranges = {**checked_network(network).parameters, **checked_ranges({} if parameters is None else parameters)}
    sets = ParametricSets(ranges)
    weight = sets.entry(epsilon)
    if sets.sign(weight * (1 - weight)) != 1:
        raise InputError(f"epsilon must stay between 0 and 1; got {weight!s:.80}")

    def contaminated(row: CredalSet) -> list[list[Any]]:
        shrunk = [[(1 - weight) * sets.entry(entry) for entry in vertex] for vertex in row.vertices]
        return [[*point[:i], point[i] + weight, *point[i + 1 :]] for point in shrunk for i in range(row.size)]

    nodes = _separate_nodes(network, variables)
    check_table_entries(sum(node.entry_count * node.size for node in nodes))
    return _with_rows(network, nodes, contaminated, ranges)


def widen(network: Network, radius: Any, variables: Iterable[str] | None = None) -> Network:
    """Intervals: every probability of `variables` (all by default) may move by `radius` either way, within [0, 1]."""
    step = to_rational(radius)
    if step < 0:
        raise InputError("the radius must not be negative")
    if checked_network(network).parameters:
        raise InputError("intervals need numbers; give the parameters values with substitute()")

    def widened(row: CredalSet) -> CredalSet:
        lower = [max(ZERO, to_rational(end) - step) for end in row.lower]
        return CredalSet.from_intervals(lower, [min(ONE, to_rational(end) + step) for end in row.upper])

    return _with_rows(network, _separate_nodes(network, variables), widened, {})


def _separate_nodes(network: Network, variables: Iterable[str] | None) -> list[Node]:
    nodes = [network[name] for name in (network if variables is None else listed(variables, "the variables"))]
    for node in nodes:
        if not node.is_separate:
            raise InputError(f"variable {node.name!r} has whole tables, so its rows cannot be changed one by one")
    return nodes


def _with_rows(network: Network, nodes: list[Node], change: Callable[[CredalSet], Any], ranges: Any) -> Network:
    changed: dict[str, Variable | Node] = dict(network)
    entries = 0
    for node in nodes:
        rows = []
        for row in node.rows:
            rows.append(new := change(row))
            entries += node.size * len(getattr(new, "vertices", new))
            check_table_entries(entries, at_least=True)
        changed[node.name] = Variable.like(node, rows)
    return Network(changed.values(), parameters=ranges, notes=network.notes)


def imprecise_dirichlet(structure: Network | Mapping[str, Sequence[str]], data: Any, strength: Any = 2) -> Network:
    """A credal network learned from complete records by the imprecise Dirichlet model, row by row.

    `structure` is a network, whose graph and states are kept, or a dict from each variable to its parents; then the
    states are those in the data, in order. `data` is a list of {variable: state} records, a dict of columns, or a
    pandas DataFrame. A row without records is vacuous.
    """
    if isinstance(structure, Network):
        parents = {node.name: node.parents for node in structure.nodes}
    elif isinstance(structure, Mapping):
        parents = {
            to_name(name, "a variable"): tuple(to_name(p, "a parent") for p in listed(own, f"the parents of {name!r}"))
            for name, own in structure.items()
        }
    else:
        raise TypeError(f"expected a Network or a mapping from variables to parents, got {type(structure).__name__}")
    if to_rational(strength) < 0:
        raise InputError("the strength must not be negative")
    columns = _columns(data, list(parents))
    states = {name: _in_order(set(column)) for name, column in columns.items()}
    if isinstance(structure, Network):
        for node in structure.nodes:
            for state in states[node.name]:
                node.state_index(state)
            states[node.name] = node.states
    if not all(states.values()):
        raise InputError("the data has no records, so the states are not known; give a Network as the structure")
    contexts = {name: parent_states(name, parents[name], states) for name in parents}
    check_table_entries(sum(math.prod(map(len, contexts[name])) * len(states[name]) ** 2 for name in parents))
    nodes = []
    for name, own in parents.items():
        counts = Counter(zip(*(columns[member] for member in (*own, name)), strict=True))
        tallies = (
            [mpq(counts[*given, state]) for state in states[name]] for given in itertools.product(*contexts[name])
        )
        rows = [CredalSet.from_counts(row, strength) if any(row) else CredalSet.vacuous(len(row)) for row in tallies]
        nodes.append(Node(name, states[name], own, tuple(rows)))
    return Network(nodes)


def _in_order(states: set[str]) -> tuple[str, ...]:
    """Counts by size, and other names by their spelling."""
    are_counts = all(map(str.isdecimal, states))
    return tuple(sorted(states, key=lambda state: (len(state) * are_counts, state)))


def _columns(data: Any, names: list[str]) -> dict[str, list[str]]:
    if hasattr(data, "keys"):
        by_name = _by_name(data)
        for name in names:
            if name not in by_name:
                raise InputError(f"the data has no column {name!r}{suggestion(name, by_name)}")
        columns = {name: listed(by_name[name], f"the column {name!r}") for name in names}
        if len(set(map(len, columns.values()))) > 1:
            raise InputError("the columns of the data differ in length")
    else:
        records = list(map(_by_name, listed(data, "the data")))
        columns = {name: [record.get(name) for record in records] for name in names}
    return {name: [_state(name, *entry) for entry in enumerate(column, 1)] for name, column in columns.items()}


def _by_name(labelled: Any) -> dict[str, Any]:
    if not hasattr(labelled, "items"):
        raise TypeError(f"a record must map each variable to its state, got {type(labelled).__name__}")
    return {str(label): entry for label, entry in labelled.items()}


def _state(variable: str, record: int, value: Any) -> str:
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        return str(value)
    try:
        if name := to_name(value, "a state"):
            return name
    except TypeError:
        pass
    raise InputError(f"record {record} has {value!r:.40} for {variable!r}; every record needs a state for it")
