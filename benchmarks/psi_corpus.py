"""The means of PSI's own test programs, beside those that PSI gives. EXACTPROB_CORPUS names the folder with psi/.

python -m benchmarks.psi_corpus [discrete|continuous] [SECONDS]
"""

import csv
import math
import os
import sys
import time
from collections import Counter
from pathlib import Path

import exactprob as ep
from papers.markdown import table


def verdict(path: Path, means: list[float], second_moment: float | None, seconds: float) -> str:
    try:
        posterior = ep.infer(path, time_limit=seconds)
        found = [float(own.values.moment(1)) for own in posterior.marginals.values()]
        found += [] if second_moment is None else [float(posterior.values.moment(2))]
    except ep.ExactProbError as error:
        print(f"{path.name}: {error.cause}", flush=True)
        return "no answer"
    expected = means + ([] if second_moment is None else [second_moment])
    pairs = zip(found, expected, strict=False)
    if len(found) == len(expected) and all(math.isclose(*pair, rel_tol=1e-12, abs_tol=1e-14) for pair in pairs):
        return "agree"
    print(f"{path.name}: {found}, where PSI has {expected}", flush=True)
    return "differ"


def main(kind: str = "discrete", seconds: str = "20") -> bool:
    folder = Path(os.environ["EXACTPROB_CORPUS"]) / "psi"
    with open(folder / "expected.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == kind and row["means"]]
    counts, started = Counter[str](), time.process_time()
    for row in rows:
        second_moment = float(row["second_moment"]) if row["second_moment"] else None
        counts[
            verdict(folder / row["file"], list(map(float, row["means"].split())), second_moment, float(seconds))
        ] += 1
    outcomes = ["agree", "differ", "no answer"]
    times = [f"{time.process_time() - started:.1f}", f"{sum(float(row['psi_seconds']) for row in rows):.1f}"]
    print(
        table(
            ["programs", *outcomes, "seconds", "PSI's recorded seconds"],
            [[kind, *map(counts.__getitem__, outcomes), *times]],
        )
    )
    return bool(counts["differ"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
