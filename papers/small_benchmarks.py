"""The generating-function paper's table of 11 benchmarks. Their files are read from EXACTPROB_CORPUS."""

import os
import re
from pathlib import Path

import exactprob as ep
from papers.markdown import table

# Seconds of inference on the authors' machine (Zaiser, Murawski and Ong, NeurIPS 2023).
TOOLS = ["Genfer, floats", "Genfer, ℚ", "Dice, ℚ", "Prodigy", "PSI"]
PUBLISHED = {
    "alarm": "0.0005 0.0012 0.0066 0.011 0.0053",
    "clickGraph": "0.11 3.4 – – 46",
    "clinicalTrial": "150 1117 – – timeout",
    "clinicalTrial2": "0.0024 0.031 – – 0.46",
    "digitRecognition": "0.021 0.11 2.7 31 146",
    "evidence1": "0.0002 0.0003 0.0056 0.0030 0.0016",
    "evidence2": "0.0002 0.0004 0.0057 0.0032 0.0018",
    "grass": "0.0008 0.0044 0.0067 0.019 0.014",
    "murderMystery": "0.0002 0.0003 0.0057 0.0028 0.0021",
    "noisyOr": "0.0016 0.019 0.0088 0.21 0.055",
    "twoCoins": "0.0002 0.0003 0.0057 0.0032 0.0017",
}


def solved(path: Path) -> tuple[float, list[object]]:
    """The seconds of inference, and the moments and masses that Genfer prints."""
    posterior = ep.infer(path)
    answers = [posterior.mean, posterior.variance, posterior.values.kurtosis, *posterior.masses.values()]
    return posterior.seconds["infer"], answers


def run(out: Path, quick: bool) -> None:
    if not (corpus := os.environ.get("EXACTPROB_CORPUS")):
        print("The table of 11 benchmarks is left out: EXACTPROB_CORPUS does not name the folder of their files.")
        return
    rows = []
    for name, published in PUBLISHED.items():
        path = Path(corpus, "genfer", "benchmarks", f"{name}.sgcl")
        seconds, answers = min((solved(path) for _ in range(1 if quick else 5)), key=lambda run: run[0])
        fraction = re.findall(r"\d+/\d+", path.with_suffix(".expected").read_text(encoding="utf-8"))[0]
        equal = ep.read_value(fraction) in answers
        rows.append([name, f"{seconds:.2g}", "yes" if equal else "NO", *published.split()])
    columns = ["Benchmark", "exactprob, exact", "Equals the published fraction", *TOOLS]
    (out / "genfer-benchmarks.md").write_text(table(columns, rows), encoding="utf-8")
