"""CPU time for the range of one mass of a network's program, beside the network's own exact query."""

from __future__ import annotations

import time

import exactprob as ep

NETWORKS = [("chain", 8), ("chain", 13), ("polytree", 10), ("polytree", 13), ("multi", 8), ("multi", 10)]
SEED = 2


def main() -> None:
    print("| Network | Parameters | Program (s) | Range (s) | Query (s) | Equal |\n|---|--:|--:|--:|--:|---|")
    for shape, nodes in NETWORKS:
        network = ep.random_network(nodes, shape=shape, max_parents=2, seed=SEED)
        target = network.order[nodes // 2]
        evidence = {name: "1" for name in network.order if not network.children[name] and name != target}
        started = time.process_time()
        posterior = ep.infer(ep.query_program(network, target, evidence))
        posterior.values.mass(1)
        solved = time.process_time()
        mass = posterior.ranges.mass(1)
        bounded = time.process_time()
        bounds = ep.query(network, target, evidence)["1"]
        seconds = " | ".join(
            f"{own:.2f}" for own in (solved - started, bounded - solved, time.process_time() - bounded)
        )
        equal = "yes" if (mass.lower, mass.upper) == (bounds.lower, bounds.upper) else "NO"
        print(f"| {shape}, {nodes} nodes | {len(posterior.parameters)} | {seconds} | {equal} |", flush=True)


if __name__ == "__main__":
    main()
