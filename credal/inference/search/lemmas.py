"""How each factor of a collapsed or grouped model was made, in the rules of a certificate's checker."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from exactprob.credal.inference.factors import Factor
from exactprob.credal.inference.search.cones import Cover
from exactprob.exact.elimination.ordering import Scope

_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Lemma:
    """`variables` are those that a join keeps, or the keys that are not private. `covers` are the prunings in turn."""

    rule: Literal["join", "corners", "group"]
    inputs: tuple[Factor | Lemma, ...]
    variables: Scope
    covers: Sequence[Cover] = ()
    serial: int = field(default_factory=_serials.__next__)


@dataclass(eq=False, kw_only=True)
class DerivedFactor(Factor):
    lemma: Lemma


def origin_of(factor: Factor) -> Factor | Lemma:
    return factor.lemma if isinstance(factor, DerivedFactor) else factor


def lemmas_behind(factors: Iterable[Factor]) -> list[Lemma]:
    """In the order in which they were made, since a variable becomes private only through earlier ones."""
    found = [origin for origin in map(origin_of, factors) if isinstance(origin, Lemma)]
    for lemma in found:
        found += (origin for origin in lemma.inputs if isinstance(origin, Lemma))
    return sorted(found, key=lambda lemma: lemma.serial)
