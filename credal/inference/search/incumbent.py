"""The least posterior probability of an event that has been found so far, with the choice that attains it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from exactprob.credal.inference.question import Question
from exactprob.credal.inference.search.model import Model


class Incumbent:
    """`event` is an indicator of the target's states. `value` is in the question's arithmetic."""

    def __init__(self, question: Question, event: np.ndarray) -> None:
        self._question = question
        self.event = event
        self.value: Any = math.inf
        self._attained: tuple[Model, np.ndarray] | None = None

    @property
    def found(self) -> bool:
        return self._attained is not None

    def selection(self) -> dict[str, tuple[int, ...]]:
        assert self._attained is not None
        model, policy = self._attained
        return model.selection(policy)

    def offer(self, model: Model, policy: np.ndarray) -> None:
        """Evaluate a policy, and keep it if it is better."""
        masses = model.exact_masses(policy)
        if total := sum(masses):
            value = self._question.ratio(sum(m for m, inside in zip(masses, self.event, strict=True) if inside), total)
            if value < self.value:
                self.value, self._attained = value, (model, policy.copy())

    def offer_best(self, model: Model, policies: np.ndarray, estimates: np.ndarray) -> None:
        """Offer the policy whose float posterior is least, if that promises an improvement."""
        best = estimates.argmin()
        if estimates[best] < min(float(self.value) * (1 - 1e-14), 1.5):
            self.offer(model, policies[best])
