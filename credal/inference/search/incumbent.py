"""The least posterior probability of an event that has been found so far, with the choice that attains it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Selection
from exactprob.credal.inference.search.model import Model

Masses = list[Any]


class Incumbent:
    """`event` is an indicator of the target's states. `value` is in the question's arithmetic."""

    def __init__(self, question: Question, event: np.ndarray, model: Model, policy: np.ndarray, masses: Masses) -> None:
        self._question = question
        self.event = event
        self.value, self._model, self._policy = self._posterior(masses), model, policy

    def _posterior(self, masses: Masses) -> Any:
        inside = sum(mass for mass, counts in zip(masses, self.event, strict=True) if counts)
        return self._question.ratio(inside, sum(masses))

    def objective(self) -> np.ndarray:
        """In floats, the function of the target whose least expectation is 0 if this is the true bound."""
        return self.event - float(self.value)

    def selection(self, elsewhere: Selection) -> Callable[[], Selection]:
        """Spelling a witness out takes as long as the model is large, and few are asked for."""
        return partial(self._model.selection, self._policy, elsewhere)

    def offer(self, model: Model, policy: np.ndarray) -> None:
        """Evaluate a policy, and keep it if it is better."""
        masses = model.exact_masses(policy)
        if any(masses) and (value := self._posterior(masses)) < self.value:
            self.value, self._model, self._policy = value, model, policy.copy()

    def offer_best(self, model: Model, policies: np.ndarray, estimates: np.ndarray) -> None:
        """Offer the policy whose float posterior is least, if that promises an improvement."""
        best = estimates.argmin()
        if estimates[best] < float(self.value) * (1 - 1e-14):
            self.offer(model, policies[best])
