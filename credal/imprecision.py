"""Credal networks from a Bayesian network: contaminated or widened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node
from exactprob.credal.parameters import ParametricSets, checked_ranges
from exactprob.credal.sets import ONE, ZERO, CredalSet, listed
from exactprob.credal.variables import Variable
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import Ranges, to_rational
from exactprob.notation.containers import labelled_entries
from exactprob.support.errors import InputError


def contaminate(
    network: Network,
    epsilon: object,
    variables: Iterable[str] | None = None,
    *,
    keep_zeros: bool = False,
    parameters: Mapping[str, object] | None = None,
) -> Network:
    """ε-contamination: each row K of `variables` (all by default) becomes (1 − ε)·K + ε·Q, for any distribution Q.

    With `keep_zeros`, Q gives no mass to a state that K rules out. `epsilon` may be a dict by variable, which leaves
    the others as they are. It may use the network's parameters and new ones: `"eps", parameters={"eps": (0, 0.2)}`.
    """
    added = checked_ranges({} if parameters is None else parameters)
    if added.keys() & checked_network(network).parameters.keys():
        network = network.replace(parameters=added)
    ranges = {**network.parameters, **added}
    sets = ParametricSets(ranges)

    def checked(given: object, of: str = "") -> mpq | Ratio:
        weight = sets.entry(given)
        if sets.sign(weight * (1 - weight)) != 1:
            raise InputError(f"epsilon{of} must stay between 0 and 1; got {weight!s:.80}")
        return weight

    def contaminated(weight: mpq | Ratio, row: CredalSet) -> CredalSet:
        shrunk = [[(1 - weight) * sets.entry(entry) for entry in vertex] for vertex in row.vertices]
        free = [i for i in range(row.size) if not keep_zeros or any(vertex[i] != 0 for vertex in row.vertices)]
        points = [(*point[:i], point[i] + weight, *point[i + 1 :]) for point in shrunk for i in free]
        # Around one distribution, the points are the corners of a simplex.
        is_simplex = isinstance(weight, mpq) and weight > 0 and row.is_precise and row.is_rational
        return CredalSet.trusted(points) if is_simplex else sets.from_vertices(points)

    if (by_variable := labelled_entries(epsilon)) is None:
        weights = dict.fromkeys((node.name for node in _separate_nodes(network, variables)), checked(epsilon))
    elif variables is None:
        weights = {network[name].name: checked(given, f" of {name!r}") for name, given in by_variable}
    else:
        raise InputError("epsilon is a dict, which names the variables already; leave out `variables`")
    check_table_entries(sum(node.entry_count * node.size for node in _separate_nodes(network, list(weights))))
    return _with_rows(network, {name: partial(contaminated, weight) for name, weight in weights.items()}, ranges)


def widen(network: Network, radius: object, variables: Iterable[str] | None = None) -> Network:
    """Intervals: every probability of `variables` (all by default) may move by `radius` either way, within [0, 1]."""
    step = to_rational(radius)
    if step < 0:
        raise InputError("the radius must not be negative")
    if checked_network(network).parameters:
        raise InputError("intervals need numbers; give the parameters values with substitute()")

    def widened(row: CredalSet) -> CredalSet:
        lower = [max(ZERO, to_rational(end) - step) for end in row.lower]
        return CredalSet.from_intervals(lower, [min(ONE, to_rational(end) + step) for end in row.upper])

    return _with_rows(network, {node.name: widened for node in _separate_nodes(network, variables)}, {})


def _separate_nodes(network: Network, variables: Iterable[str] | None) -> list[Node]:
    nodes = [network[name] for name in (network if variables is None else listed(variables, "the variables"))]
    for node in nodes:
        if not node.is_separate:
            raise InputError(f"variable {node.name!r} has whole tables, so its rows cannot be changed one by one")
    return nodes


def _with_rows(network: Network, changes: Mapping[str, Callable[[CredalSet], CredalSet]], ranges: Ranges) -> Network:
    changed: dict[str, Variable | Node] = dict(network)
    entries = 0
    for name, change in changes.items():
        rows = []
        for row in network[name].rows:
            rows.append(new := change(row))
            entries += new.entry_count
            check_table_entries(entries, at_least=True)
        changed[name] = Variable.like(network[name], rows)
    return Network(changed.values(), parameters=ranges, notes=network.notes)
