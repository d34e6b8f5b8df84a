"""Classification, robustness, explanations, large tables, and certified digits on Munin, in CPU seconds.

EXACTPROB_CORPUS=... python -m benchmarks.analyses [classification] [diagnosis] [large_tables] [certified]
"""

import csv
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gmpy2 import mpq

import exactprob as ep
from benchmarks.exact_bounds import corpus
from benchmarks.timing import timed
from papers.markdown import table

Row = tuple[str, float, object]

FEATURES = [f"F{number}" for number in range(30)]
DIAGNOSES = [
    ("HYPOVOLEMIA", {"CVP": "HIGH", "BP": "LOW"}),
    ("LVFAILURE", {"HISTORY": "TRUE", "CVP": "HIGH", "HRBP": "HIGH"}),
    ("INTUBATION", {"SAO2": "LOW", "PRESS": "HIGH", "EXPCO2": "LOW"}),
    ("KINKEDTUBE", {"BP": "LOW", "HRBP": "HIGH", "SAO2": "LOW"}),
]


def write_cases(path: Path, count: int, classes: int, seed: int) -> Path:
    """Features that lean a little towards the class, with one cell in twenty empty."""
    rng = random.Random(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Class", *FEATURES])
        for label in rng.choices(range(classes), k=count):
            cells = ((label + number) % 4 if rng.random() < 0.25 else rng.randrange(4) for number in range(30))
            writer.writerow([f"c{label}", *("" if rng.random() < 0.05 else f"v{cell}" for cell in cells)])
    return path


def classification() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for classes in 3, 10:
            training = write_cases(Path(folder, "training.csv"), 2000, classes, 0)
            cases = write_cases(Path(folder, "cases.csv"), 10_000, classes, 1)
            network = ep.imprecise_dirichlet("naive", training, target="Class")
            runs = [("maximality", "ignore"), ("maximality", "conservative"), ("interval-dominance", "ignore")]
            for rule, missing in runs[: 3 if classes == 3 else 1]:
                seconds, result = timed(ep.classify, network, "Class", cases, rule=rule, missing=missing)
                name = f"10,000 cases of 30 features and {classes} classes, {rule}, missing {missing}"
                yield name, seconds, f"determinacy {float(result.determinacy):.2f}"


def sampled_leaves(network: ep.Network, count: int, seed: int) -> dict[str, str]:
    rng, states = random.Random(seed), {}
    for name in network.order:
        (row,) = network.row(name, {parent: states[parent] for parent in network[name].parents}).vertices
        (states[name],) = rng.choices(network[name].states, list(map(float, row)))
    return {name: states[name] for name in rng.sample([n for n in network if not network.children[n]], count)}


def diagnosis() -> Iterator[Row]:
    alarm = ep.read_network(corpus() / "bif" / "alarm.bif")
    for target, evidence in DIAGNOSES:
        seconds, found = timed(ep.robustness, alarm, target, evidence, time_limit=30)
        yield f"Critical ε of {target} in Alarm", seconds, f"[{float(found.lower)}, {float(found.upper)}]"
    for name, network in ("Alarm", alarm), ("Pigs", ep.read_network(corpus() / "networks" / "pigs.bif.gz")):
        seconds, best = timed(ep.most_probable, network, evidence=sampled_leaves(network, 5, 0))
        yield f"Most probable explanation in {name}", seconds, best.value.decimal(4)


def noisy_or() -> ep.QueryResult:
    causes = [ep.Variable(f"C{i}", ["yes", "no"], rows={"yes": (0.1, 0.2), "no": (0.8, 0.9)}) for i in range(20)]
    effect = ep.noisy_or("Y", {f"C{i}": (mpq(20 + i, 50), mpq(25 + i, 50)) for i in range(20)}, leak=0.01)
    return ep.query(ep.Network([*causes, *effect]), None, {"Y": "yes"})


def time_in_a_state(size: int) -> ep.Bounds:
    def row(before: str) -> list[mpq]:
        return [mpq(1 + size * (state == int(before)), 2 * size) for state in range(size)]

    steps = [ep.Variable(f"S{t}", size, [f"S{t - 1}"], row) for t in range(1, 201)]
    chain = ep.widen(ep.Network([ep.Variable("S0", size, rows=row("0")), *steps]), 0.05)
    return ep.expectation(chain, None, ep.Sum({step.name: lambda state: state == "0" for step in steps}))


def widened(observed: bool) -> ep.QueryResult:
    sensor = ep.Variable("Y", 2, ["X"], lambda x: [mpq(int(x) + 1, 52), mpq(51 - int(x), 52)])
    network = ep.widen(ep.Network([ep.Variable("X", 50, rows=[mpq(1, 50)] * 50), sensor]), 0.01)
    return ep.query(network, "X", {"Y": "0"} if observed else None)


def under_inequalities() -> ep.QueryResult:
    rng = random.Random(0)
    rows = [[rng.randint(-5, 5) for _ in range(72)] for _ in range(20)]
    row = ep.CredalSet.from_inequalities(rows, [mpq(sum(row) + 10, 72) for row in rows])
    return ep.query(ep.Network([ep.Variable("X", 72, rows=row)]), "X")


def large_tables() -> Iterator[Row]:
    for name, work, *arguments in [
        ("A noisy-OR of 20 imprecise parents, every posterior", noisy_or),
        ("Expected time in a state over 200 steps, 2 states", time_in_a_state, 2),
        ("Expected time in a state over 200 steps, 4 states", time_in_a_state, 4),
        ("`widen` on 50 states, every bound", widened, False),
        ("The same, given a widened child", widened, True),
        ("72 states under 20 dense inequalities, every bound", under_inequalities),
    ]:
        seconds, result = timed(work, *arguments)
        yield name, seconds, result.guarantee


def certified() -> Iterator[Row]:
    munin = ep.read_network(corpus() / "networks" / "munin.bif.gz")
    for seed in range(4):
        evidence = sampled_leaves(munin, 10, seed)
        # Each run converts the tables anew.
        floats, _ = timed(ep.query, ep.Network.trusted(munin.nodes), None, evidence, mode="float")
        seconds, _ = timed(ep.query, ep.Network.trusted(munin.nodes), None, evidence, mode="certified", digits=10)
        yield f"Munin, every marginal to 10 digits, evidence {seed}", seconds, f"{seconds / floats:.1f}× floats"


def main() -> None:
    parts = {part.__name__: part for part in (classification, diagnosis, large_tables, certified)}
    ep.query(ep.random_network(4, states=3))  # NumPy is imported before anything is timed.
    rows = [[name, f"{seconds:.2g}", note] for part in sys.argv[1:] or parts for name, seconds, note in parts[part]()]
    print(table(["Work", "Seconds", "Result"], rows))


if __name__ == "__main__":
    main()
