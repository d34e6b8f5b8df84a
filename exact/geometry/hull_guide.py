"""Floats that speed up questions about a large convex hull.

What is returned as separated or extreme is proved, by a bound on the rounding error. All else is only advice.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactprob.support import progress

_BLOCK_ENTRIES = 2**20
_MOST_GRADIENT_STEPS = 50
_NEGLIGIBLE = 1e-11


class HullGuide:
    def __init__(self, points: Sequence[Sequence[mpq]], box: Sequence[tuple[mpq, mpq]]) -> None:
        self._axes = [(low, 1 / (high - low) if high > low else mpq(0)) for low, high in box]
        self._points = np.array([self._in_unit_box(point) for point in points])
        self._centre = self._points.mean(axis=0)
        centred = self._points - self._centre
        spread, self._span = np.linalg.svd(centred, full_matrices=False)[1:]
        # In these coordinates the points spread equally in all directions, and nearest points are found in few steps.
        self._whitening = self._span.T / np.maximum(spread, 1e-5 * max(spread[0], 1))
        self._white = centred @ self._whitening

    def _in_unit_box(self, point: Sequence[mpq]) -> list[float]:
        return [float((value - low) * scale) for value, (low, scale) in zip(point, self._axes, strict=True)]

    def _margin(self, directions: np.ndarray) -> np.ndarray:
        """More than the error in a difference of two products of a direction with points of the unit box.

        A float product of length d errs by at most about (d + 2)·2⁻⁵³·‖direction‖₁, conversion included,
        in any order of summation (Higham 2002, section 3.1). The constant covers underflow.
        """
        return (len(self._axes) + 4) * 2.0**-50 * np.abs(directions).sum(axis=-1) + 1e-290

    def plainly_extreme(self) -> set[int]:
        """Points that are proved extreme, by directions that are searched for many points at once."""
        count, found = len(self._points), set()
        step = max(1, _BLOCK_ENTRIES // count)
        for start in range(0, count, step):
            indices = np.arange(start, min(start + step, count))
            with np.errstate(all="ignore"):
                directions = _outward_directions(self._white, indices) @ self._whitening.T
                heights = directions @ self._points.T
                own = heights[indices - start, indices]
                heights[indices - start, indices] = -np.inf
                found.update(indices[own - heights.max(axis=1) > self._margin(directions)].tolist())
        return found

    def advise(self, point: Sequence[mpq], among: bytearray) -> tuple[list[mpq] | None, list[int]]:
        """A direction proved to separate a point of the box from the marked points, or None; and its nearest face."""
        position, marked = np.array(self._in_unit_box(point)), np.frombuffer(among, bool)
        centred = position - self._centre
        offset, face = _nearest_face(self._white, marked, centred @ self._whitening)
        # With fewer points than coordinates, the point may also stand off the space that they span.
        for direction in self._whitening @ -offset, centred - self._span @ centred @ self._span:
            gap = position @ direction - (self._points @ direction).max(where=marked, initial=-np.inf)
            if gap > self._margin(direction):
                return [mpq(x) * scale for x, (_, scale) in zip(direction.tolist(), self._axes, strict=True)], face
        return None, face


def _outward_directions(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """For each chosen point p, a try at a direction d with (q − p)·d < 0 for every other point q.

    Conjugate gradients lower Σ max(0, 1 + (q − p)·d)² for all of them together, and drop each p once it succeeds.
    """
    directions = np.zeros((len(indices), points.shape[1]))
    active, heights = np.arange(len(indices)), np.zeros((len(indices), len(points)))
    search, previous = np.zeros_like(directions), np.ones_like(directions)
    for _ in range(min(points.shape[1], _MOST_GRADIENT_STEPS)):
        progress.report("removing redundant points")
        excess = np.maximum(heights + 1, 0)
        excess[np.arange(len(active)), indices[active]] = 0
        if not (unsettled := excess.max(axis=1) > 0.99).any():
            break
        active, heights, excess, search, previous = (
            each[unsettled] for each in (active, heights, excess, search, previous)
        )
        gradient = excess @ points - excess.sum(axis=1, keepdims=True) * points[indices[active]]
        memory = np.vecdot(gradient, gradient - previous) / np.vecdot(previous, previous)
        search, previous = np.maximum(memory, 0)[:, None] * search - gradient, gradient
        slopes = search @ points.T - np.vecdot(search, points[indices[active]])[:, None]
        lengths = (-np.vecdot(gradient, search) / np.vecdot(slopes, slopes * (excess > 0)))[:, None]
        heights += lengths * slopes
        directions[active] += lengths * search
    # Directions of bounded length cannot overflow in the proof.
    return directions / np.abs(directions).max(axis=1, keepdims=True)


def _nearest_face(points: np.ndarray, marked: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Wolfe's method (1976): a step from `target` to the hull of the marked points, and the points that it mixes.

    It stops early, once the step separates the target well.
    """
    face = np.flatnonzero(marked)[:1]
    weights = np.ones(1)
    barred, distance = np.where(marked, 0, np.inf), np.inf
    for _ in range(20 * len(target) + 50):
        offset = weights @ points[face] - target
        heights = points @ offset - target @ offset + barred
        entering, before, distance = heights.argmin(), distance, offset @ offset
        if heights[entering] > distance / 100 or not _NEGLIGIBLE**2 < distance < before or entering in face:
            break
        try:
            face, weights = _descend(points, target, np.append(face, entering), np.append(weights, 0))
        except np.linalg.LinAlgError:
            break
    return offset, face.tolist()


def _descend(
    points: np.ndarray, target: np.ndarray, face: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move to the point of a face's affine hull that is nearest the target, dropping points whose weight runs out."""
    while True:
        offsets = points[face] - target
        best = np.linalg.solve(offsets @ offsets.T + 1, np.ones(len(face)))
        best /= best.sum()
        falling = np.flatnonzero(best < 0)
        if not len(falling):
            return face, best
        steps = weights[falling] / (weights[falling] - best[falling])
        weights = np.maximum(weights + steps.min() * (best - weights), 0)
        face, weights = np.delete(face, falling[steps.argmin()]), np.delete(weights, falling[steps.argmin()])
