"""Minima and maxima of expressions in parameters: resolved where the declared ranges decide them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.credal.sets import CredalSet, Distribution
from exactprob.exact import progress
from exactprob.exact.closed_values import exact_value
from exactprob.exact.errors import ImpossibleEvidenceError
from exactprob.exact.polytopes import extreme_points
from exactprob.exact.ratios import Ratio
from exactprob.exact.signs import Ranges, sign_over, vanishing_factors
from exactprob.exact.values import ExactValue, Value

_PROBE_FRACTIONS = (mpq(499, 1009), mpq(1, 1013), mpq(1018, 1019))


class _Candidate(NamedTuple):
    """A value that takes part only where none of its guards is 0."""

    value: Any
    guards: frozenset[Ratio] = frozenset()


def can_vanish(value: Any, ranges: Ranges) -> bool:
    """False if `value` is proved never to be 0."""
    return not value or bool(vanishing_factors(value, ranges))


def parametric_set(points: Iterable[Distribution], ranges: Ranges, rescaled: bool = False) -> CredalSet:
    """The hull of distributions with parameters. Two-state points that are never extreme are dropped."""
    distinct = list(dict.fromkeys(points))
    if not any(isinstance(entry, Ratio) for point in distinct for entry in point):
        return CredalSet.trusted(extreme_points(distinct), rescaled)
    if len(distinct[0]) == 2 and len(distinct) > 2:
        candidates = [_Candidate(point[0]) for point in distinct]
        ends = {kept.value for greatest in (False, True) for kept in _undominated(candidates, ranges, greatest)}
        distinct = [point for point in distinct if point[0] in ends]
    return CredalSet.trusted(distinct, rescaled, dict(ranges))


def extreme_value(pairs: Iterable[tuple[Any, Any]], ranges: Ranges, greatest: bool = False) -> Value:
    """The least or greatest numerator/evidence, at each parameter value, among the pairs whose evidence is not 0."""
    guards: dict[Any, frozenset[Ratio]] = {}
    candidates = []
    for numerator, evidence in dict.fromkeys(pairs):
        progress.report("comparing expressions")
        if evidence:
            if evidence not in guards:
                guards[evidence] = vanishing_factors(evidence, ranges)
            candidates.append(_Candidate(mpq(1) * numerator / evidence, guards[evidence]))
    if not candidates:
        raise ImpossibleEvidenceError("the evidence has probability 0, whatever the parameters are")
    kept = _undominated(candidates, ranges, greatest)
    # Where a guard of every candidate is 0 the evidence is impossible, and there is no answer to get right.
    common = frozenset.intersection(*(candidate.guards for candidate in kept))
    kept = _undominated([_Candidate(value, own - common) for value, own in kept], ranges, greatest)
    if len({candidate.value for candidate in kept}) == 1:
        return exact_value(kept[0].value)
    cases = [(exact_value(value), exact_value(math.prod(own)) if own else None) for value, own in kept]
    return ExtremumValue(greatest, tuple(cases))


def _undominated(candidates: Sequence[_Candidate], ranges: Ranges, greatest: bool) -> list[_Candidate]:
    """The candidates, less each that another is proved to match or beat wherever it takes part."""
    sign = -1 if greatest else 1
    points = _probe_points(candidates, ranges)
    probed = [([_at(sign * each.value, point) for point in points], each) for each in dict.fromkeys(candidates)]
    probed.sort(key=lambda entry: (entry[0], len(entry[1].guards)))
    kept: list[tuple[list[Any], _Candidate]] = []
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


def _probe_points(candidates: Sequence[_Candidate], ranges: Ranges) -> list[dict[str, mpq]]:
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


def _at(value: Any, point: dict[str, mpq]) -> Any:
    try:
        return value.substitute(point) if isinstance(value, Ratio) else value
    except ZeroDivisionError:
        return math.inf


@dataclass(frozen=True)
class ExtremumValue(ExactValue):
    """The Min or Max of expressions. One with a guard stands aside where that is 0, by taking an infinite value."""

    greatest: bool
    cases: tuple[tuple[Value, Value | None], ...]

    @cached_property
    def number(self) -> Any:
        import sympy

        from exactprob.exact.symbolic import to_sympy

        aside = -sympy.oo if self.greatest else sympy.oo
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
        name, aside = ("Max", "-oo") if self.greatest else ("Min", "oo")
        terms = [
            f"Piecewise(({aside}, Eq({guard.text(None)}, 0)), ({value.text(None)}, True))"
            if guard
            else value.text(None)
            for value, guard in self.cases
        ]
        return f"{name}({', '.join(map(str, terms))})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ExtremumValue, (self.greatest, self.cases)
