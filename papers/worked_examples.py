"""The generating-function paper's worked example, step by step, and the disaster model of its slides."""

from pathlib import Path

import exactprob as ep
from papers.markdown import table

EXAMPLES = Path(__file__).parents[1] / "examples"


def shown(value: ep.Value) -> list[str]:
    form = value.text(200)
    return [f"`{form}`" if form else f"about {value.size():,} characters", str(value.decimal())]


def run(out: Path, quick: bool) -> None:
    thinning = ep.infer(EXAMPLES / "thinning.sgcl")
    steps = [[f"`{step.statement}`", f"`{step.gf.text()}`"] for step in thinning.trace]
    values = thinning.values
    answers = {
        "Evidence": values.evidence,
        "Mean": values.mean,
        "Tenth derivative at 0": values.derivative(10),
        "P(X = 10), which is that over 10!": values.mass(10),
    }

    disaster = ep.infer(EXAMPLES / "disaster.sgcl")
    disaster.plot(out / "genfer-disaster.png", title="The population, after a survey finds 9")
    values = disaster.values
    outcomes = {
        "Evidence": values.evidence,
        "Mean": values.mean,
        "Variance": values.variance,
        "P(disaster)": values.probability("disaster = 1"),
    }

    columns = ["Quantity", "Exact", "Decimal"]
    sections = [
        "# The worked example\n",
        table(["Statement", "Generating function after it"], steps),
        table(columns, [[name, *shown(value)] for name, value in answers.items()]),
        "# The disaster model\n",
        table(columns, [[name, *shown(value)] for name, value in outcomes.items()]),
        "With probability 0.95 or more, the population is between {} and {}.\n".format(*disaster.interval()),
    ]
    (out / "genfer-examples.md").write_text("\n".join(sections), encoding="utf-8")
