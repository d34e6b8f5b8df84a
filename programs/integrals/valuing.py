"""From totals to the numbers of an answer: closed forms where all are closed, and else proved digits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed import forms
from exactprob.exact.closed.balls import ball_decimal, ball_ends, ball_of, ball_power, bits_for, precisions
from exactprob.exact.closed.forms import Form, Scalar, symbols_of
from exactprob.exact.closed.normal import is_zero, simplified
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.values import ClosedValue, exact_value
from exactprob.exact.domains.float_domain import accurate_ball, nearest_float
from exactprob.exact.precision import working_precision
from exactprob.exact.values import Enclosure, FloatValue, Value
from exactprob.programs.core.intervals import Interval
from exactprob.programs.core.operators import ParameterError
from exactprob.programs.core.solutions import Options
from exactprob.programs.integrals.remainders import PROBABILITY, ball_between, widened
from exactprob.programs.integrals.totals import Total

Quantity = TypeVar("Quantity", Scalar, arb)

_SPARE_BITS = 12
_FLOAT_DIGITS = 15
_MOST_REFINEMENTS = 2
_LONGEST_TIDIED = 3_000


class Formula(Protocol):
    """An answer from some expectations, in exact numbers or in balls alike."""

    def __call__(self, expectations: Sequence[Quantity], /) -> Quantity: ...


def root(value: Quantity, exponent: mpq) -> Quantity:
    return ball_power(value, exponent) if isinstance(value, arb) else forms.power(tidied(value), exponent)


def tidied(value: Scalar) -> Scalar:
    return simplified(value) if form_size(value) <= _LONGEST_TIDIED else value


def first(expectations: Sequence[Quantity]) -> Quantity:
    return expectations[0]


class Valuing:
    """Keeps the best ball of each total that needs quadrature."""

    def __init__(self, options: Options) -> None:
        self.mode = options.mode
        self.digits = _FLOAT_DIGITS if options.mode == "float" else options.digits
        self.bits = math.ceil(self.digits * math.log2(10)) + _SPARE_BITS
        # The weight of the runs that a loop left unfinished.
        self.lost: Total | None = None
        self._balls: dict[int, tuple[Total, int, arb | None]] = {}

    def balls(self, totals: Sequence[Total], bits: int | None = None) -> list[arb | None]:
        """None for one that does not converge absolutely."""
        bits = bits or self.bits
        missing = {id(own): own for own in totals if own.integrals and self._balls.get(id(own), (own, 0))[1] < bits}
        if missing:
            from exactprob.programs.integrals.numerical import enclose

            for (key, own), ball in zip(missing.items(), enclose(list(missing.values()), bits), strict=True):
                self._balls[key] = own, bits, ball
        return [
            None if own.is_infinite else self._balls[id(own)][2] if own.integrals else _ball(own.closed, bits)
            for own in totals
        ]

    def finite_balls(self, totals: Sequence[Total], bits: int | None = None) -> list[arb]:
        """Of totals that are known to converge."""
        return [own for own in self.balls(totals, bits) if own is not None]

    def converge(self, totals: Sequence[Total]) -> list[bool]:
        self.balls([own for own in totals if own.integrals])
        return [not own.is_infinite and (not own.integrals or self._balls[id(own)][2] is not None) for own in totals]

    def quotients(
        self,
        totals: Sequence[Total],
        evidence: Total,
        formula: Formula = first,
        reaches: Iterable[Interval] = (PROBABILITY,),
    ) -> Value:
        """A formula in some totals, each over the evidence. They all converge, and their functions are in `reaches`."""
        if self.lost is not None:
            whole, lost, *balls = self.finite_balls([evidence, self.lost, *totals], 2 * self.bits)
            with working_precision(4 * self.bits):
                ends = [widened(own, whole, lost, values) for own, values in zip(balls, reaches, strict=True)]
                return Enclosure(*(ends[0] if formula is first else ball_ends(formula(list(map(ball_between, ends))))))
        if not evidence.integrals and not any(own.integrals for own in totals):
            below = tidied(evidence.closed)
            return self.closed(formula([tidied(own.closed / below) for own in totals]))
        if formula is first and not totals[0].integrals and not totals[0].closed:
            return self.closed(mpq(0))
        return self._refined([evidence, *totals], lambda balls: formula([own / balls[0] for own in balls[1:]]))

    def product(self, total: Total, scale: Scalar) -> Value:
        if self.lost is not None:
            least, lost, unit = self.finite_balls([total, self.lost, Total(scale)], 2 * self.bits)
            with working_precision(4 * self.bits):
                return Enclosure(ball_ends(least * unit)[0], ball_ends((least + lost) * unit)[1])
        if not total.integrals:
            return self.closed(total.closed * scale)
        return self._refined([total, Total(scale)], lambda balls: balls[0] * balls[1])

    def _refined(self, totals: Sequence[Total], formula: Callable[[list[arb]], arb]) -> Value:
        bits = self.bits
        for _ in range(_MOST_REFINEMENTS + 1):
            balls = self.finite_balls(totals, bits)
            with working_precision(2 * bits):
                ball = formula(balls)
            # Differences lose digits. What seems to be 0 gets one more try, since it may well be 0.
            if ball_decimal(ball, self.digits) is not None or (0 in ball and bits > self.bits):
                break
            bits += min(self.bits, max(_SPARE_BITS, self.bits - ball.rel_accuracy_bits()))
        return self.enclosed(ball)

    def enclosed(self, ball: arb) -> Value:
        if self.mode == "float" and ball.is_finite():
            return FloatValue(0.0 if 0 in ball else nearest_float(ball))
        return Enclosure(*ball_ends(ball))

    def between(self, low: mpq | float, high: mpq | float) -> Value:
        enclosure = Enclosure(low, high)
        if self.mode == "float" and enclosure.bounded:
            return FloatValue(0.0 if low <= 0 <= high else float(enclosure))
        return enclosure

    def closed(self, scalar: Scalar) -> Value:
        if self.mode == "exact":
            return exact_value(scalar)
        scalar = ClosedValue(scalar).form if isinstance(scalar, Form) else scalar
        if self.mode == "float":
            return FloatValue(nearest_float(arb(0) if is_zero(_numerical(scalar)) else accurate_ball(scalar)))
        if not isinstance(_numerical(scalar), Form):
            return Enclosure(mpq(scalar), mpq(scalar))
        for bits in precisions(bits_for(self.digits)):
            if ball_decimal(ball := ball_of(scalar, bits), self.digits) is not None:
                break
        return Enclosure(*ball_ends(ball))


def _numerical(scalar: Scalar) -> Scalar:
    if names := symbols_of(scalar):
        raise ParameterError(f"digits need numbers; give {min(names)!r} a value")
    return scalar


def _ball(scalar: Scalar, bits: int) -> arb:
    for working in precisions(2 * bits, 64 * bits):
        if (ball := ball_of(_numerical(scalar), working)).rel_accuracy_bits() >= bits:
            break
    return ball
