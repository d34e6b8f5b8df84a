"""A graph and its data, as learning and causal models take them: who has which parents, and which states."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.limits import MAX_STATES, check_size
from exactprob.credal.network import Network
from exactprob.credal.nodes import to_name
from exactprob.credal.sets import listed
from exactprob.credal.variables import repeated, some_names, topological_order
from exactprob.notation.containers import entries, frame_columns, labelled_entries
from exactprob.notation.csv_files import number_in
from exactprob.notation.tables import Table, read_table, state_name
from exactprob.support.errors import InputError, suggestion

Parents = dict[str, tuple[str, ...]]
States = dict[str, tuple[str, ...]]

# A column with more distinct cells than this, all different, tells individuals apart.
_MOST_STATES_OF_A_FREQUENCY_TABLE = 20
_COUNT_HEADINGS = frozenset({"count", "counts", "n", "freq", "frequency"})


class Records(NamedTuple):
    """For each variable, its states and the position among them of each record's, or MISSING."""

    states: States
    codes: dict[str, list[int]]
    weights: list[mpq] | None
    notes: list[str]

    def tally(self, names: Sequence[str]) -> Mapping[tuple[int, ...], int | mpq]:
        """How often each joint state of some variables occurs, if it does."""
        joints = zip(*(self.codes[name] for name in names), strict=True)
        if self.weights is None:
            return Counter(joints)
        totals: dict[tuple[int, ...], mpq] = defaultdict(mpq)
        for joint, weight in zip(joints, self.weights, strict=True):
            totals[joint] += weight
        return {joint: total for joint, total in totals.items() if total}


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


def records_table(data: object, names: Sequence[str], counts: str | None) -> tuple[Table, str | None]:
    """The table of some data, and the heading of its counts if it has them.

    Besides tables, the data may map tuples of states to counts, as a dict or a Series. The states come in the order
    of `names`, unless the index of a Series names its levels.
    """
    pairs = labelled_entries(data) or []
    levels = list(getattr(getattr(data, "index", None), "names", ()))
    has_levels = any(level is not None for level in levels)
    is_counted = isinstance(data, Mapping) or len(levels) > 1 or (has_levels and getattr(data, "name", "") not in names)
    if not (pairs and is_counted) or any(isinstance(cell, Mapping) or entries(cell) is not None for _, cell in pairs):
        return read_table(data, names), counts
    if counts is not None:
        raise InputError("the data holds counts already, so `counts` has no column to name")
    headings = list(map(str, levels)) if has_levels else names
    joints = [key if isinstance(key, tuple) else (key,) for key, _ in pairs]
    for joint in joints:
        if len(joint) != len(headings):
            raise InputError(f"the key {joint!r:.80} must give a state to each of {list(headings)}, in that order")
    counts = (
        "count" + "_" * max(len(name) for name in (*headings, *names)) if "count" in (*headings, *names) else "count"
    )
    columns = dict(zip(headings, zip(*joints, strict=True), strict=True))
    return read_table({**columns, counts: [count for _, count in pairs]}), counts


def coded_records(table: Table, names: Iterable[str], declared: States, counts: str | None) -> Records:
    """A variable whose states are not declared has those of its column."""
    wanted = list(names)
    for name in declared.keys() - set(wanted):
        raise InputError(f"states are given for {name[:80]!r}, which is not a variable{suggestion(name, wanted)}")
    columns = table.columns_for(wanted)
    records = Records({}, {}, None if counts is None else _weights(table, counts), [*table.notes])
    for name in wanted:
        if name not in columns:
            raise table.missing_column(name)
        states = records.states[name] = declared[name] if name in declared else columns[name].states()
        if not states:
            raise InputError(f"the data shows no state of {name!r}, so its states are not known; declare them")
        if name not in declared and (doubt := columns[name].doubt()):
            record, cause = doubt
            # In a file a cell is what someone typed, and in Python it is a value.
            if table.file is not None:
                raise table.error(record, columns[name], f"{cause}; correct it, or declare the states")
            records.notes.append(f"In {name!r}, {cause}; it was kept as a state.")
        records.codes[name] = table.checked_codes(columns[name], states)
    if lone := [name for name in wanted if len(records.states[name]) == 1 and name not in declared]:
        records.notes.append(
            f"The data shows one state of {some_names(lone)}, which is then certain; declare any others."
        )
    if counts is None:
        _refuse_frequencies(table, {column.heading for column in columns.values()})
    elif table.column(counts) in columns.values():
        raise InputError(f"the column {counts!r} cannot be both the counts and a variable")
    return records


def _weights(table: Table, heading: str) -> list[mpq]:
    column, weights = table.column(heading), []
    for record, cell in enumerate(column.cells):
        try:
            weights.append(number_in(cell or "", table.separator))
        except InputError as error:
            raise table.error(record, column, error.cause) from None
        if weights[-1] is None or weights[-1] < 0:
            raise table.error(record, column, "a count must be given, and not negative")
    return weights


def _refuse_frequencies(table: Table, used: set[str]) -> None:
    """A table with one row for each joint state, and a column of counts, is not a list of records."""
    for column in table.columns:
        if column.heading.casefold() in _COUNT_HEADINGS and column.heading not in used:
            others = [other.cells for other in table.columns if other is not column]
            is_id = any(len(set(cells)) == table.size > _MOST_STATES_OF_A_FREQUENCY_TABLE for cells in others)
            if table.size and not is_id and len(set(zip(*others, strict=True))) == table.size:
                raise InputError(
                    f"no two rows are alike, so the column {column.heading!r} may count them; "
                    "say so with counts= or --counts, or else remove it"
                )
