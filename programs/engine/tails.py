"""Where an unbounded count can be cut. This only guides the cut: what is lost is accounted for exactly."""

from __future__ import annotations

import itertools

from flint import arb
from gmpy2 import mpq

from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.programs.engine.graph import Node, Request, evaluate

_SPARE_BITS = 64
# A heavy tail is cut after so many values for each bit that was asked for.
_MOST_VALUES_A_BIT = 256
_SHORTEST_HEAD_CUT = 16


def bulk(part: Node, name: str, bits: int) -> range:
    """Values of a count outside which lies at most about 2^−bits of its weight.

    Cost: that of the masses up to twice the last value, in balls.
    """
    domain, low = BallDomain(bits + _SPARE_BITS), part.extents[name].low
    neutral = Request({own: extent.neutral for own, extent in part.extents.items()}, dict.fromkeys(part.extents, 1))
    with domain.working():
        total = evaluate(domain, [(part, neutral)])[0][{}]
        negligible, count = total * arb(2) ** -bits, low + bits // 2
        while True:
            (series,) = evaluate(domain, [(part, neutral.asking(name, mpq(0), count))])
            sums = list(itertools.accumulate(series.listed(name, count)))
            if not total - sums[-1] > negligible or count >= low + _MOST_VALUES_A_BIT * bits:
                break
            count *= 2
        start = next((value for value, so_far in enumerate(sums) if not so_far < negligible), low)
        stop = next((value for value, so_far in enumerate(sums, 1) if not total - so_far > negligible), count)
    return range(low if start < low + _SHORTEST_HEAD_CUT else start, max(stop, start + 1, low + 1))
