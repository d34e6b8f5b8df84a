"""Causal bounds: a long sweep against the slow references, and times beside SciPy's LP over all response functions.

python -m benchmarks.causal_bounds [SEEDS]
"""

import random
import sys

import pytest
from scipy.optimize import linprog

from benchmarks.timing import timed
from papers.markdown import table
from tests.credal.causal.reference import Case, simulated
from tests.credal.causal.test_causal import INSTRUMENT, check_by_enumeration, check_by_scipy, model_of

INSTRUMENTS = [(2, 2, 2), (2, 3, 2), (3, 3, 2), (3, 3, 3), (6, 3, 2), (10, 2, 2)]


def exact_effect(case: Case) -> list[float]:
    bounds = model_of(case).effect("X", "Y")
    return [float(bounds.lower), float(bounds.upper)]


def float_effect(costs: list[int], rows: list[tuple[int, ...]], values: list[float]) -> list[float]:
    return [sign * linprog([sign * cost for cost in costs], A_eq=rows, b_eq=values).fun for sign in (1, -1)]


def instruments() -> str:
    """SciPy's time is that of its solver alone, with the matrix made beforehand."""
    lines = []
    for sizes in [INSTRUMENTS[0], *INSTRUMENTS]:
        case, _ = simulated(INSTRUMENT, dict(zip("ZXY", sizes, strict=True)), [("X", "Y")], random.Random(1), 200)
        functions = case.functions(("X", "Y"))
        costs = [(function["Y", (1,)] == 1) - (function["Y", (0,)] == 1) for function in functions]
        rows, values = zip(*case.equations(("X", "Y")), strict=True)
        ours, found = timed(exact_effect, case)
        theirs, near = timed(float_effect, costs, list(rows), list(map(float, values)))
        assert found == pytest.approx(near, abs=1e-7)
        lines.append([sizes, f"{len(functions):,}", f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.1f}"])
    return table(["states of Z, X, Y", "response functions", "exact (s)", "SciPy (s)", "ratio"], lines[1:])


def sweep(seeds: int) -> str:
    listed = sum(check_by_enumeration(seed, pytest.MonkeyPatch()) for seed in range(seeds))
    programs = sum(map(check_by_scipy, range(seeds // 2)))
    return (
        f"{seeds:,} questions equal the enumeration, {listed:,} of them with a wide interval; "
        f"{seeds // 2:,} agree with SciPy, {programs:,} of them wide."
    )


if __name__ == "__main__":
    print(instruments(), sweep(int(sys.argv[1]) if sys.argv[1:] else 600), sep="\n\n")
