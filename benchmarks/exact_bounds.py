"""Method auto: CREPO, narrow sets, brackets on credal Alarm and Insurance, and Bayesian networks beside pgmpy.

EXACTPROB_CORPUS=... python -m benchmarks.exact_bounds [crepo] [narrow] [bayesian] [marginals] [conditionals]
"""

import os
import random
import resource
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import exactprob as ep
from benchmarks.timing import timed
from exactprob.support import progress
from papers import crepo as crepo_table
from papers.markdown import table
from papers.standard_networks import credal_version

STANDARD = [(name, vertices) for name in ("alarm", "insurance") for vertices in (2, 4)]
SECONDS = 60
QUERIES = 2
BAYESIAN_QUERIES = 20
OBSERVED = 5
NARROW = [(name, epsilon) for epsilon in ("0.01", "0.05") for name in ("child", "alarm", "insurance", "hepar2")]
NARROW_SEEDS = range(5000, 5100)
NARROW_SECONDS = 10
CHILD_FINDINGS = {"LowerBodyO2": "<5", "CO2Report": ">=7.5", "XrayReport": "Oligaemic"}

Cell = int | str


def corpus() -> Path:
    return Path(os.environ.get("EXACTPROB_CORPUS") or sys.exit("set EXACTPROB_CORPUS to the folder of reference files"))


def crepo() -> str:
    runs = [(row, *timed(crepo_table.answer, corpus(), row)) for row in crepo_table.queries(corpus())]
    groups = {
        "All": runs,
        "Marginal": [run for run in runs if not run[0]["observed"]],
        "Conditional": [run for run in runs if run[0]["observed"]],
        "Answered by CREMA": [run for run in runs if run[0]["crema_ms"]],
    }
    lines = []
    for name, group in groups.items():
        seconds = [taken for _, taken, _ in group]
        errors = [
            max(map(abs, crepo_table.excesses(result, row["reference"])))
            for row, _, result in group
            if row["reference"]
        ]
        tight = sum(result.guarantee == "tight" for _, _, result in group)
        lines.append([name, len(group), tight, f"{sum(seconds):.1f}", f"{max(seconds):.2f}", f"{max(errors):.0e}"])
    columns = ["Queries", "Count", "Tight", "In all (s)", "Slowest (s)", "Furthest from the float reference"]
    return table(columns, lines) + f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB\n"


def widths(result: ep.QueryResult) -> list[float]:
    """The width of the bracket around each bound."""
    ends = ((bounds.lower_value, bounds.upper_value) for states in result.bounds.values() for bounds in states.values())
    return [float(end.upper - end.lower) if isinstance(end, ep.Enclosure) else 0 for pair in ends for end in pair]


def bracket_cells(seconds: float, result: ep.QueryResult, goal: float) -> list[Cell]:
    found = widths(result)
    return [f"{seconds:.1f}", len(found), found.count(0), sum(width <= goal for width in found), f"{max(found):.2g}"]


def marginals() -> str:
    lines = [
        [
            name.title(),
            vertices,
            *bracket_cells(*timed(ep.query, credal_version(name, vertices, 0), time_limit=SECONDS), 0.001),
        ]
        for name, vertices in STANDARD
    ]
    return table(["Network", "Vertices", "Seconds", "Bounds", "Tight", "Within 0.001", "Widest"], lines)


def conditionals() -> str:
    lines = []
    for name, vertices in STANDARD:
        for seed in range(100, 100 + QUERIES):
            network, rng = credal_version(name, vertices, seed), random.Random(f"{seed} {vertices}")
            target, *observed = rng.sample(list(network), 1 + OBSERVED)
            evidence = {variable: rng.choice(network[variable].states) for variable in observed}
            cells = bracket_cells(*timed(ep.query, network, target, evidence, time_limit=SECONDS), 0.01)
            lines.append([name.title(), vertices, target, *cells])
    return table(["Network", "Vertices", "Target", "Seconds", "Bounds", "Tight", "Within 0.01", "Widest"], lines)


def sampled_states(network: ep.Network, rng: random.Random) -> dict[str, str]:
    """A joint state drawn from a Bayesian network, so that any part of it is possible evidence."""
    states: dict[str, str] = {}
    for name in network.order:
        node = network[name]
        (weights,) = network.row(name, {parent: states[parent] for parent in node.parents}).vertices
        (states[name],) = rng.choices(node.states, list(map(float, weights)))
    return states


def narrow() -> str:
    """Three observed leaves and any other target. The leaves' states are drawn from the network, or uniform."""
    precise = {name: ep.read_network(corpus() / "bif" / f"{name}.bif") for name, _ in NARROW}
    networks = {(name, epsilon): ep.contaminate(precise[name], epsilon) for name, epsilon in NARROW}
    groups = defaultdict(list)
    for seed in NARROW_SEEDS:
        rng, (name, epsilon), drawn = random.Random(seed), NARROW[seed % len(NARROW)], seed // len(NARROW) % 2
        network = networks[name, epsilon]
        states = sampled_states(precise[name], rng) if drawn else {n.name: rng.choice(n.states) for n in network.nodes}
        evidence = {leaf: states[leaf] for leaf in rng.sample([v for v in network if not network.children[v]], 3)}
        target = rng.choice([variable for variable in network if variable not in evidence])
        run = timed(ep.query, network, target, evidence, time_limit=NARROW_SECONDS)
        for group in name.title(), f"ε = {epsilon}", "Drawn states" if drawn else "Uniform states", "All":
            groups[group].append(run)
    child = timed(ep.query, networks["child", "0.05"], "Disease", CHILD_FINDINGS, time_limit=SECONDS)
    lines = [
        [
            group,
            len(runs),
            sum(result.guarantee == "tight" for _, result in runs),
            f"{statistics.median(seconds for seconds, _ in runs):.2f}",
            f"{max(max(widths(result)) for _, result in runs):.2g}",
        ]
        for group, runs in [*sorted(groups.items()), ("Disease in Child, ε = 0.05", [child])]
    ]
    return table(["Queries", "Count", "Tight", "Median (s)", "Widest bracket"], lines)


def random_query(network: ep.Network, rng: random.Random) -> tuple[str, dict[str, str]]:
    states = sampled_states(network, rng)
    target, *observed = rng.sample(list(network), 1 + rng.randint(0, min(OBSERVED, len(network) - 1)))
    return target, {name: states[name] for name in observed}


def bayesian_cells(network: ep.Network) -> list[Cell]:
    from pgmpy.inference import VariableElimination

    rng, peer = random.Random(0), VariableElimination(ep.to_pgmpy(network))
    queries = [random_query(network, rng) for _ in range(BAYESIAN_QUERIES)]
    ep.query(ep.random_network(2, vertices=1))  # Imports are not what is being timed.
    exact, results = timed(lambda: [ep.query(network, *query) for query in queries])
    floats, _ = timed(lambda: [ep.query(network, *query, mode="float") for query in queries])
    theirs, factors = timed(lambda: [peer.query([name], evidence, show_progress=False) for name, evidence in queries])
    difference = max(
        abs(float(bounds.lower) - factor.get_value(**{result.target: state}))
        for result, factor in zip(results, factors, strict=True)
        for state, bounds in result.items()
    )
    means = [f"{1000 * seconds / len(queries):.2f}" for seconds in (exact, floats, theirs)]
    slowest = max(result.seconds for result in results)
    return [len(network), f"{1000 * slowest:.0f}", *means, f"{theirs / floats:.1f}×", f"{difference:.0e}"]


def bayesian() -> str:
    lines = [[path.stem, *bayesian_cells(ep.read_network(path))] for path in sorted((corpus() / "bif").glob("*.bif"))]
    columns = ["Slowest exact (ms)", "Exact (ms)", "Float (ms)", "pgmpy (ms)", "pgmpy / float", "Largest difference"]
    return table(["Network", "Variables", *columns], lines)


PARTS = {part.__name__: part for part in (crepo, narrow, bayesian, marginals, conditionals)}

if __name__ == "__main__":
    # Time limits count CPU seconds here, so that the machine's load does not change the answers.
    with mock.patch.object(progress, "time", SimpleNamespace(monotonic=time.process_time)):
        for chosen in sys.argv[1:] or PARTS:
            print((PARTS.get(chosen) or sys.exit(f"the parts are {', '.join(PARTS)}"))(), flush=True)
