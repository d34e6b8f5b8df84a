"""Keeps Python's cycle collector out of the way of work that keeps nearly all that it makes."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARE_COLLECTIONS = (200_000, 20, 100)


@contextmanager
def rarely_collecting() -> Iterator[None]:
    """Of several threads, only the one that raises the thresholds puts them back."""
    before = gc.get_threshold()
    is_raised = 0 < before[0] < RARE_COLLECTIONS[0]
    if is_raised:
        gc.set_threshold(*RARE_COLLECTIONS)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(*before)
