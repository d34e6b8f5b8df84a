"""Running a plan to its summaries: in full, or as deep as time allows if something has to be cut off."""

from __future__ import annotations

import math
import time

from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.results.answers import Answers, Subject
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.summaries import Summaries
from exactprob.support.errors import LimitError
from exactprob.support.progress import seconds_left, time_limited

Tabulated = Summaries | CutOffSummaries

FIRST_DEPTH = 8
_PATIENCE_SECONDS = 2.0
_LEAST_GAIN = 0.01


def solve(subject: Subject, may_cut: bool, depth: int | None = None) -> Tabulated:
    """With a `depth`, whatever is cut off is cut there."""
    if not may_cut:
        return Summaries(Answers(subject, FIRST_DEPTH))
    best = _deepened(subject, depth)
    return Summaries(best) if isinstance(best, Answers) else best


def _deepened(subject: Subject, only_depth: int | None) -> Answers | CutOffSummaries:
    """The depth doubles until the digits are proved, or until no more can be expected in the time that is left."""
    depth, options = only_depth or FIRST_DEPTH, subject.options
    best: CutOffSummaries | None = None
    seconds = 0.0
    while True:
        started = time.monotonic()
        try:
            # Some time is kept for reading the results off the last depth that was finished.
            with time_limited(None if best is None else max(seconds_left() * 0.7, 0.001)):
                outcome = subject.runs.run(EXACT, depth)
                answers = Answers(subject, depth, outcome)
                if not outcome.residue:
                    return answers
                found = None if subject.program.parameters else CutOffSummaries(answers)
                digits = found.proved_digits if found else 0
        except LimitError:
            if best is None:
                raise
            return best
        earlier, seconds = seconds, time.monotonic() - started
        is_last = only_depth is not None or not outcome.deepens
        if found is None:
            if is_last or seconds > _PATIENCE_SECONDS / 4:
                cause = "there is no exact solution, and proving digits needs numbers; fix the parameters with --set"
                raise LimitError(cause)
        else:
            if not found.residue:
                return answers
            if is_last or digits > options.digits + 2:
                return found
            if best is not None and not _is_worthwhile(best, found, seconds, earlier, options.unroll is not None):
                return found
            best = found
        depth *= 2


def _is_worthwhile(
    before: CutOffSummaries, now: CutOffSummaries, seconds: float, earlier: float, is_fixed: bool
) -> bool:
    """Whether more doublings of the depth can be expected to gain one digit in the time that is left."""
    if not before.captured[0]:
        return bool(now.captured[0]) or now.passes is not None or seconds < _PATIENCE_SECONDS
    gain = now.proved_digits - before.proved_digits
    if seconds < _PATIENCE_SECONDS:
        # With the passes of the loops fixed, what those cut off stays.
        return gain > _LEAST_GAIN or not is_fixed
    growth = max(2.0, seconds / max(earlier, seconds / 16))
    allowed = math.log(max(seconds_left() * 0.7, 0.001))
    return gain > 0 and math.log(seconds) + math.ceil(1 / gain) * math.log(growth) < allowed
