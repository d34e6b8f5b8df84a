"""What the runs that were cut off in a loop can do to an expectation.

If they have weight at most L and a function lies in [a, b] on them, M/Z moves no further than (M + L·a)/(Z + L) and
(M + L·b)/(Z + L).
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, rational_ball
from exactprob.programs.core.intervals import Interval, support_of
from exactprob.programs.core.statements import Assign, Program, statements
from exactprob.programs.core.supports import UNORDERED, ZERO, Support

PROBABILITY: Interval = (0, 1)


def reach(program: Program, powers: Sequence[tuple[int, int]]) -> Interval:
    """The range of a product of powers of returned variables."""
    assignments = [own for own in statements(program.body) if isinstance(own, Assign)]
    factors = []
    for slot, count in powers:
        support = ZERO
        for own in assignments:
            support = support.hull(own.support or UNORDERED) if own.target == program.returned[slot] else support
        factors.append(support_of("**", [support, Support.integers(count, count)]))
    whole = support_of("*", factors)
    return whole.low, whole.high


def widened(total: arb, evidence: arb, lost: arb, values: Interval) -> Interval:
    ends = [ball_ends(total / evidence)]
    for value in values:
        if isinstance(value, float):
            ends.append((value, value))
        else:
            ends.append(ball_ends((total + lost * rational_ball(mpq(value))) / (evidence + lost)))
    return min(low for low, _ in ends), max(high for _, high in ends)


def ball_between(ends: Interval) -> arb:
    low, high = ends
    is_bounded = -math.inf < low and high < math.inf
    return rational_ball(mpq(low)).union(rational_ball(mpq(high))) if is_bounded else arb("nan")
