"""What an engine answers about the returned variables of a program."""

from __future__ import annotations

from dataclasses import dataclass

from exactprob.exact.values import Mode
from exactprob.support.errors import InputError

IMPOSSIBLE = "the evidence has probability 0, so there is no posterior"


@dataclass(frozen=True)
class Options:
    mode: Mode
    digits: int
    limit: int | None
    unroll: int | None
    time_limit: float | None


class NoRuleError(InputError):
    """The program is outside what one engine covers, so the next must take it."""
