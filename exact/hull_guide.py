"""Floats that speed up questions about a large convex hull.

What is returned as separated or extreme is proved, by a bound on the rounding error. All else is only advice.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

_BLOCK_ENTRIES = 2**22
_NEGLIGIBLE = 1e-13


class HullGuide:
    def __init__(self, points: Sequence[Sequence[mpq]], box: Sequence[tuple[mpq, mpq]]) -> None:
        self._axes = [(low, 1 / (high - low) if high > low else mpq(0)) for low, high in box]
        self._points = np.array([self._in_unit_box(point) for point in points])
        self._centre = self._points.mean(axis=0)
        centred = self._points - self._centre
        spread, axes = np.linalg.svd(centred, full_matrices=len(points) < len(box))[1:]
        spread = np.pad(spread, (0, len(box) - len(spread)))
        # In these coordinates the points spread equally in all directions, and nearest points are found in few steps.
        self._whitening = axes.T / np.maximum(spread, 1e-5 * max(spread[0], 1))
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
        """The points that are proved to lie beyond all others in their own direction from the centre."""
        count, found = len(self._points), set()
        step = max(1, _BLOCK_ENTRIES // count)
        for start in range(0, count, step):
            indices = np.arange(start, min(start + step, count))
            directions = self._white[indices] @ self._whitening.T
            heights = directions @ self._points.T
            own = heights[indices - start, indices]
            heights[indices - start, indices] = -np.inf
            found.update(indices[own - heights.max(axis=1) > self._margin(directions)].tolist())
        return found

    def advise(self, point: Sequence[mpq], among: Sequence[bool]) -> tuple[list[mpq] | None, list[int]]:
        """A direction proved to separate a point of the box from the marked points, or None; and its nearest face."""
        position, marked = np.array(self._in_unit_box(point)), np.array(among)
        offset, face = _nearest_face(self._white, marked, (position - self._centre) @ self._whitening)
        direction = self._whitening @ -offset
        if not position @ direction - (self._points @ direction)[marked].max() > self._margin(direction):
            return None, face
        return [mpq(entry) * scale for entry, (_, scale) in zip(direction.tolist(), self._axes, strict=True)], face


def _nearest_face(points: np.ndarray, marked: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Wolfe's method (1976): a step from `target` to the hull of the marked points, and the points that it mixes.

    It stops early, once the step separates the target well.
    """
    face = np.flatnonzero(marked)[:1]
    weights = np.ones(1)
    barred = np.where(marked, 0, np.inf)
    for _ in range(20 * len(target) + 50):
        offset = weights @ points[face] - target
        heights = points @ offset - target @ offset + barred
        entering, distance = heights.argmin(), offset @ offset
        if heights[entering] > distance / 100 or distance < _NEGLIGIBLE**2 or entering in face:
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
