"""How time and memory grow with the size of a program, as whole processes with default masses.

python -m benchmarks.program_growth [SEED] [FAMILY]...
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks import program_families as families
from benchmarks.processes import EXACTPROB, measured
from papers.markdown import table

OBSERVATIONS = (1_000, 10_000, 100_000)
CURVES: dict[str, tuple[Callable[[int, int], str], Sequence[int], str]] = {
    "population, by scale of counts": (partial(families.population, 4), (1, 3, 10), "certified"),
    "population, by steps": (lambda steps, seed: families.population(steps, 1, seed), (4, 12, 40), "certified"),
    "mixture": (families.mixture, (30, 100, 300), "certified"),
    "hidden Markov": (families.hidden_markov, (10, 30, 100), "certified"),
    "Boolean chain": (families.boolean_chain, (100, 1_000, 5_000), "exact"),
    "Alarm": (lambda _, seed: families.bayesian_network("alarm", seed), (37,), "exact"),
    "Insurance": (lambda _, seed: families.bayesian_network("insurance", seed), (27,), "exact"),
    "observations, two classes": (families.classified, OBSERVATIONS, "exact"),
    "observations, uniform chance": (families.coin_tosses, OBSERVATIONS, "exact"),
    "observations, Gamma rate": (partial(families.counts, prior="Gamma(2, 0.1)"), OBSERVATIONS, "exact"),
    "observations, geometric rate": (partial(families.counts, prior="Geometric(0.1)"), OBSERVATIONS, "certified"),
    "observations, Poisson rate": (partial(families.counts, prior="Poisson(20)"), OBSERVATIONS, "certified"),
    "observations, each with a hidden variable": (families.noisy_readings, OBSERVATIONS, "exact"),
}


def main(seed: str = "1", *chosen: str) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "program.sgcl")
        for name, (write, sizes, mode) in CURVES.items():
            if chosen and not any(word in name for word in chosen):
                continue
            cells = []
            for size in sizes:
                file.write_text(write(size, int(seed)))
                run = measured([*EXACTPROB, "infer", file, "--mode", mode, "--time-limit", "60"])
                cells.append(
                    f"{size:,}: {run.seconds:.2f} s, {run.megabytes} MB" if run.finished else f"{size:,}: failed"
                )
            rows.append([name, mode, *cells, *[""] * (3 - len(cells))])
    print(table(["Program", "Mode", "Small", "Medium", "Large"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
