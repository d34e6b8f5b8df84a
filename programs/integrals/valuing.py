"""From totals to the numbers of an answer: closed forms where all are closed, and else proved digits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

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

if TYPE_CHECKING:
    from exactprob.programs.integrals.numerical import Enclosures

Quantity = TypeVar("Quantity", Scalar, arb)

_SPARE_BITS = 12
_ROUGH_BITS = 10
_LEAST_EXPONENT = 2**23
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
        # By the id of a total, which its batch keeps alive: the batch, and the total's place in it.
        self._places: dict[int, tuple[Enclosures, int]] = {}

    def batch(self, totals: Sequence[Total]) -> None:
        """From now on these share their nodes, but for those that have their digits already."""
        places = ((own, self._places.get(id(own))) for own in totals if own.integrals)
        if fresh := {id(own): own for own, place in places if not place or place[0].bits <= _ROUGH_BITS}:
            from exactprob.programs.integrals.numerical import Enclosures

            enclosures = Enclosures(list(fresh.values()))
            self._places |= {key: (enclosures, index) for index, key in enumerate(fresh)}

    def balls(self, totals: Sequence[Total], bits: int = _ROUGH_BITS) -> list[arb | None]:
        """None for one that does not converge absolutely."""
        self.batch([own for own in totals if id(own) not in self._places])

        def ball(total: Total) -> arb | None:
            if not total.integrals:
                return None if total.is_infinite else _ball(total.closed, max(bits, self.bits))
            enclosures, index = self._places[id(total)]
            return enclosures.balls(bits)[index]

        return list(map(ball, totals))

    def finite_balls(self, totals: Sequence[Total], bits: int | None = None) -> list[arb]:
        """Of totals that are known to converge."""
        return [arb(0, math.inf) if own is None else own for own in self.balls(totals, bits or self.bits)]

    def are_bounded(self, totals: Sequence[Total]) -> bool:
        """Whether all are proved to converge."""
        balls = self.balls([own for own in totals if own.integrals])
        return not any(own.is_infinite for own in totals) and all(own is not None and own.is_finite() for own in balls)

    def has_weight(self, total: Total) -> bool:
        if not total.integrals:
            return total.is_infinite or not is_zero(total.closed)
        (ball,) = self.balls([total])
        return ball is None or not ball.is_zero()

    def converge(self, totals: Sequence[Total]) -> list[bool]:
        """False for those that are proved not to. Where nothing is proved, the answer will have no ends."""
        balls = iter(self.balls([own for own in totals if own.integrals]))
        return [next(balls) is not None if own.integrals else not own.is_infinite for own in totals]

    def quotients(
        self,
        totals: Sequence[Total],
        evidence: Total,
        formula: Formula = first,
        reaches: Iterable[Interval] = (PROBABILITY,),
        is_exact: bool = False,
    ) -> Value:
        """A formula in some totals, each over the evidence. They all converge, and their functions are in `reaches`.

        With `is_exact`, a closed form is given as one in every mode.
        """
        if self.lost is not None:
            whole, lost, *balls = self.finite_balls([evidence, self.lost, *totals], 2 * self.bits)
            with working_precision(4 * self.bits):
                ends = [widened(own, whole, lost, values) for own, values in zip(balls, reaches, strict=True)]
                return Enclosure(*(ends[0] if formula is first else ball_ends(formula(list(map(ball_between, ends))))))
        if not evidence.integrals and not any(own.integrals for own in totals):
            below = tidied(evidence.closed)
            return (exact_value if is_exact else self.closed)(formula([tidied(own.closed / below) for own in totals]))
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
            # In several variables, the last few digits are not worth another pass.
            is_costly = any(self._places[id(own)][0].is_costly for own in totals if own.integrals)
            if is_costly and (ball.rel_accuracy_bits() > self.bits - 3 * _SPARE_BITS or len(totals) <= 2):
                break
            bits += min(self.bits, max(_SPARE_BITS, self.bits - ball.rel_accuracy_bits()))
        return self.enclosed(ball)

    def enclosed(self, ball: arb) -> Value:
        if self.mode == "float" and ball.is_finite():
            return FloatValue(0.0 if 0 in ball else nearest_float(ball))
        if not ball.is_zero() and abs(ball) < arb((1, -_LEAST_EXPONENT)):
            # Its own ends would be rationals too long to hold.
            least = mpq(1, 2**_LEAST_EXPONENT)
            return Enclosure(mpq(0) if ball > 0 else -least, mpq(0) if ball < 0 else least)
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
