"""Sets of non-negative vectors that remember the vertex choices behind each, and their products within a budget."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor, Source
from exactprob.credal.inference.search.cones import Cover, sifted_rays, spanning_rays
from exactprob.credal.inference.search.lemmas import DerivedFactor, Lemma, origin_of
from exactprob.exact.elimination.ordering import Scope

_NORMALISATION_BITS = 30
_PAIRS_WORTH_FLOATS = 2000
_MOST_STATES = 12
_MOST_PRODUCTS = 2**23
_EFFORT_OF_PRODUCT = 8

Bilinear = Callable[[np.ndarray, np.ndarray], np.ndarray]


class TooManyError(Exception):
    """A set of vectors would be larger than the budget."""


def prunable(factor: Factor) -> bool:
    """Whether a factor holds integers or floats, and not fractions without a short common denominator."""
    return isinstance(factor.table.flat[0], int | float)


class Part(NamedTuple):
    """Vector i takes the options `options[picks[i]]` in a factor."""

    factor: Factor
    options: np.ndarray
    picks: np.ndarray

    def taken(self, indices: np.ndarray) -> Part:
        return Part(self.factor, self.options, self.picks[indices])


@dataclass(frozen=True)
class Vectors:
    """One vector a row, each known up to a positive multiple."""

    rows: np.ndarray
    parts: Sequence[Part]
    origin: Factor | Lemma

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, factor: Factor) -> Vectors:
        """The alternatives of a factor over one variable that makes one choice."""
        rows = factor.table.transpose(1, 0, 2).reshape(factor.shape[1], -1)
        each = np.arange(len(rows))
        return cls(_primitive(rows), [Part(factor, each[:, None], each)], origin_of(factor))

    def as_factor(self, variable: int, own: bool) -> Factor:
        """Each ray is scaled to about the same sum, since the relaxation is tightest where alternatives are close."""
        assert isinstance(self.origin, Lemma)
        if self.rows.dtype == object:
            totals = _totals(rows := _primitive(self.rows))
            rows = rows * ((totals.max() << _NORMALISATION_BITS) // totals)
        else:
            rows = self.floats()
        sources = [Source(f, options[picks], np.zeros_like(f.counts)) for f, options, picks in self.parts]
        counts = np.array([len(rows)])
        if own:
            return DerivedFactor((), (variable,), rows[None], counts, sources=sources, lemma=self.origin)
        return DerivedFactor((variable,), (), rows.T[:, :, None], counts, sources=sources, lemma=self.origin)

    def floats(self) -> np.ndarray:
        return (self.rows / _totals(self.rows)).astype(float)


def _totals(rows: np.ndarray) -> np.ndarray:
    totals = rows.sum(axis=1, keepdims=True)
    return np.where(totals > 0, totals, 1)


def _primitive(rows: np.ndarray) -> np.ndarray:
    return rows // np.maximum(np.gcd.reduce(rows, axis=1, keepdims=True), 1) if rows.dtype == object else rows


class Budget:
    """Operations on sets of vectors, which raise TooManyError rather than take more than so much effort."""

    def __init__(self, effort: int) -> None:
        self.left = effort

    def spend(self, effort: int) -> None:
        if effort > self.left:
            raise TooManyError
        self.left -= effort

    def spend_on_products(self, count: int) -> None:
        """Pay for so many products of integers."""
        if count > _MOST_PRODUCTS:
            raise TooManyError
        self.spend(count * _EFFORT_OF_PRODUCT)

    def needed(self, rows: np.ndarray) -> Cover:
        """Rows that span the cone of all. A zero row makes the evidence impossible, and is dropped."""
        nonzero = np.flatnonzero(rows.astype(bool).any(axis=1))
        if len(nonzero) <= 2 or rows.shape[1] > _MOST_STATES:
            return Cover.keeping(nonzero if len(nonzero) else np.zeros(1, dtype=int), len(rows))
        self.spend_on_products(4 * rows.size)
        return spanning_rays(rows[nonzero], self.spend).placed(nonzero, len(rows))

    def mixtures(self, table: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, list[Cover]]:
        """The options, one for each row of a table, that can give an extreme mixture of the rows.

        They are the vertices of the Minkowski sum of the rows' sets, which do not depend on the weights.
        """
        if table.shape[2] <= 2:
            least, most = table[:, :, 0].argmin(axis=1), table[:, :, 0].argmax(axis=1)
            return np.array([least, most] if (least != most).any() else [least]), []
        covers = []
        sums, options = np.zeros_like(table[:1, 0]), np.zeros((1, 0), dtype=int)
        for vertices, count in zip(table, counts, strict=True):
            self.spend_on_products(len(sums) * count * table.shape[2])
            earlier, option = np.divmod(np.arange(len(sums) * count), count)
            sums, options = sums[earlier] + vertices[option], np.column_stack([options[earlier], option])
            covers.append(
                self.needed(sums) if 1 < count < len(sums) else Cover.keeping(np.arange(len(sums)), len(sums))
            )
            sums, options = sums[covers[-1].kept], options[covers[-1].kept]
        return options, covers

    def pruned(self, vectors: Vectors, scope: Scope) -> Vectors:
        cover = self.needed(vectors.rows)
        parts = [part.taken(cover.kept) for part in vectors.parts]
        return Vectors(vectors.rows[cover.kept], parts, Lemma("join", (vectors.origin,), scope, [cover]))

    def pairs(self, left: Vectors, right: Vectors, product: Bilinear, scope: Scope, prune: bool) -> Vectors:
        """The product, over `scope`, of each left vector with each right one. Floats weed most out before integers."""
        count, states = len(left) * len(right), product(left.rows[:1], right.rows[:1]).size
        if prune and count > _PAIRS_WORTH_FLOATS and states <= _MOST_STATES:
            self.spend_on_products(count * states // 2)
            approximations = product(left.floats()[:, None], right.floats()[None]).reshape(count, -1)
            cover, seem_needed = sifted_rays(approximations, right.rows.shape[1] + 3, self.spend)
            pairs, covers = cover.kept, [cover]
            prune = len(pairs) > 1.1 * seem_needed
            self.spend_on_products(len(pairs) * left.rows.shape[1])
        else:
            self.spend_on_products(count * left.rows.shape[1])
            pairs, covers = np.arange(count), []
        first, second = np.divmod(pairs, len(right))
        parts = [*(part.taken(first) for part in left.parts), *(part.taken(second) for part in right.parts)]
        lemma = Lemma("join", (left.origin, right.origin), scope, covers)
        vectors = Vectors(product(left.rows[first], right.rows[second]), parts, lemma)
        return self.pruned(vectors, scope) if prune else vectors
