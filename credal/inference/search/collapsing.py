"""Replacing each tree-shaped part of a model by the set of the vectors that it can send to the rest.

These are sets of potentials (Mauá, de Campos and Zaffalon 2012) across separators of one variable. A posterior is a
ratio of two linear functions of such a vector, so only the extreme rays of their cone matter. Branching is weakest
on long chains, where these sets stay small.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from exactprob.credal.inference.factors import Factor, holders_of
from exactprob.credal.inference.search.lemmas import Lemma, origin_of
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.vectors import Budget, Part, TooManyError, Vectors, prunable

_MOST_ALTERNATIVES = 20_000


def collapsed(model: Model, effort: int) -> Model:
    """A model with the same bounds, found with at most about so much effort."""
    collapse = _Collapse(model, effort)
    collapse.run()
    return (
        model if list(collapse.factors) == model.factors else Model(model.target, list(collapse.factors), model.sizes)
    )


class _Collapse:
    def __init__(self, model: Model, effort: int) -> None:
        self.model = model
        self.effort = effort
        self.budget = Budget(0)
        self.factors = dict.fromkeys(model.factors)
        self.holders = {variable: dict.fromkeys(held) for variable, held in holders_of(model.factors).items()}
        self.links = {variable: sum(len(f.scope) > 1 for f in held) for variable, held in self.holders.items()}

    def run(self) -> None:
        if not all(map(prunable, self.factors)):
            return
        pending = [factor for factor in self.factors if len(factor.scope) > 1]
        for factor in pending:
            if factor not in self.factors:
                continue
            outward = [v for v in factor.scope if v == self.model.target or self.links[v] > 1]
            if len(outward) == 1 and self._send(factor, outward[0]) and self.links[outward[0]] == 1:
                pending += (held for held in self.holders[outward[0]] if len(held.scope) > 1)
        if not self.links[self.model.target] and len(self.factors) > 1:
            self._merge_at_target()

    def _renew_budget(self) -> None:
        """A step gets half of what is left, so that a hopeless one does not starve the others."""
        self.effort += self.budget.left
        self.budget = Budget(self.effort // 2)
        self.effort -= self.budget.left

    def _send(self, factor: Factor, to: int) -> bool:
        """Replace a factor, and all that hangs from its other variables, by a factor over `to` alone."""
        self._renew_budget()
        try:
            beliefs = {variable: self._belief(variable) for variable in factor.scope if variable != to}
            parents = sorted((v for v in factor.given if v != to), key=lambda parent: len(beliefs[parent]))
            if to in factor.own:
                tables, scope = self._mixtures(factor), factor.scope
            else:
                tables, scope = self._boxes(factor, to, *(beliefs[v] for v in factor.own)), factor.given
            shaped = tables.rows.reshape(-1, *(self.model.sizes[variable] for variable in scope))
            arranged = shaped.transpose(0, *(scope.index(variable) + 1 for variable in [*parents, to]))
            tables = Vectors(arranged.reshape(len(tables), -1), tables.parts, tables.origin)
            for done, parent in enumerate(parents, 1):
                left = (*parents[done:], to)
                tables = self.budget.pairs(tables, beliefs[parent], _weighted, left, prune=done == len(parents))
            message = (tables if parents else self.budget.pruned(tables, (to,))).as_factor(to, own=to in factor.own)
        except TooManyError:
            return False
        if message.shape[1] > _MOST_ALTERNATIVES:
            return False
        self.links[to] -= 1
        self._replace([held for variable in beliefs for held in self.holders[variable]], message)
        return True

    def _merge_at_target(self) -> None:
        self._renew_budget()
        try:
            merged = self._belief(self.model.target).as_factor(self.model.target, own=True)
        except TooManyError:
            return
        self._replace(list(self.factors), merged)

    def _replace(self, old: Sequence[Factor], new: Factor) -> None:
        for factor in dict.fromkeys(old):
            del self.factors[factor]
            for variable in factor.scope:
                del self.holders[variable][factor]
        self.factors[new] = self.holders[new.scope[0]][new] = None

    def _belief(self, variable: int) -> Vectors:
        """The products of the factors over one variable alone."""
        scope = (variable,)
        belief, *others = (
            Vectors.of(factor) if factor.tied else self.budget.pruned(self._boxes(factor, variable), scope)
            for factor in self.holders[variable]
            if len(factor.scope) == 1
        )
        for other in others:
            # Going through a factor keeps the list of parts short.
            belief = Vectors.of(
                self.budget.pairs(belief, other, np.multiply, scope, prune=True).as_factor(variable, own=False)
            )
        return belief

    def _boxes(self, factor: Factor, to: int, likelihood: Vectors | None = None) -> Vectors:
        """Tables over a factor's parents, after its own variable is summed out with each likelihood.

        The rows for one state of `to` feed one coordinate of the message, so all take their least or their greatest.
        """
        below = (likelihood.origin,) if likelihood else ()
        if factor.tied:
            lemma = Lemma("join", (*below, origin_of(factor)), factor.given)
        else:
            lemma = Lemma("corners", (origin_of(factor), *below), (to,))
        likelihood = likelihood or Vectors(np.ones((1, 1), dtype=factor.table.dtype), [], lemma)
        rows, width, _ = factor.shape
        corners = width if factor.tied or width == 1 else 2 ** self.model.sizes[to]
        self.budget.spend_on_products(len(likelihood) * rows * max(corners, factor.table[0].size))
        outcomes = (factor.table @ likelihood.rows.T).transpose(2, 0, 1)
        if factor.tied or width == 1:
            options = np.broadcast_to(np.arange(width)[:, None], (len(outcomes), width, rows))
        else:
            shape = [self.model.sizes[parent] for parent in factor.given]
            states = np.unravel_index(np.arange(rows), shape)[factor.given.index(to)]
            high = (np.arange(corners)[:, None] >> states) & 1
            options = np.where(high, outcomes.argmax(axis=2)[:, None], outcomes.argmin(axis=2)[:, None])
        tables = outcomes[np.arange(len(outcomes))[:, None, None], np.arange(rows), options].reshape(-1, rows)
        each = np.arange(len(tables))
        part = Part(factor, options.reshape(-1, rows)[:, : len(factor.counts)], each)
        return Vectors(tables, [*(known.taken(each // corners) for known in likelihood.parts), part], lemma)

    def _mixtures(self, factor: Factor) -> Vectors:
        """The whole tables of a factor that can give an extreme mixture of its rows."""
        options, origin = np.arange(factor.shape[1])[:, None], origin_of(factor)
        if not factor.tied:
            options, covers = self.budget.mixtures(factor.table, factor.counts)
            origin = Lemma("group", (origin,), (), covers)
        self.budget.spend_on_products(len(options) * factor.table[:, 0].size // 4)
        tables = factor.chosen(factor.table, options).reshape(len(options), -1)
        return Vectors(tables, [Part(factor, options, np.arange(len(options)))], origin)


def _weighted(tables: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum the first variable out of flat tables, with weights."""
    matrices = tables.reshape(*tables.shape[:-1], weights.shape[-1], -1)
    return np.einsum("...i,...ij->...j", weights, matrices, optimize=tables.dtype == float)
