"""Operations on two independent integers that need not list all pairs.

    sum        P(A + B = k) = [xᵏ] E[x^A]·E[x^B]        one polynomial product
    maximum    P(max = k) = P(A = k)·P(B ≤ k) + P(A < k)·P(B = k)
    comparison P(B < a), P(B = a) and P(B > a) for each row, from the cumulative sums of B

Each costs O(n log n) operations on weights for tables of n rows.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from flint import fmpz_poly

from exactprob.programs.core.operators import Operator, computed
from exactprob.programs.finite.columns import FIRST_CODE, Column, grouped
from exactprob.programs.finite.dataflow import Compute, Wire
from exactprob.programs.finite.tables import Table, united
from exactprob.programs.finite.weights import Weights, multipliable

# Listing the pairs is quicker while there are at most so many to a row of the two tables.
MOST_PAIRS_PER_ROW = 6
MOST_LISTED_PAIRS = 2000
_MOST_DIRECT_PRODUCTS = 2**26


def combined(compute: Compute, dying: Collection[Wire], one: Table, other: Table) -> Table | None:
    """The product of two tables with the result of `compute` in place of the dying wires, if there is a rule."""
    pairs = one.rows * other.rows
    if pairs <= MOST_LISTED_PAIRS + MOST_PAIRS_PER_ROW * (one.rows + other.rows) or len(compute.inputs) != 2:
        return None
    for left, right in (one, other), (other, one):
        for first, second in compute.inputs, compute.inputs[::-1]:
            if first in left.columns and list(right.columns) == [second] and second in dying:
                if max(left.columns[first].size, right.columns[second].size) >= FIRST_CODE // 4:
                    return None
                if (table := _by_rule(compute, left, first, first in dying, right.merged(), second)) is not None:
                    return table
    return None


def _by_rule(compute: Compute, left: Table, first: Wire, dies: bool, right: Table, second: Wire) -> Table | None:
    operator, result = compute.operator, compute.outputs[0]
    rest = [wire for wire in left.columns if wire is not first or not dies]
    if operator in ("<", "<=", "==", "!="):
        sign = 1 if compute.operands[0] is first else -1
        below, through, total = _cumulative(right, second, left.columns[first])
        if below is None:
            return None
        truths = [computed(operator, sign * order, 0) for order in (1, 0, -1)]
        shares = below, through - below, total - through
        parts = []
        for truth in 0, 1:
            share = sum(own for own, holds in zip(shares, truths, strict=True) if holds == truth)
            table = left.only(rest)
            table.columns[result] = Column.constant(truth, left.rows)
            parts.append(_weighed(table, right.weights.holding(np.asarray(share))))
        return united(parts)
    if not dies:
        return None
    if operator == "+":
        return _sum(left, first, right, second, result)
    if operator in ("min", "max") and not rest:
        return _extreme(operator, left.merged(), first, right, second, result)
    return None


def _cumulative(table: Table, wire: Wire, at: Column) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The weight of a sorted table below each value, up to it, and in all. None for balls, which must not cancel."""
    sums = np.concatenate([[0], table.weights.summable().data.cumsum()])
    values = table.columns[wire].data.astype(np.int64)
    below, through = (sums.take(values.searchsorted(at.data, side)) for side in ("left", "right"))
    return None if table.weights.are_balls else below, through, sums[-1:]


def _weighed(table: Table, factors: Weights) -> Table:
    rows = factors.data.nonzero()[0]
    table = table.taken(rows)
    return Table(table.columns, table.weights.times(factors.taken(rows)))


def _extreme(operator: Operator, left: Table, first: Wire, right: Table, second: Wire, result: Wire) -> Table | None:
    parts = []
    for table, wire, rival, its, wins_ties in (left, first, right, second, True), (right, second, left, first, False):
        below, through, total = _cumulative(rival, its, table.columns[wire])
        if below is None:
            return None
        beaten = (through if wins_ties else below) if operator == "max" else total - (below if wins_ties else through)
        parts.append(_weighed(Table({result: table.columns[wire]}, table.weights), rival.weights.holding(beaten)))
    return united(parts)


def _sum(left: Table, first: Wire, right: Table, second: Wire, result: Wire) -> Table | None:
    """The other columns of the left are packed into the exponent too, far enough apart that they do not mix."""
    if left.weights.are_balls or right.weights.are_balls:
        return None
    left = left.merged()
    rest = [wire for wire in left.columns if wire is not first]
    places, count, distinct = grouped([left.columns[wire] for wire in rest], left.rows)
    one, other = Column.of(left.columns[first].data), Column.of(right.columns[second].data)
    exponents = [column.data.astype(np.int64) - column.low for column in (one, other)]
    step = int(np.gcd.reduce(np.concatenate(exponents))) or 1
    stride = (one.high - one.low + other.high - other.low) // step + 1
    if count * stride * MOST_PAIRS_PER_ROW > left.rows * right.rows:
        return None
    one_weights, other_weights = multipliable(left.weights, right.weights, right.rows)
    product = _convolution(
        _scattered(places * stride + exponents[0] // step, one_weights.data),
        _scattered(exponents[1] // step, other_weights.data),
    )
    powers = product.nonzero()[0]
    columns = {wire: column.taken(powers // stride) for wire, column in zip(rest, distinct, strict=True)}
    columns[result] = Column.of(powers % stride * step + (one.low + other.low))
    return Table(columns, Weights(product.take(powers), left.weights.scale * right.weights.scale))


def _scattered(places: np.ndarray, entries: np.ndarray) -> np.ndarray:
    dense = np.zeros(int(places.max()) + 1, entries.dtype)
    dense[places] = entries
    return dense


def _convolution(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if left.dtype.kind == "i" and len(left) * len(right) <= _MOST_DIRECT_PRODUCTS:
        return np.convolve(left, right)
    product = fmpz_poly(list(map(int, left.tolist()))) * fmpz_poly(list(map(int, right.tolist())))
    return np.fromiter(map(int, product.coeffs()), left.dtype, product.length())
