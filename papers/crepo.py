"""Proved bounds for the CREPO benchmark (IDSIA), and the published results that they contradict.

The benchmark is read from crepo/ in the folder that EXACTPROB_CORPUS names: queries.csv, and the networks in vmodel/.
"""

import csv
import os
from pathlib import Path

import exactprob as ep
from papers.markdown import table

# Published results are floats, so differences below this are put down to rounding.
TOLERANCE = 1e-6
QUICK_QUERIES = 40


def queries(corpus: Path) -> list[dict[str, str]]:
    with open(corpus / "crepo" / "queries.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def answer(corpus: Path, row: dict[str, str]) -> ep.QueryResult:
    network = ep.read_network(corpus / "crepo" / "vmodel" / row["file"])
    return ep.query(network, row["target"], dict.fromkeys(row["observed"].split(), "0"))


def excesses(result: ep.QueryResult, listed: str) -> list[float]:
    """How far each listed bound, in the order lower(0) upper(0) lower(1) …, lies outside the proved one."""
    numbers = list(map(float, listed.split()))
    pairs = zip(result.values(), numbers[::2], numbers[1::2], strict=True)
    return [excess for ours, low, high in pairs for excess in (float(ours.lower) - low, high - float(ours.upper))]


def run(out: Path, quick: bool) -> None:
    if not os.environ.get("EXACTPROB_CORPUS"):
        print("crepo: skipped, since EXACTPROB_CORPUS does not name a folder with the benchmark")
        return
    corpus = Path(os.environ["EXACTPROB_CORPUS"])
    rows = queries(corpus)[: QUICK_QUERIES if quick else None]
    answered = [(row, answer(corpus, row)) for row in rows]
    write_bounds(out / "crepo-bounds.csv", answered)
    (out / "crepo.md").write_text(summary(answered), encoding="utf-8")


def write_bounds(path: Path, answered: list[tuple[dict[str, str], ep.QueryResult]]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["file", "target", "observed", "state", "guarantee", "lower", "upper", "exact lower", "exact upper"]
        )
        for row, result in answered:
            for state, bounds in result.items():
                decimals = bounds.lower_value.decimal(), bounds.upper_value.decimal()
                query = row["file"], row["target"], row["observed"]
                writer.writerow([*query, state, bounds.guarantee, *decimals, bounds.lower, bounds.upper])


def summary(answered: list[tuple[dict[str, str], ep.QueryResult]]) -> str:
    proved = [(row, result) for row, result in answered if result.guarantee == "tight"]
    published = [(row, excesses(result, row["crema_result"])) for row, result in proved if row["crema_result"]]
    wrong = [(row, found) for row, found in published if max(map(abs, found)) > TOLERANCE]
    wrong.sort(key=lambda entry: -max(map(abs, entry[1])))
    lines = [
        [row["file"], row["target"], row["observed"] or "none", _amount(max(found)), _amount(-min(found))]
        for row, found in wrong
    ]
    return (
        "# CREPO\n\n"
        f"{len(proved)} of {len(answered)} queries are proved; `crepo-bounds.csv` has their exact bounds. "
        "Each observed variable is in state 0.\n\n"
        f"CREPO publishes a result labelled exact for {len(published)} of them, "
        f"and {len(wrong)} of those differ from the proved bounds by more than {TOLERANCE:g}.\n\n"
        + table(["Network", "Target", "Observed", "Too wide by", "Too narrow by"], lines)
    )


def _amount(difference: float) -> str:
    return f"{difference:.3g}" if difference > TOLERANCE else ""
