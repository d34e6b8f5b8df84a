"""The least posterior probability of an event that has been found so far, with the choice that attains it."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.results import Selection
from exactprob.credal.inference.search.model import Masses, Model


class Incumbent:
    """`event` is an indicator of the target's states. `value` is a rational even where the masses are floats,
    so that its complement keeps its digits.
    """

    def __init__(self, event: np.ndarray, model: Model, policy: np.ndarray, masses: Masses) -> None:
        self.event = event
        self.chances = itertools.count(1)  # Those that searches have had to look for a better one.
        self.value, self._model, self._policy = self._posterior(masses), model, policy

    def _posterior(self, masses: Masses) -> mpq:
        return sum(map(mpq, compress(masses, self.event)), mpq(0)) / sum(map(mpq, masses))

    def selection(self, elsewhere: Selection) -> Callable[[], Selection]:
        """Spelling a witness out takes as long as the model is large, and few are asked for."""
        return partial(self._model.selection, self._policy, elsewhere)

    def offer(self, model: Model, policy: np.ndarray) -> None:
        """Evaluate a policy, and keep it if it is better."""
        masses = model.exact_masses(policy)
        if any(masses) and (value := self._posterior(masses)) < self.value:
            self.value, self._model, self._policy = value, model, policy.copy()

    def offer_best(self, model: Model, policies: np.ndarray, odds: np.ndarray) -> None:
        """Offer the policy whose float odds are least, if that promises an improvement."""
        best = odds.argmin()
        if np.isfinite(odds[best]) and odds[best] * float(1 - self.value) < float(self.value) * (1 - 1e-14):
            self.offer(model, policies[best])
