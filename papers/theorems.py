"""Lemma 1 and Theorem 1 of the GL2U paper, checked, and what goes wrong when Eq. 5–6 are read carelessly."""

from fractions import Fraction
from pathlib import Path

import exactprob as ep
from papers.markdown import table

CLAIMS = ["lemma-1", "theorem-1", "dts", "binarization-outer", "binarization-exact"]


def careless_bits(arbitrary: Fraction) -> ep.Network:
    """The bits of the vacuous set on the states 0 and 3, if a vertex's undefined conditional counts as `arbitrary`.

    Each vertex is a point mass, so it leaves the high bit undefined for the other value of the low bit.
    """
    rows = [[[1, 0], [1 - arbitrary, arbitrary]], [[0, 1], [1 - arbitrary, arbitrary]]]
    return ep.Network([ep.Variable("X_b0", 2, rows=ep.CredalSet.vacuous(2)), ep.Variable("X_b1", 2, ["X_b0"], rows)])


def run(out: Path, quick: bool) -> None:
    verdicts = [ep.verify(claim, random=20 if quick else 200, seed=0) for claim in CLAIMS]
    text = table(["Claim", "Result"], [[verdict.statement, verdict] for verdict in verdicts])

    vacuous = ep.Network([ep.Variable("X", 4, rows=ep.CredalSet.vacuous(4, [0, 3]))])
    proper = ep.binarization(vacuous)
    readings = {"left out": proper}
    for arbitrary in (Fraction(0), Fraction(1, 2), Fraction(1)):
        readings[f"set to {arbitrary}"] = ep.Transformed(careless_bits(arbitrary), proper.map)
    rows = []
    for reading, result in readings.items():
        extension = result.strong_extension()
        uppers = [upper for _, upper in extension.bounds("X").values()]
        rows.append([reading, *uppers, "yes" if extension == ep.strong_extension(vacuous) else "no"])
    text += "\nThe upper probabilities of the vacuous set on the states 0 and 3, after binarization:\n\n"
    text += table(["Undefined conditionals are", "0", "1", "2", "3", "Lemma 1 holds"], rows)
    (out / "gl2u-theorems.md").write_text(text, encoding="utf-8")
