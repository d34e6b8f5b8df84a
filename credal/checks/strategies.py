"""Hypothesis strategies for credal sets and networks. They shrink towards few variables, vertices and digits."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.credal.generators import SHAPES
from exactprob.credal.network import Network
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.credal.variables import Variable
from exactprob.support.errors import InputError, require, suggestion

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = require("hypothesis.strategies", "testing")


def _check_counts(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if count < least:
            raise InputError(f"{name} must be at least {least}, got {count}")


def distributions(states: int, *, denominator: int = 20) -> st.SearchStrategy[Distribution]:
    """Distributions over so many states, whose probabilities are multiples of 1/`denominator`, zeros included."""
    _check_counts(1, states=states, denominator=denominator)
    cuts = st.lists(st.integers(0, denominator), min_size=states - 1, max_size=states - 1)
    return cuts.map(lambda at: tuple(mpq(b - a, denominator) for a, b in pairwise([0, *sorted(at), denominator])))


def credal_sets(states: int = 3, *, max_vertices: int = 3, denominator: int = 20) -> st.SearchStrategy[CredalSet]:
    """Credal sets over so many states."""
    _check_counts(1, max_vertices=max_vertices)
    return st.lists(distributions(states, denominator=denominator), min_size=1, max_size=max_vertices).map(CredalSet)


def networks(
    *,
    max_nodes: int = 4,
    max_states: int = 3,
    max_vertices: int = 2,
    max_parents: int = 2,
    max_choices: int = 1000,
    shape: str = "multi",
    non_separate: bool = False,
    denominator: int = 20,
) -> st.SearchStrategy[Network]:
    """Networks on X0, X1, … with at most `max_choices` choices of vertices, so that enumeration stays cheap.

    `shape` is "multi" (any graph), "polytree" or "chain". With `non_separate`, variables may have whole tables.
    """
    if shape not in SHAPES:
        raise InputError(f"there is no shape {shape!r}{suggestion(shape, SHAPES) or f'; choose from {SHAPES}'}")
    _check_counts(1, max_nodes=max_nodes, max_vertices=max_vertices, max_choices=max_choices, denominator=denominator)
    _check_counts(2, max_states=max_states)
    _check_counts(0, max_parents=max_parents)

    @st.composite
    def network(draw: st.DrawFn) -> Network:
        sizes = draw(st.lists(st.integers(2, max_states), min_size=1, max_size=max_nodes))
        variables, budget = [], max_choices
        for index, parents in enumerate(draw(_graphs(len(sizes), shape, max_parents))):
            heading = f"X{index}", sizes[index], [f"X{parent}" for parent in parents]
            count = math.prod(sizes[parent] for parent in parents)
            if non_separate and parents and draw(st.booleans()):
                table = st.tuples(*[distributions(sizes[index], denominator=denominator)] * count)
                tables = draw(st.lists(table, min_size=1, max_size=min(max_vertices, budget), unique=True))
                budget //= len(tables)
                variables.append(Variable(*heading, tables=tables))
                continue
            rows = []
            for _ in range(count):
                most = min(max_vertices, budget)
                rows.append(draw(credal_sets(sizes[index], max_vertices=most, denominator=denominator)))
                budget //= len(rows[-1].vertices)
            variables.append(Variable(*heading, rows if parents else rows[0]))
        return Network(variables)

    return network()


@st.composite
def _graphs(draw: st.DrawFn, count: int, shape: str, max_parents: int) -> list[list[int]]:
    if shape == "chain":
        return [[node - 1] if node else [] for node in range(count)]
    graph: list[list[int]] = [[]]
    component = list(range(count))
    for node in range(1, count):
        distinct = component.__getitem__ if shape == "polytree" else int
        graph.append(sorted(draw(st.lists(st.integers(0, node - 1), max_size=max_parents, unique_by=distinct))))
        joined = {component[parent] for parent in graph[node]}
        component = [node if label in joined else label for label in component]
    return graph
