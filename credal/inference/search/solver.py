"""The methods `auto` and `ls` on credal networks: sharing the time among all the bounds that a query asks for."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterable, Mapping

from gmpy2 import mpq

from exactprob.credal.inference.factors import Factors, selection_of
from exactprob.credal.inference.feasibility import allowing_evidence
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme, Selection
from exactprob.credal.inference.search.climbing import PAPER_SWEEPS
from exactprob.credal.inference.search.model import Model, by_state
from exactprob.credal.inference.search.targets import Target
from exactprob.credal.inference.search.truncation import truncated_floors
from exactprob.exact.elimination.tree import TreewidthError
from exactprob.support.progress import TimeLimitError, report

_RANDOM_STARTS = 3


class _Solver:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.factors = Factors(question)
        self.feasible = allowing_evidence(self.factors)
        self.unknown = [name for name in question.targets if self.factors.known_state(name) is None]
        self.targets: dict[str, Target] = {}
        self.floors: dict[str, list[float]] = {}

    def begin(self) -> None:
        """Give each target its first bracket, which has no witnesses if its treewidth is too large."""
        refusals = {}
        for name in self.unknown:
            try:
                self.targets[name] = target = Target(self.factors, name, self.feasible)
            except TreewidthError as error:
                refusals[name] = error
                continue
            target.climb_from_start(_RANDOM_STARTS)
            target.begin_searches()
        for name in () if self.question.floats else refusals:
            if any(floors := truncated_floors(Model.around(self.factors, name))):
                self.floors[name] = floors
        if refusals and not self.has_answer():
            raise refusals.popitem()[1]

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
        floors = self.floors.get(name, [0.0] * 2 * size)
        # Without a witness, all that is known on the inner side is that each bound lies within the other's.
        outer = by_state([Extreme(mpq(floor)) for floor in floors], size)
        return [(Extreme(high.value, outer=low.value), Extreme(low.value, outer=high.value)) for low, high in outer]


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
    cause = "the treewidth is too large"
    try:
        solver.begin()
        _prove(solver.targets.values())
    except TimeLimitError:
        if not solver.has_answer():
            raise
        cause = "the time limit was reached, and a longer one narrows the brackets"
    extremes = solver.extremes(proved=True)
    if not (gaps := _gaps(extremes)):
        return Answer(extremes)
    note = (
        f"{len(gaps):,} of the bounds are only known to within {float(max(gaps)):.2g}: {cause}; "
        "method gl2u in float mode gives a quick approximation"
    )
    return Answer(extremes, "bracket", notes=[note])


def least_beside(question: Question, state: int, threshold: mpq) -> Extreme:
    """The lower bound of a state of the only target, searched only until its side of `threshold` is known.

    It is below if `value` is, above if `outer` is, and equal to `value` if `outer` is None. At the deadline none of
    these may hold. With too large a treewidth there is no `selection`, and `value` is only an upper bound on it.
    """
    solver = _Solver(question)
    try:
        solver.begin()
        for target in solver.targets.values():
            incumbent = target.incumbents[state]
            while incumbent in target.searches and target.floor(incumbent) <= threshold <= incumbent.value:
                if target.searches[incumbent].finished:
                    break
                target.advance(incumbent)
    except TimeLimitError:
        if not solver.has_answer():
            raise
    (pairs,) = solver.extremes(proved=True).values()
    return pairs[state][0]


def proved_selection(question: Question, state: int, end: int) -> Selection:
    """The choice that attains the lower (0) or upper (1) bound of a state of the only target."""
    (pairs,) = searched_bounds(question).extremes.values()
    extreme = pairs[state][end]
    if extreme.outer is not None or extreme.selection is None:
        raise TimeLimitError("the time limit was reached while looking for a witness")
    return extreme.selection() if callable(extreme.selection) else extreme.selection


def _gaps(extremes: Mapping[str, list[tuple[Extreme, Extreme]]]) -> list[mpq]:
    ends = (end for pairs in extremes.values() for pair in pairs for end in pair)
    return [abs(end.value - end.outer) for end in ends if end.outer is not None]


def _prove(targets: Iterable[Target]) -> None:
    """Always work on the bound with the widest bracket for the effort that it has had."""
    queue = []
    turn = itertools.count()
    for target in targets:
        queue += [(-float("inf"), next(turn), 0, target, incumbent) for incumbent in target.searches]
    total = len(queue)
    while queue:
        report("proving bounds", total - len(queue), total)
        _, _, effort, target, incumbent = heapq.heappop(queue)
        if incumbent not in target.searches or target.searches[incumbent].finished:
            continue
        effort -= target.effort
        target.advance(incumbent)
        effort += target.effort
        if target.floor(incumbent) < incumbent.value:
            heapq.heappush(queue, (-target.gap(incumbent) / (effort + 1), next(turn), effort, target, incumbent))
