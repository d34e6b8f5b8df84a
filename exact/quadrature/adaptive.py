"""Adaptive tensor Gauss–Legendre quadrature with proved errors.

If |f| ≤ M on the disc of radius R about an axis's centre, in half-widths, while the other axes stay in the box,
then n nodes on that axis err by at most

    (32/15)·M·measure·ρ^(1 − 2n)/(ρ − 1),    ρ = R + √(R² − 1),

since the disc holds the Bernstein ellipse of ρ. The axes' errors add. The box with the largest error is integrated
if few nodes suffice, and otherwise cut. Every box has a bound at all times, so no peak can be missed and the work
can stop anywhere. All the integrands share boxes and nodes.

Cost: O(bitsᵈ) evaluations a box on d real axes.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable, Sequence

from flint import arb, ctx
from gmpy2 import mpq

from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import splitting
from exactprob.exact.quadrature.charts import UNBOUNDED, Chart, end_of
from exactprob.exact.quadrature.conditions import Condition
from exactprob.exact.quadrature.discs import log_size
from exactprob.exact.quadrature.regions import Box, Region, Span, patches
from exactprob.support.progress import report, seconds_left

# In the microseconds that charts count. It grows with the square of the bits, from 100 on.
BUDGET = 20e6
_FIRST_BITS = 10
_STEP_IN_SPACE = 14
_GUARD_BITS = 64
_MOST_EXTRA_BITS = 2**14
_RADII = (2, 4, 10, 64, 4096)
_LONGEST_SUM = 64
_LOG_2 = math.log(2)


class Leaf:
    """A box, with a ball around each of its chart's integrals. `conditions` are those not decided on it."""

    __slots__ = ("balls", "box", "chart", "conditions", "depths", "errors", "is_smooth", "least", "sizes", "tried")

    def __init__(self, chart: Chart, box: Box, conditions: tuple[Condition, ...], depths: tuple[int, ...]) -> None:
        self.chart, self.box, self.conditions, self.depths = chart, box, conditions, depths
        self.balls = [UNBOUNDED] * len(chart.numbers)
        self.errors = [math.inf] * len(chart.numbers)
        self.is_smooth = [False] * len(chart.numbers)
        # A lower bound on the first integral's size, if the conditions hold.
        self.least = arb(0)
        # The positions that the real bound has been tried for, and the bounds on discs by axis and radius.
        self.tried: set[int] = set()
        self.sizes: dict[tuple[int, int], list[tuple[arb, float]]] = {}

    def offer(self, position: int, ball: arb) -> None:
        if ball.is_finite() and (error := log_size(ball.rad())) < self.errors[position]:
            self.balls[position], self.errors[position] = ball, error

    def size(self, axis: int, radius: int) -> list[tuple[arb, float]]:
        """M·measure for each integrand, and its logarithm."""
        if (axis, radius) not in self.sizes:
            discs = self.chart.discs(self.box, [radius if own == axis else 1 for own in range(len(self.box))])
            largest = [UNBOUNDED if disc is None else disc.largest() for disc in discs]
            self.sizes[axis, radius] = [(size, log_size(size)) for size in largest]
        return self.sizes[axis, radius]


def _log_error(log_bound: float, radius: int, nodes: int) -> float:
    rho = radius + math.sqrt(radius**2 - 1)
    return log_bound + math.log(32 / 15 / (rho - 1)) + (1 - 2 * nodes) * math.log(rho)


def _nodes_for(log_bound: float, radius: int, log_target: float) -> float:
    excess = _log_error(log_bound, radius, 0) - log_target if log_bound > -math.inf else 0
    return max(2, math.ceil(excess / 2 / math.acosh(radius))) if excess < 1e9 else math.inf


def _error(bound: arb, radius: int, nodes: int) -> arb:
    rho = radius + arb(radius**2 - 1).sqrt()
    return bound * 32 / (15 * (rho - 1) * rho ** (2 * nodes - 1))


class Quadrature:
    """The integrals numbered from 0 to count − 1, each of which is a sum over the regions."""

    def __init__(self, regions: Iterable[Region], count: int) -> None:
        self._count, self._extra_bits = count, 0
        self._charts = [Chart(patch) for region in regions for patch in patches(region) if patch.integrands]
        self._dimension = max((len(c.patch.axes) - c.patch.counts for c in self._charts), default=0)
        self._leaves: dict[Leaf, None] = {}
        self._is_started = self.is_exhausted = False
        self._totals = [UNBOUNDED] * count
        self._divergent: set[int] = set()
        self._abandoned: set[int] = set()
        # The logarithm of about ∫|f|, and the sum that it comes from.
        self._scales, self._floors = [arb(0)] * count, [-math.inf] * count
        self._serials = itertools.count()
        self._bits = 0

    @property
    def work(self) -> float:
        return sum(chart.work for chart in self._charts)

    def enclose(self, bits: int, floors: Sequence[arb] = (), budget: float = BUDGET) -> list[arb | None]:
        """Balls that aim at an error of 2^(−bits) times ∫|f|, or times its floor if that is more.

        They are wider, or not finite, if the budget or the time runs out. None is an integral proved not to converge
        absolutely. Work is kept for the next call, and counts against its budget.
        """
        self._floors = [log_size(floor) for floor in floors] or self._floors
        end = budget * (max(1, bits / 100) ** 2 if bits > _FIRST_BITS else 1 / 2)
        stage, reserve = min(bits, max(_FIRST_BITS, self._bits)), seconds_left() / 5
        self._abandoned = {number for number in self._abandoned if not self._totals[number].is_finite()}
        while True:
            before = self.work, sum(chart.grid_work for chart in self._charts)
            is_done = self._run_stage(stage, end, reserve if reserve < math.inf else 0)
            if not is_done or stage == bits:
                break
            grids = sum(chart.grid_work for chart in self._charts) - before[1]
            last, stage = stage, self._affordable(stage, bits, grids, self.work - before[0] - grids, end - self.work)
            if stage == last:
                break
        self.is_exhausted = not is_done or self._bits < bits
        return [None if number in self._divergent else total for number, total in enumerate(self._totals)]

    def _record(self, number: int) -> None:
        """Keep an integral's best ball, since a box that is cut for another integral forgets what it knew."""
        with working_precision(self._bits + _GUARD_BITS + self._extra_bits):
            own = (leaf for leaf in self._leaves if number in leaf.chart.patch.integrands)
            total = sum((leaf.balls[leaf.chart.numbers.index(number)] for leaf in own), arb(0))
        if total.is_finite() and not total.rad() > self._totals[number].rad():
            self._totals[number] = total

    def _affordable(self, done: int, wanted: int, grids: float, bounds: float, left: float) -> int:
        """The bits of the next stage. One that is cut short gains little, so it should fit in what is left."""
        if self._dimension < 2:
            return wanted
        left = min(left, 5e5 * seconds_left())
        for bits in range(wanted if self._dimension == 2 else min(wanted, done + _STEP_IN_SPACE), done + 7, -1):
            growth = (bits + 16) / (done + 16)
            if grids * growth ** (self._dimension + 1) + bounds * growth < left:
                return bits
        return min(wanted, done + 8)

    def _start(self) -> list[Leaf]:
        self._is_started = True
        return self._add_whole(self._charts)

    def _add_whole(self, charts: Sequence[Chart]) -> list[Leaf]:
        parts = [self._add(own, own.patch.box, own.patch.conditions, (0,) * len(own.patch.box)) for own in charts]
        return [leaf for part in parts for leaf in part]

    def _run_stage(self, bits: int, end: float, reserve: float) -> bool:
        self._bits, is_done = bits, True
        if not self._is_started:
            with working_precision(bits + _GUARD_BITS):
                self._start()
        for number in range(self._count):
            # One integral that cannot be bounded must not take the others' share.
            share = (end - self.work) / (2 if bits <= _FIRST_BITS and number + 1 < self._count else 1)
            if number not in self._abandoned and not self._refine(number, self.work + share, reserve):
                if bits <= _FIRST_BITS and number and is_done:
                    self._abandoned.add(number)
                else:
                    is_done = False
            self._record(number)
        return is_done

    def _tolerance(self, number: int) -> float:
        return max(log_size(self._scales[number]), self._floors[number]) - self._bits * _LOG_2

    def _refine(self, number: int, end: float, reserve: float) -> bool:
        """Improve the worst box until the errors add up to the tolerance. Return whether they do."""
        heap: list[tuple[float, int, int, Leaf]] = []

        def push(leaves: Iterable[Leaf]) -> None:
            for leaf in leaves:
                if number in leaf.chart.patch.integrands:
                    position = leaf.chart.numbers.index(number)
                    heapq.heappush(heap, (-leaf.errors[position], next(self._serials), position, leaf))

        push(self._leaves)
        for step in itertools.count():
            if not heap or number in self._divergent:
                break
            tolerance, worst = self._tolerance(number), -heap[0][0]
            if worst == -math.inf or worst + math.log(len(heap)) <= tolerance:
                break
            is_near = worst <= tolerance and not step % (1 + len(heap) // 64)
            if is_near and sum(math.exp(-entry[0] - tolerance) for entry in heap) <= 1:
                break
            if not step % (1 + len(self._charts) // 16) and (self.work > end or seconds_left() < reserve):
                return False
            report("integrating")
            *_, position, leaf = heapq.heappop(heap)
            with working_precision(self._bits + _GUARD_BITS + self._extra_bits):
                if (leaves := self._improved(leaf, position)) is None:
                    return False
            push(leaves)
        return True

    def _add(self, chart: Chart, box: Box, conditions: Sequence[Condition], depths: tuple[int, ...]) -> list[Leaf]:
        undecided = []
        for condition in conditions:
            if (truth := chart.holds(condition, box)) is None:
                undecided.append(condition)
            elif not truth:
                return []
        leaf = Leaf(chart, box, tuple(undecided), depths)
        if all(span.high < math.inf for span in box):
            for position, disc in enumerate(chart.discs(box, [1] * len(box))):
                if disc is not None:
                    leaf.offer(position, arb(0, disc.largest()))
                    leaf.is_smooth[position] = leaf.errors[position] < math.inf
                    leaf.least = leaf.least if position else disc.least()
        self._leaves[leaf] = None
        return [leaf]

    def _count_in(self, leaf: Leaf, sign: int) -> None:
        for number, ball in zip(leaf.chart.numbers, leaf.balls, strict=True):
            if ball.is_finite():
                self._scales[number] = (self._scales[number] + sign * ball.abs_lower()).mid()

    def _improved(self, leaf: Leaf, position: int) -> list[Leaf] | None:
        """What replaces a leaf, which may be itself with a better bound. None if nothing can."""
        chart, box, counts = leaf.chart, leaf.box, leaf.chart.patch.counts
        axes = [axis for axis, span in enumerate(box) if splitting.halves(span, axis < counts)]
        if whole := [axis for axis in axes if box[axis] == Span(mpq(0), math.inf)]:
            return self._cut(leaf, whole[0])
        is_bounded = all(span.high < math.inf for span in box)
        rough = axes
        if is_bounded and not leaf.conditions and (leaf.is_smooth[position] or counts == len(box)):
            if (found := self._integrate(leaf, position)) is None:
                return None
            if not (rough := found):
                return [leaf]
        if position not in leaf.tried and self._bound_tails(leaf, position):
            return [leaf]
        if not axes:
            return None
        if leaf.conditions and (leaf.errors[position] < math.inf or is_bounded):
            return self._cut_at_boundary(leaf, axes)
        if not leaf.is_smooth[position] and splitting.is_singular(chart, box, position):
            axis = splitting.tail_axis(chart, box, position, axes, leaf.depths)
            return self._blow_up(leaf) if axis is None else self._cut(leaf, axis)
        rough = [axis for axis in rough if axis in axes] or axes
        return self._cut(leaf, splitting.roughest_axis(chart, box, position, rough, leaf.depths))

    def _bound_tails(self, leaf: Leaf, position: int) -> bool:
        """Try the real bound, and say whether it helped."""
        before, number = leaf.errors[position], leaf.chart.numbers[position]
        bound = leaf.chart.tail(leaf.box, position)
        leaf.tried.add(position)
        leaf.offer(position, bound.ball)
        if bound.diverges and not leaf.conditions:
            self._divergent.add(number)
        return leaf.errors[position] < before or number in self._divergent

    def _replace(self, leaf: Leaf, parts: list[Leaf]) -> list[Leaf]:
        self._count_in(leaf, -1)
        del self._leaves[leaf]
        return parts

    def _cut(self, leaf: Leaf, axis: int) -> list[Leaf]:
        spans = splitting.halves(leaf.box[axis], axis < leaf.chart.patch.counts)
        assert spans is not None
        return self._cut_into(leaf, axis, [(span, leaf.conditions) for span in spans])

    def _cut_into(self, leaf: Leaf, axis: int, parts: Sequence[tuple[Span, Sequence[Condition]]]) -> list[Leaf]:
        depths = tuple(depth + (own == axis) for own, depth in enumerate(leaf.depths))
        boxes = [(splitting.with_span(leaf.box, axis, span), conditions) for span, conditions in parts]
        return self._replace(leaf, [new for box in boxes for new in self._add(leaf.chart, *box, depths)])

    def _cut_at_boundary(self, leaf: Leaf, axes: Sequence[int]) -> list[Leaf]:
        (condition, *others), patch = leaf.conditions, leaf.chart.patch
        used = [axis for axis in axes if patch.axes[axis] in condition.formula.symbols] or axes
        axis = min(used, key=lambda own: (own >= patch.counts, leaf.depths[own]))
        if len(used) > 1 or axis < patch.counts or end_of(leaf.box[axis]):
            return self._cut(leaf, axis)
        stretches = splitting.around_roots(leaf.chart, leaf.box, axis, condition, self._bits + 16)
        parts = [(span, others if truth else leaf.conditions) for span, truth in stretches if truth is not False]
        return self._cut_into(leaf, axis, parts)

    def _blow_up(self, leaf: Leaf) -> list[Leaf]:
        self._charts += (charts := list(splitting.blown_up(leaf.chart, leaf.box, leaf.conditions)))
        return self._replace(leaf, self._add_whole(charts))

    def _integrate(self, leaf: Leaf, position: int) -> list[int] | None:
        """Apply the rule and return [], or return the axes that need too many nodes. None if rounding is too large."""
        chart, box, counts = leaf.chart, leaf.box, leaf.chart.patch.counts
        nodes = [int(span.high - span.low) + 1 for span in box[:counts]]
        summed = [axis for axis, count in enumerate(nodes) if count > 1]
        if math.prod(nodes) > _LONGEST_SUM:
            return summed
        slack = math.log(max(16, len(self._leaves) / 4) * max(1, len(box)))
        targets = {
            own: self._tolerance(number) - slack
            for own, number in enumerate(chart.numbers)
            if number not in self._divergent and number not in self._abandoned
        }
        if counts < len(box):
            # Before any box is integrated, its own middle sets the scale.
            for own, disc in enumerate(chart.discs(box, [0] * len(box)) if self._has_no_scale(leaf, position) else ()):
                if own in targets and disc is not None:
                    targets[own] = max(targets[own], log_size(disc.central()) - self._bits * _LOG_2 - slack)
        targets[position] = min(targets[position], leaf.errors[position] - 3)
        most = 6 + (self._bits + 10) * (0.36 if len(box) - counts < 3 else 0.3)
        needs = [self._needs(leaf, axis, position, targets, most) for axis in range(counts, len(box))]
        if rough := [axis for axis, need in enumerate(needs, counts) if need is None]:
            return summed + rough
        nodes += [need for need in needs if need is not None]
        values = chart.rule(box, nodes)
        self._count_in(leaf, -1)
        for own, value in enumerate(values):
            error = sum((self._axis_error(leaf, own, axis, nodes[axis]) for axis in range(counts, len(box))), arb(0))
            leaf.offer(own, value + arb(0, error.upper()) if error.is_finite() else UNBOUNDED)
        self._count_in(leaf, 1)
        if log_size(values[position].rad()) > max(targets[position], self._tolerance(chart.numbers[position]) - slack):
            self._extra_bits += ctx.prec
        return [] if self._extra_bits <= _MOST_EXTRA_BITS else None

    def _has_no_scale(self, leaf: Leaf, position: int) -> bool:
        """Whether this box may hold far more than all that is integrated so far."""
        return leaf.errors[position] > self._tolerance(leaf.chart.numbers[position]) + (self._bits + 3) * _LOG_2

    def _needs(self, leaf: Leaf, axis: int, position: int, targets: dict[int, float], most: float) -> int | None:
        """The nodes on one axis for every integrand that needs no more than `most`, if the one at `position` does."""
        best = dict.fromkeys(targets, math.inf)
        for radius in _RADII:
            last, sizes = best[position], leaf.size(axis, radius)
            best = {own: min(best[own], _nodes_for(sizes[own][1], radius, targets[own])) for own in targets}
            if not 3 < best[position] < last or best[position] > 2 * most:
                break
        if best[position] > most:
            return None
        return int(
            max(
                need
                for own, need in best.items()
                if need <= most and (own == position or leaf.errors[own] > targets[own])
            )
        )

    @staticmethod
    def _axis_error(leaf: Leaf, position: int, axis: int, nodes: int) -> arb:
        radii = [radius for radius in _RADII if (axis, radius) in leaf.sizes]
        radius = min(radii, key=lambda own: _log_error(leaf.sizes[axis, own][position][1], own, nodes))
        return _error(leaf.sizes[axis, radius][position][0], radius, nodes)
