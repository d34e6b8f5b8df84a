"""The error of two simple samplers against time, beside the time to the proved posterior, on the six large models.

The samplers are baselines in Python. They are not those of the generating-function paper.
"""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

import exactprob as ep
from papers.large_models import MODELS, data_for
from papers.markdown import table

SAMPLERS = {"importance": "Importance sampling", "metropolis": "Metropolis–Hastings"}


def distance(samples: list[tuple[int, float]], truth: dict[int, float]) -> float:
    """The total variation distance, with all values past those of `truth` taken as one."""
    largest = max(log_weight for _, log_weight in samples)
    if largest == -math.inf:
        return 1.0
    weights: dict[int, float] = defaultdict(float)
    for value, log_weight in samples:
        weights[min(value, len(truth))] += math.exp(log_weight - largest)
    total = sum(weights.values())
    masses = [*truth.values(), 1 - sum(truth.values())]
    return sum(abs(weights[value] / total - mass) for value, mass in enumerate(masses)) / 2


def errors(stream: Iterator[tuple[int, float]], truth: dict[int, float], times: list[float]) -> list[float]:
    """The error once so many CPU seconds have gone into sampling."""
    samples, counts, started = [next(stream)], [], time.process_time()
    for seconds in times:
        while time.process_time() - started < seconds:
            samples.append(next(stream))
        counts.append(len(samples))
    return [distance(samples[:count], truth) for count in counts]


def run(out: Path, quick: bool) -> None:
    times, seeds = ([0.01, 0.02, 0.04], range(1)) if quick else ([5 / 2**k for k in range(8, -1, -1)], range(3))
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    rows = []
    for (name, path), axes in zip(MODELS.items(), figure.subplots(2, 3, sharey=True).flat, strict=True):
        data, started = data_for(name, quick), time.process_time()
        truth = {value: float(mass) for value, mass in ep.infer(path, mode="certified", data=data).masses.items()}
        proved = time.process_time() - started
        rows.append([name, f"{proved:.2g}"])
        for (method, label), marker in zip(SAMPLERS.items(), "os", strict=True):
            runs = [errors(ep.simulate(path, method, seed=seed, data=data), truth, times) for seed in seeds]
            medians = [statistics.median(column) for column in zip(*runs, strict=True)]
            axes.loglog(times, medians, marker=marker, markersize=4, label=label)
            rows[-1].append(f"{medians[-1]:.2g}")
        axes.axvline(proved, color="black", linestyle="--", label="Masses proved to 17 digits")
        axes.set(title=name, xlabel="CPU seconds")
        axes.grid(alpha=0.3)
    figure.supylabel("Total variation distance", fontsize="medium")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(out / "genfer-monte-carlo.png", dpi=90)
    columns = [
        "Model",
        "Seconds to prove the masses",
        *(f"{s}: error after {times[-1]:g} s" for s in SAMPLERS.values()),
    ]
    (out / "genfer-monte-carlo.md").write_text(table(columns, rows), encoding="utf-8")
