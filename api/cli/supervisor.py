"""Runs a command's work in a worker, shows its progress, and words the limits that it reaches."""

from __future__ import annotations

import functools
import math
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar, assert_never, cast

from exactprob.support.errors import ExactProbError, LimitError
from exactprob.support.progress import TimeLimitError
from exactprob.support.workers.serving import Progress, signal_group
from exactprob.support.workers.supervision import Lost, Worker

Result = TypeVar("Result")

QUIET_SECONDS = 1.5
GRACE_SECONDS = 2
GRACE_SHARE = 0.05
MEMORY_SHARE = 0.75
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


class Limits(NamedTuple):
    """0 lifts a limit. With `gigabytes` None, the machine's memory decides."""

    seconds: float = 0
    gigabytes: float | None = None
    advice: str = ""
    watches_deadline: bool = False

    def last_moment(self) -> float:
        grace = GRACE_SECONDS + GRACE_SHARE * self.seconds if self.watches_deadline else 0
        return self.seconds + grace if self.seconds else math.inf

    def most_bytes(self) -> float:
        return MEMORY_SHARE * _machine_bytes() if self.gigabytes is None else self.gigabytes * 1e9 or math.inf

    def refusal(self, cause: str, remedy: str = "") -> LimitError:
        remedies = ", or ".join(filter(None, (self.advice, remedy)))
        return LimitError(f"{cause}; {remedies}" if remedies else cause)

    def out_of_time(self, cause: str) -> LimitError:
        cause = cause.replace("time limit", f"time limit of {self.seconds:g} s", 1)
        return self.refusal(cause, "raise --time-limit (0 lifts it)")

    def loss(self, lost: Lost) -> LimitError:
        match lost.reason:
            case "time":
                return self.out_of_time(f"the time limit was reached while {lost.stage}")
            case "memory":
                cause = f"the memory limit of {self.most_bytes() / 1e9:.3g} GB was reached while {lost.stage}"
                return self.refusal(cause, "raise --memory-limit")
            case "ended":
                # GMP and FLINT abort for these two causes.
                guess = ": it ran out of memory, or a number got too large" * ("SIGABRT" in lost.cause)
                return self.refusal(f"{lost.cause.replace('worker', 'computation', 1)} while {lost.stage}{guess}")
            case _:
                assert_never(lost.reason)


@functools.cache
def _machine_bytes() -> int:
    if sys.platform != "linux":
        import psutil

        return psutil.virtual_memory().total
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        return min(total, int(_CONTAINER_MEMORY.read_bytes()))
    except (OSError, ValueError):
        return total


class InternalError(ExactProbError):
    """A fault in exactprob itself. Its status differs from that of a failed check."""

    exit_status = 70


def supervise(work: Callable[[], Result], limits: Limits) -> tuple[Result, bytes]:
    """What `work` returns in a worker, and whatever it wrote to standard output. Its errors are raised here."""
    task = pickle.dumps((functools.partial(_attempt, work), limits))
    with closing(Worker(forked=True)) as worker, _suspending(worker), _meter() as show:
        result = worker.run(task, limits.last_moment(), limits.most_bytes, show)
        if isinstance(result, Lost):
            raise limits.loss(result)
        worker.finish()
        worker.output.seek(0)
        return cast(Result, result), worker.output.read()


def _attempt(work: Callable[[], Result], limits: Limits) -> Result:
    try:
        return work()
    except TimeLimitError as error:
        raise limits.out_of_time(error.cause) from None
    except ExactProbError:
        raise
    except MemoryError:
        raise limits.refusal("the computation ran out of memory") from None
    except Exception:
        import traceback

        raise InternalError(f"this is a fault in exactprob; please report it\n{traceback.format_exc()}") from None


@contextmanager
def _suspending(worker: Worker) -> Iterator[None]:
    """Pass Ctrl-Z on to the worker, which is outside the terminal's group."""

    def suspend(number: int, frame: object) -> None:
        if worker.pid:
            signal_group(worker.pid, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        if worker.pid:
            signal_group(worker.pid, signal.SIGCONT)

    with ExitStack() as stack:
        if hasattr(signal, "SIGTSTP"):
            stack.callback(signal.signal, signal.SIGTSTP, signal.signal(signal.SIGTSTP, suspend))
        yield


@contextmanager
def _meter() -> Iterator[Callable[[Progress], None]]:
    """Progress is shown on a terminal, once the work has taken a while."""
    started, meter = time.monotonic(), None

    def show(progress: Progress) -> None:
        nonlocal meter
        if (elapsed := time.monotonic() - started) > QUIET_SECONDS and os.isatty(2):
            from exactprob.cli.meter import Meter

            meter = meter or Meter()
            meter.show(*progress, elapsed)

    try:
        yield show
    finally:
        if meter:
            meter.close()
