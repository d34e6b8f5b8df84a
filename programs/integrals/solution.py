"""The posterior of a program with continuous values."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.values import Value
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.solutions import CONTINUOUS_TIE, IMPOSSIBLE, Options
from exactprob.programs.core.statements import Program
from exactprob.programs.integrals.algebra import ONE, ZERO, is_random
from exactprob.programs.integrals.curves import Curves
from exactprob.programs.integrals.machine import Machine, Run
from exactprob.programs.integrals.masses import Masses
from exactprob.programs.integrals.measure import Measure
from exactprob.programs.integrals.moments import Missing, Moments, central
from exactprob.programs.integrals.remainders import reach
from exactprob.programs.integrals.totals import Total
from exactprob.programs.integrals.valuing import Formula, Quantity, Valuing, first, root
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError

_OUTRANKED = "some runs met more observed densities than others, so they are outranked and have no weight"


class IntegralSolution:
    """A `Solution` that also has `curves`: the density, the point masses and the cdf of one returned variable."""

    def __init__(self, program: Program, options: Options, run: Run | None = None) -> None:
        """`run` is the outcome of the program, if that is known already."""
        self._program, self._valuing = program, Valuing(options)
        rows, draws, lost, tie, is_normalised = run or Machine(program, options.unroll).run()
        for self.densities in sorted({row.densities for row in rows}):
            ranked = [row for row in rows if row.densities == self.densities]
            self._measure = measure = Measure(ranked, program.returned, draws, lost)
            if not self._valuing.has_weight(measure.scale):
                continue
            evidence = Total(1 / measure.scale.closed) if is_normalised else measure.total(lambda part: [part.weight])
            if self._valuing.has_weight(evidence):
                break
        else:
            place = tie.place if tie and tie.end else None
            raise ImpossibleEvidenceError(CONTINUOUS_TIE if tie else IMPOSSIBLE, place)
        if not all(self._valuing.converge([measure.scale, evidence])):
            raise InputError("the posterior does not integrate; observe more, or use a proper prior")
        # Nothing over an evidence that needs quadrature will be closed, so other orders are not worth trying.
        measure.searches = not evidence.integrals
        self.notes = [_OUTRANKED] * any(row.densities > self.densities for row in rows)
        if lost:
            if any(row.densities < self.densities for row in lost):
                raise LimitError("a loop with continuous values was cut off in runs that outrank all that ended")
            if self._valuing.has_weight(remainder := measure.lost(self.densities)):
                self._valuing.lost = remainder
                self.notes.append("a loop has no exact solution and was unrolled; values are enclosed")
        self._evidence, self._slots = evidence, tuple(range(len(program.returned)))
        self._moments = Moments(measure, self._valuing, evidence)

    def evidence(self) -> Value | None:
        is_defined = self._measure.draws.is_proper
        if is_defined and self._slots:
            self._moments.share_nodes(self._slots[0])
        return self._valuing.product(self._evidence, self._measure.scale.closed) if is_defined else None

    def marginal(self, slots: Sequence[int]) -> IntegralSolution:
        other = copy.copy(self)
        other._slots = tuple(self._slots[slot] for slot in slots)
        for name in ("curves", "_masses"):
            other.__dict__.pop(name, None)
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

    @property
    def _has_text(self) -> bool:
        return any(isinstance(part.values[slot], str) for part in self._measure.parts for slot in self._slots)

    def moment(self, order: int, central: bool) -> Value | None:
        if self._has_text:
            return None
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

        if self._has_text or self._only_value(self._slots[0]) is not None:
            return None
        if not isinstance(lower := self._raw(2), list):
            return None
        is_closed = not self._valuing.lost and not any(own.integrals for own in (self._evidence, *lower))
        if is_closed and is_zero(lower[1].closed * self._evidence.closed - lower[0].closed * lower[0].closed):
            return None
        totals = self._raw(order)
        return self._of_moments(totals, ratio) if isinstance(totals, list) else totals

    def covariance(self) -> Value | None:
        def formula(raw: Sequence[Quantity]) -> Quantity:
            return raw[2] - raw[0] * raw[1]

        if self._has_text:
            return None
        one, other = ((slot, 1) for slot in self._slots)
        products = (one,), (other,), (one, other)
        totals = [self._moments.total(powers) for powers in products]
        finite = [own for own in totals if isinstance(own, Total)]
        if len(finite) == len(totals):
            return self._valuing.quotients(finite, self._evidence, formula, (reach(self._program, x) for x in products))
        return self._missing(totals[2]) if len(finite) == 2 else None

    @cached_property
    def _masses(self) -> Masses:
        return Masses(self._measure, self._slots, self._evidence, self._valuing)

    def masses(self, points: Sequence[tuple[Constant, ...]]) -> list[Value]:
        return self._masses.probabilities("==", points)

    def points(self, most: int) -> list[tuple[Constant, ...]]:
        return self._masses.points(most)

    def cdf(self, value: mpq) -> Value:
        return self._masses.probabilities("<=", [(value,)])[0]

    @cached_property
    def curves(self) -> Curves:
        if self._valuing.lost:
            raise LimitError("a loop has no exact solution, so there is no density and no quantile; ask for the cdf")
        return Curves(self._measure, self._slots[0], self._evidence, self._valuing)

    def quantile(self, level: mpq) -> Constant | Value:
        return (self._masses if self._masses.is_discrete else self.curves).quantile(level)

    def joint_sample(self, count: int, seed: int) -> list[tuple[Constant | float, ...]]:
        from exactprob.programs.integrals.joint import joint_sample

        if self._valuing.lost:
            raise LimitError("a loop has no exact solution, so continuous results cannot be sampled")
        return joint_sample(self._measure, self._slots, count, seed)

    def quantiles_in_floats(self, levels: Sequence[float]) -> list[float]:
        return [float(own) for own in self.curves.numbers.inverse(levels)]
