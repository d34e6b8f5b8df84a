"""Proved cases for the tests of other engines, and Hypothesis strategies for networks.

Importing this needs neither pytest nor Hypothesis.
"""

from __future__ import annotations

import atexit
import shutil
import tempfile
import unittest
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from exactprob.exact.rationals import RationalLike
from exactprob.oracle.cases import Case, read_case, write_case
from exactprob.oracle.checking import check_suite
from exactprob.oracle.generating import draw_case, generate_suite
from exactprob.oracle.limits import DEFAULT_SIZE
from exactprob.oracle.own_models import add_cases
from exactprob.oracle.reports import SuiteReport
from exactprob.oracle.suites import Plan, Suite, read_suite, select
from exactprob.oracle.verdicts import Standard, judge
from exactprob.programs.results.posterior import Posterior
from exactprob.samples.judging import SampleReport, compare_samples
from exactprob.samples.limits import FALSE_ALARM_RATE, FEWEST_EFFECTIVE_DRAWS
from exactprob.support.errors import InputError, Place, require
from exactprob.support.files import PathLike

if TYPE_CHECKING:
    from exactprob.credal.checks.strategies import credal_sets as credal_sets
    from exactprob.credal.checks.strategies import distributions as distributions
    from exactprob.credal.checks.strategies import networks as networks

__all__ = [
    "Case",
    "SampleReport",
    "SuiteReport",
    "add_cases",
    "assert_matches",
    "assert_samples_match",
    "cases",
    "check_suite",
    "compare_samples",
    "generate_suite",
    "load_cases",
    "read_case",
]

_STRATEGIES = ("credal_sets", "distributions", "networks")
_DIFFERENCES_SHOWN = 12

Tags = str | Iterable[str]


def cases(
    kind: str, count: int = 100, *, seed: int = 0, size: int = DEFAULT_SIZE, only: Tags = (), skip: Tags = ()
) -> list[Case]:
    """The cases that `exactprob oracle generate` would write, in a folder that lasts as long as this process."""
    plan = Plan(kind, count, seed, size)
    chosen = _some(Suite([draw_case(plan, index) for index in range(count)], {}), only, skip, None)
    folder = tempfile.mkdtemp(prefix="exactprob-cases-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return [write_case(case, Path(folder)) for case in chosen]


def load_cases(folder: PathLike, *, only: Tags = (), skip: Tags = ()) -> list[Case]:
    """The cases of a folder that have every tag in `only` and none in `skip`. A damaged or missing one raises."""
    suite = read_suite(folder)
    for name, cause in suite.damaged.items():
        raise InputError(f"the case {name} cannot be used: {cause}")
    return _some(suite, only, skip, Place(str(folder)))


def _some(suite: Suite, only: Tags, skip: Tags, place: Place | None) -> list[Case]:
    # pytest would skip a test that has no parameters, and stay green.
    if chosen := select(suite, only, skip):
        return chosen
    raise InputError("the filters leave no case" if suite.cases else "the folder holds no case", place)


def assert_matches(
    case: Case,
    reply: object,
    *,
    absolute: RationalLike | None = None,
    relative: RationalLike | None = None,
    ulps: RationalLike | None = None,
    claim: str | None = None,
    omit: Tags = (),
) -> None:
    """Raise AssertionError, with each difference, unless a reply agrees with the case's proved answer.

    A reply of "unsupported" raises unittest.SkipTest, which pytest counts as a skip.
    """
    __tracebackhide__ = True
    if not isinstance(case, Case):
        raise TypeError(f"expected a Case first and then the reply, got {type(case).__name__}")
    standard = Standard.of(absolute, relative, ulps, claim, omit)
    verdict = judge(case, reply, standard)
    if verdict.outcome == "unsupported":
        raise unittest.SkipTest(f"{case.id} is unsupported: {verdict.message}")
    if verdict.outcome == "pass":
        return
    lines = [*map(str, verdict.differences[:_DIFFERENCES_SHOWN])] or [verdict.message]
    if verdict.claim not in (None, "samples"):
        lines.append(f"claim: {verdict.claim}; tolerance: {standard.tolerance}")
    lines += [f"features: {', '.join(case.features) or 'none'}", f"model: {case.model}"]
    raise AssertionError("\n  ".join([f"{case.id}, {case.question}: {verdict.outcome}", *lines]))


def assert_samples_match(
    posterior: Posterior,
    samples: object,
    weights: object = None,
    *,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    min_effective_draws: float = FEWEST_EFFECTIVE_DRAWS,
) -> SampleReport:
    """Raise AssertionError, with each difference, unless `compare_samples` finds that the draws match."""
    __tracebackhide__ = True
    report = compare_samples(
        posterior, samples, weights, false_alarm_rate=false_alarm_rate, min_effective_draws=min_effective_draws
    )
    if not report.ok:
        raise AssertionError(str(report))
    return report


def __getattr__(name: str) -> object:
    if name not in _STRATEGIES:
        raise AttributeError(f"module 'exactprob.testing' has no attribute {name!r}")
    require("hypothesis", "testing")
    from exactprob.credal.checks import strategies

    return getattr(strategies, name)
