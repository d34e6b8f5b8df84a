"""Convex hulls by Carathéodory's theorem and plain elimination: a reference that shares no code with the product."""

import itertools

from gmpy2 import mpq


def unique_solution(rows):
    """The solution of an augmented system, or None unless there is exactly one."""
    rows = [list(map(mpq, row)) for row in rows]
    unknowns = len(rows[0]) - 1
    for column in range(unknowns):
        pivot = next((i for i in range(column, len(rows)) if rows[i][column]), None)
        if pivot is None:
            return None
        rows[column], rows[pivot] = rows[pivot], rows[column]
        lead = [entry / rows[column][column] for entry in rows[column]]
        rows = [[a - row[column] * b for a, b in zip(row, lead, strict=True)] for row in rows]
        rows[column] = lead
    return None if any(row[-1] for row in rows[unknowns:]) else tuple(row[-1] for row in rows[:unknowns])


def in_hull(point, points):
    for count in range(1, len(point) + 2):
        for subset in itertools.combinations(points, count):
            weights = unique_solution([*zip(*subset, point, strict=True), [1] * (count + 1)])
            if weights and min(weights) >= 0:
                return True
    return False


def vertices_of(coefficients, bounds):
    """The vertices of {distributions p : coefficients·p ≤ bounds}."""
    size = len(coefficients[0])
    cuts = [[*row, bound] for row, bound in zip(coefficients, bounds, strict=True)]
    cuts += [[-(i == j) for j in range(size)] + [0] for i in range(size)]
    corners = {unique_solution([*tight, [1] * (size + 1)]) for tight in itertools.combinations(cuts, size - 1)} - {None}
    return {p for p in corners if all(sum(a * x for a, x in zip(cut, p, strict=False)) <= cut[-1] for cut in cuts)}
