"""Timing a call in this process."""

import gc
import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The CPU seconds of a call, and its result."""
    gc.collect()
    started = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - started, result
