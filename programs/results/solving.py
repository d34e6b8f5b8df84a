"""Running a program to its summaries: in full, or as deep as time allows if a loop has no exact solution."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import gmpy2

from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.values import Mode
from exactprob.programs.engine.running import Compiled
from exactprob.programs.language.supports import Support
from exactprob.programs.language.syntax import Program
from exactprob.programs.results.answers import Answers, Floats
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.summaries import Summaries
from exactprob.support.errors import LimitError
from exactprob.support.progress import seconds_left, time_limited

_FIRST_DEPTH = 8
_PATIENCE_SECONDS = 2.0


@dataclass(frozen=True)
class Options:
    mode: Mode
    digits: int
    limit: int | None
    unroll: int | None
    time_limit: float | None
    floats: Floats = field(default_factory=Floats)


def solve(
    program: Program, names: Sequence[str], supports: Sequence[Support], options: Options
) -> Summaries | CutOffSummaries:
    compiled = Compiled(program, names)
    if not compiled.has_loops:
        return Summaries(Answers(compiled, options.mode, options.digits, options.floats, 0))
    best = _deepened(compiled, supports, options)
    if isinstance(best, Answers):
        return Summaries(best)
    best.require_evidence()
    return best


def _deepened(compiled: Compiled, supports: Sequence[Support], options: Options) -> Answers | CutOffSummaries:
    depth = _FIRST_DEPTH if options.unroll is None else options.unroll
    best: CutOffSummaries | None = None
    seconds = 0.0
    while True:
        started = time.monotonic()
        try:
            # Some time is kept for reading the results off the last depth that was finished.
            with time_limited(None if best is None else max(seconds_left() * 0.7, 0.001)):
                outcome = compiled.run(EXACT, depth)
                answers = Answers(compiled, options.mode, options.digits, options.floats, depth, outcome)
                if not outcome.residue:
                    return answers
                found = None if compiled.program.parameters else CutOffSummaries(answers, supports)
        except LimitError:
            if best is None:
                raise
            return best
        earlier, seconds = seconds, time.monotonic() - started
        is_last = options.unroll is not None or not outcome.deepens
        if found is None:
            if is_last or seconds > _PATIENCE_SECONDS / 4:
                raise LimitError(
                    "a loop has no exact solution, and unrolling it needs numbers; fix the parameters with --set"
                )
        else:
            if not found.residue:
                return answers
            if is_last or _digits(found) > options.digits + 2 or not _is_worthwhile(best, found, seconds, earlier):
                return found
            best = found
        depth *= 2


def _digits(summaries: CutOffSummaries) -> float:
    return float(gmpy2.log10(summaries.captured[0] / summaries.residue)) if summaries.captured[0] else -math.inf


def _is_worthwhile(before: CutOffSummaries | None, now: CutOffSummaries, seconds: float, earlier: float) -> bool:
    """Whether more doublings of the depth can be expected to gain one digit in the time that is left."""
    if before is None or seconds < _PATIENCE_SECONDS or not before.captured[0]:
        return True
    gain = _digits(now) - _digits(before)
    if gain <= 0:
        return False
    growth = max(2.0, seconds / max(earlier, seconds / 16))
    return math.log(seconds) + math.ceil(1 / gain) * math.log(growth) < math.log(max(seconds_left() * 0.7, 0.001))
