"""Tests of the draws of one result, whose false alarms are bounded whatever the posterior's tails.

Each compares an average of n effective draws with its true value, and errs on each side with chance at most e^−L.

* A probability p fails if n·KL(p̂ ‖ p) > L, by Chernoff's bound.
* A mean μ with variance σ² fails if |average of ψ(λ·(x − μ)/σ)|/λ > λ, where λ = √(2L/n) and
  ψ(t) = ±log(1 + |t| + t²/2). This is Catoni's bound, which needs no higher moment. A variance is the mean of (x − μ)².

Both are theorems for independent draws. For chains and for weights, n is estimated.

Cost: O(N log N) for each check of N draws.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactprob.samples.draws import Floats
from exactprob.support.errors import require

# A bias of so many more standard errors than the allowance is caught nine times in ten.
_POWER = 1.28
_STEPS = 2**40


class Check(NamedTuple):
    """One quantity. It passes from `least` to `most`, and a bias of `detectable` would be caught 9 times in 10.

    For a moment, what must lie in that range is `damped`: the average in which outliers count less.
    """

    quantity: str
    expected: float
    got: float
    least: float
    most: float
    detectable: float
    at: Hashable = None
    damped: float | None = None

    @property
    def passes(self) -> bool:
        return self.least <= (self.got if self.damped is None else self.damped) <= self.most


class Sample:
    """Weighted chains. `effective` is their size in independent draws, for the bulk or the spread if that is less."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self.values, self.weights = values, weights
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[places].reshape(values.shape) / values.size
        mixing = min(_effective_size(ranks), _effective_size(abs(ranks - 0.5)))
        self.effective = mixing / float(np.mean(weights**2))

    def average(self, terms: Floats) -> float:
        return float(np.average(terms, weights=self.weights))

    def effective_for(self, terms: Floats) -> float:
        """The variance of one term over that of their weighted average, by the delta method."""
        if np.ptp(terms[self.weights > 0]) == 0:
            return self.effective
        errors = terms - self.average(terms)
        errors /= abs(errors).max()
        weighted = self.weights * errors
        return min(self.effective, _effective_size(weighted) * self.average(errors**2) / float(np.mean(weighted**2)))

    def probability(
        self, quantity: str, at: Hashable, event: NDArray[np.bool], chance: float, surprise: float
    ) -> Check:
        hits = event.astype(float)
        size = self.effective_for(hits)

        def reach(end: float) -> float:
            def is_too_far(step: int) -> bool:
                return size * _divergence(chance + (end - chance) * step / _STEPS, chance) > surprise

            return chance + (end - chance) * bisect.bisect(range(_STEPS), False, key=is_too_far) / _STEPS

        least, most = max(reach(0), 0), reach(1) if reach(1) < 1 - 1e-12 else 1
        detectable = max(most - chance, chance - least) * (1 + _POWER / math.sqrt(2 * surprise))
        return Check(quantity, chance, min(self.average(hits), 1), least, most, detectable, at)

    def mean(self, quantity: str, terms: Floats, mean: float, variance: float, surprise: float) -> Check:
        deviation = math.sqrt(variance)
        # The cap keeps the square finite, and only makes ψ smaller.
        scores = np.clip((terms - mean) / deviation, -1e100, 1e100)
        size = self.effective_for(_damped(scores, math.sqrt(2 * surprise / self.effective)))
        rate = math.sqrt(2 * surprise / size)
        damped, allowed = mean + deviation * self.average(_damped(scores, rate)), deviation * rate
        detectable = allowed + _POWER * deviation / math.sqrt(size)
        return Check(quantity, mean, self.average(terms), mean - allowed, mean + allowed, detectable, damped=damped)


def _damped(scores: Floats, rate: float) -> Floats:
    steps = abs(scores) * rate
    return np.sign(scores) * np.log1p(steps + steps**2 / 2) / rate


def _divergence(share: float, chance: float) -> float:
    pairs = (share, chance), (1 - share, 1 - chance)
    return sum(0 if own <= 0 else own * math.log(own / true) if true > 0 else math.inf for own, true in pairs)


def _effective_size(series: Floats) -> float:
    """ArviZ's, from split chains. It is never taken for more than the number of draws."""
    size = float(require("arviz_stats.base", "samples").array_stats.ess(series, method="mean"))
    return min(size, series.size) if size > 0 else 1.0
