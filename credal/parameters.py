"""Parameters of a network: their ranges, credal sets whose entries use them, and numbers put in their place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import total_ordering
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.credal.constraints import interval_vertices
from exactprob.credal.limits import MAX_PARAMETERS, check_size
from exactprob.credal.sets import CredalSet, Distribution, checked_points, listed
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.extremes.signs import sign_over
from exactprob.exact.extremes.undominated import Candidate, undominated
from exactprob.exact.geometry.polytopes import extreme_points
from exactprob.exact.rationals import SUM_TOLERANCE, Ranges, brief, rescale_distribution, to_rational
from exactprob.notation.expressions import parse_expression
from exactprob.support.errors import InputError, suggestion

Exact: TypeAlias = mpq | Ratio


def checked_ranges(parameters: Mapping[str, object]) -> dict[str, tuple[mpq, mpq]]:
    """{name: (lower, upper)} in rationals. A SymPy symbol stands for its name."""
    if not isinstance(parameters, Mapping):
        raise TypeError(f"parameters must map each name to (lower, upper), got {type(parameters).__name__}")
    check_size(len(parameters), MAX_PARAMETERS, "the network", "parameters")
    ranges = {}
    for key, given in parameters.items():
        name = str(key)
        if not name.isidentifier():
            raise InputError(f"{name[:40]!r} cannot name a parameter: use letters, digits and _, with no digit first")
        ends = [to_rational(end) for end in listed(given, f"the range of {name!r}")]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise InputError(f"the range of {name!r} must be a lower and an upper end, in that order")
        ranges[name] = (ends[0], ends[1])
    return ranges


def checked_values(values: Mapping[str, object], ranges: Ranges) -> dict[str, mpq]:
    """{name: value} for some of the parameters, each inside its range."""
    if not isinstance(values, Mapping):
        raise TypeError(f"expected a mapping from parameters to numbers, got {type(values).__name__}")
    checked = {}
    for key, given in values.items():
        if (name := str(key)) not in ranges:
            raise InputError(f"the network has no parameter {name[:80]!r}{suggestion(name, ranges)}")
        (low, high), value = ranges[name], to_rational(given)
        if not low <= value <= high:
            raise InputError(f"{name} = {brief(value)} is outside its range [{brief(low)}, {brief(high)}]")
        checked[name] = value
    return checked


def substituted(distribution: Distribution, values: Mapping[str, mpq]) -> Distribution:
    try:
        return tuple(entry.substitute(values) if isinstance(entry, Ratio) else entry for entry in distribution)
    except ZeroDivisionError:
        raise InputError(f"an entry of {list(distribution)!r:.200} divides by zero at these values") from None


def parametric_set(points: Iterable[Distribution], ranges: Ranges, rescaled: bool = False) -> CredalSet:
    """The hull of distributions with parameters. Two-state points that are never extreme are dropped."""
    distinct = list(dict.fromkeys(points))
    if not any(isinstance(entry, Ratio) for point in distinct for entry in point):
        return CredalSet.trusted(extreme_points(distinct), rescaled)
    if len(distinct[0]) == 2 and len(distinct) > 2:
        candidates = [Candidate(point[0]) for point in distinct]
        ends = {kept.value for greatest in (False, True) for kept in undominated(candidates, ranges, greatest)}
        distinct = [point for point in distinct if point[0] in ends]
    return CredalSet.trusted(distinct, rescaled, dict(ranges))


class ParametricSets:
    """Builds credal sets, as CredalSet does, from entries that may be text or SymPy expressions in the parameters."""

    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self._names = {name: parameter(name) for name in ranges}
        self._signs: dict[Exact, int | None] = {}

    def entry(self, given: object) -> Exact:
        if isinstance(given, Ratio):
            if unknown := sorted(set(given.symbols) - self._ranges.keys()):
                raise InputError(f"{unknown[0]!r} is not a declared parameter")
            return given
        if isinstance(given, str) or getattr(given, "free_symbols", None):
            return parse_expression(str(given), self._names)
        return to_rational(given)

    def sign(self, value: Exact) -> int | None:
        if value not in self._signs:
            self._signs[value] = sign_over(value, self._ranges)
        return self._signs[value]

    def require_never_negative(self, value: Exact, what: str) -> None:
        if (sign := self.sign(value)) is None:
            raise InputError(f"{what} could not be proved non-negative over the parameters' ranges; narrow them")
        if sign != 1:
            raise InputError(f"{what} is negative for some values in the parameters' ranges")

    def from_vertices(self, vertices: Iterable[Iterable[object]]) -> CredalSet:
        points, rescaled = checked_points(vertices, self._distribution)
        return parametric_set(points, self._ranges, rescaled)

    def from_intervals(self, lower: Iterable[object], upper: Iterable[object]) -> CredalSet:
        low, high = ([self.entry(end) for end in listed(ends, "the bounds")] for ends in (lower, upper))
        if len(low) != len(high) or not any(isinstance(end, Ratio) for end in low + high):
            return CredalSet.from_intervals(*([0 if isinstance(e, Ratio) else e for e in ends] for ends in (low, high)))
        for least, most in zip(low, high, strict=True):
            self.require_never_negative(least, f"the lower bound {least!s:.80}")
            self.require_never_negative(most - least, f"the width of [{least!s:.80}, {most!s:.80}]")
        self.require_never_negative(1 - sum(low), "1 minus the sum of the lower bounds")
        self.require_never_negative(sum(high) - 1, "the sum of the upper bounds minus 1")
        vertices = interval_vertices([_Ordered(end, self) for end in low], [_Ordered(end, self) for end in high])
        return parametric_set((tuple(entry.value for entry in vertex) for vertex in vertices), self._ranges)

    def _distribution(self, weights: list[object], what: str) -> tuple[Distribution, bool]:
        entries = tuple(map(self.entry, weights))
        if not any(isinstance(entry, Ratio) for entry in entries):
            return rescale_distribution(entries, what)
        for entry in entries:
            self.require_never_negative(entry, f"the probability {entry!s:.80}")
        total = sum(entries)
        if total == 1:
            return entries, False
        if self.sign(SUM_TOLERANCE**2 - (total - 1) ** 2) != 1:
            raise InputError(f"{what} sums to {total!s:.80}; it must stay within {SUM_TOLERANCE} of 1")
        return tuple(entry / total for entry in entries), True


@total_ordering
@dataclass(frozen=True, eq=False)
class _Ordered:
    """An expression that compares as it does throughout the ranges, so that algorithms for numbers run on it."""

    value: Exact
    sets: ParametricSets

    def __add__(self, other: _Ordered | Exact) -> _Ordered:
        return _Ordered(self.value + _plain(other), self.sets)

    __radd__ = __add__

    def __sub__(self, other: _Ordered | Exact) -> _Ordered:
        return self + -_plain(other)

    def __rsub__(self, other: Exact) -> _Ordered:
        return _Ordered(other - self.value, self.sets)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return not self.value - (other.value if isinstance(other, _Ordered) else other)

    def __lt__(self, other: _Ordered | Exact) -> bool:
        difference = (self - other).value
        if not (sign := self.sets.sign(difference)):
            raise InputError(
                f"the vertices of these intervals depend on the sign of {difference!s:.80}, "
                "which the ranges do not decide; narrow them, or give the vertices"
            )
        return sign < 0


def _plain(number: _Ordered | Exact) -> Exact:
    return number.value if isinstance(number, _Ordered) else number
