"""Where a function of one symbol is greatest, by branch and bound."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature.charts import Chart
from exactprob.exact.quadrature.conditions import Condition
from exactprob.exact.quadrature.families import Family
from exactprob.exact.quadrature.formulas import ONE, symbol
from exactprob.exact.quadrature.quantiles import End
from exactprob.exact.quadrature.regions import Patch, Region, Span
from exactprob.exact.quadrature.splitting import halves
from exactprob.support.progress import report

_CUTS_A_BIT = 30
_WHOLE = Span(mpq(0), math.inf)


def _largest(charts: Sequence[Chart], span: Span) -> arb:
    total = arb(0)
    for chart in charts:
        truths = [chart.holds(condition, (span,)) for condition in chart.patch.conditions]
        if False not in truths:
            own = chart.ceiling((span,))
            total += own if all(truths) or not own < 0 else 0
    return total.upper() if total.is_finite() else arb(math.inf)


def mode(regions: Sequence[Region], name: str, bits: int) -> tuple[End, End]:
    """Ends between which lies every point where the sum of the regions' formulas reaches or nears its supremum.

    Near a smooth peak, bounds and values are both of second order in the width, so a few spans survive each halving.
    Cost: O(bits) bounds, at twice as many bits. Peaks that tie, or a plateau, give ends that hold them all.
    """
    values, charts, serials = Family(regions, name), dict[int, list[Chart]](), itertools.count()
    for side in (1, -1):
        patches = (
            Patch((name,), 0, (_WHOLE,), tuple(map(Condition, own.conditions)), own.integrands) for own in regions
        )
        charts[side] = [Chart(own.substituted({name: symbol(name, True) * side}, ONE, own.box)) for own in patches]
    with working_precision(2 * bits + 64):
        best, found = arb(0), list[tuple[arb, int, int, Span]]()
        heap = [(arb(-math.inf), next(serials), side, _WHOLE) for side in charts]
        for _ in range(_CUTS_A_BIT * bits):
            if not heap or -heap[0][0] < best:
                break
            report("finding the mode")
            *_, side, span = entry = heapq.heappop(heap)
            if span.high - span.low < max(span.low, mpq(1, 2**bits)) / 2**bits or not (parts := halves(span, False)):
                found.append(entry)
                continue
            if (value := values.at(side * max(part.low for part in parts), 2 * bits + 8, best)).is_finite():
                best = best.max(value.lower())
            for part in parts:
                heapq.heappush(heap, (-_largest(charts[side], part), next(serials), side, part))
        ends = [side * end for negated, _, side, span in found + heap if not -negated < best for end in span]
    return min(ends), max(ends)
