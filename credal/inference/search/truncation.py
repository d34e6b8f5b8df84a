"""Outer bounds where the treewidth is too large: a relaxation whose tables forget the variables furthest away."""

from __future__ import annotations

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.limits import MAX_RELAXATION_ENTRIES
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import Relaxation, promptly

_LARGEST_TABLE = 2**14
_BISECTIONS = 12
_PRECISION = 1e-4


def truncated_floors(model: Model) -> list[float]:
    """A proved lower bound on the posterior of each of the model's events."""
    # The factors are listed outward from the target and the evidence.
    distance = {variable: rank for rank, factor in enumerate(model.factors) for variable in factor.own}
    width = max(factor.shape[1] for factor in model.factors) + 2
    largest = min(_LARGEST_TABLE, MAX_RELAXATION_ENTRIES // (width * len(model.factors)))
    relaxation = Relaxation(
        model, promptly(model, model.children_first(lambda variable, _: distance[variable])), largest
    )
    return [_floor(relaxation, event) for event in model.events]


def _floor(relaxation: Relaxation, event: np.ndarray) -> float:
    observed = any(not factor.own for factor in relaxation.model.factors)
    floor, refuted = 0.0, 1.0
    # Without evidence the bound is linear in the level, so one level gives it.
    for _ in range(_BISECTIONS if observed else 1):
        level = mpq((floor + refuted) / 2)
        values = relaxation.at_root(relaxation.safe_objective(event, level)[:, None])
        floor = max(floor, float(relaxation.floors(level, values)[0]))
        refuted = refuted if floor >= level else float(level)
        if refuted - floor < _PRECISION:
            break
    return floor
