"""Posteriors in Bayesian networks, by variable elimination over integers, floats or closed forms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactprob.credal.inference.factors import Factor, Factors, connected_to, shaped
from exactprob.credal.inference.feasibility import allowing_evidence
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme
from exactprob.exact.elimination.tree import EliminationTree

# About as many products as can be done while a separate elimination handles one more factor.
_PRODUCTS_PER_FACTOR = 500


def bayesian_bounds(question: Question) -> Answer:
    """The posteriors of a precise network, as bounds that meet."""
    factors = Factors(question)
    posteriors = {}
    for name in question.targets:
        if (state := factors.known_state(name)) is not None:
            posteriors[name] = [question.ratio(int(s == state), 1) for s in range(question.network[name].size)]
    targets = [name for name in question.targets if name not in posteriors]

    # One sweep serves all targets, but a single target's ancestors may have a far smaller treewidth.
    if len(targets) > 1:
        relevant = factors.of_ancestors(targets)
        tree = _tree(factors, relevant, targets)
        if tree.cost <= _PRODUCTS_PER_FACTOR * len(targets) * len(relevant) and tree.fits(question.floats):
            posteriors |= _posteriors(factors, relevant, targets, tree)
    unchecked = set() if targets and targets[0] in posteriors else set(map(factors.of, question.evidence))
    for name in targets:
        if name not in posteriors:
            relevant = connected_to(factors.number(name), factors.of_ancestors([name]))
            posteriors |= _posteriors(factors, relevant, [name], _tree(factors, relevant, [name]))
            unchecked.difference_update(relevant)
    # Evidence that no elimination took in does not change a posterior, but it may still be impossible.
    if not all(factor.table.all() for factor in unchecked):
        allowing_evidence(factors)
    return Answer({name: [(Extreme(p, {}),) * 2 for p in posteriors[name]] for name in question.targets})


def _tree(factors: Factors, relevant: Sequence[Factor], targets: Sequence[str]) -> EliminationTree:
    """The first leaves are tables of ones over the targets, so that the rest of the product is each one's marginal."""
    scopes = [(factors.number(name),) for name in targets] + [factor.scope for factor in relevant]
    return EliminationTree.planned(scopes, factors.sizes, weight=1 if factors.question.floats else 20)


def _posteriors(
    factors: Factors, relevant: Sequence[Factor], targets: Sequence[str], tree: EliminationTree
) -> dict[str, list[Any]]:
    question = factors.question
    tree.check_size(question.floats)
    tables = [np.ones((1, question.network[name].size), dtype=relevant[0].table.dtype) for name in targets]
    tables += [shaped(factor.table, factor.scope, factors.sizes) for factor in relevant]
    posteriors = {}
    for leaf, rest in tree.rests(tables, range(len(targets))).items():
        masses = rest[0].tolist()
        if not (total := sum(masses)):
            allowing_evidence(factors)
            raise question.underflow()
        posteriors[targets[leaf]] = [question.ratio(mass, total) for mass in masses]
    return posteriors
