"""Outer bounds where the treewidth is too large: a relaxation whose tables forget the variables furthest away."""

from __future__ import annotations

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.limits import MAX_RELAXATION_ENTRIES
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import Relaxation, with_choices

_LARGEST_TABLE = 2**14
_BISECTIONS = 12
_PRECISION = 1e-4


def truncated(model: Model) -> Relaxation:
    # The factors are listed outward from the target and the evidence.
    distance = {variable: rank for rank, factor in enumerate(model.factors) for variable in factor.own}
    width = max(factor.shape[1] for factor in model.factors) + 2
    largest = min(_LARGEST_TABLE, MAX_RELAXATION_ENTRIES // (width * len(model.factors)))
    return Relaxation(model, with_choices(model.children_first(lambda variable, _: distance[variable])), largest)


def bisected_floor(relaxation: Relaxation, event: np.ndarray) -> mpq:
    """A proved lower bound on the posterior of an event."""
    observed = any(not factor.own for factor in relaxation.model.factors)
    floor, refuted = mpq(0), mpq(1)
    # Without evidence the bound is linear in the level, so one level gives it.
    for _ in range(_BISECTIONS if observed else 1):
        level = (floor + refuted) / 2
        floor = max(floor, relaxation.floor(event, level))
        refuted = refuted if floor >= level else level
        if refuted - floor < _PRECISION:
            break
    return floor
