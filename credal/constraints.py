"""Sets of distributions by their constraints, over which a linear function is minimised without listing vertices."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.credal.limits import MAX_SET_VERTICES, MAX_TABLE_ENTRIES
from exactprob.exact.geometry.polytopes import Point, orthant_rays
from exactprob.exact.geometry.vectors import Rational, dot
from exactprob.support import progress
from exactprob.support.errors import LimitError

if TYPE_CHECKING:
    from exactprob.exact.geometry.simplex import LinearProgram

ZERO, ONE = mpq(0), mpq(1)


@dataclass(frozen=True)
class Intervals:
    """The distributions between `lower` and `upper`, each of whose ends some distribution reaches."""

    lower: Point
    upper: Point

    @classmethod
    def tightened(cls, low: Sequence[mpq], high: Sequence[mpq]) -> Intervals:
        """From bounds that allow at least one distribution."""
        spare, excess = 1 - sum(low), sum(high) - 1
        pairs = list(zip(low, high, strict=True))
        return cls(tuple(max(a, b - excess) for a, b in pairs), tuple(min(b, a + spare) for a, b in pairs))

    @property
    def size(self) -> int:
        return len(self.lower)

    def least(self, costs: Sequence[Rational]) -> Point:
        """A vertex with the least Σ pᵢ·costᵢ: from `lower`, spare mass goes to the cheapest first. Cost: O(n log n)."""
        point, spare = list(self.lower), self._spare
        for state in sorted(range(self.size), key=costs.__getitem__):
            if (room := self.upper[state] - point[state]) >= spare:
                point[state] += spare
                break
            point[state], spare = self.upper[state], spare - room
        return tuple(point)

    @cached_property
    def _spare(self) -> mpq:
        return 1 - sum(self.lower)

    def vertices(self, most: int = MAX_SET_VERTICES) -> list[Point]:
        return sorted(interval_vertices(self.lower, self.upper, most))

    def inequalities(self) -> Inequalities:
        units = [tuple(mpq(i == j) for j in range(self.size)) for i in range(self.size)]
        below = [(tuple(-entry for entry in unit), -end) for unit, end in zip(units, self.lower, strict=True) if end]
        above = [(unit, end) for unit, end in zip(units, self.upper, strict=True) if end < 1]
        rows, bounds = zip(*(below + above or [((ZERO,) * self.size, ZERO)]), strict=True)
        return Inequalities(rows, bounds)

    def admits(self, distribution: Point) -> bool:
        return all(a <= p <= b for a, p, b in zip(self.lower, distribution, self.upper, strict=True))


@dataclass(frozen=True)
class Inequalities:
    """The distributions p with row·p ≤ bound for each row."""

    rows: tuple[Point, ...]
    bounds: Point

    @property
    def size(self) -> int:
        return len(self.rows[0])

    @property
    def is_empty(self) -> bool:
        return not self._latest[0].is_feasible

    @cached_property
    def _latest(self) -> list[LinearProgram]:
        """The program at the basis where it last ended. Each use works on a copy, so that it can be interrupted."""
        from exactprob.exact.geometry.simplex import LinearProgram

        count = len(self.rows)
        slacks = [[int(i == j) for j in range(count + 1)] for i in range(count)]
        return [LinearProgram([[*column, 1] for column in zip(*self.rows, strict=True)] + slacks, [*self.bounds, 1])]

    def least(self, costs: Sequence[Rational]) -> Point:
        """A vertex with the least Σ pᵢ·costᵢ, by one linear program."""
        program = copy.copy(self._latest[0])
        amounts = program.minimise([*costs, *[0] * len(self.rows)]).amounts
        self._latest[0] = program
        return tuple(amounts.get(state, ZERO) for state in range(self.size))

    @cached_property
    def lower(self) -> Point:
        return self._ends(1)

    @cached_property
    def upper(self) -> Point:
        return self._ends(-1)

    def _ends(self, sign: int) -> Point:
        states = range(self.size)
        return tuple(self.least([sign * (other == state) for other in states])[state] for state in states)

    def vertices(self, most: int = MAX_SET_VERTICES) -> list[Point]:
        # On distributions, a·p ≤ b says (b − a)·p ≥ 0: the vertices are the rays of a cone in the positive orthant.
        cuts = [[bound - entry for entry in row] for row, bound in zip(self.rows, self.bounds, strict=True)]
        rays = orthant_rays(cuts, self.size, most)
        return sorted(
            tuple(mpq(entry, total) for entry in ray) for ray, total in zip(rays, map(sum, rays), strict=True)
        )

    def inequalities(self) -> Inequalities:
        return self

    def admits(self, distribution: Point) -> bool:
        return all(dot(row, distribution) <= bound for row, bound in zip(self.rows, self.bounds, strict=True))

    def __reduce__(self) -> tuple[type[Inequalities], tuple[tuple[Point, ...], Point]]:
        return Inequalities, (self.rows, self.bounds)


def interval_vertices(low: Sequence[mpq], high: Sequence[mpq], most: int = MAX_SET_VERTICES) -> list[Point]:
    """The vertices of the distributions between bounds that allow at least one."""
    most = min(most, MAX_TABLE_ENTRIES // len(low))
    vertices = list(islice(_interval_vertices(low, high), most + 1))
    if len(vertices) > most:
        raise LimitError(f"these intervals have over {most:,} vertices, which is the limit for {len(low):,} states")
    return vertices


def _interval_vertices(low: Sequence[mpq], high: Sequence[mpq]) -> Iterator[Point]:
    """Each vertex once: some states are full, at most one takes the spare mass, and the rest stay low.

    A branch is followed only if it holds a vertex, so the cost is O(states) steps for each.
    """
    # With the roomiest states first, the earliest state left low is the best able to take the spare mass.
    loose = sorted((i for i in range(len(low)) if low[i] < high[i]), key=lambda i: low[i] - high[i])
    rooms = [high[i] - low[i] for i in loose]
    later = [*accumulate(reversed(rooms), initial=ZERO)][::-1]
    pending: list[tuple[int, mpq, tuple[int, ...], mpq]] = [(0, 1 - sum(low, ZERO), (), ZERO)]
    while pending:
        position, spare, full, skipped = pending.pop()
        if spare and position < len(loose):
            room = rooms[position]
            if room <= spare:
                pending.append((position + 1, spare - room, (*full, loose[position]), skipped))
            if spare < later[position + 1] + (skipped or room):
                pending.append((position + 1, spare, full, skipped or room))
            continue
        progress.report("listing the vertices of intervals")
        point = list(low)
        for state in full:
            point[state] = high[state]
        if not spare:
            yield tuple(point)
            continue
        for state in loose:
            if point[state] + spare < high[state]:
                yield (*point[:state], point[state] + spare, *point[state + 1 :])
