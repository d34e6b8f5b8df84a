"""The work on one bound: a search at the level that would settle it, and a ladder of lower levels for a bracket."""

from __future__ import annotations

import math
from collections.abc import Callable

from gmpy2 import mpq

from exactprob.credal.inference.search.branching import Search
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.proofs import Proof

# From the least posterior found so far, the level that is left to prove. It is no greater, and falls with it.
Aim = Callable[[mpq], mpq]

_FIRST_STRIDE = 0.7
_LEAST_RUNG_EFFORT = 4_000_000
_NEGLIGIBLE_GAP = 1e-6


def tight(least: mpq) -> mpq:
    return least


class Bound:
    """No posterior is below `floor`, which stays proved wherever the work is interrupted."""

    def __init__(self, incumbent: Incumbent, aim: Aim) -> None:
        self.incumbent = incumbent
        self.floor = mpq(0)
        self.proof: Proof | None = None
        self.effort = 0
        self.ladder_effort = 0
        self._aim = aim
        self._search: Search | None = None
        self._rung: Search | None = None
        self._stride = _FIRST_STRIDE

    @property
    def goal(self) -> mpq:
        return self._aim(self.incumbent.value)

    @property
    def settled(self) -> bool:
        return self.floor >= self.goal

    @property
    def gap(self) -> float:
        return float(self.incumbent.value - self.floor)

    def restart(self) -> None:
        self._search = self._rung = None

    def advance(self, start: Callable[[Incumbent, mpq], Search]) -> None:
        search = self._search = self._search or start(self.incumbent, self.goal)
        self._advance(search)

    def advance_ladder(self, start: Callable[[Incumbent, mpq], Search]) -> None:
        """Each rung leaves e^−stride of the gap. The stride keeps it to about the effort of all the rungs before it,
        so that little is lost when the time is up.
        """
        level = mpq(float(self.goal) - float(self.goal - self.floor) * math.exp(-self._stride))
        if not self.floor < level < self.goal * (1 - _NEGLIGIBLE_GAP):
            self.advance(start)
            return
        rung = self._rung = self._rung or start(self.incumbent, level)
        self.ladder_effort += self._advance(rung)
        share = rung.effort / max(self.ladder_effort - rung.effort, _LEAST_RUNG_EFFORT)
        if rung.finished:
            self._stride = min(2 * _FIRST_STRIDE, self._stride * min(2, 0.7 / share) ** 0.7)
        elif share > 2:
            self._stride, self._rung = self._stride / 2, None

    def _advance(self, search: Search) -> int:
        """Take one step of a search, and return its effort."""
        before = search.effort
        search.advance()
        self.effort += search.effort - before
        goal = self.goal
        if self._rung and self._rung.level > goal:
            self._rung = None
        if self._search and self._search.level > goal:
            # Closed nodes hold at any lower level, but drops do not.
            if goal < self._search.lowest_level:
                self._search = None
            else:
                self._search.level = goal
        if search.finished and search in (self._search, self._rung):
            self._rung = None
            if search.level > self.floor:
                self.floor, self.proof = search.level, search.proof
        return search.effort - before
