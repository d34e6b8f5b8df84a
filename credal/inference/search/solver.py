"""The methods `auto` and `ls` on credal networks: sharing the time among all the bounds that a query asks for."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gmpy2 import mpq

from exactprob.credal.inference.factors import Factors, selection_of
from exactprob.credal.inference.feasibility import allowing_evidence
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme, Selection
from exactprob.credal.inference.search.bounds import Aim
from exactprob.credal.inference.search.climbing import PAPER_SWEEPS
from exactprob.credal.inference.search.model import Model, by_state
from exactprob.credal.inference.search.proofs import Proof
from exactprob.credal.inference.search.targets import Target
from exactprob.credal.inference.search.truncation import bisected_floor, truncated
from exactprob.exact.elimination.plan import TreewidthError
from exactprob.support.errors import LimitError
from exactprob.support.progress import TimeLimitError, report, seconds_left

_RANDOM_STARTS = 3
# The part of the effort that goes into brackets: at first, after so many seconds, and in the last part of the time.
_EARLY_LADDER, _LATE_LADDER, _PATIENCE, _LAST_PART = 0.05, 0.6, 10, 0.2


class _Solver:
    """`aims` has one for each event of a target's model. By default every bound is to be tight."""

    def __init__(
        self, question: Question, aims: Mapping[str, Sequence[Aim]] | None = None, recorded: bool = False
    ) -> None:
        self.question = question
        self.aims = aims or {}
        self.recorded = recorded
        self.factors = Factors(question)
        self.feasible = allowing_evidence(self.factors)
        self.unknown = [name for name in question.targets if self.factors.known_state(name) is None]
        self.targets: dict[str, Target] = {}
        self.floors: dict[str, list[mpq]] = {}

    def solve(self) -> bool:
        """Work on the bounds, and say whether the time was enough."""
        try:
            self.begin()
            self.prove(_ladder_shares(math.inf if self.question.floats or self.aims else seconds_left()))
        except TimeLimitError:
            if not self.has_answer():
                raise
            return False
        return True

    def begin(self) -> None:
        """Give each target its first bracket, which has no witnesses if its treewidth is too large."""
        refusals = {}
        for name in self.unknown:
            try:
                target = Target(self.factors, name, self.feasible, self.aims.get(name, ()), self.recorded)
            except TreewidthError as error:
                refusals[name] = error
                continue
            self.targets[name] = target
            target.climb_from_start(_RANDOM_STARTS)
            target.begin()
        for name in () if self.question.floats else refusals:
            relaxation = truncated(Model.around(self.factors, name))
            if any(floors := [bisected_floor(relaxation, event) for event in relaxation.model.events]):
                self.floors[name] = floors
        if refusals and not self.has_answer():
            raise refusals.popitem()[1]

    def prove(self, ladder_share: Callable[[], float]) -> None:
        """Always work on the bound with the widest bracket for the effort that it has had."""
        work = [(target, bound) for target in self.targets.values() for bound in target.unsettled()]
        queue = [(-math.inf, turn) for turn in range(len(work))]
        while queue:
            report("proving bounds", len(work) - len(queue), len(work))
            _, turn = heapq.heappop(queue)
            target, bound = work[turn]
            if target.searchable and not bound.settled:
                target.advance(bound, ladder_share())
                heapq.heappush(queue, (-math.inf if bound.settled else -bound.gap / (bound.effort + 1), turn))

    def has_answer(self) -> bool:
        """Vacuous brackets alone are no answer, and a float cannot say that it is vacuous."""
        if len(self.targets) == len(self.unknown):
            return True
        return not self.question.floats and bool(self.targets or self.floors)

    def extremes(self, proved: bool) -> dict[str, list[tuple[Extreme, Extreme]]]:
        elsewhere = selection_of(self.feasible.items())
        return {name: self._extremes(name, elsewhere, proved) for name in self.question.targets}

    def _extremes(self, name: str, elsewhere: Selection, proved: bool) -> list[tuple[Extreme, Extreme]]:
        if name in self.targets:
            return self.targets[name].extremes(elsewhere, proved)
        size = self.question.network[name].size
        if (known := self.factors.known_state(name)) is not None:
            return [(Extreme(self.question.ratio(int(state == known), 1), elsewhere),) * 2 for state in range(size)]
        floors = self.floors.get(name, [mpq(0)] * 2 * size)
        # Without a witness, all that is known on the inner side is that each bound lies within the other's.
        outer = by_state([Extreme(floor) for floor in floors], size)
        return [(Extreme(high.value, outer=low.value), Extreme(low.value, outer=high.value)) for low, high in outer]


def _ladder_shares(limit: float) -> Callable[[], float]:
    """Lower levels are of use only if the time runs out."""

    def share() -> float:
        if limit == math.inf:
            return 0
        if (left := seconds_left()) < _LAST_PART * limit:
            return 1
        return _EARLY_LADDER if limit - left < _PATIENCE else _LATE_LADDER

    return share


def local_search_bounds(question: Question, most_sweeps: int | None) -> Answer:
    """Inner bounds: each is the exact posterior where a climb from one start ends."""
    solver = _Solver(question)
    sweeps, converged = 0, True
    for name in solver.unknown:
        solver.targets[name] = target = Target(solver.factors, name, solver.feasible)
        reached = target.climb_from_start(0, most_sweeps or PAPER_SWEEPS)
        sweeps, converged = max(sweeps, reached.sweeps), converged and reached.converged
    return Answer(solver.extremes(proved=False), "inner", sweeps, converged)


def searched_bounds(question: Question) -> Answer:
    """Tight bounds, or at the deadline brackets around those that are not yet proved."""
    solver = _Solver(question)
    in_time = solver.solve()
    extremes = solver.extremes(proved=True)
    # The bounds of a second state out of two are those of the first.
    pairs = (pair for states in extremes.values() for pair in (states[:1] if len(states) == 2 else states))
    unproved = [end for pair in pairs for end in pair if end.outer is not None]
    if not unproved:
        return Answer(extremes)
    gap = max(abs(mpq(end.value) - end.outer) for end in unproved)
    cause = (
        "the treewidth is too large" if in_time else "the time limit was reached, and a longer one narrows the brackets"
    )
    if all(end.selection is not None for end in unproved):
        advice = "the inner ends are attained, and are the better estimate"
    else:
        advice = "method gl2u in float mode gives an approximation"
    count = f"{len(unproved):,} of the bounds {'is' if len(unproved) == 1 else 'are'}"
    return Answer(extremes, "bracket", notes=[f"{count} only known to within {float(gap):.2g}: {cause}; {advice}"])


def least_beside(question: Question, state: int, threshold: mpq) -> Extreme:
    """The lower bound of a state of the only target, searched only until its side of `threshold` is known.

    It is below if `value` is, above if `outer` is, and equal to `value` if `outer` is None. At the deadline none of
    these may hold. With too large a treewidth there is no `selection`, and `value` is only an upper bound on it.
    """

    def just_above(least: mpq) -> mpq:
        return threshold + (least - threshold) / 256 if least >= threshold else mpq(0)

    (name,) = question.targets
    size = question.network[name].size
    aims: list[Aim] = [partial(min, mpq(0))] * (size if size == 2 else 2 * size)
    aims[state] = just_above
    solver = _Solver(question, {name: aims})
    solver.solve()
    return solver.extremes(proved=True)[name][state][0]


def proved_selection(question: Question, state: int, end: int) -> Selection:
    """The choice that attains the lower (0) or upper (1) bound of a state of the only target."""
    (pairs,) = searched_bounds(question).extremes.values()
    extreme = pairs[state][end]
    if extreme.outer is not None or extreme.selection is None:
        raise TimeLimitError("the time limit was reached while looking for a witness")
    return extreme.selection() if callable(extreme.selection) else extreme.selection


def recorded_proofs(question: Question, levels: Sequence[mpq]) -> tuple[Factors, list[Proof | None]]:
    """For each event of the only target's model, a proof that its posterior is at least the level.

    A level of 0 needs none, and neither does a target whose state is known.
    """
    (name,) = question.targets
    solver = _Solver(question, {name: [partial(min, level) for level in levels]}, recorded=True)
    if not solver.unknown or not any(levels):
        return solver.factors, [None] * len(levels)
    solver.begin()
    solver.prove(_ladder_shares(math.inf))
    if name in solver.targets:
        floors, proofs = zip(*((bound.floor, bound.proof) for bound in solver.targets[name].bounds), strict=True)
    else:
        relaxation = truncated(Model.around(solver.factors, name))
        floors, proofs = (
            tuple(solver.floors[name]),
            (Proof.at_root(relaxation.model, relaxation.schedule),) * len(levels),
        )
    if any(floor < level for floor, level in zip(floors, levels, strict=True)):
        raise LimitError("no proof of these bounds was found; ask for them with method auto")
    return solver.factors, [proof if level else None for proof, level in zip(proofs, levels, strict=True)]
