"""The report of `verify`: what was checked, and the counterexample if there is one."""

from __future__ import annotations

from collections.abc import Sequence

from exactprob.credal.checks.verification import Verdict
from exactprob.credal.formats.native_writer import to_document
from exactprob.reports.tables import Report, Table
from exactprob.reports.vertices import local_tables

_UNCHECKED_SHOWN = 10


def verdict_report(verdict: Verdict, files: Sequence[str], seed: int, saved_to: str | None) -> Report:
    def origin(position: int) -> str:
        return files[position] if position < len(files) else f"random network {position - len(files) + 1}"

    found = verdict.counterexample
    tried = verdict.passed + len(verdict.unchecked) + (found is not None)
    sources = list(files[:tried])
    if (drawn := tried - len(files)) > 0:
        sources.append(f"{drawn:,} random network{'s' * (drawn > 1)} of seed {seed}")
    unchecked = [[origin(position), cause] for position, cause in verdict.unchecked.items()]
    parts: list[str | Table] = [f"Claim: {verdict.statement}.", f"Tried: {', '.join(sources)}.", f"{verdict}."]
    if unchecked:
        parts.append(Table(["network", "cause"], unchecked[:_UNCHECKED_SHOWN], "Too large to check"))
    counterexample = None
    if found is not None and verdict.position is not None:
        saved = f", is saved in {saved_to}." if saved_to else ":"
        parts += [f"The counterexample, shrunk from {origin(verdict.position)}{saved}"]
        parts += local_tables(found, list(found), controls=False)
        counterexample = {"from": origin(verdict.position), "fault": verdict.fault, "network": to_document(found)}
    document = {
        "format": "exactprob-verdict/1",
        "claim": verdict.claim,
        "statement": verdict.statement,
        "verdict": "false" if found is not None else "undecided" if unchecked else "holds",
        "seed": seed,
        "passed": verdict.passed,
        "unchecked": [{"network": network, "cause": cause} for network, cause in unchecked],
        "counterexample": counterexample,
    }
    return Report(parts, document)
