"""Dense tables for variable elimination: NumPy arrays of floats, of exact objects or of Booleans.

An array has an axis for each variable of its scope, after a first axis that is a batch of independent problems. That
has length 1 in a table that all share.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from exactprob.exact.elimination.plan import Step

_LARGEST_DIRECT_PRODUCT = 1000
_PRODUCTS_AT_ONCE = 2**20


class DenseAlgebra:
    """Sum-product and max-product, in the arithmetic of the entries. For Booleans both are "or" and "and"."""

    def __init__(self, sizes: Mapping[int, int], dtype: DTypeLike) -> None:
        self.one = np.ones(1, dtype=dtype)
        self._sizes = sizes
        self._matrix_products: dict[Step, _MatrixProduct] = {}

    def product(self, left: np.ndarray, right: np.ndarray, step: Step) -> np.ndarray:
        one, other, result, cost, maximises = step
        if left is self.one and other == result:
            return right
        if cost * len(left) <= _LARGEST_DIRECT_PRODUCT >= cost * len(right) and not maximises:
            label = (one + other).index
            return np.einsum(
                left, [..., *map(label, one)], right, [..., *map(label, other)], [..., *map(label, result)]
            )
        if step not in self._matrix_products:
            self._matrix_products[step] = _MatrixProduct(step, self._sizes)
        return self._matrix_products[step](left, right)

    def argmax(self, left: np.ndarray, right: np.ndarray, step: Step, states: Mapping[int, int]) -> dict[int, int]:
        """For the first problem of the batch."""
        free = [variable for variable in dict.fromkeys(step.left + step.right) if variable not in states]
        if not free:
            return {}

        def over_free(table: np.ndarray, scope: Sequence[int]) -> np.ndarray:
            sliced = table[(slice(1), *(states.get(variable, slice(None)) for variable in scope))]
            own = [variable for variable in scope if variable not in states]
            arranged = sliced.transpose(_axes(own, (variable for variable in free if variable in own)))
            return arranged.reshape([self._sizes[variable] if variable in own else 1 for variable in free])

        products = over_free(left, step.left) * over_free(right, step.right)
        return dict(zip(free, map(int, np.unravel_index(products.argmax(), products.shape)), strict=True))


class RescaledAlgebra(DenseAlgebra):
    """Floats that are scaled up before they can underflow and down before they can overflow. Only ratios count."""

    def product(self, left: np.ndarray, right: np.ndarray, step: Step) -> np.ndarray:
        table = DenseAlgebra.product(self, left, right, step)
        if len(table) == 1 and 1e-20 < abs(table.item(0)) < 1e20:
            return table
        return table / np.abs(table).max(axis=tuple(range(1, table.ndim)), keepdims=True, initial=1e-300)


class _MatrixProduct:
    """A step as a stack of matrix products."""

    def __init__(self, step: Step, sizes: Mapping[int, int]) -> None:
        self.plus = np.maximum if step.maximises else np.add
        left = [v for v in step.left if v in step.right or v in step.result]
        right = [v for v in step.right if v in step.left or v in step.result]
        self.lone_left = tuple([axis for axis, v in enumerate(step.left, 1) if v not in left])
        self.lone_right = tuple([axis for axis, v in enumerate(step.right, 1) if v not in right])
        shared = [v for v in left if v in right and v in step.result]
        summed = [v for v in left if v not in step.result]
        only_left = [v for v in left if v not in right]
        only_right = [v for v in right if v not in left]
        groups = shared, summed, only_left, only_right
        stack, inner, rows, columns = [math.prod(map(sizes.__getitem__, group)) for group in groups]
        self.left_axes = _axes(left, shared + only_left + summed)
        self.left_shape = -1, stack, rows, inner
        self.right_axes = _axes(right, shared + only_right + summed)
        self.right_shape = -1, stack, columns, inner
        made = shared + only_left + only_right
        self.shape = [-1, *(sizes[v] for v in made)]
        self.axes = _axes(made, step.result)
        self.multiply = np.multiply if not summed else _max_times if step.maximises else _plus_times

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if self.lone_left:
            left = self.plus.reduce(left, axis=self.lone_left, dtype=left.dtype)
        if self.lone_right:
            right = self.plus.reduce(right, axis=self.lone_right, dtype=right.dtype)
        product = self.multiply(
            left.transpose(self.left_axes).reshape(self.left_shape),
            right.transpose(self.right_axes).reshape(self.right_shape).swapaxes(2, 3),
        )
        return product.reshape(self.shape).transpose(self.axes)


def _plus_times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if left.dtype.char != "g":
        return left @ right
    # Long doubles have no BLAS, and NumPy's own loop is quicker along rows that lie together.
    return np.vecdot(left[..., None, :], right.swapaxes(2, 3)[..., None, :, :])


def _max_times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix product with max for +, in blocks of the inner axis so that all products are never held at once."""
    inner = left.shape[-1]
    block = max(1, _PRODUCTS_AT_ONCE * inner // (left.size * right.shape[-1]))
    best = left[..., :1] * right[..., :1, :]
    for start in range(1, inner, block):
        products = left[..., start : start + block, None] * right[..., None, start : start + block, :]
        best = np.maximum(best, products.max(axis=-2))
    return best


def _axes(scope: Sequence[int], arranged: Iterable[int]) -> list[int]:
    return [0, *[scope.index(variable) + 1 for variable in arranged]]
