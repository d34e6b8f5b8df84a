"""Reports on lower and upper probabilities and expectations."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

from exactprob.credal.inference.evidence import MISSING, Finding, Likelihood, finding_text
from exactprob.credal.inference.results import Bounds, QueryResult
from exactprob.exact.values import Enclosure, Value
from exactprob.reports.comparison import Compared
from exactprob.reports.tables import RESULT_FORMAT, Cell, Document, Report, Style, Table

_GUARANTEES = {
    "tight": "These are the true lower and upper {}, computed exactly.",
    "bracket": "The search stopped early. Each true bound is proved to be the value shown, or to lie in its interval.",
    "inner": "These are inner bounds, computed exactly: the true lower and upper {} may be further apart.",
    "outer": "These are outer bounds, computed exactly: the true lower and upper {} may be closer together.",
    "none": "These approximate the lower and upper {} with no guarantee, although the arithmetic is exact.",
}
_IN_FLOATS = "These approximate the lower and upper {} in float64, with no guarantee."


def query_document(result: QueryResult) -> Document:
    bounds = {name: {state: _ends(each) for state, each in states.items()} for name, states in result.bounds.items()}
    runs = {} if result.iterations is None else {"iterations": result.iterations, "converged": result.converged}
    return _document(result, runs | {"bounds": bounds})


def bounds_document(bounds: Bounds) -> Document:
    return _document(bounds, {"quantity": bounds.quantity} | _ends(bounds))


def _ends(bounds: Bounds) -> Document:
    return {"lower": bounds.lower_value, "upper": bounds.upper_value}


def _document(answer: QueryResult | Bounds, content: Document) -> Document:
    return {
        "format": RESULT_FORMAT,
        "mode": answer.mode,
        "method": answer.method,
        "guarantee": answer.guarantee,
        **situation_document(answer.evidence, answer.interventions),
        **content,
        "seconds": {"parse": 0.0, "infer": round(answer.seconds, 6)},
        "notes": list(answer.notes),
    }


def situation_document(evidence: Mapping[str, Finding], interventions: Mapping[str, str]) -> Document:
    """JSON gives a likelihood as the two ends of each state's weight, and a missing value as null."""
    given = {
        name: dict(finding.weights) if isinstance(finding, Likelihood) else None if finding is MISSING else finding
        for name, finding in evidence.items()
    }
    return {"given": given} | ({"do": dict(interventions)} if interventions else {})


def situation_text(document: Document) -> str:
    """The sentence for what `situation_document` wrote."""
    evidence = {
        name: Likelihood(given) if isinstance(given, dict) else MISSING if given is None else given
        for name, given in document["given"].items()
    }
    return f"Given {text}." if (text := given_text(evidence, document.get("do", {}))) else "No evidence."


def query_report(result: QueryResult, style: Style) -> Report:
    return report_of(query_document(result), style)


def bounds_report(bounds: Bounds, style: Style) -> Report:
    return report_of(bounds_document(bounds), style)


def report_of(document: Document, style: Style) -> Report:
    """The report of a document that holds either bounds for each state, or one pair of them."""
    if "bounds" in document:
        heads, what = ["variable", "state"], "probabilities"
        entries = [([name, s], ends) for name, states in document["bounds"].items() for s, ends in states.items()]
    else:
        heads, what = ["quantity"], "values"
        entries = [([document["quantity"]], document)]
    # CSV keeps the same columns for every answer, since scripts read it.
    if style.format != "csv" and document["guarantee"] == "tight" and all(_is_point(ends) for _, ends in entries):
        sides, heads = ["lower"], [*heads, "probability" if "bounds" in document else "value"]
        verdict = f"These are the true {what}, computed exactly. Lower and upper are equal."
    else:
        sides, heads = ["lower", "upper"], [*heads, "lower", "upper"]
        verdict = (_IN_FLOATS if document["mode"] == "float" else _GUARANTEES[document["guarantee"]]).format(what)
    if document["guarantee"] == "tight" and any(_is_enclosed(ends["lower"]) for _, ends in entries):
        verdict = f"These are the true {what} of a Bayesian network. Every digit shown is proved."
    rows: list[list[Cell]] = [[*names, *(ends[side] for side in sides)] for names, ends in entries]
    return Report([_heading(document) + "\n" + verdict, Table(heads, rows)], document)


def _is_enclosed(cell: Value | Compared) -> bool:
    return isinstance(cell.reference if isinstance(cell, Compared) else cell, Enclosure)


def _is_point(ends: Document) -> bool:
    return bool(ends["lower"] == ends["upper"])


def given_text(evidence: Mapping[str, Finding], interventions: Mapping[str, str]) -> str:
    done = [f"do({finding_text(*pair)})" for pair in interventions.items()]
    return ", ".join([*done, *itertools.starmap(finding_text, evidence.items())])


def _heading(document: Document) -> str:
    heading = f"{situation_text(document)} Method: {document['method']}. Guarantee: {document['guarantee']}."
    if "iterations" not in document:
        return heading
    ending = "Converged" if document["converged"] else "Did not converge"
    return f"{heading} {ending} in {document['iterations']:,} iteration{'s' * (document['iterations'] != 1)}."
