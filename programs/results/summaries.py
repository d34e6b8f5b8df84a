"""The summaries of a program whose measure is known in full."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of, precisions, rational_ball
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import UndecidedError, is_zero, root_spellings, sign
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.precision import working_precision
from exactprob.exact.values import Value
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.solutions import IMPOSSIBLE, NoRuleError
from exactprob.programs.engine.graph import STEEP, BranchPointError, SteepDomain
from exactprob.programs.limits import MAX_QUANTILE
from exactprob.programs.results import statistics
from exactprob.programs.results.answers import Answers, Computation
from exactprob.programs.results.measure import Measure, Point
from exactprob.support.errors import ImpossibleEvidenceError, LimitError, Place

_SUMMARY_MOMENTS = 5
_RANKING_BITS = 160
_FEWEST_RANKING_BITS = 40


class Summaries:
    is_cut_off = False
    densities = 0

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self._has_branch_point = False
        if answers.numbers(self._is_impossible)[0]:
            if answers.floats.is_raw and not answers.exact.domain.is_zero(answers.exact.evidence):
                raise LimitError("the evidence cancels to 0 in floats, though it is positive")
            raise ImpossibleEvidenceError(IMPOSSIBLE, Place(answers.subject.program.source.file))

    @property
    def notes(self) -> list[str]:
        return [
            "the chance that a walk ends has no closed form; what depends on it is enclosed"
        ] * self.answers.lacks_formulas

    def _is_impossible(self, measure: Measure) -> bool:
        # The moments are nearly always wanted, and give the evidence on the way.
        self._has_text = measure.has_text
        if len(measure.names) == 1 and not self._has_text:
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

    @property
    def is_sparse(self) -> bool:
        """Whether a bounded count takes few of the values up to its bound."""
        return self.answers.numbers(lambda m: not m.has_wide_rows and 10 * len(m.outcome.rows) < (m.highs[0] or 0))[0]

    def evidence(self) -> Value:
        return self._one(lambda measure: measure.evidence)

    def lost(self) -> Value:
        """1 − evidence."""
        return self._one(lambda measure: measure.domain.one - measure.evidence)

    def moment(self, order: int, central: bool) -> Value | None:
        if self._has_text:
            return None
        if self._has_branch_point and order and self._diverges:
            # About an infinite mean only the spread has a value.
            return None if central and order % 2 else InfiniteValue()
        return self._one(lambda measure: statistics.moment(measure, order, central))

    def standardised(self, order: int) -> Value | None:
        if self._has_text or (self._has_branch_point and self._diverges):
            return None
        return self._one(lambda measure: statistics.standardised(measure, order))

    @cached_property
    def _diverges(self) -> bool:
        """Whether the mean is infinite, given that the generating function met a branch point on the way."""
        if self.answers.subject.supports[0].low == -math.inf:
            raise NoRuleError("an infinite moment of a variable of either sign has no rule")
        exact = self.answers.exact
        mean = Measure(SteepDomain(), exact.outcome, exact.names).moments(2)[1]
        if is_zero(substitute(mean, {STEEP: mpq(1)}) - substitute(mean, {STEEP: mpq(0)})):
            raise LimitError("the moments are finite, but only after infinite terms cancel, which cannot be done here")
        return True

    def covariance(self) -> Value | None:
        def covariance(measure: Measure) -> Number:
            first, second, both = statistics.normalised(measure.domain, measure.cross_moments(), measure.total)
            return both - first * second

        try:
            return None if self._has_text else self._one(covariance)
        except BranchPointError:
            # A mean is infinite.
            return None

    def masses(self, points: Sequence[Point], factor: int = 1) -> list[Value]:
        def shares(measure: Measure) -> list[Number]:
            weights = measure.weights(points)
            scaled = weights if factor == 1 else [weight * measure.domain.convert(factor) for weight in weights]
            return statistics.normalised(measure.domain, scaled, measure.total)

        return self._all(shares)

    def rest(self, points: Sequence[Point]) -> Value:
        """The probability of all other values."""
        return self._all(lambda measure: statistics.normalised(measure.domain, [measure.rest(points)], measure.total))[
            0
        ]

    def points(self, most: int) -> list[Point]:
        parameters = self.answers.subject.program.parameters
        # Formulas have no order, so they are ranked where each parameter has a typical value.
        typical = {own.name: rational_ball(sum(own.range) / 2 if own.range else mpq(2, 5)) for own in parameters}

        def likeliest(measure: Measure) -> list[Point]:
            if not measure.domain.is_exact:
                return measure.likeliest(most, lambda ball: ball)
            for bits in precisions(_RANKING_BITS):
                if parameters or _can_rank(ball_of(measure.total, bits)):
                    break
            with working_precision(bits):
                return measure.likeliest(most, lambda weight: ball_of(weight, bits, typical))

        # A total that is a small difference must be known well, or the values that make it up would pass for 0.
        self.answers.numbers(lambda measure: measure.total, lambda total, _: _can_rank(total))
        return self.answers.numbers(likeliest)[0]

    def cdf(self, value: mpq) -> Value:
        return self._one(lambda measure: measure.up_to(value) / measure.total)

    def function(self, symbols: Sequence[Scalar], continuous: Sequence[bool]) -> Scalar:
        measure = self.answers.exact
        (function,) = statistics.normalised(measure.domain, [measure.function(symbols, continuous)], measure.total)
        if not self.answers.subject.runs.has_loops or len(names := [*symbols_of(function)]) != 1:
            return function
        # A walk's function has a square root, and users will put 0 into it.
        return min([function, *(f for f in root_spellings(function) if _has_value_at_zero(f, names[0]))], key=form_size)

    def quantile(self, level: mpq, most: int = MAX_QUANTILE, surely: bool = True) -> Constant | None:
        """None if that is a count of `most` or more."""
        count = min(self._likely_count(level), most)
        while True:
            found = self.answers.numbers(partial(_first_reaching, level=level, count=count))[0]
            if found is not None or count == most:
                return found
            count = min(2 * count, most)

    def _likely_count(self, level: mpq) -> int:
        """A guess from the moments, which only saves computing the masses twice."""
        if self._has_branch_point or not self.answers.numbers(lambda measure: measure.has_wide_rows)[0]:
            return 64
        mean, variance, skew = (float(self.moment(order, order > 1) or 0) for order in (1, 2, 3))
        if not variance > 0 or not math.isfinite(variance):
            return max(int(min(mean, 1e9)), 0) + 2
        score = math.sqrt(-2 * math.log(max(float(1 - level), 1e-300))) - 0.6
        return max(2, int(min(mean + score * math.sqrt(variance) + abs(skew) / variance * score**2 / 6, 1e9)) + 2)


def _can_rank(total: arb) -> bool:
    return bool(total.rel_accuracy_bits() >= _FEWEST_RANKING_BITS)


def _has_value_at_zero(function: Scalar, symbol: str) -> bool:
    try:
        substitute(function, {symbol: mpq(0)})
    except ZeroDivisionError:
        return False
    return True


def _first_reaching(measure: Measure, level: mpq, count: int) -> Constant | None:
    domain, (values, masses) = measure.domain, measure.listing(count)
    is_whole = not measure.has_wide_rows or (measure.highs[0] is not None and measure.highs[0] < count)
    if domain.is_exact:
        index = _first_in_exact(domain, masses, level, measure.total)
    else:
        index = _first_in(masses[: len(masses) - is_whole], measure.total * domain.convert(level))
    return values[index] if index is not None else values[-1] if is_whole else None


def _first_in_exact(domain: Domain, masses: Sequence[Number], level: mpq, total: Number) -> int | None:
    # Balls pass over the sums that are plainly short, which spares adding up long closed forms.
    with working_precision(_RANKING_BITS):
        rough = ball_of(total, _RANKING_BITS) * rational_ball(level)
        for index, so_far in enumerate(itertools.accumulate(ball_of(mass, _RANKING_BITS) for mass in masses)):
            if not so_far < rough and (so_far > rough or sign(domain.total(masses[: index + 1]) - level * total) >= 0):
                return index
    return None


def _first_in(masses: Sequence[arb], goal: arb) -> int | None:
    for index, so_far in enumerate(itertools.accumulate(masses)):
        if so_far >= goal:
            return index
        if isinstance(so_far, arb) and not so_far < goal:
            raise UndecidedError("a cumulative probability could not be separated from its level")
    return None
