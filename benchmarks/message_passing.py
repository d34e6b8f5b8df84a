"""Message passing: L2U beside pyAgrum's, GL2U and BIN at scale, and exact 2U on deep networks.

python -m benchmarks.message_passing [l2u] [standard] [gl2u] [2u]
"""

import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import exactprob as ep
from benchmarks.timing import timed
from papers.markdown import table
from papers.standard_networks import credal_version

ITERATIONS = 10


def in_new_process(function: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    """A row of figures, followed by the peak memory of a process that did nothing else."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak_memory, function, *arguments).result()


def _with_peak_memory(function: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    ep.query(ep.random_network(2), method="gl2u")  # Imports are not what is being timed.
    return [*function(*arguments), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}"]


def observed_leaves(network: ep.Network, most: int | None = None) -> dict[str, str]:
    """With all leaves observed, every message has to be iterated."""
    leaves = [node for node in network.nodes if not network.children[node.name]]
    return {node.name: node.states[index % 2] for index, node in enumerate(leaves[:most])}


def pyagrum_seconds(network: ep.Network, evidence: dict[str, str], iterations: int) -> tuple[float, float]:
    """Its set-up from two Bayesian networks in memory, and its iterations."""
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        lower, upper, observed = (str(Path(folder, name)) for name in ("min.bif", "max.bif", "case.evi"))
        ep.write_network(network, lower, "bif-min")
        ep.write_network(network, upper, "bif-max")
        lines = [f"{name} {'1 0' if state == '0' else '0 1'}\n" for name, state in evidence.items()]
        Path(observed).write_text("[EVIDENCE]\n" + "".join(lines), encoding="utf-8")
        halves = pyagrum.loadBN(lower), pyagrum.loadBN(upper)

        def set_up() -> tuple[Any, Any]:
            model = pyagrum.CredalNet(*halves)
            model.intervalToCredal()
            model.computeBinaryCPTMinMax()
            engine = pyagrum.CNLoopyPropagation(model)
            engine.insertEvidenceFile(observed)
            # It looks at its stopping rules once a period, so this makes it do exactly one.
            engine.setMaxIter(iterations - 1)
            engine.setPeriodSize(iterations)
            return model, engine

        seconds, (_model, engine) = timed(set_up)
        running, _ = timed(engine.makeInference)
    assert engine.nbrIterations() == iterations
    return seconds, running


def l2u() -> str:
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    ep.query(ep.random_network(2), method="l2u")
    rows = []
    for nodes, degree, arcs in ((1000, 3, 1500), (10_000, 3, 15_000), (30, 10, 245)):
        network = ep.random_network(nodes, shape="multi", max_parents=degree, arcs=arcs, seed=1)
        evidence = observed_leaves(network)
        for cap in (2, ITERATIONS):
            options = {"method": "l2u", "mode": "float", "max_iterations": cap}
            ours, result = timed(partial(ep.query, network, None, evidence, **options))
            set_up, running = pyagrum_seconds(network, evidence, result.iterations)
            theirs = f"{set_up:.2f} + {running:.2f}"
            rows.append(
                [f"{nodes:,}", degree, result.iterations, f"{ours:.3f}", theirs, f"{(set_up + running) / ours:.1f}"]
            )
    return table(["Nodes", "In-degree", "Iterations", "exactprob, s", "pyAgrum set-up + run, s", "Ratio"], rows)


def _standard_row(name: str, method: str, observed: int) -> list[Any]:
    network = credal_version(name, 4, seed=1)
    seconds, result = timed(
        lambda: ep.query(network, None, observed_leaves(network, observed), method=method, mode="float")
    )
    return [name.title(), method, observed, result.iterations, f"{seconds:.2f}"]


def standard() -> str:
    cases = [(n, m, observed) for n in ("alarm", "insurance") for m in ("bin", "gl2u") for observed in (0, 5)]
    return table(
        ["Network", "Method", "Observed", "Iterations", "s", "MB"], [in_new_process(_standard_row, *c) for c in cases]
    )


def _gl2u_row(nodes: int) -> list[Any]:
    network = ep.random_network(nodes, shape="multi", max_parents=2, seed=1)
    evidence = observed_leaves(network)
    options = {"method": "gl2u", "mode": "float", "time_limit": None}
    once, _ = timed(lambda: ep.query(network, None, evidence, max_iterations=1, **options))
    often, result = timed(lambda: ep.query(network, None, evidence, max_iterations=6, **options))
    each = (often - once) / (result.iterations - 1)
    return [f"{nodes:,}", f"{once:.2f}", f"{each:.3f}", f"{1e6 * each / nodes:.0f}"]


def gl2u() -> str:
    columns = ["Nodes", "Set-up and one iteration, s", "Each further iteration, s", "The same, µs a node", "MB"]
    return table(columns, [in_new_process(_gl2u_row, nodes) for nodes in (100, 1000, 10_000, 100_000)])


def _exact_row(shape: str, everything: bool) -> list[Any]:
    network = ep.random_network(10_000, shape=shape, denominator=100, seed=1)
    evidence, targets = observed_leaves(network), None if everything else ["X0"]
    seconds, result = timed(lambda: ep.query(network, targets, evidence, method="2u", time_limit=None))
    bits = max(states["0"].lower.denominator.bit_length() for states in result.values())
    return [shape, f"{len(evidence):,}", f"{len(result):,}", f"{seconds:.1f}", f"{bits:,}"]


def exact_2u() -> str:
    rows = [in_new_process(_exact_row, shape, every) for shape in ("polytree", "chain") for every in (False, True)]
    return table(["10,000 nodes", "Observed", "Targets", "s", "Longest denominator, bits", "MB"], rows)


if __name__ == "__main__":
    parts = {"l2u": l2u, "standard": standard, "gl2u": gl2u, "2u": exact_2u}
    for part in sys.argv[1:] or parts:
        print(parts[part](), flush=True)
