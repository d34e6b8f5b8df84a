"""Independent draws from a density in a few variables, by rejection under the bounds that quadrature has on boxes."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from flint import arb

from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature.adaptive import BUDGET, Leaf, Quadrature
from exactprob.exact.quadrature.charts import Chart
from exactprob.exact.quadrature.discs import log_size
from exactprob.exact.quadrature.regions import Region
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

_BITS = 128
# The share of the mass that may lie in boxes which are never drawn from, and the most proposals for one draw.
_NEGLECTED = 2.0**-24
_MOST_PROPOSALS = 200
_BATCH = 4096


class Envelope(Quadrature):
    """Each region's integrand 0 is its density. The others are that times the values that a draw reports."""

    def __init__(self, regions: Sequence[Region]) -> None:
        super().__init__(regions, max(len(region.integrands) for region in regions))
        with working_precision(_BITS):
            self._tighten()

    def _integrate(self, leaf: Leaf, position: int) -> list[int] | None:
        return list(range(len(leaf.box))) or None

    def _tighten(self) -> None:
        """Cut the box that wastes most proposals, until few are wasted and what cannot be drawn from is negligible."""
        heap: list[tuple[float, int, Leaf]] = []
        floors: dict[Leaf, float] = {}

        def waste(leaf: Leaf) -> float:
            return leaf.errors[0] - (0 if leaf.is_smooth[0] else math.log(_NEGLECTED / _MOST_PROPOSALS))

        fresh = self._start()
        for step in itertools.count():
            for leaf in fresh:
                heapq.heappush(heap, (-waste(leaf), next(self._serials), leaf))
                floors[leaf] = -math.inf if leaf.conditions else log_size(leaf.least)
            if not heap or not step % (1 + len(heap) // 16):
                least = np.logaddexp.reduce([-math.inf, *(floors[leaf] for leaf in self._leaves)])
                if np.logaddexp.reduce([-math.inf, *map(waste, self._leaves)]) <= least + math.log(_MOST_PROPOSALS):
                    return
                if not heap or self.work > BUDGET:
                    raise LimitError("this joint density could not be bounded well enough to sample; use its marginals")
            report("bounding a density")
            fresh = self._improved(heapq.heappop(heap)[2], 0) or []

    def draws(self, count: int, generator: np.random.Generator) -> list[list[float]]:
        leaves = [leaf for leaf in self._leaves if leaf.is_smooth[0]]
        shares = np.exp((sizes := np.array([leaf.errors[0] for leaf in leaves])) - sizes.max())
        found: list[list[float]] = []
        while len(found) < count:
            report("sampling", len(found), count)
            chosen = generator.choice(len(leaves), min(_BATCH, 16 * (count - len(found))), p=shares / shares.sum())
            by_chart = defaultdict[Chart, list[Leaf]](list)
            for index in chosen:
                by_chart[leaves[index].chart].append(leaves[index])
            with working_precision(_BITS):
                accepted = [draw for own in by_chart.values() for draw in _accepted(own, generator)]
            found += [accepted[index] for index in generator.permutation(len(accepted))]
        return found[:count]


def _accepted(leaves: Sequence[Leaf], generator: np.random.Generator) -> list[list[float]]:
    chart = leaves[0].chart
    proposals = [chart.point(leaf.box, generator.random(len(leaf.box)).tolist()) for leaf in leaves]
    kept = []
    for leaf, (_, measure), row in zip(leaves, proposals, chart.values([own for own, _ in proposals]), strict=True):
        common, density, *others = row[: 1 + len(chart.numbers)]
        signs: Sequence[arb] = row[1 + len(chart.numbers) :]
        is_inside = not leaf.conditions or all(
            sign > 0 if own.is_strict else not sign < 0 for own, sign in zip(chart.patch.conditions, signs, strict=True)
        )
        if is_inside and (common * density * measure).mid() > leaf.balls[0].rad() * generator.random():
            kept.append([float(other / density) for other in others])
    return kept
