"""The long sweeps: 2U against enumeration, and the claims about transformations, on seeded awkward networks.

python -m benchmarks.claim_sweeps
"""

import random
import sys
import time
from typing import Any

import exactprob as ep
from papers.markdown import table

AWKWARD: dict[str, Any] = {"zeros": 0.15, "deterministic": 0.1, "denominator": 100}


def bounds(network: ep.Network, target: str, evidence: dict[str, str], method: Any) -> tuple[Any, Any] | None:
    try:
        found = ep.query(network, target, evidence, method=method)["0"]
    except ep.ImpossibleEvidenceError:
        return None
    return found.lower, found.upper


def polytrees(count: int) -> tuple[int, str]:
    rng, agreed, impossible = random.Random(0), 0, 0
    for _ in range(count):
        network = ep.random_network(rng.randint(2, 9), max_parents=4, max_choices=2048, seed=rng, **AWKWARD)
        target, *others = rng.sample(list(network), len(network))
        evidence = {name: rng.choice("01") for name in others[: rng.randint(1, 4)]}
        truth = bounds(network, target, evidence, "enumerate")
        agreed += bounds(network, target, evidence, "2u") == truth
        impossible += truth is None
    return agreed, f"{impossible} with impossible evidence"


def shares_a_vertex(node: ep.Node) -> bool:
    vertices = list(node.distributions())
    return node.is_separate and len(set(vertices)) < len(vertices)


def claim(name: str, count: int) -> tuple[int, str]:
    options = {"states": (2, 5), "vertices": (1, 4), "shared": 0.2, "non_separate": 0.25, "max_choices": 1000}
    networks = [
        ep.random_network(2 + seed % 2, shape="multi", seed=seed, **options, **AWKWARD) for seed in range(count)
    ]
    kinds = {
        "3 states": lambda node: node.size == 3,
        "5 states": lambda node: node.size == 5,
        "shared vertices": shares_a_vertex,
        "whole tables": lambda node: not node.is_separate,
    }
    among = (f"{sum(any(map(has, n.nodes)) for n in networks)} with {kind}" for kind, has in kinds.items())
    return ep.verify(name, networks).passed, ", ".join(among)


def main() -> int:
    rows = []
    for name in ("2u", "theorem-1", "lemma-1", "dts", "binarization-outer"):
        started, count = time.process_time(), 2000 if name == "2u" else 200
        held, among = polytrees(count) if name == "2u" else claim(name, count)
        rows.append([name, count, held, among, f"{time.process_time() - started:.1f}"])
    print(table(["Claim", "Networks", "Held on", "Among them", "s"], rows))
    return any(count != held for _, count, held, *_ in rows)


if __name__ == "__main__":
    sys.exit(main())
