"""The kind and range of a variable's values, and how statements and tests change them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.signs import Ranges
from exactprob.programs.language import syntax
from exactprob.programs.language.domains import can_fail

# Ranges that double in a loop would otherwise cost more than the program.
_LARGEST_END = 2**4096


class Support(NamedTuple):
    """All values lie in [low, high], and are whole unless `continuous`. `high` is None if there is no bound.

    When `assumed`, `high` rests on a parameter being a probability.
    """

    low: Any = 0
    high: Any = 0
    continuous: bool = False
    assumed: bool = False


ZERO = Support()
COUNTS = Support(0, None)


def exceeds(high: Any, other: Any) -> bool:
    """Whether one upper end is above another."""
    return other is not None and (high is None or high > other)


def hull(a: Support, b: Support) -> Support:
    if a == b:
        return a
    high = a.high if exceeds(a.high, b.high) else b.high
    return Support(min(a.low, b.low), high, a.continuous or b.continuous, a.assumed or b.assumed)


def weighted_sum(terms: Iterable[tuple[Support, int]], offset: int = 0) -> Support:
    low: Any = offset
    high: Any = offset
    continuous = assumed = False
    for support, factor in terms:
        low += factor * support.low
        high = None if high is None or support.high is None else high + factor * support.high
        continuous, assumed = continuous or support.continuous, assumed or support.assumed
    return Support(min(low, _LARGEST_END), None if exceeds(high, _LARGEST_END) else high, continuous, assumed)


def decremented(support: Support, amount: int) -> Support:
    return Support(max(support.low - amount, 0), None if support.high is None else max(support.high - amount, 0))


def clipped(support: Support, low: int, high: int | None) -> Support | None:
    """The part of a discrete support in [low, high], or None if there is none."""
    low, high = max(low, support.low), high if exceeds(support.high, high) else support.high
    return None if high is not None and high < low else Support(low, high)


def related(support: Support, relation: str, other: Support) -> Support | None:
    """The values of a discrete support that stand in the relation to some value of another."""
    if relation == "=":
        return clipped(support, other.low, other.high)
    if relation == "!=":
        return without(support, {other.low}) if other.low == other.high else support
    gap = 0 if "=" in relation else 1
    if ">" in relation:
        return clipped(support, other.low + gap, None)
    return clipped(support, 0, None if other.high is None else other.high - gap)


def among(support: Support, values: Iterable[int]) -> Support | None:
    inside = [value for value in values if support.low <= value and not exceeds(value, support.high)]
    return Support(min(inside), max(inside)) if inside else None


def without(support: Support, values: set[int] | frozenset[int]) -> Support | None:
    low, high = support.low, support.high
    while low in values:
        low += 1
    while high in values:
        high -= 1
    return clipped(support, low, high)


def drawn(distribution: syntax.Distribution, support_of: Callable[[str], Support], ranges: Ranges) -> Support:
    """The support of a draw. Values of probability 0 are not left out."""
    match distribution:
        case syntax.Binomial(count) | syntax.Trials(count):
            return Support(0, support_of(count).high if isinstance(count, str) else count)
        case syntax.Poisson() | syntax.NegBinomial():
            return COUNTS
        case syntax.Categorical(weights):
            return Support(0, len(weights) - 1)
        case syntax.UniformDisc(start, stop):
            return Support(start, stop - 1)
        case syntax.Dirac(value):
            whole = not isinstance(value, Ratio) and value.denominator == 1
            return Support(int(value), int(value)) if whole else _interval(value, value, ranges)
        case syntax.UniformCont(low, high):
            return _interval(low, high, ranges)
        case syntax.Beta():
            return Support(0, 1, continuous=True)
    return Support(0, None, continuous=True)


def _interval(low: Any, high: Any, ranges: Ranges) -> Support:
    low = 0 if isinstance(low, Ratio) else low
    if not isinstance(high, Ratio):
        return Support(low, high, continuous=True)
    if low <= 1 and not can_fail(1 - high, ranges):
        return Support(low, 1, continuous=True, assumed=True)
    return Support(low, None, continuous=True)
