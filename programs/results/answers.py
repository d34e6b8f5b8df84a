"""Turning a computation on a measure into values of the mode that the user chose."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_decimal, ball_ends, ball_of, bits_for, precisions
from exactprob.exact.closed.fixed_points import has_formula
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.normal import UndecidedError, is_zero
from exactprob.exact.closed.values import ClosedValue, exact_value
from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.domains.float_domain import FloatDomain, accurate_ball, nearest_float
from exactprob.exact.values import Enclosure, FloatValue, Value
from exactprob.programs.core.solutions import Options
from exactprob.programs.core.statements import Program
from exactprob.programs.core.supports import Support
from exactprob.programs.engine.graph import FormulaDomain, ImplicitFunctionError
from exactprob.programs.engine.running import Outcome
from exactprob.programs.results.measure import Measure

Computation = Callable[[Measure], Sequence[Number | None]]

_SPARE_BITS = 30
_TRIES_BEFORE_EXACT = 3
# Float mode starts with balls of one machine word, and wants 12 digits of each.
_FIRST_FLOAT_BITS = 64
_FEWEST_FLOAT_BITS = 40


class Runs(Protocol):
    """An engine's plan for the returned variables. If it `stays_exact`, one outcome serves every domain."""

    stays_exact: bool
    has_loops: bool

    @property
    def has_unsolved_loops(self) -> bool: ...

    def run(self, domain: Domain, depth: int) -> Outcome: ...


class Subject(NamedTuple):
    """Some variables of a program, and how to get their table."""

    program: Program
    names: tuple[str, ...]
    supports: Sequence[Support]
    options: Options
    runs: Runs


class Answers:
    """A program's measure in each domain that is asked for. `outcome`, if given, is exact and serves them all."""

    def __init__(self, subject: Subject, depth: int, outcome: Outcome | None = None) -> None:
        self.subject, self.depth = subject, depth
        self.mode, self.digits, self.floats = subject.options.mode, subject.options.digits, subject.options.floats
        self.lacks_formulas = False
        self._has_closed_total = True
        self._is_shared = outcome is not None
        self._outcome = outcome
        self._measures: dict[Any, Measure] = {}
        self._bits = _FIRST_FLOAT_BITS if self.mode == "float" else bits_for(self.digits) + _SPARE_BITS

    def _measure(self, key: Any, make: Callable[[], Domain]) -> Measure:
        if key not in self._measures:
            domain = make()
            with domain.working():
                outcome = self._outcome or self.subject.runs.run(EXACT if domain.is_exact else domain, self.depth)
            self._outcome = outcome if self._is_shared or self.subject.runs.stays_exact else None
            self._measures[key] = Measure(domain, outcome, self.subject.names)
        return self._measures[key]

    @property
    def exact(self) -> Measure:
        return self._measure("exact", FormulaDomain)

    def in_balls(self, bits: int) -> Measure:
        return self._measure(bits, lambda: BallDomain(bits))

    def numbers(self, compute: Callable[[Measure], Any], suffices: Callable[[Any, int], bool] | None = None) -> Any:
        """What a computation gives in the chosen mode, and the domain. Balls that do not suffice are refined."""
        if self.floats.is_raw:
            return _computed(self._measure("float", FloatDomain), compute)
        if self.mode == "exact" and self._has_closed_total:
            try:
                return _computed(self.exact, compute)
            except ImplicitFunctionError:
                # Every answer is divided by the total, so without a formula for that none has one.
                self._has_closed_total = False
                with suppress(ImplicitFunctionError):
                    self._has_closed_total = has_formula(ClosedValue(self.exact.total).form)
        narrowest = None
        for attempt, bits in enumerate(precisions(self._bits), 1):
            try:
                narrowest = _computed(self.in_balls(bits), compute)
            except UndecidedError:
                # A weight that is 0, or a point mass, stays undecided at every precision.
                if attempt >= _TRIES_BEFORE_EXACT:
                    break
                continue
            if suffices is None or suffices(narrowest[0], 0):
                self._bits = bits
                return narrowest
            if attempt >= _TRIES_BEFORE_EXACT and suffices(narrowest[0], bits // 2):
                break
        try:
            return _computed(self.exact, compute)
        except ImplicitFunctionError:
            if narrowest is None:
                raise UndecidedError("a value could be neither separated from 0 nor shown to be 0") from None
            return narrowest

    def values(self, compute: Computation) -> list[Value | None]:
        numbers, domain = self.numbers(compute, self._are_proved)
        if self.mode == "float" and (domain.is_exact or self._bits > _FIRST_FLOAT_BITS):
            self.floats.were_refined = True
        return [None if number is None else self._value(number, domain) for number in numbers]

    def _are_proved(self, balls: Sequence[arb | None], pinned_bits: int) -> bool:
        """Whether each ball gives all digits, or else is so narrow that it must sit on 0 or on a rounding boundary."""
        return all(
            ball is None
            or self._has_digits(ball)
            or (pinned_bits and ball.rad() < max(abs(ball.mid()), arb(1)) * arb(2) ** -pinned_bits)
            for ball in balls
        )

    def _has_digits(self, ball: arb) -> bool:
        if self.mode == "float":
            return bool(ball.is_finite() and ball.rel_accuracy_bits() >= _FEWEST_FLOAT_BITS)
        return ball_decimal(ball, self.digits) is not None

    def _value(self, number: Number, domain: Domain) -> Value:
        if self.mode == "float":
            is_noise = isinstance(number, arb) and not self.floats.is_raw and 0 in number
            return FloatValue(0.0 if is_noise else nearest_float(_accurate(number) if domain.is_exact else number))
        if self.mode == "exact" and domain.is_exact and (not self.subject.runs.has_loops or has_formula(number)):
            return exact_value(number)
        self.lacks_formulas |= self.mode == "exact"
        return enclosure_of(number, self.digits) if domain.is_exact else Enclosure(*ball_ends(number))


def _computed(measure: Measure, compute: Callable[[Measure], Any]) -> tuple[Any, Domain]:
    with measure.domain.working():
        return compute(measure), measure.domain


def _accurate(scalar: Scalar) -> arb:
    scalar = ClosedValue(scalar).form
    return arb(0) if is_zero(scalar) else accurate_ball(scalar)


def enclosure_of(scalar: Scalar, digits: int) -> Enclosure:
    """An interval around an exact number that proves its digits."""
    if isinstance(scalar, Form):
        scalar = ClosedValue(scalar).form
    if not isinstance(scalar, Form):
        return Enclosure(mpq(scalar), mpq(scalar))
    for bits in precisions(bits_for(digits)):
        if ball_decimal(ball := ball_of(scalar, bits), digits) is not None:
            break
    return Enclosure(*ball_ends(ball))
