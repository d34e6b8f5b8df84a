"""Which masses of a discrete result are listed when the user sets no limit."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.programs.core.solutions import Solution
from exactprob.programs.core.supports import Kind, Support
from exactprob.programs.limits import MAX_TABLE_ROWS
from exactprob.programs.results import questions
from exactprob.programs.results.measure import Point
from exactprob.programs.results.solving import Tabulated
from exactprob.programs.results.summaries import Summaries

MOST_DEFAULT_MASSES = 1000
_DEFAULT_TAIL = mpq(1, 256)
_MASSES_WITH_PARAMETERS = 10
# Counts are listed from 0, unless that would take this many entries and nearly all of them were 0.
_LONGEST_SPARSE_LIST = 100_000


def default_count(solution: Solution, support: Support, has_parameters: bool) -> int | None:
    """How many values of a count to list from 0. None if they are too sparse for that."""
    bound = None if support.high == math.inf else int(support.high)
    high = solution.highs[0] if isinstance(solution, Tabulated) else bound
    if high is not None and high >= _LONGEST_SPARSE_LIST and isinstance(solution, Summaries) and solution.is_sparse:
        return None
    if high is not None and high < MAX_TABLE_ROWS:
        return high + 1
    if has_parameters:
        return _MASSES_WITH_PARAMETERS
    if isinstance(solution, Tabulated):
        last = solution.quantile(1 - _DEFAULT_TAIL, MOST_DEFAULT_MASSES, surely=False)
    else:
        last = solution.quantile(1 - _DEFAULT_TAIL)
    return min(last + 1, MOST_DEFAULT_MASSES) if isinstance(last, int) else MOST_DEFAULT_MASSES


def default_points(solution: Solution, supports: Sequence[Support], has_parameters: bool) -> list[Point]:
    """All the values if they are finitely many, and otherwise the likeliest."""
    if all(own.kind == Kind.FINITE for own in supports):
        return solution.points(MAX_TABLE_ROWS)
    if has_parameters:
        return solution.points(_MASSES_WITH_PARAMETERS)
    return questions.likeliest_until(solution, _DEFAULT_TAIL, MOST_DEFAULT_MASSES)
