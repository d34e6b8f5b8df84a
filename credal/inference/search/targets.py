"""The work on one target: its bounds share a model, a collapse of it, and orders of elimination."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.factors import Factor, Factors
from exactprob.credal.inference.limits import MAX_RELAXATION_ENTRIES
from exactprob.credal.inference.results import Extreme, Selection
from exactprob.credal.inference.search.bounds import Aim, Bound, tight
from exactprob.credal.inference.search.branching import Search
from exactprob.credal.inference.search.climbing import PAPER_SWEEPS, Climb, climb
from exactprob.credal.inference.search.collapsing import collapsed
from exactprob.credal.inference.search.grouping import grouped
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.model import Model, by_state
from exactprob.credal.inference.search.orders import Orders
from exactprob.credal.inference.search.proofs import Proof
from exactprob.credal.inference.search.relaxation import Relaxation, with_choices
from exactprob.credal.inference.search.truncation import bisected_floor, truncated

_FIRST_REVIEW = 4_000_000
_REVIEW_GROWTH = 4
_COLLAPSE_SHARE = 3


class Target:
    """The least posterior of each state, and of each state's complement, which gives the state's greatest.

    `aims` has one for each of the model's events. If the work is `recorded`, each settled bound has a proof.
    """

    def __init__(
        self,
        factors: Factors,
        name: str,
        feasible: Mapping[Factor, np.ndarray],
        aims: Sequence[Aim] = (),
        recorded: bool = False,
    ) -> None:
        self.model = Model.around(factors, name)
        self._start = self.model.policy(feasible)
        masses = self.model.exact_masses(self._start)
        if not any(masses):
            raise factors.question.underflow()
        self.bounds = [
            Bound(Incumbent(event, self.model, self._start, masses), aim)
            for event, aim in zip(self.model.events, aims or [tight] * len(self.model.events), strict=True)
        ]
        self._recorded = recorded
        self._random = np.random.default_rng(0)
        self._orders: Orders | None = None
        self._collapsed: Model | None = None
        self._reviews = 0
        self._next_review = _FIRST_REVIEW

    def climb_from_start(self, random_starts: int, most_sweeps: int = PAPER_SWEEPS) -> Climb:
        starts = np.vstack([self._start, self.model.random_policies(random_starts, self._random)])
        return self._climb(self.bounds, starts, most_sweeps)

    def _climb(self, bounds: list[Bound], starts: np.ndarray, most_sweeps: int = PAPER_SWEEPS) -> Climb:
        events = np.repeat([bound.incumbent.event for bound in bounds], len(starts), axis=0)
        reached = climb(self.model, events, np.tile(starts, (len(bounds), 1)), most_sweeps)
        for position, bound in enumerate(bounds):
            own = slice(position * len(starts), (position + 1) * len(starts))
            bound.incumbent.offer_best(self.model, reached.policies[own], reached.odds[own])
        return reached

    def unsettled(self) -> list[Bound]:
        return [bound for bound in self.bounds if not bound.settled]

    @property
    def searchable(self) -> bool:
        return self._orders is not None and self._orders.first.entries <= MAX_RELAXATION_ENTRIES

    def begin(self) -> None:
        """Give each bound the floor that needs no branching."""
        self._take_up_model()
        if (orders := self._orders) is None:
            return
        relaxation = orders.first if orders.fits else truncated(self.model)
        for bound in self.unsettled():
            if orders.fits:
                bound.advance(self._search)
            if not bound.settled:
                event = bound.incumbent.event
                floor = relaxation.floor(event, bound.goal) if orders.fits else bisected_floor(relaxation, event)
                if floor > bound.floor:
                    bound.floor, bound.proof = floor, Proof.at_root(self.model, relaxation.schedule)

    def _take_up_model(self) -> None:
        model = self.model
        self._orders = Orders(model) if model.slots else None
        for bound in self.bounds:
            bound.restart()
        if not model.slots:
            schedule = Relaxation(model, with_choices(model.narrow_order())).schedule if self._recorded else None
            for bound in self.unsettled():
                bound.floor, bound.proof = bound.incumbent.value, schedule and Proof.at_root(model, schedule)

    def _search(self, incumbent: Incumbent, level: mpq) -> Search:
        """Most small queries are settled by branching alone before the first review."""
        assert self._orders is not None
        return Search(self._orders.first, incumbent, level, self._orders if self._reviews else None, self._recorded)

    def advance(self, bound: Bound, ladder_share: float) -> None:
        if bound.ladder_effort < ladder_share * bound.effort and self._reviews:
            bound.advance_ladder(self._search)
        else:
            bound.advance(self._search)
        if (effort := sum(bound.effort for bound in self.bounds)) > self._next_review and self.unsettled():
            self.review(effort)

    def review(self, effort: int) -> None:
        """Branching has not been enough: spend a like effort on better incumbents and a smaller model."""
        self._next_review = effort * _REVIEW_GROWTH
        self._reviews += 1
        unsettled, before = self.unsettled(), self.model
        starts = min(32, 1 + effort // (len(unsettled) * 200 * (before.tree.cost + 1000)))
        self._climb(unsettled, before.random_policies(starts, self._random))
        smaller = collapsed(self._collapsed or before, _COLLAPSE_SHARE * effort)
        if smaller is not self._collapsed:
            self._collapsed, self.model = smaller, grouped(smaller, effort)
        if self.model is not before or self._reviews == 1:
            self._take_up_model()

    def extremes(self, elsewhere: Selection, proved: bool) -> list[tuple[Extreme, Extreme]]:
        least = []
        for bound in self.bounds:
            outer = bound.floor if proved and bound.floor < bound.incumbent.value else None
            least.append(Extreme(bound.incumbent.value, bound.incumbent.selection(elsewhere), outer))
        return by_state(least, self.model.sizes[self.model.target])
