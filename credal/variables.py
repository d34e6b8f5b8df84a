"""Variables as users and files describe them, and the checks that make them the nodes of a network."""

from __future__ import annotations

import itertools
import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from exactprob.credal.limits import MAX_STATES, MAX_VARIABLES, check_size, check_table_entries
from exactprob.credal.nodes import Node, Table, by_state, find_state, to_name
from exactprob.credal.sets import CredalSet, listed
from exactprob.exact.rationals import Ranges
from exactprob.notation.containers import entries, frame_columns, labelled_entries
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, suggestion

Name = TypeVar("Name", str, int)

_NAMES_SHOWN = 5


class Variable:
    """The description of a variable, for `Network`.

    `states` is a list of names, or their number. A *row* is a CredalSet, a list of probabilities, a list of
    vertices, or a dict from each state to a probability or a (lower, upper) pair. `rows` is one row for a root.
    Otherwise it is a dict from the parents' states (a tuple, if there are several parents) to rows, or a list of
    rows with the last parent changing fastest, or a function that is called with the parents' states. A defaultdict
    fills the rows that it lacks. A non-separately specified variable has `tables` instead: a list of alternatives,
    each written like `rows`, with precise rows only.
    """

    __slots__ = ("name", "parents", "rows", "states", "tables")

    def __init__(
        self,
        name: str,
        states: int | Iterable[str],
        parents: Iterable[str] = (),
        rows: object = None,
        *,
        tables: Iterable[object] | None = None,
    ) -> None:
        self.name = to_name(name, "a variable")
        if not self.name:
            raise InputError("the name of a variable is empty")
        if isinstance(states, numbers.Integral) and not isinstance(states, bool):
            check_size(int(states), MAX_STATES, f"variable {self.name!r}", "states")
            states = map(str, range(states))
        self.states = self._names(states, "state")
        self.parents = self._names(parents, "parent")
        if not self.states:
            raise InputError(f"variable {self.name!r} has no states")
        if (rows is None) == (tables is None):
            raise InputError(f"variable {self.name!r} needs either rows or tables")
        self.rows, self.tables = rows, tables

    @classmethod
    def like(cls, node: Node, rows: Sequence[object] = (), tables: Sequence[Sequence[object]] = ()) -> Variable:
        """A variable with a node's name, states and parents. Rows come in a list, even the one row of a root."""
        heading = node.name, node.states, node.parents
        if tables:
            return cls(*heading, tables=tables if node.parents else [table[0] for table in tables])
        return cls(*heading, rows if node.parents else rows[0])

    def _names(self, given: object, kind: str) -> tuple[str, ...]:
        names = tuple(to_name(name, f"a {kind}") for name in listed(given, f"the {kind}s of {self.name!r}"))
        if (twice := repeated(names)) is not None:
            raise InputError(f"variable {self.name!r} lists the {kind} {twice!r} twice")
        return names

    def __repr__(self) -> str:
        return f"<Variable {self.name!r} with states {list(self.states)} and parents {list(self.parents)}>"


def repeated(names: Sequence[str]) -> str | None:
    """The first name that occurs more than once."""
    if len(set(names)) == len(names):
        return None
    return next(name for name, count in Counter(names).items() if count > 1)


def topological_order(parents: Mapping[Name, Sequence[Name]]) -> tuple[Name, ...]:
    """Names with parents first, as near to the given order as that allows. A cycle is an InputError that names it."""
    placed: dict[Name, None] = {}
    for start in parents:
        path = {} if start in placed else {start: iter(parents[start])}
        while path:
            name = next(reversed(path))
            parent = next((parent for parent in path[name] if parent not in placed), None)
            if parent is None:
                placed[path.popitem()[0]] = None
            elif parent in path:
                raise _cycle_error(list(map(str, path)), str(parent))
            else:
                path[parent] = iter(parents[parent])
    return tuple(placed)


def _cycle_error(path: list[str], start: str) -> InputError:
    cycle = [start, *reversed(path[path.index(start) :])]
    shown = cycle if len(cycle) <= 12 else [*cycle[:10], "…", start]
    return InputError(f"the arcs form a cycle: {' → '.join(shown)}")


def rescaling_notes(names: Sequence[str]) -> tuple[str, ...]:
    """The note for variables with a rescaled distribution, if there are any."""
    if not names:
        return ()
    return (f"Distributions of {some_names(names)} missed a sum of 1 by at most 1/1000, and were rescaled exactly.",)


def some_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def row_name(variable: str, parents: Sequence[str], parent_states: Sequence[Sequence[str]], index: int) -> str:
    """How a message names a row: "variable 'B', row (A=yes)"."""
    given = []
    for parent, states in zip(reversed(parents), reversed(parent_states), strict=True):
        index, position = divmod(index, len(states))
        given.append(f"{parent}={states[position]}")
    return f"variable {variable!r}" + (f", row ({', '.join(reversed(given))})" if given else "")


class SetMaker(Protocol):
    def from_vertices(self, vertices: Iterable[Iterable[object]]) -> CredalSet: ...

    def from_intervals(self, lower: Iterable[object], upper: Iterable[object]) -> CredalSet: ...


def set_maker(ranges: Ranges) -> SetMaker:
    """What builds sets from entries that may use these parameters."""
    if not ranges:
        return CredalSet
    from exactprob.credal.parameters import ParametricSets

    return ParametricSets(ranges)


def parent_states(name: str, parents: Sequence[str], states: Mapping[str, tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The states of each parent. Parents must be distinct variables, with a table of them inside the limit."""
    entries = len(states[name])
    for parent in parents:
        if parent not in states:
            raise InputError(f"the parent {parent[:80]!r} of {name!r} is not a variable{suggestion(parent, states)}")
        entries *= len(states[parent])
        check_table_entries(entries, f"variable {name!r}", at_least=True)
    if (twice := repeated([name, *parents])) is not None:
        raise InputError(f"variable {name!r} " + ("is its own parent" if twice == name else f"lists {twice!r} twice"))
    return [states[parent] for parent in parents]


def whole_tables(heading: Node, tables: Iterable[Table], make_set: Callable[[Table], CredalSet]) -> Node:
    """The node that chooses among whole tables. It is separately specified if nothing ties two rows together."""
    distinct = tuple(dict.fromkeys(tables))
    if not distinct:
        raise InputError(f"variable {heading.name!r} needs at least one table")
    if len(distinct) == 1 or len(distinct[0]) == 1:
        return Node(heading.name, heading.states, heading.parents, tuple(map(make_set, zip(*distinct, strict=True))))
    return Node(heading.name, heading.states, heading.parents, tables=distinct)


def checked_variables(variables: Iterable[Variable | Node]) -> list[Variable | Node]:
    given = listed(variables, "the variables")
    for variable in given:
        if not isinstance(variable, Variable | Node):
            raise TypeError(f"a network is made of Variable objects, got {type(variable).__name__}")
    return given


def checked_nodes(variables: Iterable[Variable | Node], ranges: Ranges) -> tuple[list[Node], tuple[str, ...]]:
    """The nodes of a network, and its notes."""
    given = checked_variables(variables)
    check_size(len(given), MAX_VARIABLES, "the network", "variables")
    if not given:
        raise InputError("a network needs at least one variable")
    if (twice := repeated([variable.name for variable in given])) is not None:
        raise InputError(f"there are two variables called {twice!r}")
    states = {variable.name: variable.states for variable in given}
    sets = set_maker(ranges)
    tables = [_TableReader(variable, states, sets) for variable in given]
    topological_order({variable.name: variable.parents for variable in given})
    check_table_entries(sum(table.row_count * len(table.variable.states) for table in tables))
    nodes: list[Node] = []
    entries = 0
    for table in tables:
        progress.report("checking the network", len(nodes), len(tables))
        nodes.append(table.node())
        entries += nodes[-1].entry_count
        check_table_entries(entries, at_least=True)
    return nodes, rescaling_notes([table.variable.name for table in tables if table.rescaled])


class _TableReader:
    """Turns one variable's rows or tables into a node."""

    def __init__(self, variable: Variable | Node, states: Mapping[str, tuple[str, ...]], sets: SetMaker) -> None:
        if isinstance(variable, Node):
            variable = Variable.like(variable, variable.rows, variable.tables)
        self.variable, self.sets = variable, sets
        self.parent_states = parent_states(variable.name, variable.parents, states)
        self.row_count = math.prod(map(len, self.parent_states))
        self.rescaled = False

    def node(self) -> Node:
        variable = self.variable
        heading = variable.name, variable.states, variable.parents
        if variable.tables is None:
            return Node(*heading, self._rows(variable.rows))
        given = listed(variable.tables, f"the tables of {variable.name!r}")
        return whole_tables(Node(*heading), map(self._table, given), self.sets.from_vertices)

    def _table(self, given: object) -> Table:
        rows = self._rows(given)
        for index, row in enumerate(rows):
            if not row.is_precise:
                raise InputError(f"{self._row_name(index)}: a row of a whole table must be one distribution")
        return tuple(row.vertices[0] for row in rows)

    def _rows(self, given: object) -> tuple[CredalSet, ...]:
        if callable(given):
            listing = list(itertools.starmap(given, itertools.product(*self.parent_states)))
        elif not self.parent_states:
            listing = [given]
        elif frame_columns(given) is not None:
            listing = self._in_order(self._frame_rows(given))
        elif (labelled := labelled_entries(given)) is not None:
            listing = self._in_order(labelled, getattr(given, "__missing__", None))
        else:
            listing = listed(given, f"the rows of {self.variable.name!r}")
            self._check_count(len(listing))
        rows: list[CredalSet] = []
        try:
            rows.extend(map(self._row, listing))
        except ExactProbError as error:
            raise type(error)(f"{self._row_name(len(rows))}: {error.cause}") from None
        except TypeError as error:
            raise TypeError(f"{self._row_name(len(rows))}: {error}") from None
        return tuple(rows)

    def _frame_rows(self, frame: object) -> list[tuple[object, object]]:
        """A data frame with the parents' states as its index, and the variable's as its columns."""
        name, parents = self.variable.name, self.variable.parents
        if (index := getattr(frame, "index", None)) is None:
            raise TypeError(f"the rows of {name!r} are a table without an index; give a dict or a list of rows")
        levels = list(map(str, index.names))
        if name in levels:
            raise InputError(f"the table of {name!r} has the variable's own states as its index; transpose it")
        if len(levels) > 1 and sorted(levels) == sorted(parents):
            index = index.reorder_levels(list(map(levels.index, parents)))
        return list(zip(index, _records(frame), strict=True))

    def _check_count(self, count: int) -> None:
        if count != self.row_count:
            raise InputError(
                f"variable {self.variable.name!r} has {count:,} rows, "
                f"but its parents have {self.row_count:,} configurations"
            )

    def _in_order(
        self, given: list[tuple[object, object]], default: Callable[[object], object] | None = None
    ) -> list[object]:
        name, parents = self.variable.name, self.variable.parents
        by_states = {}
        for key, row in given:
            states = tuple(to_name(state, "a state") for state in (key if isinstance(key, tuple) else (key,)))
            if len(states) != len(parents):
                raise InputError(f"the row {key!r} of {name!r} must name a state for each of {list(parents)}")
            if states in by_states:
                raise InputError(f"variable {name!r} has two rows for {key!r}")
            by_states[states] = row
        rows = [
            by_states.pop(states, None)
            if states in by_states or not default
            else default(states[0] if len(states) == 1 else states)
            for states in itertools.product(*self.parent_states)
        ]
        for states in by_states:
            for parent, known, state in zip(parents, self.parent_states, states, strict=True):
                find_state(parent, known, state)
        for index, row in enumerate(rows):
            if row is None:
                raise InputError(f"{self._row_name(index)} is missing")
        return rows

    def _row(self, given: object) -> CredalSet:
        if isinstance(given, CredalSet):
            row = given if given.is_rational else self.sets.from_vertices(given.vertices)
            self.rescaled |= given.rescaled
        elif (labelled := labelled_entries(given)) is not None:
            row = self._row_by_state(labelled)
        else:
            row = self._row_of_vertices(listed(given, "a row") if frame_columns(given) is None else _records(given))
        if row.size != len(self.variable.states):
            raise InputError(f"there are {row.size} probabilities for {len(self.variable.states)} states")
        self.rescaled |= row.rescaled
        return row

    def _row_of_vertices(self, given: Sequence[object]) -> CredalSet:
        if not given or not _is_list(given[0]):
            return self.sets.from_vertices([given])
        states = self.variable.states
        vertices = [listed(v, "a vertex") if (by := labelled_entries(v)) is None else self._by_state(by) for v in given]
        if len(given) != len(states) or any(len(vertex) != 2 for vertex in vertices):
            return self.sets.from_vertices(vertices)
        # A pair for each state may be meant as intervals.
        form = f"intervals are written by state, as {{{states[0]!r}: (lower, upper), ...}}"
        if len(given) > 1 and all(isinstance(vertex, tuple) and vertex == given[0] for vertex in given):
            raise InputError(f"these pairs are one vertex, repeated; {form}")
        try:
            if len(states) != 2:
                raise InputError(f"there are 2 probabilities for {len(states)} states")
            return self.sets.from_vertices(vertices)
        except InputError as error:
            raise InputError(f"{error.cause}; a list of pairs gives vertices, and {form}") from None

    def _by_state(self, given: list[tuple[object, object]]) -> list[object]:
        return by_state(self.variable.name, self.variable.states, given, "probability")

    def _row_by_state(self, given: list[tuple[object, object]]) -> CredalSet:
        cells = self._by_state(given)
        if not any(map(_is_list, cells)):
            return self.sets.from_vertices([cells])
        pairs = [listed(cell, "an interval") if _is_list(cell) else [cell, cell] for cell in cells]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError("an interval must be a pair: (lower, upper)")
        return self.sets.from_intervals(*zip(*pairs, strict=True))

    def _row_name(self, index: int) -> str:
        return row_name(self.variable.name, self.variable.parents, self.parent_states, index)


def _records(frame: object) -> list[dict[object, object]]:
    """Each row of a data frame, by the labels of its columns."""
    labels, columns = zip(*frame_columns(frame) or (), strict=True)
    if (twice := repeated(list(map(str, labels)))) is not None:
        raise InputError(f"the state {twice!r} is given twice")
    return [dict(zip(labels, row, strict=True)) for row in zip(*(entries(c) or () for c in columns), strict=True)]


def _is_list(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str)
