"""`exactprob oracle`: write suites of cases with proved answers, and check engines against them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from exactprob.cli import options
from exactprob.cli.running import Outcome, run
from exactprob.cli.sources import Source, observations, source_argument
from exactprob.exact.rationals import parse_rational
from exactprob.oracle.adapters import ADAPTERS
from exactprob.oracle.cases import KINDS, PROGRAM_PARTS
from exactprob.oracle.limits import CASE_SECONDS, DEFAULT_SHRINKS, DEFAULT_SIZE
from exactprob.oracle.replies import CLAIMS
from exactprob.reports.tables import FORMATS, Report, Style, Table, render
from exactprob.samples.limits import FALSE_ALARM_RATE
from exactprob.support.errors import InputError
from exactprob.support.files import write_atomically


def _tolerance(flag: str, name: str, help: str) -> options.Decorator:
    def read(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse_rational(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return click.option(flag, name, metavar="X", callback=read, help=help)


_output_option = click.option("-o", "--output", "folder", required=True, metavar="DIR", help="The suite's folder.")
_case_time_option = click.option(
    "--case-time-limit",
    type=options.Amount(),
    default=CASE_SECONDS,
    metavar="SECONDS",
    show_default=True,
    help="For each case; 0 lifts it.",
)


@click.group()
def command() -> None:
    """Test another engine against cases with proved answers."""


@command.command()
@click.option("--kind", type=options.OneOf(KINDS), required=True)
@click.option("--count", type=int, default=100, metavar="N", show_default=True, help="The number of cases.")
@click.option("--seed", type=int, default=0, metavar="S", show_default=True, help="One seed, one suite.")
@click.option(
    "--size", type=int, default=DEFAULT_SIZE, metavar="N", show_default=True, help="Most variables or statements."
)
@click.option("--certificates", is_flag=True, help="Save a proof with each network case, for `exactprob check`.")
@_output_option
@options.jobs_option
@options.scheduler_option
@_case_time_option
@options.format_option
@options.limit_options(0)
def generate(format: str, **given: Any) -> None:
    """Write a seeded suite. Run it again to finish or extend one."""
    run(partial(_generate, format, given), advice="run it again to go on")


def _generate(format: str, given: dict[str, Any]) -> Outcome:
    from exactprob.oracle.generating import generate_suite

    written, folder, count = generate_suite(**given), given["folder"], given["count"]
    earlier = f"; {count - written:,} were there already" if written < count else ""
    table = Table(("folder", "cases", "written"), [(folder, count, written)])
    parts = [table] if format == "csv" else [f"Wrote {written:,} {given['kind']} cases to {folder}{earlier}."]
    document = {"format": "exactprob-generated/1", "folder": folder, "cases": count, "written": written}
    return Outcome(render(Report(parts, document), Style(format)))


@command.command()
@_output_option
@click.option("--target", multiple=True, metavar="X", help="May be repeated.  [default: every unobserved variable]")
@options.evidence_option
@source_argument("MODEL")
@options.data_option
@click.option("--limit", type=int, metavar="N", help="For a program, ask for the masses at 0 … N−1.")
@options.format_option
@options.limit_options(600)
def add(format: str, source: Source, target: Sequence[str], **given: Any) -> None:
    """Turn a program or network of your own into cases."""
    run(partial(_add, format, source, {**given, "target": target or None}))


def _add(format: str, source: Source, given: dict[str, Any]) -> Outcome:
    from exactprob.cli.inferring import read_data
    from exactprob.oracle.own_models import add_cases

    evidence = observations(given.pop("evidence"), lambda name: name in source.read())
    reading: dict[str, Any] = {"upper": source.upper, "parent_order": source.parent_order, "settings": source.settings}
    cases = add_cases(model=source.path, evidence=evidence, data=read_data(given.pop("data")), **reading, **given)
    rows = [(case.id, case.kind, case.question, " ".join(case.features)) for case in cases]
    notes = dict.fromkeys(note for case in cases for note in case.notes)
    return Outcome(render(Report([Table(("case", "kind", "query", "features"), rows)]), Style(format)), list(notes))


@command.command()
@click.argument("folder", metavar="DIR")
@click.option("--against", type=options.OneOf(list(ADAPTERS)), help="A built-in adapter.")
@click.option("--command", metavar="'CMD {}'", help="Run for each case: {} is its JSON file, {model} its model.")
@click.option("--batch", metavar="CMD", help="Run for many cases, with one JSON line in and out for each.")
@click.option("--results", metavar="DIR", help="A folder of replies, named as the cases are.")
@_tolerance("--abs", "absolute", "Absolute tolerance.  [default, if none of the three is given: 1e-12]")
@_tolerance("--rel", "relative", "Relative tolerance.  [default, likewise: 1e-9]")
@_tolerance("--ulps", "ulps", "Tolerance in float64 units in the last place.")
@click.option("--claim", type=options.OneOf(CLAIMS), help="Hold every reply to this.  [default: its own, or tight]")
@click.option("--omit", type=options.OneOf(PROGRAM_PARTS), multiple=True, help="A part of programs' answers to ignore.")
@click.option(
    "--false-alarm-rate",
    type=float,
    default=FALSE_ALARM_RATE,
    metavar="P",
    show_default=True,
    help="How often right draws may fail the whole check.",
)
@click.option("--only", multiple=True, metavar="TAG", help="Only cases with this feature, kind or id.")
@click.option("--skip", multiple=True, metavar="TAG", help="No cases with this feature, kind or id.")
@click.option("--known-failures", metavar="FILE", help="Cases that must fail, one id on each line.")
@click.option(
    "--shrink",
    type=click.IntRange(0),
    default=DEFAULT_SHRINKS,
    metavar="N",
    show_default=True,
    help="Shrink N failures.",
)
@click.option("--no-shrink", is_flag=True, help="Shrink none.")
@click.option("--shrunk", metavar="DIR", help="Where shrunk cases are saved.  [default: DIR/shrunk]")
@click.option("--resume", metavar="FILE", help="Keep verdicts here until the run ends, and go on from them.")
@click.option("--json", metavar="FILE", help="Also save the report as JSON.")
@click.option("--junit", metavar="FILE", help="Also save the report as JUnit XML.")
@options.jobs_option
@options.scheduler_option
@_case_time_option
@click.option("--format", type=options.OneOf((*FORMATS, "junit", "failures")), default="text", show_default=True)
@options.limit_options(0)
def check(format: str, json: str | None, junit: str | None, no_shrink: bool, shrink: int, **given: Any) -> None:
    """Judge an engine's answers to a suite. The exit status is 0 if it passes and 1 if not."""
    files = {form: path for form, path in (("json", json), ("junit", junit)) if path is not None}
    if len(set(map(os.path.realpath, files.values()))) < len(files):
        raise click.UsageError("--json and --junit need a file each")
    run(partial(_check, format, files, {**given, "shrink": 0 if no_shrink else shrink}))


def _check(format: str, files: dict[str, str], given: dict[str, Any]) -> Outcome:
    from exactprob.oracle.checking import check_suite
    from exactprob.oracle.reports import check_replaceable, written

    for path in files.values():
        check_replaceable(path)
    report = check_suite(**given)
    for form, path in files.items():
        write_atomically(path, written(report, form))
    return Outcome(written(report, format), report.notes, 0 if report.ok else 1)
