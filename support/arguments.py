"""Checks of the arguments that both `infer` and `query` take."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import SupportsIndex

from exactprob.support.errors import InputError, LimitError, suggestion


def check_word(what: str, word: object, known: Sequence[str]) -> None:
    if not isinstance(word, str):
        raise TypeError(f"{what} must be a string, got {type(word).__name__}")
    if word not in known:
        raise InputError(f"there is no {what} {word[:80]!r}{suggestion(word, known) or '; use ' + ', '.join(known)}")


def natural(number: object, what: str, most: int | None = None, least: int = 0) -> int:
    if isinstance(number, bool) or not isinstance(number, SupportsIndex):
        raise TypeError(f"{what} must be an integer, got {type(number).__name__}")
    number = number.__index__()
    if number < least:
        raise InputError(f"{what} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise LimitError(f"{what} is over the limit of {most:,}")
    return number


def check_time_limit(seconds: object, what: str = "time_limit") -> float | None:
    """A user's time limit in seconds; None if it is lifted, by None or by 0."""
    if seconds is None:
        return None
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float, numbers.Real)):
        raise TypeError(f"{what} must be a number, got {type(seconds).__name__}")
    if not float(seconds) >= 0:
        raise InputError(f"{what} must be at least 0, not {seconds}")
    return float(seconds) or None
