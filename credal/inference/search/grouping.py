"""Making one choice of the rows that differ only in parents which nothing else depends on.

Such parents only mix these rows, so their extreme mixtures are enough. A binary or observed variable has two, where
every row takes its least or its greatest.
"""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from exactprob.credal.inference.factors import Factor, Source
from exactprob.credal.inference.search.lemmas import DerivedFactor, Lemma
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.vectors import Budget, TooManyError, prunable

_MOST_WIDENING = 4


def grouped(model: Model, effort: int) -> Model:
    """A model with the same bounds and fewer policies, found with at most about so much effort."""
    links = Counter(variable for factor in model.factors if len(factor.scope) > 1 for variable in factor.scope)
    budget = Budget(effort)
    factors = []
    for factor in model.factors:
        private = [v for v in factor.given if links[v] == 1 and v != model.target and len(factor.scope) > 1]
        try:
            factors.append(_grouped(factor, private, model, budget))
        except TooManyError:
            factors.append(factor)
    return model if factors == model.factors else Model(model.target, factors, model.sizes)


def _grouped(factor: Factor, private: list[int], model: Model, budget: Budget) -> Factor:
    rows, width, states = factor.shape
    run = math.prod(model.sizes[variable] for variable in private)
    if factor.tied or width == 1 or not prunable(factor) or (run == 1 and (states > 2 or width == 2)):
        return factor
    given = (*(variable for variable in factor.given if variable not in private), *private)
    layout = np.arange(rows).reshape([model.sizes[variable] for variable in factor.given])
    groups = layout.transpose([factor.given.index(variable) for variable in given]).reshape(-1, run)
    mixtures, covers = [], []
    for group in groups:
        found, pruned = budget.mixtures(factor.table[group], factor.counts[group])
        if len(found) > _MOST_WIDENING * width:
            return factor
        mixtures.append(found)
        covers += pruned
    counts = np.array(list(map(len, mixtures)))
    options, leaders = np.zeros((counts.max(), rows), dtype=int), np.zeros(rows, dtype=int)
    for choice, (group, found) in enumerate(zip(groups, mixtures, strict=True)):
        leaders[group], options[:, group] = choice, found[0]
        options[: len(found), group] = found
    table = factor.chosen(factor.table, options).swapaxes(0, 1)[groups.ravel()]
    lemma = Lemma("group", (factor,), given[: len(given) - len(private)], covers)
    return DerivedFactor(given, factor.own, table, counts, sources=[Source(factor, options, leaders)], lemma=lemma)
