"""Checking an engine against a suite."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from exactprob.exact.rationals import RationalLike
from exactprob.oracle.adapters import adapter
from exactprob.oracle.cases import Case, write_case
from exactprob.oracle.engines import Batch, Engine, Function, Results, Trial, command_engine, command_words
from exactprob.oracle.journal import journal_at
from exactprob.oracle.known import in_light_of, read_known_failures
from exactprob.oracle.limits import CASE_SECONDS, DEFAULT_SHRINKS
from exactprob.oracle.reports import SuiteReport
from exactprob.oracle.shrinking import SHRINKABLE, shrink_case
from exactprob.oracle.suites import file_names, read_suite, select
from exactprob.oracle.verdicts import Standard, Verdict
from exactprob.samples.limits import FALSE_ALARM_RATE
from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import ExactProbError, InputError
from exactprob.support.files import PathLike, make_folder
from exactprob.support.workers.pool import worker_pool


def check_suite(
    folder: PathLike,
    against: str | Callable[[Case], object] | None = None,
    *,
    command: str | None = None,
    batch: str | None = None,
    results: PathLike | None = None,
    absolute: RationalLike | None = None,
    relative: RationalLike | None = None,
    ulps: RationalLike | None = None,
    claim: str | None = None,
    omit: str | Iterable[str] = (),
    false_alarm_rate: float = FALSE_ALARM_RATE,
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    known_failures: PathLike | None = None,
    shrink: int = DEFAULT_SHRINKS,
    shrunk: PathLike | None = None,
    resume: PathLike | None = None,
    case_time_limit: float | None = CASE_SECONDS,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> SuiteReport:
    """Judge an engine's reply to each case of a folder. The options are those of `exactprob oracle check`.

    `against` is an adapter's name, or a function from a case to its reply, which is called in a worker process.
    """
    if not isinstance(shrink, int) or shrink < 0:
        raise InputError(f"shrink is the number of failures to shrink, so it cannot be {shrink!r}")
    engine = _engine(against, command, batch, results, is_here=scheduler is None)
    standard = Standard.of(absolute, relative, ulps, claim, omit, engine.tolerance, false_alarm_rate)
    known = {} if known_failures is None else read_known_failures(known_failures)
    suite = read_suite(folder)
    cases = select(suite, only, skip)
    standard = replace(standard, cases=max(len(cases), 1))
    with worker_pool(jobs, scheduler) as pool:
        trial = Trial(pool, standard, check_time_limit(case_time_limit, "case_time_limit"))
        with journal_at(resume, repr((engine.name, standard, trial.seconds))) as journal:
            found = {case.id: journal.earlier[case.checksum] for case in cases if case.checksum in journal.earlier}
            notes = [f"{len(found):,} verdicts are from the interrupted run"] if found else []
            rest = [case for case in cases if case.id not in found]
            for case, verdict in zip(rest, engine.verdicts(rest, trial), strict=True):
                journal.record(case, verdict)
                found[case.id] = verdict
            verdicts = {name: in_light_of(known, name, verdict) for name, verdict in found.items()}
            verdicts |= {name: Verdict("damaged", cause) for name, cause in suite.damaged.items()}
            for name in known.keys() - verdicts.keys() - {case.id for case in suite.cases}:
                verdicts[name] = Verdict("stale", "the suite has no such case; remove it from the known failures")
            filtered = len(suite.cases) - len(cases)
            report = SuiteReport(os.fspath(folder), engine.name, standard, dict(sorted(verdicts.items())), filtered)
            report.notes.extend(notes)
            if engine.answers_new_cases:
                _shrink_some(report, cases, shrink, engine, trial, shrunk or Path(folder, "shrunk"))
    return report


def _engine(
    against: str | Callable[[Case], object] | None,
    command: str | None,
    batch: str | None,
    results: PathLike | None,
    is_here: bool,
) -> Engine:
    if sum(source is not None for source in (against, command, batch, results)) != 1:
        raise InputError("give exactly one of --against, --command, --batch and --results")
    if command is not None:
        return command_engine(command, is_here)
    if batch is not None:
        return Batch(batch, command_words(batch, is_here))
    if results is not None:
        return Results(os.fspath(results), frozenset(file_names(results)))
    if callable(against):
        return Function(getattr(against, "__name__", type(against).__name__), against)
    return adapter(str(against), is_here)


def _shrink_some(
    report: SuiteReport, cases: Sequence[Case], most: int, engine: Engine, trial: Trial, folder: PathLike
) -> None:
    """Shrink the failures with the fewest features, each way of failing in turn: they show the plainest faults."""
    failed = [case for case in cases if report.verdicts[case.id].outcome in SHRINKABLE and case.kind != "posteriors"]
    failed.sort(key=lambda case: (len(case.features), len(case.text)))
    seen: Counter[str] = Counter()
    turns = {}
    for case in failed:
        turns[case.id] = seen[outcome := report.verdicts[case.id].outcome]
        seen[outcome] += 1
    for case in sorted(failed, key=lambda case: turns[case.id])[:most]:
        small = shrink_case(case, report.verdicts[case.id], engine, trial)
        try:
            small = small._replace(case=write_case(small.case, make_folder(folder)))
        except ExactProbError as error:
            report.notes.append(f"the small form of {case.id} was not saved: {error}")
        report.shrunk.append(small)
