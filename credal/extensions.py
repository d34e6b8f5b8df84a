"""Strong extensions (Eq. 3): the convex hull of the joint distributions of all choices of vertices."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.limits import MAX_EXTENSION_ENTRIES, MAX_EXTENSION_POINTS, check_size
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node, find_state, to_name
from exactprob.credal.sets import ONE, ZERO, listed
from exactprob.credal.variables import repeated
from exactprob.exact.geometry.polytopes import Hull, Inequality, Point, extreme_points
from exactprob.support import progress
from exactprob.support.errors import ImpossibleEvidenceError, InputError, suggestion

# The positive probabilities of a joint distribution, each under the positions of the variables' states.
SparseJoint = frozenset[tuple[tuple[int, ...], mpq]]

# Inner points are dropped on the way only from sets that are crowded and have few dimensions, where it is cheap.
_CROWDED = 200
_FEW_DIMENSIONS = 9


class Separation(NamedTuple):
    """A vertex of one set, and an inequality that it violates and that all of another set satisfies."""

    vertex: Point
    inequality: Inequality


class StrongExtension:
    """A polytope of joint distributions, which list the `joint_states` with the last variable changing fastest.

    `==` and `<=` decide equality and inclusion exactly. `points` span the polytope, and include its `vertices`.
    """

    def __init__(self, states: Mapping[str, tuple[str, ...]], points: Iterable[Point], extreme: bool = False) -> None:
        self.states = dict(states)
        self.variables = tuple(states)
        self.points = tuple(sorted(set(points)))
        self._extreme = extreme

    @cached_property
    def joint_states(self) -> tuple[tuple[str, ...], ...]:
        return tuple(product(*self.states.values()))

    @cached_property
    def vertices(self) -> tuple[Point, ...]:
        return self.points if self._extreme else tuple(extreme_points(self.points))

    def marginal(self, variables: Iterable[str]) -> StrongExtension:
        """The set of marginals on some variables, in the order given."""
        names = _distinct_names(variables)
        places = [self._place(name) for name in names]
        states = {name: self.states[name] for name in names}
        groups = defaultdict(list)
        for index, joint in enumerate(self.joint_states):
            groups[tuple(joint[place] for place in places)].append(index)
        ordered = [groups[joint] for joint in product(*states.values())]
        return StrongExtension(states, (tuple(_mass(point, group) for group in ordered) for point in self.points))

    def bounds(self, target: str, evidence: Mapping[str, str] | None = None) -> dict[str, tuple[mpq, mpq]]:
        """The least and greatest posterior of each state, over the distributions that allow the evidence."""
        observed = [(self._place(name), self._state(name, state)) for name, state in (evidence or {}).items()]
        place = self._place(target)
        groups: dict[str, list[int]] = {state: [] for state in self.states[self.variables[place]]}
        for index, joint in enumerate(self.joint_states):
            if all(joint[other] == state for other, state in observed):
                groups[joint[place]].append(index)
        masses = ([_mass(point, group) for group in groups.values()] for point in self.points)
        posteriors = [[mass / total for mass in row] for row in masses if (total := sum(row))]
        if not posteriors:
            raise ImpossibleEvidenceError("the evidence has probability 0 under every distribution of the network")
        return {state: (min(values), max(values)) for state, *values in zip(groups, *posteriors, strict=True)}

    def outside(self, other: StrongExtension) -> Separation | None:
        """A vertex of this set that lies outside the other, with the proof; None if the other contains this set."""
        if not isinstance(other, StrongExtension):
            raise TypeError(f"expected a StrongExtension, got {type(other).__name__}")
        if self.states != other.states:
            raise InputError("the strong extensions differ in their variables or states; compare marginals")
        hull = Hull((other if other.variables == self.variables else other.marginal(self.variables)).points)
        for done, point in enumerate(self.points):
            progress.report("comparing strong extensions", done, len(self.points))
            if inequality := hull.separate(point):
                # The last in order of the points that lie farthest out is a vertex.
                _, vertex = max((sum(map(mpq.__mul__, inequality.coefficients, p)), p) for p in self.points)
                return Separation(vertex, inequality)
        return None

    def __le__(self, other: StrongExtension) -> bool:
        return self.outside(other) is None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StrongExtension):
            return NotImplemented
        return self.states == other.states and self <= other and other <= self

    def __repr__(self) -> str:
        return f"<StrongExtension on {', '.join(self.variables)}, spanned by {len(self.points):,} points>"

    def _place(self, variable: str) -> int:
        name = to_name(variable, "a variable")
        if name not in self.states:
            raise InputError(f"the strong extension has no variable {name[:80]!r}{suggestion(name, self.variables)}")
        return self.variables.index(name)

    def _state(self, variable: str, state: str) -> str:
        name = self.variables[self._place(variable)]
        return self.states[name][find_state(name, self.states[name], state)]


def _mass(point: Point, indices: Iterable[int]) -> mpq:
    return sum(map(point.__getitem__, indices), ZERO)


def _distinct_names(variables: Iterable[str]) -> list[str]:
    names = [to_name(name, "a variable") for name in listed(variables, "the variables")]
    if (twice := repeated(names)) is not None:
        raise InputError(f"the variable {twice!r} is listed twice")
    return names


def strong_extension(network: Network, variables: Iterable[str] | None = None) -> StrongExtension:
    """The strong extension, or its marginal on some variables. Raises LimitError if it is too large to list.

    Cost: the number of distinct joint distributions times their size; choices in contexts of probability 0 are free.
    """
    checked_network(network)
    names = list(network) if variables is None else _distinct_names(variables)
    states = {name: network[name].states for name in names}
    check_joint_size(states)
    points = joint_points(network, names, list(product(*(range(len(each)) for each in states.values()))))
    # Conditionals of a mixture lie in the rows' sets, so a joint distribution made of their vertices is extreme.
    return StrongExtension(states, points, extreme=network.is_separate and len(names) == len(network))


def check_joint_size(states: Mapping[str, Sequence[str]]) -> None:
    check_size(math.prod(map(len, states.values())), MAX_EXTENSION_POINTS, "the strong extension", "joint states")


def joint_points(network: Network, variables: Sequence[str], joint_states: Sequence[tuple[int, ...]]) -> list[Point]:
    """Points that span the marginal strong extension on the variables, each as the probabilities of `joint_states`."""
    if network.parameters or network.is_float:
        raise InputError("a strong extension needs rational entries, without parameters and not from float mode")
    order, last_use = _elimination_plan(network, variables)
    scope: list[str] = []
    joints: list[SparseJoint] = [frozenset({((), ONE)})]
    for step, name in enumerate(order):
        remaining = [other for other in (*scope, name) if last_use[other] > step]
        joints = _extended(joints, network, scope, network[name], remaining)
        if len(remaining) <= len(scope) and len(joints) > _CROWDED:
            joints = _pruned(joints)
        scope = remaining
    check_size(len(joints) * len(joint_states), MAX_EXTENSION_ENTRIES, "the strong extension", "probabilities")
    places = [variables.index(name) for name in scope]
    return _dense(joints, [tuple(joint[place] for place in places) for joint in joint_states])


def _elimination_plan(network: Network, variables: Sequence[str]) -> tuple[list[str], dict[str, float]]:
    """The variables and their ancestors in order, and the step after which each can be summed out."""
    needed = set(variables)
    for name in reversed(network.order):
        if name in needed:
            needed.update(network[name].parents)
    order = [name for name in network.order if name in needed]
    last_use: dict[str, float] = {parent: step for step, name in enumerate(order) for parent in network[name].parents}
    return order, last_use | dict.fromkeys(variables, math.inf)


def _dense(joints: Iterable[SparseJoint], keys: Sequence[tuple[int, ...]]) -> list[Point]:
    return [tuple(masses.get(key, ZERO) for key in keys) for masses in map(dict, joints)]


def _pruned(joints: list[SparseJoint]) -> list[SparseJoint]:
    keys = sorted({key for joint in joints for key, _ in joint})
    if len(keys) > _FEW_DIMENSIONS:
        return joints
    by_point = dict(zip(_dense(joints, keys), joints, strict=True))
    return [by_point[point] for point in extreme_points(by_point)]


def _extended(
    joints: list[SparseJoint], network: Network, scope: list[str], node: Node, remaining: list[str]
) -> list[SparseJoint]:
    """The distinct joint distributions of `remaining`, after each choice for one more node."""
    parents = [scope.index(parent) for parent in node.parents]
    kept = [place for place, name in enumerate(scope) if name in remaining]
    # For each joint state in scope: the node's row there, and what remains of the state.
    split = {
        key: (network.row_index(node.name, [key[place] for place in parents]), tuple(key[place] for place in kept))
        for key in {key for joint in joints for key, _ in joint}
    }
    reached = [sorted({split[key][0] for key, _ in joint}) for joint in joints]
    counts = [len(node.tables) or math.prod(len(node.rows[row].vertices) for row in rows) for rows in reached]
    check_size(sum(counts), MAX_EXTENSION_POINTS, "the strong extension", "choices of vertices")
    entries = sum(count * len(joint) for count, joint in zip(counts, joints, strict=True))
    check_size(entries, MAX_EXTENSION_ENTRIES, "the strong extension", "probabilities")

    extended: dict[SparseJoint, None] = {}
    for done, (joint, rows) in enumerate(zip(joints, reached, strict=True)):
        for table in _tables(node, rows):
            progress.report("listing the strong extension", done, len(joints))
            masses: dict[tuple[int, ...], mpq] = defaultdict(int)
            for key, mass in joint:
                row, rest = split[key]
                for state, probability in table[row]:
                    masses[(*rest, state)] += mass * probability
            extended[frozenset(masses.items())] = None
    return list(extended)


def _tables(node: Node, rows: Sequence[int]) -> Iterator[dict[int, list[tuple[int, mpq]]]]:
    """Each choice for the rows that can be reached, as the states of positive probability in each row."""

    def support(distribution: Point) -> list[tuple[int, mpq]]:
        return [(state, probability) for state, probability in enumerate(distribution) if probability]

    if node.tables:
        return ({row: support(table[row]) for row in rows} for table in node.tables)
    choices = product(*(map(support, node.rows[row].vertices) for row in rows))
    return (dict(zip(rows, choice, strict=True)) for choice in choices)
