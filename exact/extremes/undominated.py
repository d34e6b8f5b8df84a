"""The least or greatest of rational functions: resolved where the parameters' ranges decide it, else Min or Max."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.extremes.signs import sign_over
from exactprob.exact.rationals import Ranges
from exactprob.exact.values import ExactValue, Value
from exactprob.support import progress

_PROBE_FRACTIONS = (mpq(499, 1009), mpq(1, 1013), mpq(1018, 1019))

if TYPE_CHECKING:
    from sympy import Expr


class Candidate(NamedTuple):
    """A value that takes part only where none of its guards is 0."""

    value: Coefficient
    guards: frozenset[Ratio] = frozenset()


def undominated(candidates: Sequence[Candidate], ranges: Ranges, greatest: bool) -> list[Candidate]:
    """The candidates, less each that another is proved to match or beat wherever it takes part."""
    sign = -1 if greatest else 1
    points = _probe_points(candidates, ranges)
    probed = [([_at(sign * each.value, point) for point in points], each) for each in dict.fromkeys(candidates)]
    probed.sort(key=lambda entry: (entry[0], len(entry[1].guards)))
    kept: list[tuple[list[mpq], Candidate]] = []
    for done, (values, candidate) in enumerate(probed):
        progress.report("comparing expressions", done, len(probed))
        if not any(
            rival.guards <= candidate.guards
            and all(theirs <= ours for theirs, ours in zip(rival_values, values, strict=True))
            and sign_over(sign * (candidate.value - rival.value), ranges) == 1
            for rival_values, rival in kept
        ):
            kept.append((values, candidate))
    return [candidate for _, candidate in kept]


def _probe_points(candidates: Sequence[Candidate], ranges: Ranges) -> list[dict[str, mpq]]:
    """A few points of the box, at which most pairs of candidates show cheaply that neither is always ahead."""
    names = sorted({name for value, _ in candidates if isinstance(value, Ratio) for name in value.symbols})
    return [
        {
            name: ranges[name][0] + (ranges[name][1] - ranges[name][0]) * _PROBE_FRACTIONS[(shift + step * i) % 3]
            for i, name in enumerate(names)
        }
        for step in range(min(len(names), 3))
        for shift in range(3)
    ] or [{}]


def _at(value: Coefficient, point: dict[str, mpq]) -> Coefficient:
    try:
        return value.substitute(point) if isinstance(value, Ratio) else value
    except ZeroDivisionError:
        return math.inf


@dataclass(frozen=True)
class ExtremumValue(ExactValue):
    """The Min or Max of expressions. Where the guard of one is 0, it takes the value `aside`, which beats no other.

    That value is finite, since SymPy takes a Piecewise that may be −∞ for one that is never negative.
    """

    greatest: bool
    cases: tuple[tuple[Value, Value | None], ...]
    aside: mpq

    @cached_property
    def number(self) -> Expr:
        import sympy

        from exactprob.exact.closed.symbolic import to_sympy

        aside = to_sympy(self.aside)
        terms = []
        for value, guard in self.cases:
            term = to_sympy(value.number) if isinstance(value.number, mpq) else value.number
            terms.append(sympy.Piecewise((aside, sympy.Eq(guard.number, 0)), (term, True)) if guard else term)
        # SymPy would compare every pair again, slowly, and without knowing the ranges.
        return (sympy.Max if self.greatest else sympy.Min)(*terms, evaluate=False)

    def decimal(self, digits: int = 0) -> None:
        return None

    def size(self) -> int:
        return sum(value.size() + (guard.size() + 35 if guard else 2) for value, guard in self.cases)

    def _text(self) -> str:
        terms = [
            f"Piecewise(({self.aside}, Eq({guard.text(None)}, 0)), ({value.text(None)}, True))"
            if guard
            else value.text(None)
            for value, guard in self.cases
        ]
        return f"{'Max' if self.greatest else 'Min'}({', '.join(map(str, terms))})"

    def __reduce__(self) -> tuple[object, ...]:
        return ExtremumValue, (self.greatest, self.cases, self.aside)
