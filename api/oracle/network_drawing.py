"""Random queries on random networks, each aimed at one thing that breaks engines."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from exactprob.credal.generators import random_network
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.oracle.cases import Case
from exactprob.oracle.network_cases import FORMATS, distances, network_case

_COMMON_AIMS = ("plain", "zeros", "deterministic", "tiny-evidence", "cancellation", "distant-evidence")
_AIMS = {
    "bayes": (*_COMMON_AIMS, "unequal-parents"),
    "credal": (*_COMMON_AIMS, "unequal-parents", "flat"),
    "polytrees": _COMMON_AIMS,
}
_MOST_CHOICES = 10**6
_AIMED_OPTIONS: dict[str, dict[str, Any]] = {
    "zeros": {"zeros": 0.3},
    "deterministic": {"deterministic": 0.4, "zeros": 0.1},
    "unequal-parents": {"states": (2, 4), "shape": "multi"},
    "flat": {"states": (3, 4), "vertices": 2, "shared": 0.2},
}


def draw_network_case(name: str, kind: str, index: int, size: int) -> Case:
    """The case depends on its name alone, which holds the seed."""
    rng, aim = random.Random(name), _AIMS[kind][index % len(_AIMS[kind])]
    network = _network(rng, kind, aim, size)
    target = rng.choice(list(network))
    away = distances(network, target)
    others = [variable for variable in network if variable != target]
    if aim == "distant-evidence":
        observed = [max(others, key=away.__getitem__)]
    else:
        observed = rng.sample(others, rng.randint(aim in ("tiny-evidence", "cancellation"), min(len(others), 3)))
    world = _possible_world(rng, network)
    if aim == "tiny-evidence":
        network = _squeezed(network, {variable: (world[variable], rng.randint(13, 40)) for variable in observed})
    if aim == "cancellation":
        # The states that were not drawn become nearly certain, so the evidence hangs on the last digits of 1 − ε.
        rare = [variable for variable in network if variable in observed or rng.random() < 0.3]
        network = _squeezed(network, {variable: (world[variable], rng.randint(6, 12)) for variable in rare}, True)
    evidence = {variable: network[variable].states[world[variable]] for variable in observed}
    return network_case(name, kind, FORMATS[kind], network, target, evidence)


def _network(rng: random.Random, kind: str, aim: str, size: int) -> Network:
    options: dict[str, Any] = {
        "shape": "polytree" if kind == "polytrees" else rng.choice(("polytree", "multi", "multi")),
        "states": 2 if kind == "polytrees" else (2, 3),
        "vertices": {"bayes": 1, "credal": (1, 4), "polytrees": 2}[kind],
        "max_parents": 2 if kind == "credal" else 3,
        "max_choices": _MOST_CHOICES if kind == "credal" else None,
        "denominator": rng.choice((20, 100, 1000)),
        **_AIMED_OPTIONS.get(aim, {}),
    }
    if aim == "distant-evidence":
        options["shape"] = rng.choice(("chain", "polytree"))
        return random_network(size, seed=rng, **options)
    return random_network(rng.randint(max(size // 2, 2), size), seed=rng, **options)


def _possible_world(rng: random.Random, network: Network) -> dict[str, int]:
    """A joint state to which some choice of vertices gives positive probability. Rare states are drawn as often."""
    world: dict[str, int] = {}
    for name in network.order:
        node = network[name]
        row = node.rows[network.row_index(name, [world[parent] for parent in node.parents])]
        world[name] = rng.choice([state for state, most in enumerate(row.upper) if most])
    return world


def _squeezed(network: Network, rare: Mapping[str, tuple[int, int]], leaves_one: bool = False) -> Network:
    """For each variable: (state, k), that state becomes 10^k times less likely, and the next takes up the rest.

    With `leaves_one`, so do all states but the next. Either map is linear and invertible, so vertices stay vertices.
    """

    def squeezed(node: Node, state: int, power: int) -> Node:
        heir = (state + 1) % node.size

        def moved(vertex: Distribution) -> Distribution:
            entries = [entry / 10**power if leaves_one or at == state else entry for at, entry in enumerate(vertex)]
            entries[heir] += 1 - sum(entries, mpq(0))
            return tuple(entries)

        return replace(node, rows=tuple(CredalSet.trusted(list(map(moved, row.vertices))) for row in node.rows))

    return Network.trusted(squeezed(node, *rare[node.name]) if node.name in rare else node for node in network.nodes)
