"""Evidence and interventions of every kind, as observed states in a changed network.

A likelihood λ on X is an observed child S with P(S = yes | x) ∝ λ(x) (Pearl's virtual evidence), and a list of states
is the likelihood that is 1 on them. For a missing value, S chooses among the indicators of X's states, so that the
bounds cover every completion (the conservative rule of de Cooman and Zaffalon). An intervention makes X a sure root.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node, State, by_state
from exactprob.credal.sets import ONE, ZERO, CredalSet
from exactprob.exact.rationals import brief, to_rational
from exactprob.notation.containers import entries, is_absent, labelled_entries, scalar
from exactprob.support.errors import InputError


class Missing(enum.Enum):
    """A value that is missing for an unknown reason, which may depend on the value itself."""

    MISSING = "missing"

    def __repr__(self) -> str:
        return "MISSING"


MISSING = Missing.MISSING


@dataclass(frozen=True, init=False, repr=False)
class Likelihood:
    """Soft evidence: for each state, a weight in proportion to the chance of what was seen, or a (lower, upper) pair.

    >>> Likelihood({"wet": 0.8, "dry": (0.1, 0.2)})
    Likelihood(wet: 0.8, dry: 0.1 to 0.2)
    """

    weights: tuple[tuple[State, tuple[mpq, mpq]], ...]

    def __init__(self, weights: Mapping[State, object]) -> None:
        if (labelled := labelled_entries(weights)) is None:
            raise TypeError(f"a likelihood must map each state to a weight, got {type(weights).__name__}")
        pairs = tuple((state, number_or_interval(weight, f"the weight of {state!r}")) for state, weight in labelled)
        if not any(upper for _, (_, upper) in pairs):
            raise InputError("a likelihood needs a positive weight for at least one state")
        object.__setattr__(self, "weights", pairs)

    def __str__(self) -> str:
        return ", ".join(f"{state}: {' to '.join(map(brief, dict.fromkeys(ends)))}" for state, ends in self.weights)

    def __repr__(self) -> str:
        return f"Likelihood({self})"


def number_or_interval(given: object, what: str) -> tuple[mpq, mpq]:
    """The ends of a (lower, upper) pair that is not negative, or a number twice."""
    ends = list(map(to_rational, [given, given] if (pair := entries(given)) is None else pair))
    if len(ends) != 2 or not 0 <= ends[0] <= ends[1]:
        raise InputError(f"{what} must be a number or a pair (lower, upper), and not negative; got {given!r:.60}")
    return ends[0], ends[1]


Evidence: TypeAlias = Mapping[str, State | Iterable[State] | Likelihood | Missing] | None
Intervention: TypeAlias = Mapping[str, State] | None
# Evidence on one variable after it was checked: a state, one of several, a likelihood or nothing.
Finding: TypeAlias = str | list[str] | Likelihood | Missing


@dataclass(frozen=True)
class Situation:
    """`world` is the network after the interventions. In `network` it has the children that `observed` needs too."""

    world: Network
    network: Network
    observed: dict[str, int]
    findings: dict[str, Finding]
    interventions: dict[str, str]

    @classmethod
    def of(cls, network: Network, evidence: Evidence, do: Intervention = None) -> Situation:
        network = checked_network(network)
        done = {node.name: node.state_index(state) for node, state in _by_node(network, do)}
        world = extended(network, [sure_root(network[name], state) for name, state in done.items()])
        findings = {node.name: _finding(node, given) for node, given in _by_node(network, evidence)}
        observed, sensors = {}, []
        for name, finding in findings.items():
            if isinstance(finding, str):
                observed[name] = network[name].states.index(finding)
            else:
                sensors.append(_sensor(unused_name(network, f"the evidence on {name!r}"), network[name], finding))
                observed[sensors[-1].name] = 1
        interventions = {name: network[name].states[state] for name, state in done.items()}
        return cls(world, extended(world, sensors), observed, findings, interventions)

    def unknown(self) -> list[str]:
        """The variables whose states are neither observed nor set."""
        return [name for name in self.world if name not in self.observed and name not in self.interventions]


def finding_text(name: str, finding: Finding) -> str:
    if isinstance(finding, str):
        return f"{name} = {finding}"
    if isinstance(finding, list):
        return f"{name} in {{{', '.join(finding)}}}"
    return f"{name} missing" if isinstance(finding, Missing) else f"{name} with likelihood ({finding})"


def _by_node(network: Network, given: Mapping[str, object] | None) -> list[tuple[Node, object]]:
    labelled = [] if given is None else labelled_entries(given)
    if labelled is None:
        raise TypeError(f"expected a mapping from variables to states, got {type(given).__name__}")
    pairs = [(network[name], value) for name, value in labelled]
    if len({node.name for node, _ in pairs}) < len(pairs):
        raise InputError("a variable is given twice, once as a number and once as a string")
    return pairs


def _finding(node: Node, given: object) -> Finding:
    if isinstance(given, Missing):
        return given
    if isinstance(given, Likelihood):
        return Likelihood(
            dict(zip(node.states, by_state(node.name, node.states, given.weights, "weight"), strict=True))
        )
    if isinstance(given, Mapping) or labelled_entries(given) is not None:
        raise TypeError(f"the evidence on {node.name!r} has weights; write it as Likelihood({{state: weight}})")
    if is_absent(scalar(given)):
        raise InputError(
            f"the evidence on {node.name!r} is {given!r}; leave the variable out if it was not observed, "
            "or give MISSING if the reason for that is unknown"
        )
    states = [node.states[state] for state in state_indices(node, given)]
    if not states:
        raise InputError(f"the evidence on {node.name!r} is a list of no states")
    return states if states[1:] else states[0]


def state_indices(node: Node, given: object) -> list[int]:
    """The positions of one state or of several, in order."""
    return sorted(set(map(node.state_index, one_or_several(given))))


def one_or_several(given: object) -> list[object]:
    if (listed := entries(given)) is not None:
        return listed
    return list(given) if isinstance(given, Set) else [given]


def _sensor(name: str, node: Node, finding: list[str] | Likelihood | Missing) -> Node:
    if isinstance(finding, Missing) and node.size > 1:
        check_table_entries(2 * node.size**2, f"the missing value of {node.name!r}")
        no, yes = (ONE, ZERO), (ZERO, ONE)
        tables = tuple((no,) * state + (yes,) + (no,) * (node.size - state - 1) for state in range(node.size))
        return Node(name, ("no", "yes"), (node.name,), tables=tables)
    if not isinstance(finding, Likelihood):
        return indicator(name, (node.name,), [mpq(finding is MISSING or state in finding) for state in node.states])
    greatest = max(upper for _, (_, upper) in finding.weights)
    chances = ([end / greatest for end in dict.fromkeys(ends)] for _, ends in finding.weights)
    return Node(
        name, ("no", "yes"), (node.name,), tuple(CredalSet.trusted((1 - p, p) for p in ends) for ends in chances)
    )


def sure_root(node: Node, state: int) -> Node:
    """The variable without parents, and certain to be in this state."""
    return Node(node.name, node.states, (), (CredalSet.vacuous(node.size, [state]),))


def indicator(name: str, parents: tuple[str, ...], chances: list[mpq]) -> Node:
    """A variable that is in its second state with these chances, one for each row."""
    rows = {chance: CredalSet.trusted([(1 - chance, chance)]) for chance in set(chances)}
    return Node(name, ("no", "yes"), parents, tuple(rows[chance] for chance in chances))


def unused_name(network: Network, name: str) -> str:
    while name in network:
        name += "'"
    return name


def extended(network: Network, nodes: list[Node]) -> Network:
    """The network with these nodes added, or in the place of those with their names."""
    if not nodes:
        return network
    return Network.trusted([*network.nodes, *nodes], parameters=network.parameters, notes=network.notes)
