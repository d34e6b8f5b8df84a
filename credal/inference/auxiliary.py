"""Events and expectations as the probability of one added binary variable, so that every method can answer them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Extreme, Selection
from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ONE, ZERO, CredalSet
from exactprob.exact.rationals import to_rational
from exactprob.exact.values import Value
from exactprob.support.errors import InputError


class _Rows(NamedTuple):
    """The rows of a node that are left when some of its parents are fixed."""

    node: Node
    kept: list[int]


def _restored(selection: Selection | Callable[[], Selection], original_rows: Iterable[_Rows]) -> Selection:
    restored = dict(selection() if callable(selection) else selection)
    for node, kept in original_rows:
        if node.is_separate and node.name in restored:
            options = dict(zip(kept, restored[node.name], strict=True))
            restored[node.name] = [options.get(row, 0) for row in range(node.row_count)]
    return restored


class Quantity(NamedTuple):
    """offset + scale·P(variable is in its second state), in a network with added variables."""

    text: str
    network: Network
    variable: str
    offset: mpq = ZERO
    scale: mpq = ONE
    original_rows: tuple[_Rows, ...] = ()

    def bound(self, end: Extreme) -> Extreme:
        """The bound of the quantity, from that of the variable."""
        if not isinstance(end.value, Value):
            selection = None if end.selection is None else partial(_restored, end.selection, self.original_rows)
            return end._replace(selection=selection).mapped(self.offset, self.scale)
        from exactprob.credal.inference.symbolic import mapped_value

        return Extreme(mapped_value(end.value, self.offset, self.scale))


def one_or_several(names: Any) -> list[Any]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def for_event(network: Network, event: Mapping[str, str | Iterable[str]], observed: Mapping[str, int]) -> Quantity:
    """A chain of conjunctions, one for each variable of the event, keeps the tables small however many there are."""
    if not isinstance(event, Mapping):
        raise TypeError(f"the event must map variables to states, got {type(event).__name__}")
    if not event:
        raise InputError("the event names no variable")
    conditions = []
    for name, wanted in event.items():
        node = network[name]
        conditions.append((node, sorted({node.state_index(state) for state in one_or_several(wanted)})))
    position = {name: index for index, name in enumerate(network.order)}
    chain: list[Node] = []
    for node, states in sorted(conditions, key=lambda condition: position[condition[0].name]):
        holds = [mpq(state in states) for state in range(node.size)]
        name = _unused_name(network, f"the event, part {len(chain) + 1}")
        if chain:
            chain.append(_indicator(name, (chain[-1].name, node.name), [ZERO] * node.size + holds))
        else:
            chain.append(_indicator(name, (node.name,), holds))
    text = ", ".join(_condition_text(node, states) for node, states in conditions)
    # Outside the event, a variable that is no ancestor of the evidence sums to 1 whichever of its rows it uses.
    fixed = {node.name: states[0] for node, states in conditions if len(states) == 1}
    ancestors = set(Question(network, (), observed).ancestors(()))
    children = (node for node in network.nodes if node.name not in ancestors and fixed.keys() & node.parents)
    cut = {node.name: _with_fixed_parents(network, node, fixed) for node in children}
    extended = _extended(network, [*chain, *(node for node, _ in cut.values())])
    return Quantity(f"P({text})", extended, chain[-1].name, original_rows=tuple(rows for _, rows in cut.values()))


def _with_fixed_parents(network: Network, node: Node, fixed: Mapping[str, int]) -> tuple[Node, _Rows]:
    ranges = ([fixed[parent]] if parent in fixed else range(network[parent].size) for parent in node.parents)
    kept = [network.row_index(node.name, states) for states in itertools.product(*ranges)]
    parents = tuple(parent for parent in node.parents if parent not in fixed)
    rows = tuple(node.rows[row] for row in kept) if node.is_separate else ()
    tables = tuple(tuple(table[row] for row in kept) for table in node.tables)
    return Node(node.name, node.states, parents, rows, tables), _Rows(node, kept)


def _condition_text(node: Node, states: Sequence[int]) -> str:
    names = ", ".join(node.states[state] for state in states)
    return f"{node.name} = {names}" if len(states) == 1 else f"{node.name} in {{{names}}}"


def for_function(network: Network, names: Sequence[str], function: Mapping[Any, Any] | Callable[..., Any]) -> Quantity:
    """The function, scaled into [0, 1], is the probability of the added variable given the function's arguments."""
    if not names or len(set(names)) < len(names):
        raise InputError("name at least one variable, and each only once")
    nodes = [network[name] for name in names]
    check_table_entries(2 * math.prod(node.size for node in nodes), "the function")
    if isinstance(function, Mapping):
        values = _tabulated(nodes, function)
    elif callable(function):
        values = [_number(function(*states)) for states in itertools.product(*(node.states for node in nodes))]
    else:
        raise TypeError(f"the function must be a mapping from states to numbers or a callable, got {function!r:.60}")
    least = min(values)
    scale = max(values) - least or ONE
    added = _indicator(_unused_name(network, "the function"), tuple(names), [(v - least) / scale for v in values])
    return Quantity(f"E[f({', '.join(names)})]", _extended(network, [added]), added.name, least, scale)


def _tabulated(nodes: Sequence[Node], function: Mapping[Any, Any]) -> list[mpq]:
    values = {}
    for key, value in function.items():
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(nodes):
            raise InputError(f"the key {key!r:.60} should hold {len(nodes)} states, one for each variable")
        values[tuple(node.states[node.state_index(s)] for node, s in zip(nodes, states, strict=True))] = _number(value)
    if len(values) < len(function):
        raise InputError("the function gives a state twice, once as a number and once as a string")
    try:
        return [values[states] for states in itertools.product(*(node.states for node in nodes))]
    except KeyError as missing:
        raise InputError(f"the function has no value for {', '.join(missing.args[0])}") from None


def _number(value: Any) -> mpq:
    """A truth value counts as 0 or 1, so that a predicate gives the probability of its event."""
    return mpq(value) if isinstance(value, bool) else to_rational(value)


def _unused_name(network: Network, name: str) -> str:
    while name in network:
        name += "'"
    return name


def _indicator(name: str, parents: tuple[str, ...], chances: Sequence[mpq]) -> Node:
    rows = {chance: CredalSet.trusted([(1 - chance, chance)]) for chance in set(chances)}
    return Node(name, ("no", "yes"), parents, tuple(rows[chance] for chance in chances))


def _extended(network: Network, nodes: Iterable[Node]) -> Network:
    """The network with these nodes added, or in the place of those with their names."""
    return Network.trusted([*network.nodes, *nodes], parameters=network.parameters)
