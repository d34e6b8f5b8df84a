"""The posterior of a program with continuous values."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.values import Value
from exactprob.programs.core.operators import IN_ORDER, Constant, Operator
from exactprob.programs.core.solutions import IMPOSSIBLE, Options
from exactprob.programs.core.statements import Program
from exactprob.programs.integrals.algebra import ONE, ZERO, is_random
from exactprob.programs.integrals.curves import Curves
from exactprob.programs.integrals.evaluation import Evaluation
from exactprob.programs.integrals.machine import Machine, Run
from exactprob.programs.integrals.measure import Measure, Part
from exactprob.programs.integrals.moments import Missing, Moments, central
from exactprob.programs.integrals.remainders import reach
from exactprob.programs.integrals.totals import Total
from exactprob.programs.integrals.valuing import Formula, Quantity, Valuing, first, root
from exactprob.programs.integrals.weights import Weight
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError

_OUTRANKED = "some runs met more observed densities than others, so they are outranked and have no weight"
_TIE = (
    "a continuous value equals another with probability 0, so there is no posterior; to weigh by its density, "
    "write observe(x, value) in Python, `observe value ~ law` in SGCL, or cobserve in PSI"
)


def _has_weight(total: Total, valuing: Valuing) -> bool:
    if not total.integrals:
        return total.is_infinite or not is_zero(total.closed)
    (ball,) = valuing.balls([total])
    return ball is None or not ball.is_zero()


class IntegralSolution:
    """A `Solution` that also has `curves`: the density, the point masses and the cdf of one returned variable."""

    def __init__(self, program: Program, options: Options, run: Run | None = None) -> None:
        """`run` is the outcome of the program, if that is known already."""
        self._program, self._valuing = program, Valuing(options)
        rows, draws, lost, tie, is_normalised = run or Machine(program, options.unroll).run()
        for self.densities in sorted({row.densities for row in rows}):
            ranked = [row for row in rows if row.densities == self.densities]
            self._measure = measure = Measure(ranked, program.returned, draws, lost)
            if not _has_weight(measure.scale, self._valuing):
                continue
            evidence = Total(1 / measure.scale.closed) if is_normalised else measure.total(lambda part: [part.weight])
            if _has_weight(evidence, self._valuing):
                break
        else:
            place = tie.place if tie and tie.end else None
            raise ImpossibleEvidenceError(_TIE if tie else IMPOSSIBLE, place)
        if not all(self._valuing.converge([measure.scale, evidence])):
            raise InputError("the posterior does not integrate; observe more, or use a proper prior")
        # Nothing over an evidence that needs quadrature will be closed, so other orders are not worth trying.
        measure.searches = not evidence.integrals
        self.notes = [_OUTRANKED] * any(row.densities > self.densities for row in rows)
        if lost:
            if any(row.densities < self.densities for row in lost):
                raise LimitError("a loop with continuous values was cut off in runs that outrank all that ended")
            if _has_weight(remainder := measure.lost(self.densities), self._valuing):
                self._valuing.lost = remainder
                self.notes.append("a loop has no exact solution and was unrolled; values are enclosed")
        self._evidence, self._slots = evidence, tuple(range(len(program.returned)))
        self._moments = Moments(measure, self._valuing, evidence)

    def evidence(self) -> Value | None:
        is_defined = self._measure.draws.is_proper
        return self._valuing.product(self._evidence, self._measure.scale.closed) if is_defined else None

    def marginal(self, slots: Sequence[int]) -> IntegralSolution:
        other = copy.copy(self)
        other._slots = tuple(self._slots[slot] for slot in slots)
        other.__dict__.pop("curves", None)
        return other

    def _only_value(self, slot: int) -> Constant | None:
        """The value, if every row has the same constant."""
        first_value, *others = (part.values[slot] for part in self._measure.parts)
        is_single = not self._valuing.lost and not is_random(first_value) and all(own == first_value for own in others)
        return first_value if is_single and not isinstance(first_value, str) else None

    def _raw(self, order: int) -> list[Total] | Value | None:
        """The first moments, or else what the central moment of that order is."""
        totals = []
        for count in range(1, order + 1):
            if isinstance(total := self._moments.total(((self._slots[0], count),)), Missing):
                return None if count == 1 else self._missing(self._moments.total(((self._slots[0], order),)))
            totals.append(total)
        return totals

    @staticmethod
    def _missing(why: Total | Missing) -> Value | None:
        return InfiniteValue(why.value) if isinstance(why, Missing) and why.value else None

    def moment(self, order: int, central: bool) -> Value | None:
        if not order:
            return self._valuing.closed(ONE)
        if (value := self._only_value(self._slots[0])) is not None:
            return self._valuing.closed(ZERO if central else (value * ONE) ** order)
        if central:
            return self._central(order)
        total = self._moments.total(((self._slots[0], order),))
        return self._missing(total) if isinstance(total, Missing) else self._of_moments([total], first, [order])

    def _of_moments(self, totals: Sequence[Total], formula: Formula, orders: Sequence[int] = ()) -> Value:
        reaches = (reach(self._program, [(self._slots[0], own)]) for own in orders or range(1, len(totals) + 1))
        return self._valuing.quotients(totals, self._evidence, formula, reaches)

    def _central(self, order: int) -> Value | None:
        if not isinstance(totals := self._raw(order), list):
            return totals
        return self._valuing.closed(ZERO) if order == 1 else self._of_moments(totals, central)

    def standardised(self, order: int) -> Value | None:
        def ratio(raw: Sequence[Quantity]) -> Quantity:
            return central(raw) * root(central(raw[:2]), mpq(-order, 2))

        if self._only_value(self._slots[0]) is not None or not isinstance(lower := self._raw(2), list):
            return None
        is_closed = not self._valuing.lost and not any(own.integrals for own in (self._evidence, *lower))
        if is_closed and is_zero(lower[1].closed * self._evidence.closed - lower[0].closed * lower[0].closed):
            return None
        totals = self._raw(order)
        return self._of_moments(totals, ratio) if isinstance(totals, list) else totals

    def covariance(self) -> Value | None:
        def formula(raw: Sequence[Quantity]) -> Quantity:
            return raw[2] - raw[0] * raw[1]

        one, other = ((slot, 1) for slot in self._slots)
        products = (one,), (other,), (one, other)
        totals = [self._moments.total(powers) for powers in products]
        finite = [own for own in totals if isinstance(own, Total)]
        if len(finite) == len(totals):
            return self._valuing.quotients(finite, self._evidence, formula, (reach(self._program, x) for x in products))
        return self._missing(totals[2]) if len(finite) == 2 else None

    def _chance(self, operator: Operator, point: Sequence[Constant]) -> Total:
        """The weight of the runs in which each value stands in this relation to its coordinate."""
        evaluation = Evaluation(self._measure.draws)

        def integrand(part: Part) -> list[Weight]:
            weights = [part.weight]
            for slot, bound in zip(self._slots, point, strict=True):
                tests = (evaluation.applied(operator, (part.values[slot], bound), own) for own in weights)
                weights = [own for outcomes in tests for is_so, own in outcomes if is_so]
            return weights

        return self._measure.total(integrand)

    def _probabilities(self, totals: Sequence[Total]) -> list[Value]:
        self._valuing.converge(totals)
        return [
            self._valuing.closed(ONE)
            if own == self._evidence and not self._valuing.lost
            else self._valuing.quotients([own], self._evidence, first)
            for own in totals
        ]

    def masses(self, points: Sequence[tuple[Constant, ...]]) -> list[Value]:
        return self._probabilities([self._chance("==", point) for point in points])

    def _candidates(self) -> Iterator[tuple[Constant, ...]]:
        evaluation = Evaluation(self._measure.draws)
        for part in self._measure.parts:
            found: list[tuple[tuple[Constant, ...], Weight]] = [((), part.weight)]
            for slot in self._slots:
                found = [((*key, x), own) for key, w in found for x, own in evaluation.enumerated(part.values[slot], w)]
            yield from (key for key, _ in found)

    def points(self, most: int) -> list[tuple[Constant, ...]]:
        keys = sorted(set(self._candidates()), key=lambda key: [IN_ORDER(own) for own in key])
        totals = {key: own for key in keys if _has_weight(own := self._chance("==", key), self._valuing)}
        if len(totals) <= most:
            return list(totals)
        sizes = dict(zip(totals, self._valuing.finite_balls(list(totals.values())), strict=True))
        kept = set(sorted(totals, key=lambda key: -sizes[key].mid())[:most])
        return [key for key in totals if key in kept]

    def cdf(self, value: mpq) -> Value:
        return self._probabilities([self._chance("<=", (value,))])[0]

    @cached_property
    def curves(self) -> Curves:
        if self._valuing.lost:
            raise LimitError("a loop has no exact solution, so there is no density and no quantile; ask for the cdf")
        return Curves(self._measure, self._slots[0], self._evidence, self._valuing)

    def quantile(self, level: mpq) -> Constant | Value:
        return self.curves.quantile(level)

    def quantiles_in_floats(self, levels: Sequence[float]) -> list[float]:
        return [float(own) for own in self.curves.numbers.inverse(levels)]
