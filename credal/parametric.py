"""The least or greatest of some probabilities that are expressions in parameters."""

from __future__ import annotations

import math
from collections.abc import Iterable

from gmpy2 import mpq

from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import exact_value
from exactprob.exact.extremes.signs import vanishing_factors
from exactprob.exact.extremes.undominated import Candidate, ExtremumValue, undominated
from exactprob.exact.rationals import Ranges
from exactprob.exact.values import Value
from exactprob.support import progress
from exactprob.support.errors import ImpossibleEvidenceError


def can_vanish(value: mpq | Ratio, ranges: Ranges) -> bool:
    """False if `value` is proved never to be 0."""
    return not value or bool(vanishing_factors(value, ranges))


def extreme_value(pairs: Iterable[tuple[mpq | Ratio, mpq | Ratio]], ranges: Ranges, greatest: bool = False) -> Value:
    """The extreme probability numerator/evidence, at each parameter value, of the pairs whose evidence is not 0."""
    guards: dict[mpq | Ratio, frozenset[Ratio]] = {}
    candidates = []
    for numerator, evidence in dict.fromkeys(pairs):
        progress.report("comparing expressions")
        if evidence:
            if evidence not in guards:
                guards[evidence] = vanishing_factors(evidence, ranges)
            candidates.append(Candidate(mpq(1) * numerator / evidence, guards[evidence]))
    if not candidates:
        raise ImpossibleEvidenceError("the evidence has probability 0, whatever the parameters are")
    kept = undominated(candidates, ranges, greatest)
    # Where a guard of every candidate is 0 the evidence is impossible, and there is no answer to get right.
    common = frozenset.intersection(*(candidate.guards for candidate in kept))
    kept = undominated([Candidate(value, own - common) for value, own in kept], ranges, greatest)
    if len({candidate.value for candidate in kept}) == 1:
        return exact_value(kept[0].value)
    cases = [(exact_value(value), exact_value(math.prod(own)) if own else None) for value, own in kept]
    return ExtremumValue(greatest, tuple(cases), aside=mpq(0 if greatest else 1))
