"""Programs beside Genfer, in one run and with the same --limit.

python -m benchmarks.programs [NAME]...

EXACTPROB_CORPUS names the folder of programs, and GENFER the binary. Without the binary the published times are used.
A Genfer run is stopped after GENFER_SECONDS (150), and its ratio is then a lower bound.
"""

import json
import math
import os
import re
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import exactprob as ep
from benchmarks.processes import EXACTPROB, Measured, measured
from papers.markdown import table
from papers.small_benchmarks import PUBLISHED

MODES = ("exact", "certified", "float")
SLOW_FLOATS = 0.5
REPEATED_BELOW = 3.0
AGREEMENT = 1e-6
GENFER = os.environ.get("GENFER")
PATIENCE = float(os.environ.get("GENFER_SECONDS", "150"))


class Timing(NamedTuple):
    inference: float
    process: float
    megabytes: int
    mean: float | None
    finished: bool = True

    def __str__(self) -> str:
        return (
            f"{self.inference:.3g} / {self.process:.3g} / {self.megabytes}"
            if self.finished
            else f"> {self.process:.3g}"
        )


def fastest(command: Sequence[object], most_seconds: float = 600) -> Measured:
    runs = [measured(command, most_seconds)]
    while len(runs) < 3 and runs[0].seconds < REPEATED_BELOW:
        runs.append(measured(command, most_seconds))
    return min(runs, key=lambda run: run.seconds)


def ours(file: Path, *options: str) -> tuple[Timing, dict[str, Any]]:
    run = fastest([*EXACTPROB, "infer", file, "--format", "json", *options])
    result = json.loads(run.output)
    return Timing(result["seconds"]["infer"], run.seconds, run.megabytes, float(result["mean"]["decimal"])), result


def genfer(file: Path, limit: int, *options: str) -> Timing | None:
    """None where Genfer has no answer, as with rationals for a program that has exponentials."""
    run = fastest([GENFER, file, *(("--limit", limit) if limit else ()), *options], PATIENCE)
    if not run.finished:
        return Timing(PATIENCE, PATIENCE, 0, None, False) if run.seconds >= PATIENCE else None
    mean = re.search(r"E = (\S+)", run.output)
    seconds = re.search(r"Total inference time: (\S+)s", run.output)
    if not mean or not seconds or mean[1].startswith("("):
        return None
    top, _, bottom = mean[1].partition("/")
    value = float(ep.read_value(mean[1])) if bottom else float(top)
    return Timing(float(seconds[1]), run.seconds, run.megabytes, value)


def published(name: str, column: int) -> Timing | None:
    return Timing(seconds := float(PUBLISHED[name].split()[column]), seconds, 0, None) if name in PUBLISHED else None


def in_process(file: Path) -> float:
    """The least time for exact inference with default masses, in a process that has started already."""
    text, times, stop = file.read_text(), [], time.perf_counter() + 0.5
    while not times or time.perf_counter() < stop:
        values = ep.infer(text).values
        _ = values.evidence, values.mean, values.variance, values.skewness, values.kurtosis, values.masses, values.tail
        times.append(values.seconds)
    return min(times)


def ratio(peer: Timing, theirs: float, own: float) -> str:
    return f"{'' if peer.finished else '> '}{theirs / own:,.1f}×"


def main(*chosen: str) -> bool:
    folder = Path(os.environ["EXACTPROB_CORPUS"], "genfer")
    files = [*sorted(folder.glob("benchmarks/*.sgcl")), *sorted(folder.glob("tests/slow/*.sgcl"))]
    files.append(folder / "tests/real_world/switchpoint.sgcl")
    rows, floats, rationals, speedups, in_float64, wrong = [], [], [], [], [], []
    for file in (file for file in files if not chosen or file.stem in chosen):
        name = file.stem if file.parent.name == "benchmarks" else f"{file.parent.name}/{file.stem}"
        runs = {mode: ours(file, "--mode", mode) for mode in MODES}
        timings, result = {mode: run[0] for mode, run in runs.items()}, runs["exact"][1]
        limit, is_rational = len(result["masses"] or ()), re.fullmatch(r"[\d/]*", result["evidence"]["exact"] or "")
        # Where float64 is not enough for Genfer, the file's first line gives it more bits.
        more_bits = re.findall(r"--precision|(?<=--precision )\d+", file.read_text().partition("\n")[0])
        peer = genfer(file, limit, *more_bits) if GENFER else published(name, 0)
        means = [timing.mean for timing in (*timings.values(), peer) if timing and timing.mean is not None]
        agrees = all(math.isclose(mean, means[0], rel_tol=AGREEMENT) for mean in means)
        wrong += [] if agrees else [name]
        rows.append(
            [
                name,
                f"{ours(file, '--no-probs')[0].process:.3g}",
                *timings.values(),
                peer or "",
                "yes" if agrees else "no",
            ]
        )
        if peer and peer.process > SLOW_FLOATS:
            speedups.append(peer.process / timings["certified"].process)
            in_float64 += [] if more_bits else speedups[-1:]
            floats.append(
                [name, f"{peer.process:.3g}", f"{timings['certified'].process:.3g}", ratio(peer, speedups[-1], 1)]
            )
        if is_rational and "Poisson" not in file.read_text():
            peer, own = genfer(file, limit, "--rational") if GENFER else published(name, 1), in_process(file)
            if peer and peer.mean is not None and not math.isclose(peer.mean, means[0]):
                wrong.append(f"{name} in rationals")
            cells = [f"{peer.inference:.3g}", ratio(peer, peer.inference, own)] if peer else ["", ""]
            rationals.append([name, f"{own:.3g}", *cells])
    print(
        "Genfer was run here."
        if GENFER
        else "GENFER is not set: its times are the published ones, from another machine."
    )
    print("\nSeconds of inference / seconds as a process / peak MB:\n")
    print(table(["Program", "Exact, no masses", *map(str.capitalize, MODES), "Genfer floats", "Means agree"], rows))
    print(table(["Program", "Genfer floats", "Certified", "Ratio"], floats))
    for label, ratios in ("Geometric mean", speedups), ("Where Genfer uses float64", in_float64):
        print(f"{label}: {statistics.geometric_mean(ratios):.1f}×\n" if ratios else "")
    print(table(["Program", "Exact, in process", "Genfer rationals", "Ratio"], rationals))
    example = Path(__file__).parent.parent / "examples/thinning.sgcl"
    print(f"The worked example as a process: {fastest([*EXACTPROB, 'infer', example]).seconds:.3f} s")
    print(f"Answers differ on: {', '.join(wrong)}" if wrong else "All answers agree.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
