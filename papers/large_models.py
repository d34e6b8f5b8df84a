"""The generating-function paper's six large models, solved exactly, with their posteriors drawn."""

import time
from pathlib import Path

from matplotlib.figure import Figure

import exactprob as ep
from papers.markdown import table

FOLDER = Path(__file__).parent
MODELS = {
    "Population": FOLDER / "models" / "population.sgcl",
    "Modified population": FOLDER / "models" / "population_modified.sgcl",
    "Two-type population": FOLDER / "models" / "two_populations.sgcl",
    "Switchpoint": FOLDER.parent / "examples" / "switchpoint.sgcl",
    "Mixture": FOLDER / "models" / "mixture.sgcl",
    "Hidden Markov": FOLDER / "models" / "hmm.sgcl",
}
SHORT_POPULATION = {"seen": [45]}
SHORT_DISASTERS = {"disasters": [4, 5, 4, None, 0, 1, 0, 1]}
SHORT_DATA = {
    "Population": SHORT_POPULATION,
    "Modified population": SHORT_POPULATION,
    "Two-type population": {"years": [[20, 2, 5, 1]]},
    "Switchpoint": SHORT_DISASTERS,
    "Mixture": SHORT_DISASTERS,
    "Hidden Markov": {"counts": [2, 2, 4, 0, 0]},
}


def data_for(name: str, quick: bool) -> dict[str, list] | None:
    return SHORT_DATA[name] if quick else None


def run(out: Path, quick: bool) -> None:
    figure = Figure(figsize=(10.5, 5.6), layout="constrained")
    rows = []
    for (name, path), axes in zip(MODELS.items(), figure.subplots(2, 3).flat, strict=True):
        started = time.process_time()
        values = ep.infer(path, data=data_for(name, quick)).values
        decimals = [values.evidence.decimal(), values.mean.decimal(), values.variance.decimal()]
        seconds = time.process_time() - started
        rows.append([name, *decimals, f"{values.evidence.size():,}", f"{seconds:.2g}"])
        ep.infer(path, mode="certified", data=data_for(name, quick)).plot(ax=axes, title=name)
        axes.locator_params(axis="x", nbins=6)
    figure.savefig(out / "genfer-posteriors.png", dpi=90)
    columns = ["Model", "Evidence", "Mean", "Variance", "Characters in the evidence's closed form", "CPU seconds"]
    (out / "genfer-models.md").write_text(table(columns, rows), encoding="utf-8")
