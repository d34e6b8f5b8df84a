"""Functions of a network's variables, which are called gambles, held as sums of small tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.credal.inference.evidence import one_or_several
from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ZERO
from exactprob.exact.rationals import to_rational
from exactprob.notation.containers import labelled_entries, scalar
from exactprob.support.errors import InputError

Names: TypeAlias = str | Iterable[str]
# A number for each state or tuple of states, or something to call with the states' names.
Function: TypeAlias = Mapping[str, object] | Mapping[tuple[str, ...], object] | Callable[..., object]
# For the variables of each part, its values with the last variable changing fastest.
Gamble: TypeAlias = dict[tuple[str, ...], list[mpq]]


class Sum:
    """A function of many variables that is a sum of parts, each a function of one variable or a few.

    `parts` maps a variable, or a tuple of variables, to a function as `expectation` takes it.
    """

    def __init__(self, parts: Mapping[str | tuple[str, ...], Function]) -> None:
        if not isinstance(parts, Mapping):
            raise TypeError(f"a Sum must map variables to functions of them, got {type(parts).__name__}")
        if not parts:
            raise InputError("a Sum needs at least one part")
        self.parts = dict(parts)

    def __repr__(self) -> str:
        return f"<Sum of {len(self.parts):,} parts>"


def checked_names(network: Network, given: object, what: str) -> list[str]:
    if given is None or isinstance(given, Mapping | bytes):
        raise TypeError(f"{what} must be a name or a list of names, got {type(given).__name__}")
    return [network[name].name for name in one_or_several(given)]


def tabulated(network: Network, variables: Names | None, function: Function | Sum) -> Gamble:
    """A Sum names its own variables, so with one `variables` may be None."""
    if not isinstance(function, Sum):
        return _part(network, checked_names(network, variables, "variables"), function)
    parts = [_part(network, checked_names(network, key, "a part's key"), part) for key, part in function.parts.items()]
    if variables is not None:
        named = set(checked_names(network, variables, "variables"))
        for name in (name for part in parts for names in part for name in names if name not in named):
            raise InputError(f"the Sum has a part for {name!r}, which is not among the variables; give None for them")
    return combined((1, part) for part in parts)


def combined(terms: Iterable[tuple[int | mpq, Gamble]]) -> Gamble:
    """Σ weight·gamble."""
    total: Gamble = {}
    for weight, gamble in terms:
        for names, values in gamble.items():
            before = total.get(names) or [ZERO] * len(values)
            total[names] = [old + weight * value for old, value in zip(before, values, strict=True)]
    return total


def _part(network: Network, names: Sequence[str], function: Function) -> Gamble:
    if not names or len(set(names)) < len(names):
        raise InputError("name at least one variable, and each only once")
    nodes = [network[name] for name in names]
    check_table_entries(2 * math.prod(node.size for node in nodes), "the function")
    if (labelled := labelled_entries(function)) is not None:
        return {tuple(names): _listed(nodes, labelled)}
    if not callable(function):
        raise TypeError(f"the function must be a mapping from states to numbers or a callable, got {function!r:.60}")
    return {tuple(names): [_number(function(*states)) for states in itertools.product(*(n.states for n in nodes))]}


def _listed(nodes: Sequence[Node], labelled: Sequence[tuple[object, object]]) -> list[mpq]:
    values = {}
    for key, value in labelled:
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(nodes):
            raise InputError(f"the key {key!r:.60} should hold {len(nodes)} states, one for each variable")
        values[tuple(node.states[node.state_index(s)] for node, s in zip(nodes, states, strict=True))] = _number(value)
    if len(values) < len(labelled):
        raise InputError("the function gives a state twice, once as a number and once as a string")
    try:
        return [values[states] for states in itertools.product(*(node.states for node in nodes))]
    except KeyError as missing:
        raise InputError(f"the function has no value for {', '.join(missing.args[0])}") from None


def _number(value: object) -> mpq:
    """A truth value counts as 0 or 1, so that a predicate gives the probability of its event."""
    value = scalar(value)
    return mpq(value) if isinstance(value, bool) else to_rational(value)
