"""Table 1 of the GL2U paper: the errors of LS, GL2U and BIN on marginal bounds, against bounds that we prove."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import exactprob as ep
from papers.markdown import table
from papers.standard_networks import credal_version

# Network, most states, most vertices, and the published errors of LS, GL2U and BIN.
PUBLISHED = [
    ("Multi-10", 4, 2, "0.0189 / 0.0140 / 0.0181"),
    ("Multi-10", 8, 2, "0.0195 / 0.0107 / 0.0338"),
    ("Multi-10", 4, 4, "0.0120 / 0.0175 / 0.0308"),
    ("Multi-10", 4, 8, "0.0027 / 0.0125 / 0.0222"),
    ("Multi-10", 8, 4, "0.0234 / 0.0189 / 0.0693"),
    ("Multi-25", 4, 2, "0.0231 / 0.0160 / 0.0184"),
    ("Multi-25", 4, 4, "0.0248 / 0.0204 / 0.0303"),
    ("Polyt-50", 4, 2, "0.0112 / 0.0193 / 0.0289"),
    ("Polyt-50", 4, 4, "0.0145 / 0.0221 / 0.0392"),
    ("Insurance", 5, 2, "0.0055 / 0.0117 / 0.0175"),
    ("Insurance", 5, 4, "0.0113 / 0.0132 / 0.0193"),
    ("Alarm", 4, 2, "0.0290 / 0.0190 / 0.0302"),
    ("Alarm", 4, 4, "0.0331 / 0.0239 / 0.0423"),
]
METHODS = {"ls": "LS", "gl2u": "GL2U", "bin": "BIN", "auto": "auto"}
NETWORKS_PER_ROW = 2
AUTO_SECONDS = 1
PROOF_SECONDS = 4

Interval = tuple[Any, Any]
Evidence = dict[str, str]
Errors = dict[str, list[float]]


def draw(name: str, states: int, vertices: int, seed: int) -> ep.Network:
    kind, _, nodes = name.lower().partition("-")
    if not nodes:
        return credal_version(kind, vertices, seed)
    shape = "multi" if kind == "multi" else "polytree"
    return ep.random_network(int(nodes), shape=shape, states=(2, states), vertices=vertices, seed=seed)


def search(network: ep.Network, target: str, evidence: Evidence, seconds: float) -> list[tuple[Interval, Interval]]:
    """For each state, the interval that auto's witnesses attain, and the one that it proves to hold the truth."""
    try:
        result = ep.query(network, target, evidence, time_limit=seconds)
    except ep.TimeLimitError:
        return [((1, 0), (0, 1))] * network[target].size
    return [(bounds.inner, (bounds.lower, bounds.upper)) for bounds in result.values()]


def measure(network: ep.Network, evidence: Evidence, quick: bool, errors: Errors) -> None:
    """Add each method's error on each bound, positive if it is too wide, and the width of the truth's bracket."""
    targets = [name for name in network.order if name not in evidence][slice(2, 4) if quick else slice(None)]
    options = {"mode": "float", "time_limit": None}
    results = {m: ep.query(network, targets, evidence, method=m, **options) for m in ("ls", "gl2u", "bin")}
    for target in targets:
        timed = proof = search(network, target, evidence, AUTO_SECONDS)
        if not quick and any(inner != outer for inner, outer in timed):
            proof = search(network, target, evidence, PROOF_SECONDS)
        for state, (first, _), (best, outer) in zip(network[target].states, timed, proof, strict=True):
            # Where the truth is only bracketed, the best witness stands in for it.
            lower, upper = min(first[0], best[0]), max(first[1], best[1])
            found = {m: (result[target][state].lower, result[target][state].upper) for m, result in results.items()}
            for method, (low, high) in {**found, "auto": first, "bracket": outer}.items():
                errors[method] += [float(lower - low), float(high - upper)]


def rows(quick: bool) -> Iterator[tuple[str, str, str, Errors]]:
    for name, states, vertices, published in PUBLISHED:
        errors: Errors = defaultdict(list)
        for seed in range(1 if quick else NETWORKS_PER_ROW):
            measure(draw(name, states, vertices, seed), {}, quick, errors)
        yield name, f"{states} / {vertices}", published, errors
    # The paper has no row with evidence, without which no message travels upward.
    errors = defaultdict(list)
    for seed in range(1 if quick else 10 * NETWORKS_PER_ROW):
        measure(draw("Multi-5", 4, 2, seed), {"X4": "0"}, quick, errors)
    yield "Multi-5, a leaf observed", "4 / 2", "–", errors


def run(out: Path, quick: bool) -> None:
    squares, roots, biases = [], [], []
    for *heading, published, errors in rows(quick):
        mean_square = {method: fmean(error**2 for error in each) for method, each in errors.items()}
        proved = f"{errors['bracket'].count(0)} of {len(errors['bracket'])}"
        squares.append([*heading, *(f"{mean_square[method]:.2g}" for method in METHODS), published])
        roots.append([*heading, *(f"{math.sqrt(mean_square[m]):.2g}" for m in (*METHODS, "bracket")), proved])
        biases.append([*heading, *(f"{fmean(errors[method]):+.4f}" for method in ("ls", "gl2u", "bin"))])
    columns = ["Network", "States / vertices", *METHODS.values()]
    text = [
        "Mean square errors:\n",
        table([*columns, "Published LS / GL2U / BIN"], squares),
        "Root mean square errors. Each is within ± of the error against the true bounds, where those are bracketed:\n",
        table([*columns, "±", "Bounds proved"], roots),
        "Mean signed errors. A positive one means intervals that are too wide:\n",
        table(columns[:-1], biases),
    ]
    (out / "gl2u-table-1.md").write_text("\n".join(text), encoding="utf-8")
