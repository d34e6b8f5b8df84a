"""The summaries of a program whose measure is known in full."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of, rational_ball
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import UndecidedError, root_spellings, sign
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.domains.domain import Number
from exactprob.exact.values import Value
from exactprob.programs.engine.graph import BranchPointError
from exactprob.programs.engine.running import IMPOSSIBLE
from exactprob.programs.results import statistics
from exactprob.programs.results.answers import Answers, Computation
from exactprob.programs.results.measure import Measure
from exactprob.support.errors import ImpossibleEvidenceError, LimitError, Place

_SUMMARY_MOMENTS = 5


class Summaries:
    is_cut_off = False

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self._has_branch_point = False
        if answers.numbers(self._is_impossible)[0]:
            if answers.floats.is_raw and not answers.exact.domain.is_zero(answers.exact.evidence):
                raise LimitError("the evidence cancels to 0 in floats, though it is positive")
            raise ImpossibleEvidenceError(IMPOSSIBLE, Place(answers.compiled.program.file))

    def _is_impossible(self, measure: Measure) -> bool:
        # The moments are nearly always wanted, and give the evidence on the way.
        if len(measure.names) == 1:
            try:
                measure.moments(_SUMMARY_MOMENTS)
            except BranchPointError:
                self._has_branch_point = True
        factors = measure.total, measure.scale
        return any(measure.domain.is_zero(x) or measure.domain.is_negative(x) for x in factors)

    def _one(self, compute: Any) -> Any:
        return self.answers.values(lambda measure: [compute(measure)])[0]

    def _all(self, compute: Computation) -> Any:
        return self.answers.values(compute)

    @cached_property
    def highs(self) -> list[int | None]:
        return self.answers.numbers(lambda measure: measure.highs)[0]

    def evidence(self) -> Value:
        return self._one(lambda measure: measure.evidence)

    def lost(self) -> Value:
        """1 − evidence."""
        return self._one(lambda measure: measure.domain.one - measure.evidence)

    def moment(self, order: int, central: bool) -> Value | None:
        if self._has_branch_point and order and self._diverges:
            # About an infinite mean only the spread has a value.
            return None if central and order % 2 else InfiniteValue()
        return self._one(lambda measure: statistics.moment(measure, order, central))

    def standardised(self, order: int) -> Value | None:
        if self._has_branch_point and self._diverges:
            return None
        return self._one(lambda measure: statistics.standardised(measure, order))

    @cached_property
    def _diverges(self) -> bool:
        """Whether the mean is infinite, given that the generating function met a branch point on the way."""
        from exactprob.programs.results.singularities import has_infinite_slope

        symbol = "#x"
        continuous = self.answers.exact.is_continuous(0)
        if not has_infinite_slope(self.answers.exact.function([parameter(symbol)], [continuous]), symbol, continuous):
            raise LimitError("the moments are finite, but only after square roots cancel, which cannot be done here")
        return True

    def covariance(self) -> Value | None:
        def covariance(measure: Measure) -> Number:
            first, second, both = statistics.normalised(measure.domain, measure.cross_moments(), measure.total)
            return both - first * second

        try:
            return self._one(covariance)
        except BranchPointError:
            # A mean is infinite.
            return None

    def masses(self, count: int) -> list[Value]:
        return self._all(lambda measure: statistics.masses(measure, count))

    def joint_masses(self, counts: Sequence[int]) -> list[Value]:
        return self._all(lambda measure: statistics.normalised(measure.domain, measure.joint(counts), measure.total))

    def mass(self, value: int, factor: int = 1) -> Value:
        return self._one(lambda measure: measure.mass(value) * measure.domain.convert(factor) / measure.total)

    def tail(self, count: int) -> Value:
        return self._one(lambda measure: statistics.tail(measure, count))

    def head(self, count: int) -> Value:
        """P(X < count)."""
        return self._one(lambda measure: measure.domain.total(measure.masses(count)) / measure.total)

    def function(self, symbols: Sequence[Scalar], continuous: Sequence[bool]) -> Scalar:
        measure = self.answers.exact
        (function,) = statistics.normalised(measure.domain, [measure.function(symbols, continuous)], measure.total)
        if not self.answers.compiled.has_loops or len(names := [*symbols_of(function)]) != 1:
            return function
        # A walk's function has a square root, and users will put 0 into it.
        return min([function, *(f for f in root_spellings(function) if _has_value_at_zero(f, names[0]))], key=form_size)

    def count_reaching(self, level: mpq, most: int, surely: bool = True) -> int | None:
        """The least N with P(X < N) ≥ level, or None if that is over `most`."""
        count = min(self._likely_count(level), most)
        while True:
            found = self.answers.numbers(partial(_first_reaching, level=level, count=count))[0]
            if found is not None or count == most:
                return found
            count = min(2 * count, most)

    def _likely_count(self, level: mpq) -> int:
        """A guess from the moments, which only saves computing the masses twice."""
        if self._has_branch_point:
            return 64
        mean, variance, skew = (float(self.moment(order, order > 1) or 0) for order in (1, 2, 3))
        if not variance > 0 or not math.isfinite(variance):
            return int(min(mean, 1e9)) + 2
        score = math.sqrt(-2 * math.log(max(float(1 - level), 1e-300))) - 0.6
        return max(2, int(min(mean + score * math.sqrt(variance) + abs(skew) / variance * score**2 / 6, 1e9)) + 2)


def _has_value_at_zero(function: Scalar, symbol: str) -> bool:
    try:
        substitute(function, {symbol: mpq(0)})
    except ZeroDivisionError:
        return False
    return True


def _first_reaching(measure: Measure, level: mpq, count: int) -> int | None:
    domain, masses = measure.domain, measure.masses(count)
    if not domain.is_exact:
        return _first_in(masses, measure.total * domain.convert(level))
    # Balls pass over the sums that are plainly short, which spares adding up long closed forms.
    rough = ball_of(measure.total, 128) * rational_ball(level)
    for index, so_far in enumerate(itertools.accumulate(ball_of(mass, 128) for mass in masses), 1):
        if not so_far < rough and (so_far > rough or sign(domain.total(masses[:index]) - level * measure.total) >= 0):
            return index
    return None


def _first_in(masses: Sequence[arb], goal: arb) -> int | None:
    for index, so_far in enumerate(itertools.accumulate(masses), 1):
        if so_far >= goal:
            return index
        if isinstance(so_far, arb) and not so_far < goal:
            raise UndecidedError("a cumulative probability could not be separated from its level")
    return None
