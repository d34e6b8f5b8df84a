"""Dropping the vectors that are non-negative combinations of others.

A float simplex method, run on many vectors at once, proposes each combination. A vector is dropped only when an error
bound or integer arithmetic confirms it. Keeping a vector is always safe.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactprob.support.progress import report

# It is told of work to come, in about the time that one table entry of a relaxation takes, and may raise to stop it.
Spend = Callable[[int], None]

_EFFORT_OF_EXACT_CHECK = 3000
_EFFORT_OF_PIVOT = 10_000
_TOLERANCE = 1e-11
_SPREAD_ERROR = 2.0**-48
_CHUNK = 1024
_TESTS_PER_SEARCH = 100
_NEW_RAYS_AT_ONCE = 48
_CANDIDATES = 2**15
_MOST_PIVOTS = 400


class Cover(NamedTuple):
    """The indices of the vectors that are `kept`. Any other is in the cone of its row of `bases`, padded with −1."""

    kept: np.ndarray
    bases: np.ndarray

    @classmethod
    def keeping(cls, kept: np.ndarray, count: int) -> Cover:
        """For `count` vectors, of which those that are not kept are 0."""
        return cls(kept, np.zeros((count, 0), dtype=np.int32))

    def placed(self, indices: np.ndarray, count: int) -> Cover:
        """For `count` vectors, among which these have the given indices, and the others are 0."""
        bases = np.full((count, self.bases.shape[1]), -1, dtype=np.int32)
        bases[indices] = np.where(self.bases < 0, -1, indices[self.bases])
        return Cover(indices[self.kept], bases)


def spanning_rays(vectors: np.ndarray, spend: Spend) -> Cover:
    """Few rows whose cone holds all the rows. They hold integers or floats ≥ 0, and none is 0."""
    rays, doubtful, bases = _sifted(_spread(vectors), _SPREAD_ERROR, spend)
    if vectors.dtype == object:
        spend(len(doubtful) * _EFFORT_OF_EXACT_CHECK)
        rays += (i for i in doubtful if not _exactly_inside(vectors[i], vectors[bases[i][bases[i] >= 0]]))
    return Cover(np.unique(rays), bases)


def sifted_rays(approximations: np.ndarray, roundings: int, spend: Spend) -> tuple[Cover, int]:
    """The rows that floats cannot show to be redundant, and how many of them seem to be needed.

    Each entry is a non-negative sum of products that has been rounded at most so many times.
    """
    totals = approximations.sum(axis=1)
    normal, tiny = np.flatnonzero(totals > 1e-200), np.flatnonzero(totals <= 1e-200)
    if not len(normal):
        return Cover.keeping(tiny, len(totals)), 0
    error = 2.0**-51 * (roundings + approximations.shape[1])
    rays, doubtful, bases = _sifted(approximations[normal] / totals[normal, None], error, spend)
    cover = Cover(np.array(rays + doubtful), bases).placed(normal, len(totals))
    return cover._replace(kept=np.union1d(cover.kept, tiny)), len(rays)


def _sifted(points: np.ndarray, error: float, spend: Spend) -> tuple[list[int], list[int], np.ndarray]:
    """The points that seem extreme; those that only seem inside, given their `error`; and the basis of each point."""
    rays = list(dict.fromkeys([*points.argmax(axis=0), *points.argmin(axis=0)]))
    doubtful: list[int] = []
    bases = np.full(points.shape, -1, dtype=np.int32)
    remaining = np.random.default_rng(0).permutation(len(points))
    while len(remaining):
        report("pruning sets of potentials", len(points) - len(remaining), len(points))
        chunk, remaining = remaining[:_CHUNK], remaining[_CHUNK:]
        bases[chunk] = np.sort(_propose(points, chunk, remaining, rays, spend), axis=1)
        inside = _surely_inside(points, bases[chunk], points[chunk][:, :, None], error)[:, 0]
        doubtful += chunk[~inside & ~np.isin(chunk, rays)].tolist()
        if len(remaining) > _CHUNK:
            spend(len(remaining) * points.shape[1])
            remaining = _outside_common(points, bases, chunk[inside], remaining, error)
    return rays, doubtful, bases


def _outside_common(
    points: np.ndarray, bases: np.ndarray, placed: np.ndarray, remaining: np.ndarray, error: float
) -> np.ndarray:
    """Testing a point against a given simplex is far cheaper than finding one, and a few simplices hold most points.

    The remaining points that lie in a common simplex of the `placed` ones get its basis. The others are returned.
    """
    distinct, counts = np.unique(bases[placed], axis=0, return_counts=True)
    goals = points[remaining].T
    for rank in np.argsort(-counts):
        if counts[rank] * _TESTS_PER_SEARCH < _CHUNK:
            break
        outside = ~_surely_inside(points, distinct[rank, None], goals[None], error)[0]
        bases[remaining[~outside]] = distinct[rank]
        remaining, goals = remaining[outside], goals.compress(outside, axis=1)
    return remaining


def _spread(vectors: np.ndarray) -> np.ndarray:
    """Floats in [0, 1] that sum to 1 and have the convex relations of the rows' rays, however thin their cone is.

    Each entry is within _SPREAD_ERROR of the image of its ray under one invertible affine map.
    """
    dimension = vectors.shape[1]
    totals = vectors.sum(axis=1, keepdims=True)
    offsets = vectors * totals[0] - vectors[0] * totals
    offsets = (offsets / (totals * totals[0])).astype(float)[:, :-1]
    offsets -= offsets.min(axis=0)
    offsets /= np.maximum(offsets.max(axis=0), 1e-280) * dimension
    return np.column_stack([offsets, 1 - offsets.sum(axis=1)])


def _propose(points: np.ndarray, chunk: np.ndarray, remaining: np.ndarray, rays: list[int], spend: Spend) -> np.ndarray:
    """For each point of the chunk, the rays that seem to combine to it, padded with −1.

    It solves max Σx subject to Σ x·ray ≤ point, whose value is 1 inside the cone. For a point outside, the dual
    solution is a direction in which the furthest point is added to `rays` (Clarkson 1994).
    """
    dimension = points.shape[1]
    bases = np.full((len(chunk), dimension), -1)
    active = np.arange(len(chunk))
    inverse = np.tile(np.eye(dimension), (len(chunk), 1, 1))
    weights = points[chunk]
    proposed = bases.copy()
    candidates = np.concatenate([chunk, remaining[:_CANDIDATES]])
    candidate_points = points[candidates].T
    for _ in range(_MOST_PIVOTS):
        names = np.array([-1] * dimension + rays)
        spend(_EFFORT_OF_PIVOT + len(active) * (len(names) // 10 + 3 * dimension**2))
        columns = np.vstack([np.eye(dimension), points[names[dimension:]]])
        duals = np.einsum("ni,nij->nj", (bases >= 0).astype(float), inverse)
        gains = np.column_stack([-duals, np.ones(len(duals))]) @ np.vstack([columns.T, names >= 0])
        entering = gains.argmax(axis=1)
        rows = np.arange(len(active))
        stuck = gains[rows, entering] <= _TOLERANCE
        finished = (weights * (bases < 0)).sum(axis=1) <= _TOLERANCE
        if len(outside := np.flatnonzero(stuck & ~finished)[:_NEW_RAYS_AT_ONCE]):
            spend(len(outside) * len(candidates) // 10)
            furthest = candidates[(duals[outside] @ candidate_points).argmin(axis=1)]
            finished[outside] = np.isin(furthest, rays)
            rays += set(furthest.tolist()).difference(rays)
        moving = np.flatnonzero(~stuck & ~finished)
        direction = np.einsum("nij,nj->ni", inverse[moving], columns[entering[moving]])
        leaving = _pivot(inverse, weights, moving, direction)
        bases[moving, leaving] = names[entering[moving]]
        proposed[active[finished]] = bases[finished]
        active, bases, inverse, weights = (part[~finished] for part in (active, bases, inverse, weights))
        if not len(active):
            break
    return proposed


def _pivot(inverse: np.ndarray, weights: np.ndarray, moving: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Exchange one column in each moving basis, in place, and return the positions that were exchanged."""
    rows = np.arange(len(moving))
    room = np.where(direction > 1e-9, weights[moving] / np.maximum(direction, 1e-9), np.inf)
    leaving = room.argmin(axis=1)
    pivot = np.maximum(direction[rows, leaving], 1e-9)
    step = direction / pivot[:, None]
    step[rows, leaving] = 1 - 1 / pivot
    inverse[moving] -= step[:, :, None] * inverse[moving, leaving][:, None, :]
    weights[moving] = np.maximum(weights[moving] - step * weights[moving, leaving][:, None], 0)
    return leaving


def _surely_inside(points: np.ndarray, bases: np.ndarray, goals: np.ndarray, error: float) -> np.ndarray:
    """For each basis B and each column p of its goals, whether the true solution x of Bx = p is positive.

    For any R with ‖I − RB‖ ≤ 1/2, ‖x − Rp‖ ≤ 2‖R‖‖I − BR‖‖p‖ in the maximum norm, and ‖p‖ ≤ 1.
    """
    dimension = points.shape[1]
    identity = np.eye(dimension)
    matrices = points[bases].transpose(0, 2, 1)
    regular = (bases >= 0).all(axis=1) & (np.abs(np.linalg.det(matrices)) > 1e-200)
    matrices[~regular] = identity
    inverse = np.linalg.inv(matrices)
    # This covers the errors of the entries, and the rounding of a product with the inverse.
    slack = _norms(inverse) * dimension * (error + dimension * 2.0**-52)
    regular &= _norms(identity - inverse @ matrices) + slack < 0.25
    margin = 2 * _norms(inverse) * (_norms(identity - matrices @ inverse) + slack) + slack
    return (inverse @ goals).min(axis=1) > np.where(regular, margin, np.inf)[:, None]


def _norms(matrices: np.ndarray) -> np.ndarray:
    return np.abs(matrices).sum(axis=2).max(axis=1)


def _exactly_inside(vector: np.ndarray, rays: np.ndarray) -> bool:
    from flint import fmpz_mat

    reduced, denominator, rank = fmpz_mat([*rays.tolist(), vector.tolist()]).transpose().rref()
    # Each row's last entry is the weight of its pivot's ray, unless that entry is itself the pivot.
    rows = reduced.tolist()[:rank]
    return all(any(row[:-1]) and row[-1] * denominator >= 0 for row in rows)
