"""Whether any choice of vertices gives the evidence positive probability, decided on the tables' supports."""

from __future__ import annotations

import numpy as np

from exactprob.credal.inference.factors import Factor, Factors, shaped
from exactprob.exact.elimination.tree import EliminationTree


def allowing_evidence(factors: Factors) -> dict[Factor, np.ndarray]:
    """Options under which the evidence is possible. A factor that is left out may take its first.

    The mixture of all vertices allows the evidence exactly if some choice does. One factor after another is then
    narrowed to alternatives that keep it possible.
    """
    relevant = factors.of_ancestors(())
    if all(factor.table[:, 0].all() for factor in relevant if not factor.own):
        return {}
    supports = [factor.table.astype(bool) for factor in relevant]
    tree = EliminationTree.planned([(), *(factor.scope for factor in relevant)], factors.sizes)
    tree.check_size(floats=True)
    options = {}

    def narrow(leaf: int, rest: np.ndarray) -> np.ndarray | None:
        if leaf == 0:
            if not rest.all():
                raise factors.question.impossible()
            return None
        factor, support = relevant[leaf - 1], supports[leaf - 1]
        possible = (support & rest.reshape(len(support), 1, -1)).any(axis=2)
        options[factor] = factor.by_choice(possible).argmax(axis=1)
        return shaped(factor.chosen(support, options[factor]), factor.scope, factors.sizes)

    mixtures = [
        shaped(np.logical_or.reduce(s, axis=1), f.scope, factors.sizes) for f, s in zip(relevant, supports, strict=True)
    ]
    imprecise = [leaf for leaf, factor in enumerate(relevant, 1) if factor.shape[1] > 1]
    tree.sweep([np.ones(1, dtype=bool), *mixtures], [0, *imprecise], narrow)
    return options
