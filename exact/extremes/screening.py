"""The corners at which a multilinear polynomial may be least, found in floats with a proved bound on their error."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mpoly

from exactprob.support.progress import report

_MOST_CANDIDATES = 64
_VALUES_A_BLOCK = 2**21
# With ends up to this size and coefficients up to 1, nothing overflows, and all underflows together stay below _TINY.
_LARGEST_END = 2**10
_TINY = 1e-200
_NEGLIGIBLE = 1e-14


def likely_corners(
    polynomial: fmpq_mpoly, used: Sequence[int], ranges: Sequence[tuple[fmpq, fmpq]]
) -> list[dict[int, fmpq]] | None:
    """A few corners that include a least one, or None if floats cannot narrow them down.

    Cost: one matrix product that gives all 2ⁿ values, from the values of the monomials in each half of the variables.
    """
    if max(abs(end) for index in used for end in ranges[index]) > _LARGEST_END:
        return None
    ends = np.array([[float(end) for end in ranges[index]] for index in used])
    exact, split = polynomial.coeffs(), len(used) // 2
    scale = max(map(abs, exact))
    coefficients = np.array([float(own / scale) for own in exact])
    powers = np.array([[bool(power) for power in own] for own in polynomial.monoms()])[:, used]
    left, rows = _monomials(powers[:, :split], ends[:split])
    right, columns = _monomials(powers[:, split:], ends[split:])
    matrix = np.zeros((left.shape[1], right.shape[1]))
    matrix[rows, columns] = coefficients
    # A network's polynomial has a low rank across the split. What the short factors miss goes into the margin.
    first, sizes, second = np.linalg.svd(matrix, full_matrices=False)
    rank = np.count_nonzero(sizes > sizes[0] * _NEGLIGIBLE)
    first, second = first[:, :rank] * sizes[:rank], second[:rank]
    # Each term passes through at most this many roundings, in whatever order the sums are taken.
    slip = (4 * len(used) + sum(matrix.shape) + 2 * rank + 8) * sys.float_info.epsilon
    errors = np.abs(matrix - first @ second) + slip * (np.abs(matrix) + np.abs(first) @ np.abs(second))
    margin = 4 * np.abs(left).max(axis=0) @ errors @ np.abs(right).max(axis=0) + _TINY
    partial, right, height = left @ first, right @ second.T, max(1, _VALUES_A_BLOCK // len(right))
    lows = []
    for start in range(0, len(partial), height):
        report("searching the corners of the ranges", start, len(partial))
        lows.append((partial[start : start + height] @ right.T).min(axis=1))
    least = np.concatenate(lows)
    near = np.flatnonzero(least <= least.min() + margin)
    if len(near) > _MOST_CANDIDATES:
        return None
    found = np.argwhere(partial[near] @ right.T <= least.min() + margin)
    masks = [int(near[row]) | int(column) << split for row, column in found[: _MOST_CANDIDATES + 1]]
    corners = [{index: ranges[index][mask >> bit & 1] for bit, index in enumerate(used)} for mask in masks]
    return corners if len(corners) <= _MOST_CANDIDATES else None


def _monomials(powers: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value of each distinct monomial at each corner, and which of them each term has."""
    masks, positions = np.unique(powers @ (1 << np.arange(len(ends))), return_inverse=True)
    values = np.ones((1, len(masks)))
    for bit, pair in enumerate(ends):
        values = np.concatenate([values * np.where(masks >> bit & 1, end, 1.0) for end in pair])
    return values, positions
