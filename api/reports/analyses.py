"""Reports on decisions, classifications, explanations and robustness."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.exact.decimals import decimal_text
from exactprob.exact.values import RationalValue
from exactprob.reports.bounds import situation_document, situation_text
from exactprob.reports.tables import RESULT_FORMAT, Cell, Document, Report, Style, Table

if TYPE_CHECKING:
    from exactprob.credal.analyses.classification import Classification
    from exactprob.credal.analyses.decisions import Decision, NameSet
    from exactprob.credal.analyses.explanations import Explanation
    from exactprob.credal.analyses.robustness import Robustness

VERDICTS = {True: "kept", False: "ruled out", None: "undecided"}
_SCORES = ("determinacy", "single_accuracy", "set_accuracy", "u65", "u80")


def _document(result: Decision | Classification | Explanation | Robustness, content: Document) -> Document:
    return {
        "format": RESULT_FORMAT,
        "mode": "float" if result.guarantee == "none" else "exact",
        "guarantee": result.guarantee,
        **content,
        "seconds": {"parse": 0.0, "infer": round(result.seconds, 6)},
        "notes": list(result.notes),
    }


def decision_report(decision: Decision, style: Style) -> Report:
    utilities = {str(name): {"lower": b.lower_value, "upper": b.upper_value} for name, b in decision.utilities.items()}
    actions = list(map(str, decision.actions))
    content = {"rule": decision.rule, "actions": actions, "undecided": list(map(str, decision.undecided))}
    situation = situation_document(decision.evidence, decision.interventions)
    document = _document(decision, situation | content | {"utilities": utilities})
    rows: list[list[Cell]] = [
        [name, VERDICTS[verdict], *ends.values()]
        for (name, ends), verdict in zip(utilities.items(), decision.verdicts.values(), strict=True)
    ]
    kept = ", ".join(actions)
    verdict = f"Not ruled out: {kept}." if decision.undecided else f"The rule keeps exactly: {kept}."
    heading = f"{situation_text(document)} Rule: {decision.rule}. Guarantee: {decision.guarantee}.\n{verdict}"
    return Report([heading, Table(["action", "verdict", "lower utility", "upper utility"], rows)], document)


def classification_report(result: Classification, style: Style) -> Report:
    """A table of scores, and one of cases. Rows count from 1, as in errors."""
    scores = {name: None if (score := getattr(result, name)) is None else RationalValue(score) for name in _SCORES}
    document = _document(
        result,
        {
            "target": result.target,
            "rule": result.rule,
            "scores": scores,
            "predictions": [None if classes is None else list(classes) for classes in result.predictions],
            "undecided": {row + 1: list(classes) for row, classes in result.undecided.items()},
            "errors": {row + 1: str(error) for row, error in result.errors.items()},
        },
    )
    rows = range(len(result.predictions))
    columns: dict[str, list[Cell]] = {
        "row": [row + 1 for row in rows],
        "prediction": list(map(_joined, result.predictions)),
        "label": list(result.labels),
        "undecided": [_joined(result.undecided.get(row)) for row in rows],
        "error": [result.errors[row].cause if row in result.errors else None for row in rows],
    }
    # CSV keeps the same columns for every answer, and has one table, since scripts read it.
    if style.format != "csv":
        columns = {name: cells for name, cells in columns.items() if any(cells) or name in ("row", "prediction")}
    cases = Table(list(columns), list(zip(*columns.values(), strict=True)))
    known: list[list[Cell]] = [[name.replace("_", " "), score] for name, score in scores.items() if score]
    failed = f", of which {len(result.errors):,} failed" * bool(result.errors)
    heading = f"{result.target} in {len(rows):,} cases{failed}. Rule: {result.rule}. Guarantee: {result.guarantee}."
    summary = [Table(["score", "value"], known)] if known and style.format != "csv" else []
    return Report([heading, *summary, cases], document)


def _joined(classes: NameSet | None) -> str | None:
    return None if classes is None else " | ".join(classes)


def explanation_report(result: Explanation, style: Style) -> Report:
    situation = situation_document(result.evidence, result.interventions)
    document = _document(result, situation | {"states": result.states, "probability": result.value})
    how = "computed exactly" if result.guarantee == "tight" else "found in float64, with no guarantee"
    heading = f"{situation_text(document)} Guarantee: {result.guarantee}.\nThese are the most probable states, {how}."
    probability = Table(["probability"], [[result.value]])
    if style.format == "csv":
        rows: list[list[Cell]] = [[name, state, result.value] for name, state in result.states.items()]
        return Report([Table(["variable", "state", "joint probability"], rows)], document)
    return Report([heading, probability, Table(["variable", "state"], list(result.states.items()))], document)


def robustness_report(result: Robustness, style: Style) -> Report:
    ends = {"lower": RationalValue(result.lower), "upper": RationalValue(result.upper)}
    content = {"target": result.target, "state": result.state, "rival": result.rival, "epsilon": ends}
    document = _document(result, situation_document(result.evidence, {}) | content)
    heading = f"{situation_text(document)} Guarantee: {result.guarantee}.\n{robustness_text(result)}"
    row: list[Cell] = [result.target, result.state, result.rival, *ends.values()]
    return Report([heading, Table(["variable", "state", "rival", "lower epsilon", "upper epsilon"], [row])], document)


def robustness_text(result: Robustness) -> str:
    subject = f"{result.target} = {result.state}"
    if not result.upper:
        return f"{subject} does not dominate {result.target} = {result.rival}, even without contamination."
    holds = f"{subject} dominates all other states up to epsilon = {_short(result.lower)}"
    fails = f" From {_short(result.upper)} on, it does not dominate {result.target} = {result.rival}."
    return f"{holds}." + fails * (result.rival is not None)


def _short(number: mpq) -> str:
    """A decimal only if it is exact."""
    return text if mpq(text := decimal_text(number)) == number else str(number)
