"""Branch and bound in intervals, for a function that no exact method covers."""

from __future__ import annotations

import heapq
import itertools
import math

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of, bits_for
from exactprob.exact.extremes.calculus import solved
from exactprob.exact.extremes.intervals import Interval, IntervalFold, factors_of, magnitude
from exactprob.exact.extremes.objective import Objective, halves, spread
from exactprob.exact.extremes.optimum import LEAST, Bounds, Box, Optimum, Point, Sense, best_of
from exactprob.exact.values import Enclosure
from exactprob.support.progress import report

_SPARE_DIGITS = 3
_MOST_EXTRA_BITS = 4096
_CLIMBING_ROUNDS = 40


class Search:
    """Works with sense·f, and so always looks for a minimum.

    A box in which f is monotone in a parameter shrinks to a side. If only points are left, the optimum is exact.
    Otherwise the mean value form doubles the digits that each halving would give, until there are enough or the
    effort is spent. What is left of the enclosure then still holds the optimum, and the best point is only a guess.
    """

    def __init__(self, objective: Objective, sense: Sense, digits: int) -> None:
        self.objective, self.sense, self.digits = objective, sense, digits
        self.bits = 2 * bits_for(digits)
        self.tolerance = mpq(1, 10 ** (digits + _SPARE_DIGITS))
        # A value that f is known to match or beat, and where it does.
        self.record = self._signed(objective.bounds)[1]
        self.leader: Point = _middle(objective.box)
        self._boxes: list[tuple[mpq, int, Box, tuple[str, mpq]]] = []
        self._points: dict[tuple[mpq, ...], mpq] = {}
        self._serials = itertools.count()

    def run(self, most_effort: int) -> Optimum:
        self._admit(self.objective.box)
        while not self._is_converged and self.objective.effort.spent < most_effort:
            report("bounding an answer over the ranges")
            _, _, box, cut = heapq.heappop(self._boxes)
            for half in halves(box, *cut):
                self._admit(half)
        if not self._is_converged:
            self._climb()
        boxes = [(floor, box) for floor, _, box, _ in self._boxes if floor < self.record]
        points = [(floor, dict(point)) for point, floor in self._points.items() if floor <= self.record]
        if not boxes:
            places = [point for _, point in points if point != self.leader] + [self.leader]
            values = [self.objective.limit(place) for place in places]
            if not any(value is None for value in values):
                return best_of(map(Optimum.at, values, places), self.sense, self.digits)
        floor = min((floor for floor, _ in boxes + points), default=self.record)
        low, high = sorted((self.sense * floor, self.sense * self.record))
        regions = tuple(region for _, region in boxes + points)
        return Optimum(
            Enclosure(self._short(low, 0), self._short(high, 1)), self.leader, regions, True, self._is_converged
        )

    def _short(self, end: mpq | float, side: int) -> mpq | float:
        low, high = self.objective.bounds
        short = end if isinstance(end, float) else ball_ends(ball_of(end, 2 * bits_for(self.digits)))[side]
        return min(max(short, low), high)

    @property
    def _is_converged(self) -> bool:
        if not self._boxes:
            return True
        floor = self._boxes[0][0]
        is_bounded = floor > -math.inf and self.record < math.inf
        return bool(is_bounded and self.record - floor <= abs(self.record) * self.tolerance)

    def _signed(self, size: Bounds) -> Bounds:
        low, high = max(size[0], self.objective.bounds[0]), min(size[1], self.objective.bounds[1])
        return (low, high) if self.sense == LEAST else (-high, -low)

    def _climb(self) -> None:
        """A compass search from the best point, whose steps halve whenever none of them helps."""
        box, share = self.objective.box, mpq(1, 4)
        for _ in range(_CLIMBING_ROUNDS):
            report("bounding an answer over the ranges")
            before = self.record
            for (name, (low, high)), turn in itertools.product(box.items(), (1, -1)):
                point = {**self.leader, name: min(max(self.leader[name] + turn * share * (high - low), low), high)}
                self._visit(self.objective.over({own: (at, at) for own, at in point.items()}, self.bits))
            share /= 1 if self.record < before else 2

    def _admit(self, box: Box) -> None:
        while True:
            fold = self.objective.over(box, self.bits)
            size = self.objective.range(fold)
            if (floor := self._signed(size)[0]) > self.record:
                return
            moving = [name for name, (low, high) in box.items() if low != high]
            slopes = {name: self.objective.steepness(name, fold) if _is_finite(size) else None for name in moving}
            sides = {
                name: (box[name][(slope[1] <= 0) == (self.sense == LEAST)],) * 2
                for name, slope in slopes.items()
                if slope is not None and not slope[0] < 0 < slope[1]
            }
            if not sides:
                break
            box = {**box, **sides}
        centre = self._visit(fold)
        known = {name: slope for name, slope in slopes.items() if slope is not None}
        if len(known) == len(slopes) and _is_finite(centre):
            floor = max(floor, self._signed(spread(centre, known, box))[0])
        if not moving:
            self._points[tuple(_middle(box).items())] = floor
        elif floor < self.record:
            heapq.heappush(self._boxes, (floor, next(self._serials), box, self._cut(box, moving, known)))

    def _visit(self, fold: IntervalFold) -> Interval:
        """The value at the centre, which may set a record. Terms that cancel there raise the precision."""
        low, high = self.objective.range(fold.centre)
        if _is_finite((low, high)) and (high - low) * 100 > max(high, -low) * self.tolerance:
            self.bits = min(2 * self.bits, 2 * bits_for(self.digits) + _MOST_EXTRA_BITS)
        if (worst := self._signed((low, high))[1]) < self.record:
            self.record, self.leader = worst, _middle(fold.box)
        return low, high

    def _cut(self, box: Box, moving: list[str], slopes: dict[str, Interval]) -> tuple[str, mpq]:
        """Where a derivative plainly changes sign, or else the middle of the side that adds most to the doubt."""
        fixed = {name: low for name, (low, high) in box.items() if low == high}
        for name in moving:
            slope = self.objective.slope(name)
            for factor, _ in factors_of(slope.ratio)[1] if slope else ():
                root = solved(factor.substitute(fixed)) if set(factor.symbols) - fixed.keys() == {name} else None
                if root and box[name][0] < root[1] < box[name][1]:
                    return root

        def doubt(name: str) -> mpq:
            (low, high), (start, end) = box[name], self.objective.box[name]
            return (high - low) * (magnitude(slopes[name])[1] if len(slopes) == len(moving) else 1 / (end - start))

        widest = max(moving, key=doubt)
        return widest, sum(box[widest]) / 2


def _middle(box: Box) -> dict[str, mpq]:
    return {name: (low + high) / 2 for name, (low, high) in box.items()}


def _is_finite(bounds: Bounds) -> bool:
    return not any(isinstance(end, float) for end in bounds)
