"""Holds work to its limits from outside the process that computes.

GMP and FLINT ignore Ctrl-C during a call and abort the process when memory runs out, so nothing inside can.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar

from exactprob.cli.children import Child, Send, start_child
from exactprob.support.errors import ExactProbError, LimitError
from exactprob.support.progress import TimeLimitError, listening

Result = TypeVar("Result")

TICK_SECONDS = 0.05
QUIET_SECONDS = 1.5
GRACE_SECONDS = 2
GRACE_SHARE = 0.05
MEMORY_SHARE = 0.75
_CONTAINER_MEMORY = "/sys/fs/cgroup/memory.max"


class Limits(NamedTuple):
    """0 lifts a limit. With `gigabytes` None, the machine's memory decides."""

    seconds: float = 0
    gigabytes: float | None = None
    advice: str = ""
    watches_deadline: bool = False

    def last_moment(self) -> float:
        grace = GRACE_SECONDS + GRACE_SHARE * self.seconds if self.watches_deadline else 0
        return self.seconds + grace if self.seconds else math.inf

    def refusal(self, cause: str, remedy: str = "") -> LimitError:
        remedies = ", or ".join(filter(None, (self.advice, remedy)))
        return LimitError(f"{cause}; {remedies}" if remedies else cause)

    def out_of_time(self, cause: str) -> LimitError:
        cause = cause.replace("time limit", f"time limit of {self.seconds:g} s", 1)
        return self.refusal(cause, "raise --time-limit (0 lifts it)")


class Progress(NamedTuple):
    stage: str = "computing"
    done: int = 0
    total: int | None = None


class Failure(NamedTuple):
    error: BaseException


class Success(NamedTuple):
    result: Any


class ClockStopped:
    """The answer is in hand."""


_parent: ContextVar[Send] = ContextVar("parent")


def stop_the_clock() -> None:
    """Called by supervised work that has its answer, so that the time limit cannot lose it while it is written out."""
    _parent.get()(ClockStopped())


class InternalError(ExactProbError):
    """A fault in exactprob itself. Its status differs from that of a failed check."""

    exit_status = 70


def supervise(work: Callable[[], Result], limits: Limits) -> tuple[Result, bytes]:
    """What `work` returns in a child process, and whatever it wrote to standard output. Its errors are raised here."""
    with closing(start_child(partial(_attempt, work, limits))) as child:
        ending = _watch(child, limits)
    if isinstance(ending, Failure):
        raise ending.error
    return ending.result, bytes(child.printed)


def _attempt(work: Callable[[], Any], limits: Limits, send: Send) -> None:
    """The child's life: do the work, passing on its progress and then how it ended."""
    next_report, own_process = 0.0, os.getpid()

    def forward(stage: str, done: int, total: int | None) -> None:
        nonlocal next_report
        # Workers that the child forks inherit this listener, and must not write into its messages.
        if time.monotonic() > next_report and os.getpid() == own_process:
            next_report = time.monotonic() + TICK_SECONDS
            send(Progress(stage, done, total))

    _parent.set(send)
    try:
        with listening(forward):
            send(Success(work()))
    except TimeLimitError as error:
        send(Failure(limits.out_of_time(error.cause)))
    except ExactProbError as error:
        send(Failure(error))
    except MemoryError:
        send(Failure(limits.refusal("the computation ran out of memory")))
    except Exception:
        import traceback

        send(Failure(InternalError(f"this is a fault in exactprob; please report it\n{traceback.format_exc()}")))


def _watch(child: Child, limits: Limits) -> Success | Failure:
    started, progress, meter = time.monotonic(), Progress(), None
    most_bytes = _memory_limit(limits.gigabytes)
    try:
        while True:
            try:
                message = child.receive(TICK_SECONDS)
            except EOFError:
                cause = (
                    f"the computation stopped while {progress.stage}: it ran out of memory, or a number got too large"
                )
                raise limits.refusal(cause) from None
            if isinstance(message, Success | Failure):
                return message
            if isinstance(message, ClockStopped):
                limits, message = limits._replace(seconds=0), Progress("writing the answer")
            progress, elapsed = message or progress, time.monotonic() - started
            if elapsed > limits.last_moment():
                raise limits.out_of_time(f"the time limit was reached while {progress.stage}")
            if _resident_bytes(child.pid) > most_bytes:
                cause = f"the memory limit of {most_bytes / 1e9:.3g} GB was reached while {progress.stage}"
                raise limits.refusal(cause, "raise --memory-limit")
            if elapsed > QUIET_SECONDS and os.isatty(2):
                from exactprob.cli.meter import Meter

                meter = meter or Meter()
                meter.show(progress.stage, progress.done, progress.total, elapsed)
    finally:
        if meter:
            meter.close()


def _memory_limit(gigabytes: float | None) -> float:
    if gigabytes is not None:
        return gigabytes * 1e9 or math.inf
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    return MEMORY_SHARE * min(machine, _number_in(_CONTAINER_MEMORY, 0) or math.inf)


def _resident_bytes(pid: int) -> int:
    """The memory that a process holds, or 0 where the system does not tell."""
    pages = _number_in(f"/proc/{pid}/statm", 1)
    return pages and pages * os.sysconf("SC_PAGE_SIZE")


def _number_in(system_file: str, position: int) -> int:
    try:
        with open(system_file, "rb") as file:
            return int(file.read().split()[position])
    except (OSError, ValueError, IndexError):
        return 0
