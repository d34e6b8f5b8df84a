"""Continuous programs: the textbook models, growth with size, two regressions, and PSI's tests beside PSI.

python -m benchmarks.continuous models | growth | regressions FOLDER | psi

FOLDER has posteriordb's kidiq.csv and sblrc.csv, and their means in expected.csv. For `psi`, EXACTPROB_CORPUS names the
folder of programs and PSI the binary. Its times are of whole processes, stopped after 10 s, or for PSI
after three times ours.
"""

import csv
import json
import math
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import exactprob as ep
from benchmarks.processes import EXACTPROB, Measured, measured
from benchmarks.timing import timed
from exactprob.exact.values import Value
from exactprob.models import Flat, Gamma, HalfCauchy, HalfNormal, Normal, Poisson, Uniform, model, observe
from papers.markdown import table

MODELS = Path(__file__).parents[1] / "examples" / "continuous.py"
# Computed apart from the product.
MEANS = {
    "ab_test": "0.9392635353490881",
    "broken_stick": "0.6111111111111111",
    "linkage": "0.5950759025385891",
    "poll": "0.65625",
    "lifetimes": "0.6172839506172839",
    "kalman": "3.1886977886977886",
    "skill": "29.037012035232256",
    "outliers": "0.3134254807575199",
    "perfect_grade": "1.0",
    "abundance": "18.724679181045824",
    "eight_schools": "3.5977054840976638",
    "bioassay": "8.893283341941",
    "pumps": "0.6971686420259",
}
PATIENCE = 10


@model
def kalman(ys):
    x = Normal(0, 2)
    for y in ys:
        x = Normal(0.9 * x + 1, 0.5)
        observe(Normal(x, 1), y)
    return x


@model
def uniforms(count):
    return sum(Uniform(0, 1) for _ in range(count))


@model
def rate(counts):
    mean = Gamma(2, 1)
    for count in counts:
        observe(Poisson(mean) == count)
    return mean


@model
def regression(rows, ys, is_noise_known=False):
    beta = [Normal(0, 10) for _ in rows[0]]
    sigma = 1 if is_noise_known else HalfNormal(10)
    for row, y in zip(rows, ys, strict=True):
        observe(Normal(sum(b * x for b, x in zip(beta, row, strict=True)), sigma), y)
    return [*beta, sigma]


@model
def kidiq(iqs, scores):
    intercept, slope, sigma = Flat(), Flat(), HalfCauchy(2.5)
    for iq, score in zip(iqs, scores, strict=True):
        observe(Normal(intercept + slope * iq, sigma), score)
    return intercept, slope, sigma


def means(source: object) -> list[Value]:
    return [own.values.mean for own in ep.infer(source).marginals.values()]


def digits(value: Value, expected: str) -> int:
    """On how many a value agrees with a decimal, up to 15."""
    return int(-math.log10(max(abs(float(value) / float(expected) - 1), 1e-15)))


def models() -> Iterator[list[object]]:
    yield ["model", "status", "agreeing digits", "seconds"]
    for name, expected in MEANS.items():
        seconds, (mean,) = timed(means, f"{MODELS}:{name}")
        yield [name, mean.status, digits(mean, expected), f"{seconds:.2f}"]


def growth() -> Iterator[list[object]]:
    rng = random.Random(0)
    rows = [[round(rng.gauss(0, 1), 6) for _ in range(10)] for _ in range(10_000)]
    ys, counts = [round(sum(row) + rng.gauss(0, 1), 6) for row in rows], [rng.randint(0, 6) for _ in range(100_000)]
    tasks = {
        "Kalman filter of 1,000 steps": lambda: means(kalman(ys[:1000])),
        "sum of 50 uniforms: a value of the cdf": lambda: ep.infer(uniforms(50)).values.cdf(24),
        "regression of 10,000 × 10, known noise": lambda: means(regression(rows, ys, True)),
        "regression of 10,000 × 10, unknown noise": lambda: means(regression(rows, ys)),
        "Gamma rate of 100,000 counts: its density": lambda: ep.infer(rate(counts)).values.density.heights([3]),
    }
    yield ["task", "seconds"]
    for name, task in tasks.items():
        yield [name, f"{timed(task)[0]:.2f}"]


def _records(path: Path) -> list[dict[str, str]]:
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def regressions(folder: str) -> Iterator[list[object]]:
    children, sblrc, expected = (_records(Path(folder, f"{name}.csv")) for name in ("kidiq", "sblrc", "expected"))
    rows = [[float(row[f"x{index}"]) for index in range(1, 6)] for row in sblrc]
    sources = {
        "kidiq": kidiq(*([float(row[name]) for row in children] for name in ("mom_iq", "kid_score"))),
        "sblrc": regression(rows, [float(row["y"]) for row in sblrc]),
    }
    yield ["data", "fewest agreeing digits", "seconds"]
    for name, source in sources.items():
        seconds, found = timed(means, source)
        wanted = (row["mean"] for row in expected if row["data"] == name)
        yield [name, min(digits(*pair) for pair in zip(found, wanted, strict=True)), f"{seconds:.2f}"]


def _verdict(output: str, expected: str) -> str:
    result = json.loads(output)
    found = [own["mean"] for own in (result.get("marginals") or {"": result}).values()]
    for mean, wanted in zip(found, expected.split(), strict=False):
        if not math.isclose(float(mean["decimal"]), float(wanted), rel_tol=1e-12, abs_tol=1e-14):
            return "wrong"
    return "closed" if all(own is None or own["status"] == "exact" for own in found) else "enclosed"


def _within(cpu_seconds: int, *command: object) -> Measured:
    return measured(["/usr/bin/env", "prlimit", "--core=0", f"--cpu={cpu_seconds}", *command])


def psi() -> Iterator[list[object]]:
    folder, counts = Path(os.environ["EXACTPROB_CORPUS"], "psi"), Counter[tuple[str, str]]()
    yield ["program that takes PSI over 1 s, or that we do not answer", "answer", "ours", "PSI", "ratio"]
    for row in _records(folder / "expected.csv"):
        if row["means"] and row["kind"] != "continuous":
            continue
        ours = _within(PATIENCE, *EXACTPROB, "infer", folder / row["file"], "--format", "json")
        verdict = _verdict(ours.output, row["means"]) if ours.finished else "none"
        counts["with answers" if row["means"] else "that PSI did not finish", verdict] += 1
        if not ours.finished:
            yield [row["file"], verdict, f"{ours.seconds:.2f}", "", ""]
        if not ours.finished or not (peer := os.environ.get("PSI")):
            continue
        theirs = _within(max(2, math.ceil(3 * ours.cpu_seconds)), peer, "--expectation", folder / row["file"])
        if theirs.seconds > 1:
            above = "" if theirs.finished else "> "
            ratio = f"{above}{theirs.seconds / ours.seconds:.1f}"
            yield [row["file"], verdict, f"{ours.seconds:.2f}", f"{above}{theirs.seconds:.1f}", ratio]
    for (group, verdict), count in sorted(counts.items()):
        yield [f"all {count} {group}", verdict, "", "", ""]


def main(section: str, *arguments: str) -> None:
    columns, *rows = {own.__name__: own for own in (models, growth, regressions, psi)}[section](*arguments)
    print(table(list(map(str, columns)), rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
