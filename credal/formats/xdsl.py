"""Reading GeNIe's XDSL: tables, deterministic nodes and noisy-MAX nodes. The last parent changes fastest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family, chunks
from exactprob.credal.formats.others import influence_diagram
from exactprob.credal.formats.xml_tree import Element
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, find_state
from exactprob.credal.sets import ONE, ZERO, CredalSet
from exactprob.support.errors import InputError

# The one series of pyAgrum whose order of parents has been checked.
_KNOWN_AGRUM = "aGrUM 3.3."


def parse_xdsl(root: Element) -> Network:
    for element in root.all("DYNAMIC"):
        raise InputError("this is a dynamic network; unroll it in GeNIe, and save the result", element.place)
    elements, assembly = root.one("NODES").children, Assembly()
    for element in elements:
        with element.located():
            _declare(element, assembly)
    tools = [genie.attributes.get("APP", "") for part in root.all("EXTENSIONS") for genie in part.all("GENIE")]
    agrum = next((tool for tool in tools if tool.startswith("aGrUM")), None)
    nodes, notes = [], set()
    for element in elements:
        with element.located():
            parents = element.one("PARENTS").text.split() if element.all("PARENTS") else []
            if agrum and parents[1:]:
                if not agrum.startswith(_KNOWN_AGRUM):
                    raise InputError("pyAgrum wrote this file, and orders parents in its own way; save it as XMLBIF")
                parents.reverse()
                notes.add("pyAgrum wrote this file, so its tables were read with the first parent fastest.")
            family = assembly.family(element.attributes["ID"], parents)
            nodes.append(_READERS[element.tag](element, family, assembly))
    return assembly.network(nodes, root.place.file, notes)


def _declare(element: Element, assembly: Assembly) -> None:
    name = element.attributes.get("ID", "")
    if element.tag in ("DECISION", "UTILITY", "MAU"):
        raise influence_diagram(name, "decision" if element.tag == "DECISION" else "utility")
    if element.tag not in _READERS:
        raise InputError(
            f"{name!r} is a node of type {element.tag.lower()[:40]}, which is not read; "
            "in GeNIe, change its type to a general chance node"
        )
    if "DYNAMIC" in element.attributes:
        raise InputError(f"{name!r} is part of a dynamic network; unroll it in GeNIe, and save the result")
    # States that stand for numbers or intervals may have no names.
    assembly.declare(name, [state.attributes.get("ID") or str(i) for i, state in enumerate(element.all("STATE"))])


def _numbers(element: Element, assembly: Assembly) -> list[mpq]:
    return [assembly.numbers[word] for word in element.text.split()]


def _table(element: Element, family: Family, assembly: Assembly) -> Node:
    with (table := element.one("PROBABILITIES")).located():
        return assembly.table(family, _numbers(table, assembly))


def _deterministic(element: Element, family: Family, assembly: Assembly) -> Node:
    with (table := element.one("RESULTINGSTATES")).located():
        results = table.text.split()
        if len(results) != family.row_count:
            raise InputError(f"{family.name!r} has {len(results)} resulting states, not {family.row_count}")
        positions = {state: find_state(family.name, family.states, state) for state in dict.fromkeys(results)}
        rows = {state: CredalSet.vacuous(len(family.states), [position]) for state, position in positions.items()}
        return family.node(rows[state] for state in results)


def _noisy_max(element: Element, family: Family, assembly: Assembly) -> Node:
    """Each parent, and the leak, draws a state on its own, and the child takes the earliest of them:

        P(child ≥ k | x) = P(leak ≥ k) · Πᵢ P(drawᵢ ≥ k | xᵢ), with states counted by position.

    `strengths` lists each parent's states in the order of its columns in `parameters`, and the leak comes last.
    Cost: O(rows × states) products.
    """
    size, sizes = len(family.states), list(map(len, family.parent_states))
    with (listed := element.one("PARAMETERS")).located():
        numbers = _numbers(listed, assembly)
        if len(numbers) != (needed := (sum(sizes) + 1) * size):
            raise InputError(f"the noisy-MAX node {family.name!r} has {len(numbers)} parameters, not {needed}")
        alone = Family(family.name, family.states, (), [])
        columns = [assembly.distribution(alone, 0, column).vertices[0] for column in chunks(numbers, size)]
    strengths = [word for part in element.all("STRENGTHS") for word in part.text.split()]
    if len(strengths) != sum(sizes):
        raise InputError(f"the noisy-MAX node {family.name!r} has {len(strengths)} strengths, not {sum(sizes)}")
    tails = [_tail(columns[-1])]
    for parent, count, end in zip(family.parents, sizes, itertools.accumulate(sizes), strict=True):
        by_state = dict(zip(strengths[end - count : end], columns[end - count : end], strict=True))
        if by_state.keys() != set(map(str, range(count))):
            raise InputError(f"the strengths of the parent {parent!r} must be the numbers from 0 to {count - 1}")
        if columns[end - 1][-1] != 1:
            raise InputError(f"the last column of the parent {parent!r} must give all mass to {family.states[-1]!r}")
        own = [_tail(by_state[str(state)]) for state in range(count)]
        tails = [[math.prod(pair) for pair in zip(tail, factor, strict=True)] for tail in tails for factor in own]
    rows = ([here - later for here, later in itertools.pairwise([*tail, ZERO])] for tail in tails)
    return family.node(assembly.distribution(family, index, row) for index, row in enumerate(rows))


def _tail(distribution: Sequence[mpq]) -> list[mpq]:
    return [ONE - before for before in itertools.accumulate(distribution[:-1], initial=ZERO)]


_READERS = {"CPT": _table, "DETERMINISTIC": _deterministic, "NOISYMAX": _noisy_max}
