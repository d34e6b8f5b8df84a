"""Sets of non-negative vectors that remember the vertex choices behind each, and their products within a budget."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor
from exactprob.credal.inference.search.cones import spanning_rays, unsure_rays

_NORMALISATION_BITS = 30
_PAIRS_WORTH_FLOATS = 2000
_MOST_STATES = 12


class TooManyError(Exception):
    """A set of vectors would be larger than the budget."""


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

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, factor: Factor) -> Vectors:
        """The alternatives of a factor over one variable that makes one choice."""
        rows = factor.table.transpose(1, 0, 2).reshape(factor.shape[1], -1)
        if rows.dtype == object:
            rows = rows // np.maximum(np.gcd.reduce(rows, axis=1, keepdims=True), 1)
        each = np.arange(len(rows))
        return cls(rows, [Part(factor, each[:, None], each)])

    def as_factor(self, variable: int, own: bool) -> Factor:
        """Each ray is scaled to about the same sum, since the relaxation is tightest where alternatives are close."""
        if self.rows.dtype == object:
            totals = self._totals()
            rows = self.rows * ((totals.max() << _NORMALISATION_BITS) // totals)
        else:
            rows = self.floats()
        parts = [(part.factor, part.options[part.picks]) for part in self.parts]
        if own:
            return Factor((), (variable,), rows[None], np.array([len(rows)]), tied=True, parts=parts)
        return Factor((variable,), (), rows.T[:, :, None], np.array([len(rows)]), tied=True, parts=parts)

    def floats(self) -> np.ndarray:
        return (self.rows / self._totals()).astype(float)

    def _totals(self) -> np.ndarray:
        totals = self.rows.sum(axis=1, keepdims=True)
        return np.where(totals > 0, totals, 1)


class Budget:
    """Operations on sets of vectors, which raise TooManyError rather than go through more than `size` of them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._most_rays = 3 * math.isqrt(size)

    def check(self, count: float) -> None:
        if count > self.size:
            raise TooManyError

    def needed(self, rows: np.ndarray) -> np.ndarray:
        """The indices of rows that span the cone of all. A zero row makes the evidence impossible, and is dropped."""
        nonzero = np.flatnonzero(rows.astype(bool).any(axis=1))
        if 0 < len(nonzero) <= 2:
            return nonzero
        self.check(len(nonzero) * rows.shape[1] or math.inf)
        if rows.shape[1] > _MOST_STATES:
            return self._granted(nonzero if len(nonzero) <= self._most_rays else None)
        return nonzero[self._granted(spanning_rays(rows[nonzero], self._most_rays))]

    def pruned(self, vectors: Vectors) -> Vectors:
        kept = self.needed(vectors.rows)
        return Vectors(vectors.rows[kept], [part.taken(kept) for part in vectors.parts])

    def pairs(
        self, left: Vectors, right: Vectors, product: Callable[[np.ndarray, np.ndarray], np.ndarray], prune: bool
    ) -> Vectors:
        """A bilinear product of each left vector with each right one. Floats weed most out before integers see them."""
        count = len(left) * len(right)
        self.check(count)
        pairs = np.arange(count)
        if prune and count > _PAIRS_WORTH_FLOATS:
            self.check(count * product(left.rows[:1], right.rows[:1]).size // 4)
            approximations = product(left.floats()[:, None], right.floats()[None]).reshape(count, -1)
            if approximations.shape[1] <= _MOST_STATES:
                pairs = self._granted(unsure_rays(approximations, right.rows.shape[1] + 3, 2 * self._most_rays))
        self.check(len(pairs) * left.rows.shape[1] // 4)
        first, second = np.divmod(pairs, len(right))
        parts = [*(part.taken(first) for part in left.parts), *(part.taken(second) for part in right.parts)]
        vectors = Vectors(product(left.rows[first], right.rows[second]), parts)
        return self.pruned(vectors) if prune else vectors

    @staticmethod
    def _granted(indices: np.ndarray | None) -> np.ndarray:
        if indices is None:
            raise TooManyError
        return indices
