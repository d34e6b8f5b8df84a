"""FLINT's precision and series length, which are global. Threads take turns with them, and leave them as found."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

from exactprob.support.progress import report

_WAIT_SECONDS = 0.05
_turn = threading.RLock()


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


@contextmanager
def working_precision(bits: int, terms: int | None = None) -> Iterator[None]:
    """Compute balls to so many bits, and FLINT's series to so many terms."""
    turn = _turn
    while not turn.acquire(timeout=_WAIT_SECONDS):
        report("waiting for another thread's computation")
    found = ctx.prec, ctx.cap
    try:
        ctx.prec, ctx.cap = bits, terms or ctx.cap
        yield
    finally:
        ctx.prec, ctx.cap = found
        turn.release()
