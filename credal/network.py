"""Credal networks: immutable, with named variables and states. A Bayesian network is a precise one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.credal.nodes import Node, State, to_name
from exactprob.credal.sets import CredalSet, listed
from exactprob.credal.variables import Variable, checked_nodes, checked_variables, topological_order
from exactprob.exact.rationals import Ranges
from exactprob.notation.containers import labelled_entries
from exactprob.support.errors import InputError, suggestion
from exactprob.support.presentation import Drawable

if TYPE_CHECKING:
    from networkx import DiGraph


class Network(Mapping[str, Node], Drawable):
    """A credal network: a read-only mapping from names to nodes, in the order in which they were given.

    >>> network = Network([
    ...     Variable("Rain", ["yes", "no"], rows={"yes": (0.1, 0.3), "no": (0.7, 0.9)}),
    ...     Variable("Grass", ["wet", "dry"], ["Rain"], rows={"yes": [0.9, 0.1], "no": [0.2, 0.8]}),
    ... ])
    >>> network.row("Grass", {"Rain": "no"})
    CredalSet([['1/5', '4/5']])
    """

    _nodes: dict[str, Node]
    _parameters: dict[str, tuple[mpq, mpq]]
    _notes: tuple[str, ...]

    def __init__(
        self,
        variables: Iterable[Variable | Node],
        *,
        parameters: Mapping[str, object] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        """Check variables, which may come in any order. Nodes of other networks can stand among them.

        `parameters` gives a (lower, upper) range to each name that entries use, as in "0.9 * (1 - eps)".
        """
        self._parameters = {}
        if parameters:
            from exactprob.credal.parameters import checked_ranges

            self._parameters = checked_ranges(parameters)
        nodes, rescaling = checked_nodes(variables, self._parameters)
        self._nodes = {node.name: node for node in nodes}
        given = listed(notes, "the notes")
        if not all(isinstance(note, str) for note in given):
            raise TypeError(f"each note must be a string, got {given!r:.60}")
        self._notes = tuple(dict.fromkeys((*given, *rescaling)))

    @classmethod
    def trusted(cls, nodes: Iterable[Node], *, parameters: Ranges | None = None, notes: Iterable[str] = ()) -> Network:
        """A network from nodes known to fit together. Nothing is checked."""
        self = object.__new__(cls)
        self._nodes = {node.name: node for node in nodes}
        self._parameters = dict(parameters or {})
        self._notes = tuple(notes)
        return self

    def __getitem__(self, name: object) -> Node:
        """The node of a name. An unknown name is an InputError with a suggestion."""
        if type(name) is not str:
            name = to_name(name, "a variable")
        try:
            return self._nodes[name]
        except KeyError:
            raise UnknownVariableError(f"there is no variable {name[:80]!r}{suggestion(name, self._nodes)}") from None

    def __contains__(self, name: object) -> bool:
        return (str(name) if type(name) is int else name) in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network):
            return NotImplemented
        return self._nodes == other._nodes and self._parameters == other._parameters

    def __hash__(self) -> int:
        return hash(frozenset(self._nodes))

    def __getstate__(self) -> dict[str, object]:
        return {"_nodes": self._nodes, "_parameters": self._parameters, "_notes": self._notes}

    def __repr__(self) -> str:
        arcs = sum(len(node.parents) for node in self.nodes)
        return f"<{'Bayesian' if self.is_precise else 'credal'} Network of {len(self):,} variables and {arcs:,} arcs>"

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(self._nodes.values())

    @property
    def parameters(self) -> Ranges:
        """The closed range of each parameter that the entries may use."""
        return MappingProxyType(self._parameters)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the answers should know, such as rows that were rescaled."""
        return self._notes

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The names with parents before children; the given order, if that is such an order."""
        return topological_order({node.name: node.parents for node in self.nodes})

    @cached_property
    def children(self) -> Mapping[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {name: [] for name in self._nodes}
        for node in self.nodes:
            for parent in node.parents:
                found[parent].append(node.name)
        return MappingProxyType({name: tuple(names) for name, names in found.items()})

    @cached_property
    def graph(self) -> DiGraph:
        """The arcs, as a frozen NetworkX DiGraph."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self._nodes)
        graph.add_edges_from((parent, node.name) for node in self.nodes for parent in node.parents)
        return networkx.freeze(graph)

    @cached_property
    def is_precise(self) -> bool:
        """Whether this is a Bayesian network."""
        return all(node.is_precise for node in self.nodes)

    @cached_property
    def is_separate(self) -> bool:
        return all(node.is_separate for node in self.nodes)

    @cached_property
    def is_listed(self) -> bool:
        return all(node.is_listed for node in self.nodes)

    @cached_property
    def is_binary(self) -> bool:
        return all(node.size == 2 for node in self.nodes)

    @cached_property
    def is_float(self) -> bool:
        """Whether the entries are floats, as after a transformation in float mode."""
        firsts = (node.tables[0][0] if node.tables else node.rows[0].any_vertex() for node in self.nodes)
        return any(isinstance(entry, float) for distribution in firsts for entry in distribution)

    def choice_count(self) -> int:
        """The number of ways to choose a vertex for every row, or a whole table."""
        counts = (len(node.tables) or math.prod(len(row.vertices) for row in node.rows) for node in self.nodes)
        return math.prod(counts)

    def parent_sizes(self, name: str) -> tuple[int, ...]:
        return tuple(len(self._nodes[parent].states) for parent in self[name].parents)

    def configurations(self, name: str) -> Iterator[tuple[str, ...]]:
        """The parents' states in each row of a variable, in order."""
        return itertools.product(*(self._nodes[parent].states for parent in self[name].parents))

    def row_index(self, name: str, states: Sequence[int]) -> int:
        """The row of a variable in which its parents have the states at these positions."""
        index = 0
        for size, state in zip(self.parent_sizes(name), states, strict=True):
            index = index * size + state
        return index

    def row(self, name: str, given: Mapping[str, State] | None = None) -> CredalSet:
        """The credal set of a separately specified variable, given a state for each of its parents."""
        node, states = self[name], self.state_indices({} if given is None else given)
        if not node.is_separate:
            raise InputError(f"variable {node.name!r} has whole tables, not a set for each row; see its `tables`")
        if states.keys() != set(node.parents):
            raise InputError(f"give a state for each parent of {node.name!r}, and no other: {list(node.parents)}")
        return node.rows[self.row_index(name, [states[parent] for parent in node.parents])]

    def state_indices(self, assignment: Mapping[str, State]) -> dict[str, int]:
        """{variable: state} with every name checked, and each state replaced by its position."""
        if (pairs := labelled_entries(assignment)) is None:
            raise TypeError(f"expected a mapping from variables to states, got {type(assignment).__name__}")
        indices = {self[name].name: self[name].state_index(state) for name, state in pairs}
        if len(indices) < len(pairs):
            raise InputError("a variable is given twice")
        return indices

    def replace(self, *variables: Variable | Node, parameters: Mapping[str, object] | None = None) -> Network:
        """A new network in which these variables are added, or take the place of those with their names.

        `parameters` gives the ranges of new parameters, or narrows those of old ones.
        """
        merged = {**self._nodes, **{variable.name: variable for variable in checked_variables(variables)}}
        ranges = dict(self._parameters)
        if parameters is not None:
            from exactprob.credal.parameters import checked_ranges

            added = checked_ranges(parameters)
            for name, (low, high) in added.items():
                # Vertices that were extreme nowhere in the old range are gone.
                if name in ranges and not ranges[name][0] <= low <= high <= ranges[name][1]:
                    raise InputError(f"the range of {name!r} can only be narrowed; build the network anew to widen it")
            ranges |= added
        return Network(merged.values(), parameters=ranges, notes=self._notes)

    def substitute(self, values: Mapping[str, object]) -> Network:
        """The network with numbers, each inside its range, in place of some or all of the parameters."""
        from exactprob.credal.parameters import checked_values, substituted

        fixed = checked_values(values, self._parameters)
        variables = []
        for node in self.nodes:
            rows = [
                row if row.is_rational else [list(substituted(v, fixed)) for v in row.vertices] for row in node.rows
            ]
            tables = [[substituted(row, fixed) for row in table] for table in node.tables]
            variables.append(Variable.like(node, rows, tables))
        rest = {name: ends for name, ends in self._parameters.items() if name not in fixed}
        return Network(variables, parameters=rest, notes=self._notes)


def checked_network(network: object) -> Network:
    if not isinstance(network, Network):
        raise TypeError(f"expected a Network, got {type(network).__name__}; read a file with read_network")
    return network


class UnknownVariableError(InputError, KeyError):
    """A name is not among a network's variables."""
