"""Checks of the arguments that both `infer` and `query` take."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from exactprob.support.errors import InputError, LimitError, suggestion


def check_word(what: str, word: Any, known: Sequence[str]) -> None:
    if not isinstance(word, str):
        raise TypeError(f"{what} must be a string, got {type(word).__name__}")
    if word not in known:
        raise InputError(f"there is no {what} {word[:80]!r}{suggestion(word, known) or '; use ' + ', '.join(known)}")


def natural(number: Any, what: str, most: int | None = None, least: int = 0) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{what} must be an integer, got {type(number).__name__}")
    if number < least:
        raise InputError(f"{what} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise LimitError(f"{what} is over the limit of {most:,}")
    return int(number)


def check_time_limit(seconds: Any) -> None:
    if seconds is None:
        return
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real):
        raise TypeError(f"time_limit must be a number, got {type(seconds).__name__}")
    if not float(seconds) >= 0:
        raise InputError(f"time_limit must be at least 0, not {seconds}")
