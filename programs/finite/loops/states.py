"""Numbering the states of a loop, and guessing those that come next."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from exactprob.programs.finite.columns import FIRST_CODE, Column, narrowest

_LONGEST_PERIOD = 256


def matrix_of(columns: Sequence[Column], rows: int) -> np.ndarray:
    """The rows side by side. A state with no variable has one 0."""
    matrix = np.zeros((rows, len(columns) or 1), narrowest(max((column.size for column in columns), default=0)))
    for place, column in enumerate(columns):
        matrix[:, place] = column.data
    return matrix


def keys_of_rows(matrix: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}").ravel().tolist()


class States:
    """Rows of entries, numbered in the order in which they were first met. Each is held as its bytes."""

    def __init__(self, variables: int) -> None:
        self._width = variables or 1
        self._type = narrowest(0)
        self._numbers: dict[bytes, int] = {}
        self._keys: list[bytes] = []

    def __len__(self) -> int:
        return len(self._keys)

    def matrix(self, start: int = 0) -> np.ndarray:
        return self._matrix_of(self._keys[start:])

    def _matrix_of(self, keys: Iterable[bytes]) -> np.ndarray:
        return np.frombuffer(b"".join(keys), self._type).reshape(-1, self._width)

    def _keys_of(self, matrix: np.ndarray) -> list[bytes]:
        if matrix.itemsize > self._type.itemsize:
            self._keys, self._type = keys_of_rows(self.matrix().astype(matrix.dtype)), matrix.dtype
            self._numbers = dict(zip(self._keys, itertools.count()))
        return keys_of_rows(matrix.astype(self._type, copy=False))

    def numbered(self, matrix: np.ndarray) -> np.ndarray:
        """Rows that are new get the next numbers."""
        keys = self._keys_of(matrix)
        fresh = list(dict.fromkeys(itertools.filterfalse(self._numbers.__contains__, keys)))
        self._numbers.update(zip(fresh, itertools.count(len(self._keys))))
        self._keys += fresh
        return np.fromiter(map(self._numbers.__getitem__, keys), np.intp, len(keys))

    def guesses(self, count: int) -> np.ndarray | None:
        """About so many new states that would follow, if the latest lie on some lines, which take turns."""
        recent = self.matrix(-4 * _LONGEST_PERIOD)[::-1].astype(np.int64)
        periods = np.arange(1, len(recent) // 4 + 1)
        is_even = (recent[0] - recent[periods] == recent[periods] - recent[2 * periods]).all(axis=1)
        for period in periods[is_even].tolist():
            rounds = recent[: min(len(recent) // period, 4 + 16 // period) * period].reshape(-1, period, self._width)
            shifts = rounds[:-1] - rounds[1:]
            # Only plain integers may be shifted, and they must stay that.
            stays_plain = (2 * count + 5) * Column.of(rounds[:, shifts[0] != 0]).size < FIRST_CODE
            if stays_plain and (shifts == shifts[0]).all():
                steps = np.arange(1, count // period + 2)[:, None, None]
                rows = Column.of((rounds[0] + steps * shifts[0])[:, ::-1].reshape(-1, self._width)).data
                keys = dict.fromkeys(self._keys_of(rows))
                return self._matrix_of(itertools.filterfalse(self._numbers.__contains__, keys))
        return None
