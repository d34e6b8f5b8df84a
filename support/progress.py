"""How long computations report progress and learn of their deadline, since the library never prints."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import LimitError

Listener = Callable[[str, int, int | None], None]
Item = TypeVar("Item")

_GRACE_SECONDS = 0.4

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class TimeLimitError(LimitError):
    """The time limit was reached with nothing to report."""


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    """Say how far the work is. This is cheap, and is also where an expired time limit stops the work."""
    if time.monotonic() > _deadline.get():
        raise TimeLimitError(f"the time limit was reached while {stage}")
    if listener := _listener.get():
        listener(stage, done, total)


def check_time(stage: str, seconds: float = 0.0) -> None:
    """Stop before a step of about so many seconds that cannot be interrupted, if it would end well past the limit.

    The grace lets a computation that was stopped by `report` still hand in what it has.
    """
    if time.monotonic() + seconds > _deadline.get() + _GRACE_SECONDS:
        raise TimeLimitError(
            f"the time limit {'would be passed' if seconds > _GRACE_SECONDS else 'was reached'} while {stage}"
        )


def timed(items: Iterable[Item], stage: str) -> Iterator[Item]:
    """The items, with a look at the clock before each."""
    for item in items:
        check_time(stage)
        yield item


def seconds_left() -> float:
    return _deadline.get() - time.monotonic()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def time_limited(seconds: float | None) -> Iterator[None]:
    """Make `report` raise TimeLimitError after so many seconds. None and 0 add no limit."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + (check_time_limit(seconds) or math.inf)))
    try:
        yield
    finally:
        _deadline.reset(token)
