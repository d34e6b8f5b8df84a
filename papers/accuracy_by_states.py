"""When does GL2U beat BIN? The errors of Table 1, on networks whose variables all have the same number of states."""

import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import exactprob as ep
from papers.accuracy import Errors, measure
from papers.markdown import table


def run(out: Path, quick: bool) -> None:
    rows = []
    for states in (2, 3, 4):
        errors: Errors = defaultdict(list)
        for seed in range(1 if quick else 5):
            measure(ep.random_network(10, shape="multi", states=states, vertices=2, seed=seed), {}, quick, errors)
        roots = (math.sqrt(fmean(error**2 for error in errors[method])) for method in ("gl2u", "bin", "bracket"))
        rows.append([states, *(f"{root:.2g}" for root in roots)])
    heading = "Root mean square errors on Multi-10 with 2 vertices a set:\n\n"
    (out / "gl2u-by-states.md").write_text(heading + table(["States", "GL2U", "BIN", "±"], rows), encoding="utf-8")
