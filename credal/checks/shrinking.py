"""Shrinking a network on which something fails to a small one on which it still does."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, product

from gmpy2 import mpq

from exactprob.credal.limits import MAX_SHRINKING_ATTEMPTS
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, Table
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.support import progress

Edit = Callable[[], Network]
Kept = Mapping[str, Collection[str]]

_GRIDS = (1, 2, 10, 100)


def shrink_network(network: Network, fails: Callable[[Network], bool], *, keep: Kept | None = None) -> Network:
    """Remove variables, arcs, states and vertices, and round numbers, for as long as `fails` stays true.

    The variables in `keep` stay, each with the states listed there. Names never change, and decimals stay decimals.
    At a time limit, the smallest network so far is returned.
    """
    edits = list(_edits(network, keep or {}))
    position = fruitless = 0
    try:
        for attempt in range(MAX_SHRINKING_ATTEMPTS):
            if fruitless == len(edits):
                break
            progress.report("shrinking the counterexample", attempt)
            position %= len(edits)
            if fails(smaller := edits[position]()):
                network, fruitless = smaller, 0
                edits = list(_edits(network, keep or {}))
            else:
                position, fruitless = position + 1, fruitless + 1
    except progress.TimeLimitError:
        pass
    return network


def _edits(network: Network, keep: Kept) -> Iterator[Edit]:
    """Every way to make the network one step simpler, the boldest first."""
    loose = [name for name in reversed(network.order) if name not in keep]
    for halvings in range(1, len(loose).bit_length() - 1):
        size = len(loose) >> halvings
        for start in range(0, len(loose), size):
            yield partial(_without_variables, network, dict.fromkeys(loose[start : start + size], 0))
    for name in loose if len(network) > 1 else ():
        for state in range(network[name].size if network.children[name] else 1):
            yield partial(_without_variables, network, {name: state})
    for node in network.nodes:
        for parent in node.parents:
            for state in range(network[parent].size):
                yield partial(_without_arc, network, node, parent, state)
        for state, name in enumerate(node.states if node.size > 2 else ()):
            if name not in keep.get(node.name, ()):
                yield partial(_without_state, network, node, state)
    for node in network.nodes:
        yield from _local_edits(network, node)


def _local_edits(network: Network, node: Node) -> Iterator[Edit]:
    if node.tables:
        yield partial(_separated, network, node)
    elif node.row_count > 1 and not node.is_precise:
        yield partial(_with, network, replace(node, rows=tuple(CredalSet(row.vertices[:1]) for row in node.rows)))
    for number, (_, options) in enumerate(node.choices()):
        for index, option in enumerate(options):
            before, after = options[:index], options[index + 1 :]
            if len(options) > 1:
                yield partial(_with_options, network, node, number, before + after)
            for row, distribution in enumerate(option):
                for rounder in _roundings(distribution):
                    table = (*option[:row], rounder, *option[row + 1 :])
                    yield partial(_with_options, network, node, number, (*before, table, *after))


def _roundings(distribution: Distribution) -> list[Distribution]:
    """The distribution on each grid that is coarser than its own. Rounding the running sums keeps the total 1."""
    denominator = math.lcm(*(entry.denominator for entry in distribution))
    sums = list(accumulate(distribution, initial=mpq(0)))
    grids = (grid for grid in _GRIDS if grid < denominator)
    rounded = (tuple(mpq(round(b * grid) - round(a * grid), grid) for a, b in pairwise(sums)) for grid in grids)
    return list(dict.fromkeys(rounded))


def _with(network: Network, *changed: Node, without: Collection[str] = ()) -> Network:
    nodes = {**network, **{node.name: node for node in changed}}
    return Network.trusted(node for name, node in nodes.items() if name not in without)


def _with_options(network: Network, node: Node, choice: int, options: Sequence[Table]) -> Network:
    if node.tables:
        return _with(network, _tidy(replace(node, tables=tuple(options))))
    row = CredalSet(vertex for (vertex,) in options)
    return _with(network, replace(node, rows=(*node.rows[:choice], row, *node.rows[choice + 1 :])))


def _separated(network: Network, node: Node) -> Network:
    return _with(network, replace(node, rows=tuple(map(CredalSet, node.row_vertices())), tables=()))


def _tidy(node: Node) -> Node:
    """A node whose tables are distinct, with rows instead where there is just one table or one row."""
    tables = tuple(dict.fromkeys(node.tables))
    if len(tables) == 1 or (tables and node.row_count == 1):
        return replace(node, rows=tuple(map(CredalSet, zip(*tables, strict=True))), tables=())
    return replace(node, tables=tables)


def _restricted(network: Network, node: Node, allowed: Mapping[str, Collection[int]]) -> Node:
    """The node with only the rows in which the given parents are in the allowed states."""
    states = [[s in allowed.get(p, (s,)) for s in range(network[p].size)] for p in node.parents]
    kept = [row for row, flags in enumerate(product(*states)) if all(flags)]
    rows = tuple(node.rows[row] for row in kept) if node.rows else ()
    return _tidy(replace(node, rows=rows, tables=tuple(tuple(table[row] for row in kept) for table in node.tables)))


def _given(network: Network, node: Node, fixed: Mapping[str, int]) -> Node:
    restricted = _restricted(network, node, {parent: (state,) for parent, state in fixed.items()})
    return replace(restricted, parents=tuple(parent for parent in node.parents if parent not in fixed))


def _without_variables(network: Network, fixed: Mapping[str, int]) -> Network:
    children = {child for name in fixed for child in network.children[name]}
    return _with(network, *(_given(network, network[child], fixed) for child in children), without=fixed)


def _without_arc(network: Network, node: Node, parent: str, state: int) -> Network:
    return _with(network, _given(network, node, {parent: state}))


def _without_state(network: Network, node: Node, state: int) -> Network:
    others = [other for other in range(node.size) if other != state]
    heir = others[max(state - 1, 0)]

    def merged(distribution: Distribution) -> Distribution:
        return tuple(distribution[other] + distribution[state] * (other == heir) for other in others)

    smaller = replace(
        node,
        states=tuple(node.states[other] for other in others),
        rows=tuple(CredalSet(map(merged, row.vertices)) for row in node.rows),
        tables=tuple(tuple(map(merged, table)) for table in node.tables),
    )
    children = (_restricted(network, network[child], {node.name: others}) for child in network.children[node.name])
    return _with(network, _tidy(smaller), *children)
