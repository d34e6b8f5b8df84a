"""CPU time for the range of one mass of a network's program, beside the network's own exact query."""

from __future__ import annotations

import exactprob as ep
from benchmarks.timing import timed
from papers.markdown import table

NETWORKS = [("chain", 8), ("chain", 13), ("polytree", 10), ("polytree", 13), ("multi", 8), ("multi", 10)]
SEED = 2


def solved(program: str) -> ep.Posterior:
    posterior = ep.infer(program)
    posterior.values.mass(1)
    return posterior


def row(shape: str, nodes: int) -> list[object]:
    network = ep.random_network(nodes, shape=shape, max_parents=2, seed=SEED)
    target = network.order[nodes // 2]
    evidence = {name: "1" for name in network.order if not network.children[name] and name != target}
    solving, posterior = timed(solved, ep.query_program(network, target, evidence))
    bounding, mass = timed(lambda: posterior.ranges.mass(1))
    querying, result = timed(ep.query, network, target, evidence)
    equal = "yes" if (mass.lower, mass.upper) == (result["1"].lower, result["1"].upper) else "NO"
    seconds = (f"{own:.2f}" for own in (solving, bounding, querying))
    return [f"{shape}, {nodes} nodes", len(posterior.parameters), *seconds, equal]


def main() -> None:
    columns = ["Network", "Parameters", "Program (s)", "Range (s)", "Query (s)", "Equal"]
    print(table(columns, [row(shape, nodes) for shape, nodes in NETWORKS]))


if __name__ == "__main__":
    main()
