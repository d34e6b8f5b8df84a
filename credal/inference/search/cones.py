"""Dropping the vectors that are non-negative combinations of others.

A float simplex method, run on many vectors at once, proposes each combination. A vector is dropped only when an error
bound or integer arithmetic confirms it. Keeping a vector is always safe.
"""

from __future__ import annotations

import numpy as np
from flint import fmpz_mat

from exactprob.exact.progress import report

_TOLERANCE = 1e-11
_ENTRY_ERROR = 2.0**-48
_CHUNK = 1024
_NEW_RAYS_AT_ONCE = 48
_MOST_PIVOTS = 400


def spanning_rays(vectors: np.ndarray, most: int) -> np.ndarray | None:
    """The indices of few rows whose cone holds all the rows, or None if that takes more than `most`.

    The rows are non-negative, none is zero, and they hold integers, rationals or floats.
    """
    count, dimension = vectors.shape
    points = _spread(vectors)
    rays = list(dict.fromkeys([*points.argmax(axis=0), *points.argmin(axis=0)]))
    unconfirmed: list[int] = []
    order = np.random.default_rng(0).permutation(count)
    for start in range(0, count, _CHUNK):
        report("pruning sets of potentials", start, count)
        chunk = order[start : start + _CHUNK]
        bases = _propose(points, chunk, rays)
        doubtful = ~np.isin(chunk, rays) & ~_surely_inside(points, chunk, bases)
        for index, basis in zip(chunk[doubtful], bases[doubtful], strict=True):
            if vectors.dtype == object and not _exactly_inside(vectors[index], vectors[basis[basis >= 0]]):
                unconfirmed.append(index)
        if len(rays) + len(unconfirmed) > most:
            return None
    return np.array(sorted(rays + unconfirmed))


def _spread(vectors: np.ndarray) -> np.ndarray:
    """Floats in [0, 1] that sum to 1 and have the convex relations of the rows' rays, however thin their cone is.

    Each entry is within _ENTRY_ERROR of the image of its ray under one invertible affine map.
    """
    dimension = vectors.shape[1]
    totals = vectors.sum(axis=1, keepdims=True)
    offsets = vectors * totals[0] - vectors[0] * totals
    offsets = (offsets / (totals * totals[0])).astype(float)[:, :-1]
    offsets -= offsets.min(axis=0)
    offsets /= np.maximum(offsets.max(axis=0), 1e-280) * dimension
    return np.column_stack([offsets, 1 - offsets.sum(axis=1)])


def _propose(points: np.ndarray, chunk: np.ndarray, rays: list[int]) -> np.ndarray:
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
    for _ in range(_MOST_PIVOTS):
        names = np.array([-1] * dimension + rays)
        columns = np.vstack([np.eye(dimension), points[rays]])
        duals = np.einsum("ni,nij->nj", (bases >= 0).astype(float), inverse)
        gains = (names >= 0) - duals @ columns.T
        entering = gains.argmax(axis=1)
        rows = np.arange(len(active))
        stuck = gains[rows, entering] <= _TOLERANCE
        finished = (weights * (bases < 0)).sum(axis=1) <= _TOLERANCE
        if len(outside := np.flatnonzero(stuck & ~finished)[:_NEW_RAYS_AT_ONCE]):
            furthest = (duals[outside] @ points.T).argmin(axis=1)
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


def _surely_inside(points: np.ndarray, chunk: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Whether the true solution x of Bx = p is positive, given floats near B and p.

    For any R with ‖I − RB‖ ≤ 1/2, the error of an estimate y is at most 2‖R‖‖p − By‖ in the maximum norm.
    """
    dimension = points.shape[1]
    error = _ENTRY_ERROR * dimension**2
    matrices = points[bases].transpose(0, 2, 1)
    regular = (bases >= 0).all(axis=1) & (np.abs(np.linalg.det(matrices)) > 1e-200)
    matrices[~regular] = np.eye(dimension)
    inverse = np.linalg.inv(matrices)
    norm = np.abs(inverse).sum(axis=2).max(axis=1)
    defect = np.abs(np.eye(dimension) - inverse @ matrices).sum(axis=2).max(axis=1) + norm * error
    goals = points[chunk][:, :, None]
    estimate = inverse @ goals
    residual = np.abs(goals - matrices @ estimate).max(axis=(1, 2)) + error * (1 + np.abs(estimate).sum(axis=(1, 2)))
    return regular & (defect < 0.25) & (estimate.min(axis=(1, 2)) > 2 * norm * residual)


def _exactly_inside(vector: np.ndarray, rays: np.ndarray) -> bool:
    reduced, denominator, rank = fmpz_mat([*rays.tolist(), vector.tolist()]).transpose().rref()
    # Each row's last entry is the weight of its pivot's ray, unless that entry is itself the pivot.
    rows = reduced.tolist()[:rank]
    return all(any(row[:-1]) and row[-1] * denominator >= 0 for row in rows)
