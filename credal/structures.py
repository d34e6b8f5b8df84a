"""A graph and its data, as learning and causal models take them: who has which parents, and which states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from exactprob.credal.limits import MAX_STATES, check_size
from exactprob.credal.network import Network
from exactprob.credal.nodes import to_name
from exactprob.credal.sets import listed
from exactprob.credal.variables import repeated, topological_order
from exactprob.notation.containers import frame_columns
from exactprob.notation.tables import Table, state_name
from exactprob.support.errors import InputError, suggestion

Parents = dict[str, tuple[str, ...]]
States = dict[str, tuple[str, ...]]


class Records(NamedTuple):
    """For each variable, its states and the position among them of each record's, or MISSING."""

    states: States
    codes: dict[str, list[int]]


def parents_of(structure: object) -> Parents:
    """The graph of a Network, a dict from each variable to its parents, a NetworkX DiGraph, or a list of arcs."""
    if isinstance(structure, Network):
        return {node.name: node.parents for node in structure.nodes}
    if hasattr(structure, "is_directed") and hasattr(structure, "nodes"):
        if not hasattr(structure, "predecessors"):
            raise InputError("the graph is undirected; give a DiGraph")
        structure = {node: list(structure.predecessors(node)) for node in structure.nodes}
    if not isinstance(structure, Mapping):
        structure = _from_arcs(structure)
    parents = {
        to_name(name, "a variable"): tuple(to_name(p, "a parent") for p in listed(own, f"the parents of {name!r}"))
        for name, own in structure.items()
    }
    if len(parents) < len(structure) or not parents:
        raise InputError("a variable is given twice" if parents else "the structure has no variables")
    for name, own in parents.items():
        for parent in own:
            if parent not in parents:
                hint = suggestion(parent, parents) or f"; add {parent[:80]!r}: [] if it has no parents"
                raise InputError(f"the parent {parent[:80]!r} of {name!r} is not a variable{hint}")
        if (twice := repeated(own)) is not None:
            raise InputError(f"variable {name!r} lists {twice!r} twice")
    topological_order(parents)
    return parents


def _from_arcs(arcs: object) -> dict[str, list[str]]:
    if isinstance(arcs, str) or not isinstance(arcs, Iterable) or frame_columns(arcs) is not None:
        raise TypeError(
            "the structure must be a Network, a dict from variables to parents, a DiGraph or a list of "
            f"(parent, child) arcs, got {type(arcs).__name__}"
        )
    parents: dict[str, list[str]] = {}
    for arc in sorted(arcs, key=str) if isinstance(arcs, set | frozenset) else arcs:
        ends = [to_name(end, "a variable") for end in listed(arc, "an arc")]
        if len(ends) != 2:
            raise InputError(f"an arc is a (parent, child) pair, not {arc!r:.80}")
        parents.setdefault(ends[0], [])
        if ends[0] not in parents.setdefault(ends[1], []):
            parents[ends[1]].append(ends[0])
    return parents


def declared_states(structure: object, states: Mapping[str, object] | None) -> States:
    """The states of a structure that is a Network, and over them those of `states`: a list each, or their number."""
    declared = {node.name: node.states for node in structure.nodes} if isinstance(structure, Network) else {}
    if not isinstance(states, Mapping | None):
        raise TypeError(f"states must map variables to lists of states, got {type(states).__name__}")
    for variable, own in (states or {}).items():
        name = to_name(variable, "a variable")
        if type(own) is int:
            check_size(own, MAX_STATES, f"variable {name!r}", "states")
            own = range(own)
        declared[name] = tuple(map(state_name, listed(own, f"the states of {name!r}")))
        if (twice := repeated(declared[name])) is not None:
            raise InputError(f"variable {name!r} lists the state {twice!r} twice")
    return declared


def coded_records(table: Table, names: Iterable[str], declared: States) -> Records:
    """A variable whose states are not declared has those of its column."""
    wanted = list(names)
    for name in declared.keys() - set(wanted):
        raise InputError(f"states are given for {name[:80]!r}, which is not a variable{suggestion(name, wanted)}")
    columns = table.columns_for(wanted)
    records = Records({}, {})
    for name in wanted:
        if name not in columns:
            raise table.missing_column(name)
        states = records.states[name] = declared[name] if name in declared else columns[name].states()
        if not states:
            raise InputError(f"the data shows no state of {name!r}, so its states are not known; declare them")
        records.codes[name] = table.checked_codes(columns[name], states)
    return records
