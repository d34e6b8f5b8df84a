"""The work on one target: its events share a model, a collapse of it, and orders of elimination."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.factors import Factor, Factors
from exactprob.credal.inference.limits import MAX_PARKED_BYTES
from exactprob.credal.inference.results import Extreme, Selection
from exactprob.credal.inference.search.branching import Search
from exactprob.credal.inference.search.climbing import PAPER_SWEEPS, Climb, climb
from exactprob.credal.inference.search.collapsing import collapsed
from exactprob.credal.inference.search.grouping import grouped
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.model import Model, by_state
from exactprob.credal.inference.search.orders import Orders
from exactprob.credal.inference.search.truncation import truncated_floors

_FIRST_REVIEW = 4_000_000
_REVIEW_GROWTH = 4


class Target:
    """The least posterior of each state, and of each state's complement, which gives the state's greatest."""

    def __init__(self, factors: Factors, name: str, feasible: Mapping[Factor, np.ndarray]) -> None:
        self.question = factors.question
        self.model = Model.around(factors, name)
        self._start = self.model.policy(feasible)
        masses = self.model.exact_masses(self._start)
        if not any(masses):
            raise self.question.underflow()
        self.incumbents = [Incumbent(event, self.model, self._start, masses) for event in self.model.events]
        self.searches: dict[Incumbent, Search] = {}
        self._floors = dict.fromkeys(self.incumbents, 0.0)
        self._random = np.random.default_rng(0)
        self._orders: Orders | None = None
        self._collapsed: Model | None = None
        self.effort = 0
        self._next_review = _FIRST_REVIEW

    def climb_from_start(self, random_starts: int, most_sweeps: int = PAPER_SWEEPS) -> Climb:
        starts = np.vstack([self._start, self.model.random_policies(random_starts, self._random)])
        return self._climb(self.incumbents, starts, most_sweeps)

    def _climb(self, incumbents: list[Incumbent], starts: np.ndarray, most_sweeps: int = PAPER_SWEEPS) -> Climb:
        events = np.repeat([incumbent.event for incumbent in incumbents], len(starts), axis=0)
        reached = climb(self.model, events, np.tile(starts, (len(incumbents), 1)), most_sweeps)
        for position, incumbent in enumerate(incumbents):
            own = slice(position * len(starts), (position + 1) * len(starts))
            incumbent.offer_best(self.model, reached.policies[own], reached.odds[own])
        return reached

    def begin_searches(self) -> None:
        if not self.model.slots:
            self._floors = dict.fromkeys(self.incumbents, math.inf)
            return
        orders = self._orders = self._orders or Orders(self.model)
        if not orders.found:
            orders.improve(self._objectives(), _FIRST_REVIEW)
        if not orders.found:
            floors = map(max, truncated_floors(self.model), self._floors.values())
            self._floors = dict(zip(self.incumbents, floors, strict=True))
            return
        room = MAX_PARKED_BYTES // (len(self.question.targets) * len(self.incumbents))
        for incumbent in self.unproved():
            if incumbent not in self.searches:
                search = Search(orders.best_for(incumbent.objective()), incumbent, self.floor(incumbent), room)
                self.searches[incumbent] = search
                search.advance()

    def _objectives(self) -> np.ndarray:
        """Those of the two widest brackets. An order that suits them mostly suits the others."""
        return np.column_stack([incumbent.objective() for incumbent in sorted(self.incumbents, key=self.gap)[-2:]])

    def floor(self, incumbent: Incumbent) -> float:
        search = self.searches.get(incumbent)
        return max(self._floors[incumbent], search.floor if search else 0.0)

    def unproved(self) -> list[Incumbent]:
        return [incumbent for incumbent in self.incumbents if self.floor(incumbent) < incumbent.value]

    def gap(self, incumbent: Incumbent) -> float:
        return float(incumbent.value) - self.floor(incumbent)

    def advance(self, incumbent: Incumbent) -> None:
        search = self.searches[incumbent]
        before = search.effort
        search.advance()
        self.effort += search.effort - before
        if self.effort > self._next_review and self.unproved():
            self._review()

    def _review(self) -> None:
        """Branching has not been enough: spend a like effort on a smaller model, better orders and incumbents."""
        self._next_review = self.effort * _REVIEW_GROWTH
        unproved = self.unproved()
        starts = min(64, 1 + self.effort // (len(unproved) * 20 * (self.model.tree.cost + 1000)))
        self._climb(unproved, self.model.random_policies(starts, self._random))
        restart = self.simplify(self.effort)
        orders = self._orders = self._orders or Orders(self.model)
        if self.model.slots:
            orders.improve(self._objectives(), self.effort)
        # Splits that suited another order are of little use, but most of the time is still ahead.
        for incumbent, search in list(self.searches.items()):
            if restart or search.finished or orders.improves_on(search.relaxation, incumbent.objective()):
                self._floors[incumbent] = self.floor(incumbent)
                del self.searches[incumbent]
        self.begin_searches()

    def simplify(self, effort: int) -> bool:
        """Move to a smaller model, if one is found."""
        smaller = collapsed(self._collapsed or self.model, 3 * effort)
        if smaller is self._collapsed:
            return False
        self._collapsed, before = smaller, self.model
        self.model = grouped(smaller, effort)
        if self.model is not before:
            self._orders = None
        return self.model is not before

    def extremes(self, elsewhere: Selection, proved: bool) -> list[tuple[Extreme, Extreme]]:
        least = []
        for incumbent in self.incumbents:
            floor = self.floor(incumbent)
            outer = mpq(floor) if proved and floor < incumbent.value else None
            least.append(Extreme(incumbent.value, incumbent.selection(elsewhere), outer))
        return by_state(least, self.model.sizes[self.model.target])
