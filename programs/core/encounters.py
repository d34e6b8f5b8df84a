"""What the engines meet while they run a program with parameters. They compute as if no function of those were 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.programs.core.expressions import Distribution
from exactprob.programs.core.operators import Number


class Encounters:
    """Each is a set, in the order of meeting. Symbols that start with # are an engine's own.

    `draws` have the arguments that a law really got, and `amounts` went into variables whose values are not listed.
    A loop or a `normalize` divided by the `divisors`, and the course of the run rested on the signs of the `tests`.
    """

    def __init__(self) -> None:
        self.draws: dict[tuple[Distribution, tuple[Number, ...]], None] = {}
        self.amounts: dict[Ratio | Form, None] = {}
        self.divisors: dict[Ratio | Form, None] = {}
        self.tests: dict[Ratio | Form, None] = {}
        self.may_jump_at_any_edge = False

    @property
    def count(self) -> int:
        return len(self.draws) + len(self.amounts) + len(self.divisors) + len(self.tests) + self.may_jump_at_any_edge

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Encounters | None] = ContextVar("encounters", default=None)


def note_draw(distribution: Distribution, arguments: Sequence[Number]) -> None:
    if (met := _CURRENT.get()) is not None and any(isinstance(own, Ratio | Form) for own in arguments):
        met.draws[distribution, tuple(arguments)] = None


def note_amount(value: object) -> None:
    if (met := _CURRENT.get()) is not None and isinstance(value, Ratio | Form):
        met.amounts[value] = None


def note_divisor(value: object) -> None:
    if (met := _CURRENT.get()) is not None and isinstance(value, Ratio | Form):
        met.divisors[value] = None


def note_test(value: object) -> None:
    if (met := _CURRENT.get()) is not None and isinstance(value, Ratio | Form):
        met.tests[value] = None


def note_any_edge() -> None:
    """For a rule that has no divisor to show, such as a root or an integral."""
    if (met := _CURRENT.get()) is not None:
        met.may_jump_at_any_edge = True
