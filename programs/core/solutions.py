"""What an engine answers about the returned variables of a program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from gmpy2 import mpq

from exactprob.exact.values import Mode, Value
from exactprob.programs.core.operators import Constant
from exactprob.support.errors import InputError

IMPOSSIBLE = "the evidence has probability 0, so there is no posterior"
CONTINUOUS_TIE = (
    "a continuous quantity equals a given value with probability 0; to say that it was measured, write "
    "observe(x, value) in Python, 'observe value ~ Distribution(…)' in SGCL or cobserve in PSI"
)


@dataclass
class Floats:
    """What all the answers of one posterior share in float mode."""

    is_raw: bool = False
    were_refined: bool = False

    @property
    def notes(self) -> list[str]:
        return [
            "floats lost digits of some values, which were computed again at a higher precision"
        ] * self.were_refined


@dataclass(frozen=True)
class Options:
    mode: Mode
    digits: int
    limit: int | None
    unroll: int | None
    time_limit: float | None
    floats: Floats = field(default_factory=Floats)


class NoRuleError(InputError):
    """The program is outside what one engine covers, so the next must take it."""


class Solution(Protocol):
    """The posterior of a program's returned variables. Making one raises if the evidence is 0.

    Answers are closed forms where the mode is exact and there is one, floats in float mode, and otherwise enclosures.
    An undefined answer is None. What is about one variable is only asked when one is returned.
    """

    @property
    def notes(self) -> Sequence[str]: ...

    @property
    def densities(self) -> int:
        """How many densities each run that counts has met. The evidence is a probability only if that is 0."""

    def evidence(self) -> Value | None: ...

    def moment(self, order: int, central: bool) -> Value | None: ...

    def standardised(self, order: int) -> Value | None:
        """Skewness for order 3, and kurtosis for order 4."""

    def covariance(self) -> Value | None:
        """Of two returned variables."""

    def masses(self, points: Sequence[tuple[Constant, ...]]) -> Sequence[Value]:
        """The probability of each tuple of values."""

    def points(self, most: int) -> list[tuple[Constant, ...]]:
        """In order, the tuples of values of positive probability; if there are over `most`, the most probable."""

    def cdf(self, value: mpq) -> Value: ...

    def quantile(self, level: mpq) -> Constant | Value | None:
        """The least x with P(X ≤ x) ≥ level: a value of a discrete variable, and otherwise a Value.

        None if that is a count past the limit.
        """
