"""What the ranges of parameters say about the constants that hold them."""

from __future__ import annotations

import math
from collections.abc import Iterable

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of
from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.signs import sign_over, vanishing_factors
from exactprob.exact.rationals import Ranges
from exactprob.programs.core.expressions import nodes
from exactprob.programs.core.operators import Constant, Operator, computed
from exactprob.programs.core.statements import Require, Statement, expressions
from exactprob.programs.core.supports import UNORDERED, Atoms, End, Kind, Support
from exactprob.support.errors import InputError
from exactprob.support.records import record

_BITS = 64


@record
class Listing(Require):
    """A requirement 0 `relation` `subject` on values that hold parameters, which no engine can test.

    It fails by the toss of a coin, so that the runs that break it show every value of the subject.
    """

    relation: Operator = "<="


def check_margin(margin: Constant, relation: Operator, ranges: Ranges, requirement: Require, subject: str) -> None:
    """Raise InputError unless 0 `relation` `margin` all over the ranges. A parameter without one is trusted."""
    names = [] if isinstance(margin, str) else sorted(symbols_of(margin))
    if not set(names) <= ranges.keys():
        return
    if not isinstance(margin, Ratio | Form) or not names:
        if not computed(relation, 0, margin):
            raise InputError(f"{requirement.rule}, but that can fail here", requirement.span.place)
        return
    sides = (margin, -margin) if relation == "!=" else (margin,)
    verdicts = [stays_positive(own, ranges, or_zero=relation == "<=") for own in sides]
    if None in verdicts and not any(verdicts):
        raise unproved(requirement, names)
    if not any(verdicts):
        cause = f"for some values of {' and '.join(names)}, {subject} is not"
        raise InputError(f"{requirement.rule}, but {cause}; narrow the range", requirement.span.place)


def check_divisors(statement: Statement, ranges: Ranges) -> None:
    """A quotient of parameters is one constant, for which a reader leaves no requirement."""
    for value in (node for own in expressions(statement) for node in nodes(own)):
        if not isinstance(value, Ratio) or value.denominator.is_one():
            continue
        if ranges.keys() >= set(value.symbols) and vanishing_factors(1 / value, ranges):
            cause = f"a divisor must not be 0, but that of {value!r:.60} can be; narrow the range"
            raise InputError(cause, statement.span.place)


def unproved(requirement: Require, names: Iterable[str]) -> InputError:
    cause = f"that could not be shown for all values of {' and '.join(sorted(names))}"
    return InputError(f"{requirement.rule}, and {cause}; narrow the range", requirement.span.place)


def stays_positive(value: Ratio | Form, ranges: Ranges, *, or_zero: bool = False) -> bool | None:
    """Whether a value is defined and positive all over the ranges. None if that was neither proved nor refuted."""
    if isinstance(value, Form):
        low, high = _interval(value, ranges)
        return True if low > 0 or (or_zero and low == 0) else False if high < 0 else None
    side = sign_over(value, ranges)
    if side in (-1, 0):
        return False
    if vanishing_factors(1 / value, ranges) or (not or_zero and vanishing_factors(value, ranges)):
        return None if side is None else False
    return None if side is None else True


def _interval(value: Ratio | Form, ranges: Ranges) -> tuple[End, End]:
    if not value.symbols:
        return ball_ends(ball_of(value, _BITS))
    from exactprob.exact.extremes.intervals import IntervalFold, UnboundedError

    try:
        return IntervalFold(ranges, {}, _BITS)(value)
    except UnboundedError:
        return -math.inf, math.inf


def constant_support(value: Constant, ranges: Ranges) -> Support:
    if isinstance(value, (int, mpq)):
        return Support(value, value, Kind.FINITE, isinstance(value, int))
    if isinstance(value, str) or not all(name in ranges for name in symbols_of(value)):
        return UNORDERED
    low, high = _interval(value, ranges)
    if isinstance(value, Form):
        return Support(low, high, Kind.FINITE, False)
    # Domains end at 0 and at 1, where an interval may be too wide.
    low = 0 if low < 0 and stays_positive(value, ranges, or_zero=True) else low
    high = 1 if high > 1 and stays_positive(1 - value, ranges, or_zero=True) else high
    atoms = Atoms.NOT_ZERO if low == 0 and stays_positive(value, ranges) else Atoms.ANY
    return Support(low, high, Kind.FINITE, False, atoms)
