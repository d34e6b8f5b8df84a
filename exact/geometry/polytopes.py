"""Exact polytopes: extreme points, membership with a separating inequality, and vertices ↔ inequalities.

Points are tuples of rationals. Polytopes may be flat, or a single point.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from gmpy2 import mpq, mpz

from exactprob.exact.geometry.vectors import check_dimension, dot, integer_multiple
from exactprob.support import progress
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_POLYTOPE_DIMENSION, MAX_POLYTOPE_RAYS

if TYPE_CHECKING:
    from flint import fmpz_mat

    from exactprob.exact.geometry.hull_guide import HullGuide

Point = tuple[mpq, ...]

# Below this many coordinates in all, the exact simplex method is quicker than NumPy's advice.
_GUIDED_SIZE = 300


class Inequality(NamedTuple):
    """coefficients·x ≤ bound"""

    coefficients: Point
    bound: mpq

    def opposite(self) -> Inequality:
        return Inequality(tuple(-entry for entry in self.coefficients), -self.bound)


class Hull:
    """The convex hull of at least one point. Build it once to ask about many points.

    In a large hull floats propose each answer, which is then proved; the exact simplex method settles the rest.
    """

    def __init__(self, points: Iterable[Point]) -> None:
        self._known = dict.fromkeys(points)
        self.points = list(self._known)

    def separate(self, point: Point) -> Inequality | None:
        """An inequality that all of the hull satisfies and `point` violates, or None if the point is inside.

        >>> Hull([(mpq(0), mpq(0)), (mpq(1), mpq(1))]).separate((mpq(2), mpq(2)))
        Inequality(coefficients=(mpq(1,1), mpq(0,1)), bound=mpq(1,1))
        """
        if point in self._known:
            return None
        direction = self._direction_out_of_box(point) or self._direction(point, bytearray([True]) * len(self.points))
        if direction is None:
            return None
        coefficients = tuple(map(mpq, direction))
        return Inequality(coefficients, max(dot(coefficients, other) for other in self.points))

    def extreme_points(self) -> list[Point]:
        """The points that are no mixture of the others, in their given order."""
        count = len(self.points)
        if count <= 2:
            return self.points
        doubtful = set(range(count)) - self._extreme_in_a_coordinate()
        if not doubtful or (count <= len(self._columns[0]) and _matrix(self._columns).rank() == count):
            return self.points
        if self._guide:
            doubtful -= self._guide.plainly_extreme()
        kept = bytearray([True]) * count
        for done, index in enumerate(sorted(doubtful)):
            progress.report("removing redundant points", done, len(doubtful))
            kept[index] = False
            kept[index] = self._direction(self.points[index], kept) is not None
        return list(compress(self.points, kept))

    @cached_property
    def _box(self) -> list[tuple[mpq, mpq]]:
        return [(min(values), max(values)) for values in zip(*self.points, strict=True)]

    @cached_property
    def _columns(self) -> list[list[mpz]]:
        return [_homogeneous(point) for point in self.points]

    @cached_property
    def _guide(self) -> HullGuide | None:
        if len(self.points) * len(self.points[0]) < _GUIDED_SIZE:
            return None
        from exactprob.exact.geometry.hull_guide import HullGuide

        return HullGuide(self.points, self._box)

    def _extreme_in_a_coordinate(self) -> set[int]:
        """Among the points that share the least or greatest value of a coordinate, the first in order is extreme."""
        order = sorted(range(len(self.points)), key=self.points.__getitem__)
        coordinates = zip(*(self.points[index] for index in order), strict=True)
        return {order[values.index(end)] for values, ends in zip(coordinates, self._box, strict=True) for end in ends}

    def _direction_out_of_box(self, point: Point) -> list[int] | None:
        for axis, (value, (low, high)) in enumerate(zip(point, self._box, strict=True)):
            if not low <= value <= high:
                return [(1 if value > high else -1) * (i == axis) for i in range(len(point))]
        return None

    def _direction(self, point: Point, among: bytearray) -> Sequence[mpq] | None:
        """A direction in which `point` lies beyond all the points marked in `among`, or None if it is in their hull."""
        target = _homogeneous(point)
        if self._guide:
            direction, working = self._guide.advise(point, among)
            if direction is not None:
                return direction
            if _is_plain_combination([self._columns[index] for index in working], target):
                return None
        else:
            working = list(compress(range(len(among)), among))
        from exactprob.exact.geometry.simplex import farkas_certificate

        # Column generation: solve over the working points, and bring in those that the certificate overlooks.
        while certificate := farkas_certificate([self._columns[index] for index in working], target):
            excess = {i: dot(certificate, self._columns[i]) for i in compress(range(len(among)), among)}
            overlooked = sorted((i for i in excess if excess[i] > 0), key=excess.__getitem__)
            if not overlooked:
                return certificate[:-1]
            working += overlooked[-len(target) :]
        return None


def extreme_points(points: Iterable[Point]) -> list[Point]:
    """The distinct points that are no mixture of the others, in their given order."""
    return Hull(points).extreme_points()


def _homogeneous(point: Point) -> list[mpz]:
    return integer_multiple((*point, mpq(1)))


def _matrix(rows: Iterable[Iterable[mpz]]) -> fmpz_mat:
    from flint import fmpz_mat

    return fmpz_mat([list(map(int, row)) for row in rows])


def _reduced(columns: Sequence[Sequence[mpz]]) -> list[list[mpz]]:
    """The non-zero rows of the reduced row echelon form of a matrix, times a positive number."""
    echelon, scale, rank = _matrix(columns).transpose().rref()
    sign = 1 if scale > 0 else -1
    return [[mpz(sign * int(entry)) for entry in row] for row in echelon.tolist()[:rank]]


def _is_plain_combination(columns: list[list[mpz]], target: list[mpz]) -> bool:
    """Whether elimination alone writes `target` as a non-negative combination of `columns`."""
    return all(row[-1] >= 0 and any(row[:-1]) for row in _reduced([*columns, target]))


def facets(points: Iterable[Point]) -> tuple[list[Inequality], list[Inequality]]:
    """(equalities, inequalities) that describe the convex hull of some points, with none redundant.

    An inequality is fixed by its slacks at an affine basis of the points. These are non-negative, and the slack at
    any other point is linear in them, so the facets are the rays of a cone in the positive orthant.
    """
    columns = [_homogeneous(point) for point in dict.fromkeys(points)]
    count, size = len(columns), len(columns[0])
    check_dimension(size)
    rows = _reduced([*columns, *([mpz(i == j) for i in range(size)] for j in range(size))])
    basis = [row for row in rows if any(row[:count])]
    equalities = [_from_slack(row[count:]) for row in rows[len(basis) :]]
    if len(basis) == 1:
        return equalities, []
    coordinates = list(zip(*basis, strict=True))
    rays = orthant_rays(coordinates[:count], len(basis))
    return equalities, [_from_slack([dot(ray, column) for column in coordinates[count:]]) for ray in rays]


def _from_slack(slack: Sequence[mpz]) -> Inequality:
    """The inequality slack·(x, 1) ≥ 0."""
    *linear, constant = integer_multiple(slack)
    return Inequality(tuple(mpq(-entry) for entry in linear), mpq(constant))


def orthant_rays(cuts: Iterable[Sequence[mpq]], size: int, most: int = MAX_POLYTOPE_RAYS) -> list[list[mpz]]:
    """The extreme rays of {x ≥ 0 : cut·x ≥ 0 for each cut}, by double description (Motzkin et al. 1953).

    Each ray carries a bit for each constraint that it meets with equality. Two rays are adjacent
    when no third ray meets all the constraints that they share.
    """
    check_dimension(size)
    most = min(most, MAX_POLYTOPE_RAYS, MAX_POLYTOPE_DIMENSION**2 * 4 // size)
    rays = [[mpz(i == j) for j in range(size)] for i in range(size)]
    tight = [(1 << size) - 1 - (1 << i) for i in range(size)]
    bit = 1 << size
    for cut in map(integer_multiple, cuts):
        slacks = [dot(cut, ray) for ray in rays]
        outside = [i for i, slack in enumerate(slacks) if slack < 0]
        if not outside:
            continue
        inside = [i for i, slack in enumerate(slacks) if slack > 0]
        new_rays = [ray for ray, slack in zip(rays, slacks, strict=True) if slack >= 0]
        new_tight = [bits if slack else bits | bit for bits, slack in zip(tight, slacks, strict=True) if slack >= 0]
        for out in outside:
            progress.report("converting a polytope")
            near = [i for i, bits in enumerate(tight) if i != out and (bits & tight[out]).bit_count() >= size - 2]
            for i in set(near).intersection(inside):
                shared = tight[i] & tight[out]
                if not any(other != i and tight[other] & shared == shared for other in near):
                    crossing = [slacks[i] * b - slacks[out] * a for a, b in zip(rays[i], rays[out], strict=True)]
                    new_rays.append(integer_multiple(crossing))
                    new_tight.append(shared | bit)
            if len(new_rays) > most:
                raise LimitError(f"converting a polytope needs over {most:,} vertices or facets, the limit")
        rays, tight, bit = new_rays, new_tight, bit << 1
    return rays
