"""Replacing each tree-shaped part of a model by the set of the vectors that it can send to the rest.

These are sets of potentials (Mauá, de Campos and Zaffalon 2012) across separators of one variable. A posterior is a
ratio of two linear functions of such a vector, so only the extreme rays of their cone matter. Branching is weakest
on long chains, where these sets stay small.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor, holders_of
from exactprob.credal.inference.search.cones import spanning_rays
from exactprob.credal.inference.search.model import Model

_NORMALISATION_BITS = 30


class _TooManyError(Exception):
    """A set of vectors would be larger than the budget."""


class _Vectors(NamedTuple):
    """Vectors, one a row, and for each of some factors the options that give each vector."""

    rows: np.ndarray
    parts: list[tuple[Factor, np.ndarray]]

    def taken(self, indices: np.ndarray) -> _Vectors:
        return _Vectors(self.rows[indices], [(factor, options[indices]) for factor, options in self.parts])


def collapsed(model: Model, budget: int) -> Model:
    """A model with the same bounds, in which no step has looked at more than `budget` vectors."""
    collapse = _Collapse(model, budget)
    collapse.run()
    return (
        model if list(collapse.factors) == model.factors else Model(model.target, list(collapse.factors), model.sizes)
    )


class _Collapse:
    def __init__(self, model: Model, budget: int) -> None:
        self.model = model
        self.budget = budget
        self.factors = dict.fromkeys(model.factors)
        self.holders = {variable: dict.fromkeys(held) for variable, held in holders_of(model.factors).items()}
        self.links = {variable: sum(len(f.scope) > 1 for f in held) for variable, held in self.holders.items()}

    def run(self) -> None:
        if not all(isinstance(factor.table.flat[0], int | float) for factor in self.factors):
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

    def _send(self, factor: Factor, to: int) -> bool:
        """Replace a factor, and all that hangs from its other variables, by a factor over `to` alone."""
        try:
            beliefs = {variable: self._belief(variable) for variable in factor.scope if variable != to}
            forward = to in factor.own
            tables = self._sums(factor) if forward else self._boxes(factor, beliefs.get(*factor.own or [-1]), to)
            for parent in factor.given:
                if parent != to:
                    tables = self._weighted(tables, beliefs[parent])
            message = _as_factor(self._pruned(tables), to, forward)
        except _TooManyError:
            return False
        self.links[to] -= 1
        self._replace([held for variable in beliefs for held in self.holders[variable]], message)
        return True

    def _merge_at_target(self) -> None:
        try:
            merged = _as_factor(self._belief(self.model.target, prune_last=False), self.model.target, own=True)
        except _TooManyError:
            return
        self._replace(list(self.factors), merged)

    def _replace(self, old: Sequence[Factor], new: Factor) -> None:
        for factor in dict.fromkeys(old):
            del self.factors[factor]
            for variable in factor.scope:
                del self.holders[variable][factor]
        self.factors[new] = self.holders[new.scope[0]][new] = None

    def _check(self, count: int) -> None:
        if count > self.budget:
            raise _TooManyError

    def _pairs(self, left: _Vectors, right: _Vectors, rows: np.ndarray) -> _Vectors:
        """Rows that were made from each left vector with each right one, in that order."""
        first, second = np.divmod(np.arange(len(rows)), len(right.rows))
        parts = [(f, options[first]) for f, options in left.parts] + [
            (f, options[second]) for f, options in right.parts
        ]
        return _Vectors(rows, parts)

    def _pruned(self, vectors: _Vectors) -> _Vectors:
        # A zero vector makes the evidence impossible.
        vectors = vectors.taken(np.flatnonzero(vectors.rows.astype(bool).any(axis=1)))
        if len(vectors.rows) <= 2:
            return vectors
        rays = spanning_rays(vectors.rows, most=8 * math.isqrt(self.budget))
        if rays is None:
            raise _TooManyError
        return vectors.taken(rays)

    def _belief(self, variable: int, prune_last: bool = True) -> _Vectors:
        """The products of the factors over one variable alone."""
        belief = self._unit(variable)
        factors = [factor for factor in self.holders[variable] if len(factor.scope) == 1]
        for count, factor in enumerate(factors, 1):
            if count > 1:
                belief = _as_vectors(_as_factor(belief, variable, own=False))
            vectors = _as_vectors(factor) if factor.tied or factor.own else self._boxes(factor, None, variable)
            self._check(len(belief.rows) * len(vectors.rows))
            products = (belief.rows[:, None] * vectors.rows).reshape(-1, belief.rows.shape[1])
            belief = self._pairs(belief, vectors, products)
            if (count > 1 or not factor.parts) and (prune_last or count < len(factors)):
                belief = self._pruned(belief)
        return belief

    def _unit(self, variable: int) -> _Vectors:
        return _Vectors(np.ones((1, self.model.sizes[variable]), dtype=self.model.factors[0].table.dtype), [])

    def _weighted(self, tables: _Vectors, belief: _Vectors) -> _Vectors:
        """Sum the first variable out of each table, with each vector of a belief as weights."""
        self._check(len(tables.rows) * len(belief.rows))
        rows = belief.rows @ tables.rows.reshape(len(tables.rows), belief.rows.shape[1], -1)
        return self._pairs(tables, belief, rows.reshape(-1, rows.shape[2]))

    def _boxes(self, factor: Factor, likelihood: _Vectors | None, to: int) -> _Vectors:
        """Tables over a factor's parents, with `to` last, after its own variable is summed out with each likelihood.

        The rows for one state of `to` feed one coordinate of the message, so all take their least or their greatest.
        """
        likelihood = likelihood or _Vectors(np.ones((1, 1), dtype=factor.table.dtype), [])
        rows, width, _ = factor.shape
        shape = [self.model.sizes[parent] for parent in factor.given]
        size = self.model.sizes[to]
        self._check(len(likelihood.rows) * (width if factor.tied or width == 1 else 2**size))
        outcomes = (factor.table @ likelihood.rows.T).transpose(2, 0, 1)
        if factor.tied or width == 1:
            options = np.broadcast_to(np.arange(width)[:, None], (len(outcomes), width, rows))
        else:
            states = np.unravel_index(np.arange(rows), shape)[factor.given.index(to)]
            high = (np.arange(2**size)[:, None] >> states) & 1
            options = np.where(high, outcomes.argmax(axis=2)[:, None], outcomes.argmin(axis=2)[:, None])
        tables = outcomes[np.arange(len(outcomes))[:, None, None], np.arange(rows), options]
        tables = np.moveaxis(tables.reshape(-1, *shape), factor.given.index(to) + 1, -1).reshape(-1, rows)
        sources = likelihood.taken(np.arange(len(tables)) // options.shape[1])
        return _Vectors(tables, [*sources.parts, (factor, options.reshape(-1, rows)[:, : len(factor.counts)])])

    def _sums(self, factor: Factor) -> _Vectors:
        """The whole tables of a factor that can give an extreme mixture of its rows.

        They are the vertices of the Minkowski sum of the rows' sets, which do not depend on the weights.
        """
        if factor.tied:
            options = np.arange(factor.shape[1])[:, None]
        else:
            sums = _Vectors(np.zeros_like(factor.table[:1, 0]), [(factor, np.zeros((1, 0), dtype=int))])
            for vertices, count in zip(factor.table, factor.counts, strict=True):
                self._check(len(sums.rows) * count * math.isqrt(len(factor.table)))
                earlier, option = np.divmod(np.arange(len(sums.rows) * count), count)
                options = np.column_stack([sums.parts[0][1][earlier], option])
                sums = _Vectors(sums.rows[earlier] + vertices[option], [(factor, options)])
                sums = self._pruned(sums) if count > 1 else sums
            options = sums.parts[0][1]
        return _Vectors(factor.chosen(factor.table, options).reshape(len(options), -1), [(factor, options)])


def _as_vectors(factor: Factor) -> _Vectors:
    """The alternatives of a factor over one variable that makes one choice."""
    rows = factor.table.transpose(1, 0, 2).reshape(factor.shape[1], -1)
    if rows.dtype == object:
        rows = rows // np.maximum(np.gcd.reduce(rows, axis=1, keepdims=True), 1)
    return _Vectors(rows, [(factor, np.arange(len(rows))[:, None])])


def _as_factor(vectors: _Vectors, variable: int, own: bool) -> Factor:
    """Each ray is scaled to about the same sum, since the relaxation is tightest where alternatives are close."""
    totals = vectors.rows.sum(axis=1, keepdims=True)
    totals = np.where(totals > 0, totals, 1)
    if vectors.rows.dtype == object:
        rows = vectors.rows * ((totals.max() << _NORMALISATION_BITS) // totals)
    else:
        rows = vectors.rows / totals
    counts = np.array([len(rows)])
    if own:
        return Factor((), (variable,), rows[None], counts, tied=True, parts=vectors.parts)
    return Factor((variable,), (), rows.T[:, :, None], counts, tied=True, parts=vectors.parts)
