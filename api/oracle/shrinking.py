"""Shrinking a failing case to a small one that fails in the same way."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from exactprob.credal.network import Network
from exactprob.oracle.cases import Case
from exactprob.oracle.engines import Engine, Trial
from exactprob.oracle.limits import SHRINK_SECONDS
from exactprob.oracle.verdicts import Verdict
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import report

# A time-out would cost its whole limit at each step, and a reply that cannot be read is not the model's doing.
SHRINKABLE = ("wrong", "nan", "crash")
# A candidate that gained one of these would often show another fault than the one that was found.
_HAZARDS = frozenset({"zeros", "deterministic", "zero-lower-evidence"})


class Shrunk(NamedTuple):
    """A small failing case, the id of the one that it came from, and its size in variables or statements."""

    origin: str
    case: Case
    verdict: Verdict
    size: int
    unit: str


class _Search:
    """Holds the latest candidate that failed, which is the smallest, since shrinkers only go down."""

    def __init__(self, case: Case, verdict: Verdict, engine: Engine, trial: Trial) -> None:
        self.case, self.verdict, self._engine, self._trial = case, verdict, engine, trial
        self._deadline = time.monotonic() + SHRINK_SECONDS

    def fails(self, make: Callable[[], Case]) -> bool:
        if time.monotonic() > self._deadline:
            return False
        report(f"shrinking {self.case.id}")
        candidate = self._trial.pool.call(_made, make, seconds=SHRINK_SECONDS)
        if not isinstance(candidate, Case) or _HAZARDS.intersection(candidate.features).difference(self.case.features):
            return False
        [verdict] = self._engine.verdicts([candidate], self._trial)
        if verdict.outcome != self.verdict.outcome:
            return False
        self.case, self.verdict = candidate, verdict
        return True


def _made(make: Callable[[], Case]) -> Case | None:
    """None for a candidate with no proved answer, as when its evidence has become impossible."""
    try:
        return make()
    except ExactProbError:
        return None


def shrink_case(case: Case, verdict: Verdict, engine: Engine, trial: Trial) -> Shrunk:
    search = _Search(case, verdict, engine, trial)
    size = (_shrink_program(search), "statement") if case.kind == "programs" else (_shrink_network(search), "variable")
    return Shrunk(case.id, search.case.named(f"{case.id}-small"), search.verdict, *size)


def _shrink_program(search: _Search) -> int:
    from exactprob.oracle.program_cases import program_case
    from exactprob.programs.cases.shrinking import shrink_program
    from exactprob.programs.core.statements import Require, statements
    from exactprob.programs.language.parser import parse_program

    make = partial(program_case, search.case.id, limit=search.case.query["limit"])
    small = shrink_program(parse_program(search.case.text), lambda each: search.fails(partial(make, each)))
    return sum(not isinstance(own, Require) for own in statements(small.body))


def _shrink_network(search: _Search) -> int:
    from exactprob.credal.checks.shrinking import shrink_network
    from exactprob.credal.formats.files import parse_network
    from exactprob.oracle.network_cases import network_case, simpler_queries

    case = search.case
    network, target, evidence = parse_network(case.text), case.query["target"], case.query["evidence"]

    def fails(smaller: Network, target: str, evidence: dict[str, str]) -> bool:
        return search.fails(partial(network_case, case.id, case.kind, list(case.texts), smaller, target, evidence))

    is_shrunk = False
    while True:
        while query := next((q for q in simpler_queries(network, target, evidence) if fails(network, *q)), None):
            (target, evidence), is_shrunk = query, False
        if is_shrunk:
            return len(network)
        keep = {target: (), **{name: (state,) for name, state in evidence.items()}}
        network = shrink_network(network, partial(fails, target=target, evidence=evidence), keep=keep)
        is_shrunk = True
