"""Events and expectations as the probability of one added binary variable, so that every method can answer them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from gmpy2 import mpq

from exactprob.credal.inference.evidence import extended, indicator, state_indices, unused_name
from exactprob.credal.inference.gambles import Gamble
from exactprob.credal.inference.question import ancestors
from exactprob.credal.inference.results import Extreme, Selection
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, State
from exactprob.credal.sets import ONE, ZERO
from exactprob.exact.values import Value
from exactprob.notation.containers import labelled_entries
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
    kind: Literal["event", "function", "sum"] = "event"

    def bound(self, end: Extreme) -> Extreme:
        """The bound of the quantity, from that of the variable."""
        if not isinstance(end.value, Value):
            selection = None if end.selection is None else partial(_restored, end.selection, self.original_rows)
            return end._replace(selection=selection).mapped(self.offset, self.scale)
        from exactprob.credal.inference.symbolic import mapped_value

        return Extreme(mapped_value(end.value, self.offset, self.scale))


def for_event(network: Network, event: Mapping[str, State | Iterable[State]], observed: Mapping[str, int]) -> Quantity:
    """A chain of conjunctions, one for each variable of the event, keeps the tables small however many there are."""
    if (labelled := labelled_entries(event)) is None:
        raise TypeError(f"the event must map variables to states, got {type(event).__name__}")
    if not labelled:
        raise InputError("the event names no variable")
    conditions = [(network[name], state_indices(network[name], wanted)) for name, wanted in labelled]
    position = {name: index for index, name in enumerate(network.order)}
    chain: list[Node] = []
    for node, states in sorted(conditions, key=lambda condition: position[condition[0].name]):
        holds = [mpq(state in states) for state in range(node.size)]
        name = unused_name(network, f"the event, part {len(chain) + 1}")
        if chain:
            chain.append(indicator(name, (chain[-1].name, node.name), [ZERO] * node.size + holds))
        else:
            chain.append(indicator(name, (node.name,), holds))
    text = ", ".join(_condition_text(node, states) for node, states in conditions)
    # Outside the event, a variable that is no ancestor of the evidence sums to 1 whichever of its rows it uses.
    fixed = {node.name: states[0] for node, states in conditions if len(states) == 1}
    above = set(ancestors(network, observed))
    children = (node for node in network.nodes if node.name not in above and fixed.keys() & node.parents)
    cut = {node.name: _with_fixed_parents(network, node, fixed) for node in children}
    changed = extended(network, [*chain, *(node for node, _ in cut.values())])
    return Quantity(f"P({text})", changed, chain[-1].name, original_rows=tuple(rows for _, rows in cut.values()))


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


def for_gamble(network: Network, gamble: Gamble) -> Quantity:
    """The gamble, scaled into [0, 1], is the probability of the last added variable given the gamble's arguments.

    For parts fₖ − min fₖ with ranges rₖ and Rₖ = r₁ + … + rₖ, variable Aₖ has P(Aₖ) = (Rₖ₋₁·Aₖ₋₁ + fₖ − min fₖ)/Rₖ,
    so that the tables stay as small as the parts.
    """
    varying = [names for names, values in gamble.items() if min(values) < max(values)] or [next(iter(gamble), ())]
    if len(varying) > 1:
        position = {name: index for index, name in enumerate(network.order)}
        varying.sort(key=lambda names: max(map(position.__getitem__, names)))
    chain: list[Node] = []
    scale = ZERO
    for names in varying:
        values = gamble.get(names, [ZERO])
        least, before = min(values), scale
        scale += max(values) - least or ONE
        name = unused_name(network, f"the function, part {len(chain) + 1}" if chain else "the function")
        chances = [(carried + value - least) / scale for carried in dict.fromkeys([ZERO, before]) for value in values]
        chain.append(indicator(name, (chain[-1].name, *names) if chain else names, chances))
    text = f"a sum of {len(gamble):,} parts" if len(gamble) > 1 else f"f({', '.join(varying[0])})"
    offset = sum(map(min, gamble.values()), ZERO)
    quantity = Quantity(f"E[{text}]", extended(network, chain), chain[-1].name, offset, scale, kind="function")
    return quantity if len(gamble) == 1 and varying[0] else quantity._replace(kind="sum")
