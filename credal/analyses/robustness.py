"""How much ε-contamination a diagnosis can bear.

The contaminated sets grow with ε, so a state that dominates all others at ε does so at every smaller one. Bisection
finds where that stops, with O(log(1/tolerance)·states) signs of lower expectations.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from gmpy2 import mpq

from exactprob.credal.analyses.expectations import SolvedExpectations, check_rational, indicators
from exactprob.credal.analyses.rules import Truth, none_of, verdicts
from exactprob.credal.imprecision import contaminate
from exactprob.credal.inference.evidence import Evidence, Finding, Situation
from exactprob.credal.inference.gambles import checked_names
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.inference.question import ancestors
from exactprob.credal.network import Network
from exactprob.exact.rationals import to_rational
from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import InputError
from exactprob.support.presentation import Presentable
from exactprob.support.progress import TimeLimitError, report, time_limited

DEFAULT_TOLERANCE = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Robustness(Presentable):
    """`state` is proved to dominate all others for ε up to `lower`, and not to dominate `rival` from `upper` on.

    If it does not dominate to begin with, both ends are 0. If it dominates even at ε = 1, both are 1 and there is no
    rival.
    """

    target: str
    state: str
    rival: str | None
    lower: mpq
    upper: mpq
    evidence: dict[str, Finding]
    notes: tuple[str, ...]
    seconds: float

    @property
    def guarantee(self) -> str:
        return "tight" if self.lower == self.upper else "bracket"

    def __repr__(self) -> str:
        return f"<Robustness of {self.target} = {self.state}: ε in [{self.lower}, {self.upper}]>"


def robustness(
    network: Network,
    target: str,
    evidence: Evidence = None,
    *,
    tolerance: object = DEFAULT_TOLERANCE,
    variables: Iterable[str] | None = None,
    keep_zeros: bool = False,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Robustness:
    """A bracket on the least ε at which the most probable state of `target` stops dominating all others.

    `variables` and `keep_zeros` are those of `contaminate`. The bracket is `tolerance` wide, unless time runs out.
    """
    started = time.perf_counter()
    check_time_limit(time_limit)
    check_rational(network, "robustness")
    if not 0 < (step := to_rational(tolerance)) <= 1:
        raise InputError(f"the tolerance must be above 0 and at most 1, not {tolerance}")
    node, findings = network[target], Situation.of(network, evidence).findings
    relevant = Network.trusted(map(network.__getitem__, ancestors(network, [node.name, *findings])))
    named = network if variables is None else checked_names(network, variables, "variables")
    changed = [name for name in named if name in relevant]

    def expectations(epsilon: mpq) -> SolvedExpectations:
        contaminated = contaminate(relevant, epsilon, changed, keep_zeros=keep_zeros) if epsilon else relevant
        return SolvedExpectations(Situation.of(contaminated, findings), indicators(network, node.name))

    with time_limited(time_limit):
        plain = expectations(mpq(0))
        found = verdicts("maximality", plain, range(node.size))
        if None in found.values():
            raise TimeLimitError("the time limit was reached while looking for the most probable state")
        best, *tied = (state for state, verdict in found.items() if verdict)
        rivals = sorted(set(range(node.size)) - {best}, key=lambda state: -plain.bounds(state).upper)
        search = _Bisection(best, rivals)
        if tied:
            search.upper, search.rival = mpq(0), tied[0]
        else:
            search.run(expectations, step)
    notes = network.notes
    if search.upper - search.lower > step or (search.rival is None and search.lower < 1):
        notes += ("the time limit was reached, and a longer one narrows the bracket",)
    rival = None if search.rival is None else node.states[search.rival]
    seconds = time.perf_counter() - started
    return Robustness(node.name, node.states[best], rival, search.lower, search.upper, findings, notes, seconds)


class _Bisection:
    """Over the multiples of a step. `lower` and `upper` move only on proof."""

    def __init__(self, best: int, rivals: list[int]) -> None:
        self._best, self._rivals = best, rivals
        self.lower, self.upper = mpq(0), mpq(1)
        self.rival: int | None = None

    def run(self, expectations: Callable[[mpq], SolvedExpectations], step: mpq) -> None:
        """A counterexample is far cheaper than a proof. So the least one is found first, and then one proof is tried
        just below it; only if that fails do the proofs retreat, by doubling strides.
        """

        def narrowed(low: int, high: int, stride: int, search: bool) -> int:
            while high - low > 1:
                report("bisecting")
                middle = max(high - stride, (low + high) // 2)
                epsilon = min(middle * step, mpq(1))
                verdict = self._dominates(expectations(epsilon), epsilon, search)
                if verdict:
                    self.lower = epsilon
                low, high = (middle, high) if verdict or (verdict is None and not search) else (low, middle)
                stride *= 2 if verdict is False else 8
            return high

        # One place past ε = 1, so that 1 itself is tried only if nothing smaller fails.
        past = math.ceil(1 / step) + 1
        with suppress(TimeLimitError):
            high = narrowed(0, past, past, search=False)
            narrowed(math.ceil(self.lower / step), high, 1, search=True)

    def _dominates(self, expectations: SolvedExpectations, epsilon: mpq, search: bool) -> Truth:
        def catches_up(rival: int) -> Truth:
            if (ahead := expectations.lowest({self._best: 1, rival: -1}, search).is_positive) is False:
                self.upper, self.rival = epsilon, rival
            return None if ahead is None else not ahead

        # The rival that last caught up is the likeliest to do so again.
        return none_of(map(catches_up, sorted(self._rivals, key=lambda rival: rival != self.rival)))
