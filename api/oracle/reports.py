"""A check's report as text, JSON, JUnit XML, or the lines of a known-failures file."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from exactprob.oracle.shrinking import Shrunk
from exactprob.oracle.verdicts import FAILURES, Difference, Standard, Verdict
from exactprob.reports.as_text import printable
from exactprob.reports.tables import Report, Style, Table, render
from exactprob.support.errors import InputError, Place
from exactprob.support.files import PathLike

FORMAT = "exactprob-check/1"
JUNIT_NAME = "exactprob-oracle"
EXCUSED = ("pass", "unsupported", "known")

_ROWS_SHOWN = 10
_WORST_SHOWN = 5
_MODEL_LINES_SHOWN = 30
_HEADING_BYTES = 200


@dataclass(frozen=True)
class SuiteReport:
    """What a check found. It is true if the check passed."""

    suite: str
    engine: str
    standard: Standard
    verdicts: dict[str, Verdict]
    filtered: int
    shrunk: list[Shrunk] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def counts(self) -> Counter[str]:
        """How many cases had each outcome."""
        return Counter(verdict.outcome for verdict in self.verdicts.values())

    @property
    def failures(self) -> dict[str, Verdict]:
        return {name: verdict for name, verdict in self.verdicts.items() if verdict.outcome not in EXCUSED}

    @property
    def emptiness(self) -> str | None:
        """Why this check shows nothing, if so. That is a failure too."""
        if self.failures or self.counts["pass"]:
            return None
        if self.verdicts:
            return "no case passed: each is unsupported or a known failure"
        return "the filters leave no case" if self.filtered else "the folder holds no case"

    @property
    def ok(self) -> bool:
        return not self.failures and not self.emptiness

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<SuiteReport: {'passed' if self.ok else 'failed'}, {dict(self.counts)}>"

    def __str__(self) -> str:
        return written(self, "text").rstrip()


def written(report: SuiteReport, format: str) -> str:
    if format == "junit":
        return _junit(report)
    if format == "failures":
        return _failure_lines(report)
    if format == "csv":
        rows = [(name, verdict.outcome, verdict.message) for name, verdict in report.verdicts.items()]
        return render(Report([Table(("case", "outcome", "message"), rows)]), Style(format))
    return render(Report(_parts(report), _document(report) if format == "json" else None), Style(format))


def check_replaceable(path: PathLike) -> None:
    """A report may replace an earlier report, and no other file."""
    place = Place(os.fspath(path))
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError("a report needs the name of a file in a folder that exists", place)
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            heading = file.read(_HEADING_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", place) from None
    if heading and not any(f'"{mark}"'.encode() in heading for mark in (FORMAT, JUNIT_NAME)):
        raise InputError("this file is not a report of the oracle, and is left as it is; name another", place)


def _summary(report: SuiteReport) -> str:
    counts = report.counts
    ways = Counter(verdict.outcome for verdict in report.failures.values())
    detail = " (" + ", ".join(f"{count:,} {way}" for way, count in sorted(ways.items())) + ")" if ways else ""
    others = {"unsupported": counts["unsupported"], "known to fail": counts["known"], "filtered out": report.filtered}
    figures = [f"{counts['pass']:,} passed", f"{ways.total():,} failed{detail}"]
    figures += [f"{count:,} {what}" for what, count in others.items() if count]
    reason = f"; {report.emptiness}" if report.emptiness else ""
    return f"{'PASSED' if report.ok else 'FAILED'}: {', '.join(figures)}{reason}"


def _conditions(report: SuiteReport) -> str:
    lines = [f"{report.engine} on {report.suite}; tolerance: {report.standard.tolerance}"]
    if report.standard.omit:
        lines.append(f"Not compared: {', '.join(report.standard.omit)}")
    for claim in ("inner", "outer"):
        if gaps := [v.gap for v in report.verdicts.values() if v.claim == claim and v.outcome == "pass"]:
            lines.append(f"{len(gaps):,} passed as {claim} bounds, at most {max(gaps):.3g} from the true ones")
    if gaps := [v.gap for v in report.verdicts.values() if v.claim == "samples" and v.outcome == "pass"]:
        lines.append(f"{len(gaps):,} passed as draws, which would show an error of {max(gaps):.2g} in a probability")
    if any(verdict.claim == "samples" for verdict in report.verdicts.values()):
        lines.append(f"A right sampler fails at most 1 check in {1 / report.standard.false_alarm_rate:,.0f}")
    return "\n".join(lines)


def _worst(report: SuiteReport) -> list[tuple[str, Difference]]:
    judged = ((name, v.differences[0]) for name, v in report.verdicts.items() if v.differences and v.outcome != "known")
    ranked = sorted((pair for pair in judged if pair[1].absolute), key=lambda pair: pair[1].rank(), reverse=True)
    return ranked[: _ROWS_SHOWN if report.counts["wrong"] else _WORST_SHOWN]


def _parts(report: SuiteReport) -> list[str | Table]:
    parts: list[str | Table] = [_conditions(report)]
    if worst := _worst(report):
        rows = [
            (name, d.quantity, d.demand, d.got, *(f"{size:.2g}" for size in (d.absolute, d.relative, d.ulps)))
            for name, d in worst
        ]
        parts.append(Table(("case", "quantity", "expected", "got", "error", "relative", "ulps"), rows, "Worst errors"))
    listed = {name for name, difference in worst if not difference.passes}
    if others := [(name, v.outcome, v.message) for name, v in report.failures.items() if name not in listed]:
        others.sort(key=lambda row: row[1] == "wrong")
        count = f" ({_ROWS_SHOWN} of {len(others):,}; --format csv lists all)" if len(others) > _ROWS_SHOWN else ""
        title = f"{'Other failures' if listed else 'Failures'}{count}"
        parts.append(Table(("case", "outcome", "cause"), others[:_ROWS_SHOWN], title))
    parts += (_shrunk_text(small, shows_model=small is report.shrunk[0]) for small in report.shrunk)
    return [*parts, _summary(report)]


def _shrunk_text(small: Shrunk, shows_model: bool) -> str:
    path = small.case.path
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    where = f", saved as {shown}" if small.case.folder else ""
    lines = [f"{small.origin} shrinks to {small.size} {small.unit}{'s' * (small.size != 1)}{where}"]
    model = [line for line in small.case.text.split("\n") if line.strip()]
    if shows_model and len(model) <= _MODEL_LINES_SHOWN:
        lines += [f"    {line}" for line in model]
    return "\n".join([*lines, f"  {small.case.question}: {small.verdict.message}"])


def _verdict_document(verdict: Verdict) -> dict[str, object]:
    return {**verdict._asdict(), "differences": [difference._asdict() for difference in verdict.differences]}


def _document(report: SuiteReport) -> dict[str, object]:
    counts = report.counts
    return {
        "format": FORMAT,
        "ok": report.ok,
        "summary": _summary(report),
        "suite": report.suite,
        "engine": report.engine,
        "tolerance": report.standard.tolerance._asdict(),
        "claim": report.standard.claim,
        "false_alarm_rate": report.standard.false_alarm_rate,
        "omitted": report.standard.omit,
        "counts": {
            "passed": counts["pass"],
            "failed": len(report.failures),
            "unsupported": counts["unsupported"],
            "known": counts["known"],
            "filtered": report.filtered,
        },
        "worst": [{"id": name, **difference._asdict()} for name, difference in _worst(report)],
        "shrunk": [
            {
                "id": small.case.id,
                "origin": small.origin,
                "path": small.case.folder and str(small.case.path),
                f"{small.unit}s": small.size,
                **_verdict_document(small.verdict),
            }
            for small in report.shrunk
        ],
        "cases": [{"id": name, **_verdict_document(verdict)} for name, verdict in report.verdicts.items()],
        "notes": report.notes,
    }


def _junit(report: SuiteReport) -> str:
    verdicts = dict(report.verdicts)
    if report.emptiness:
        verdicts["the suite"] = Verdict("empty", report.emptiness)
    failures = sum(verdict.outcome not in EXCUSED for verdict in verdicts.values())
    skipped = len(verdicts) - failures - report.counts["pass"]
    counts = {"tests": str(len(verdicts)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", {"name": JUNIT_NAME, **counts})
    suite = ElementTree.SubElement(root, "testsuite", name=printable(report.suite), skipped=str(skipped), attrib=counts)
    for name, verdict in verdicts.items():
        test = ElementTree.SubElement(suite, "testcase", classname="oracle", name=printable(name))
        if verdict.outcome in EXCUSED and verdict.outcome != "pass":
            ElementTree.SubElement(test, "skipped", message=printable(f"{verdict.outcome}: {verdict.message}"))
        elif verdict.outcome != "pass":
            failure = ElementTree.SubElement(test, "failure", type=verdict.outcome, message=printable(verdict.message))
            failure.text = "\n".join(printable(str(difference)) for difference in verdict.differences)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _failure_lines(report: SuiteReport) -> str:
    lines = []
    for name, verdict in report.verdicts.items():
        # A known failure's message starts with the way in which it fails.
        way, cause = verdict.message.split(": ", 1) if verdict.outcome == "known" else verdict[:2]
        if way in FAILURES:
            lines.append(f"{name} {way}  # {printable(str(cause))}\n")
    return "".join(lines)
