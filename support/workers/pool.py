"""One `concurrent.futures` interface to this machine's cores and to a Dask cluster.

The executor's threads do not compute. Each hands its task to a process that can be killed, so a crash
or a hang costs one task, and never the pool or a Dask worker.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, TypeVar

import cloudpickle

from exactprob.support.errors import InputError, require
from exactprob.support.limits import MAX_JOBS
from exactprob.support.progress import report
from exactprob.support.workers.crew import Lost, dismiss, run_task

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_AHEAD_PER_WORKER = 64
_TICK_SECONDS = 0.1
_CONNECT_SECONDS = 10


class Pool:
    """Runs functions in worker processes. Lambdas and a script's own functions can be sent too."""

    def __init__(self, executor: Executor, name: str, size: int) -> None:
        self._executor, self._name, self.size = executor, name, size

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        seconds: float | None = None,
        stage: str = "working",
    ) -> Iterator[Result | Lost]:
        """`function(item)` for each item, in the items' order, so that nothing depends on the number of workers.

        An item that kills its worker, or takes over `seconds`, gives a `Lost`. An exception is raised here, in its
        turn. Items are taken as they are needed, and the caller may stop early.
        """
        total = len(items) if isinstance(items, Sized) else None
        futures = (
            self._executor.submit(run_task, self._name, cloudpickle.dumps((function, item)), seconds) for item in items
        )
        ahead: deque[Future[Any]] = deque()
        done = 0
        try:
            while True:
                # Topping up one at a time keeps the workers busy while the caller uses a result.
                ahead.extend(islice(futures, self.size * _TASKS_AHEAD_PER_WORKER - len(ahead)))
                if not ahead:
                    return
                report(stage, done, total)
                if wait([ahead[0]], _TICK_SECONDS).done:
                    done += 1
                    yield ahead.popleft().result()
        finally:
            for future in ahead:
                future.cancel()

    def call(
        self, function: Callable[[Item], Result], item: Item, *, seconds: float | None = None, stage: str = "working"
    ) -> Result | Lost:
        [result] = self.map(function, [item], seconds=seconds, stage=stage)
        return result


@contextmanager
def worker_pool(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """A pool of `jobs` processes (one for each core by default), or the Dask cluster at `scheduler`.

    Workers start when they are first needed. They end, with all that they started, when the block does.
    """
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, int)):
        raise TypeError(f"jobs must be a whole number, got {jobs!r}")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"the number of jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    if jobs is not None and scheduler is not None:
        raise InputError("give a number of jobs or a scheduler, not both: a cluster has its own number of workers")
    name = os.urandom(8).hex()
    with ExitStack() as stack:
        if scheduler is None:
            size = jobs or _cores()
            executor = ThreadPoolExecutor(size)
            stack.callback(executor.shutdown, cancel_futures=True)
            stack.callback(dismiss, name)
        else:
            client = stack.enter_context(_connect(scheduler))
            size = sum(client.nthreads().values()) or 1
            executor = client.get_executor(pure=False)
            stack.callback(client.run, dismiss, name, on_error="ignore")
        yield Pool(executor, name, size)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _connect(scheduler: str) -> Any:
    distributed = require("distributed", "cluster")
    if not isinstance(scheduler, str) or not scheduler.strip():
        # Dask would take this as a request to start a cluster of its own.
        raise InputError(f"a scheduler's address looks like tcp://HOST:8786, not {scheduler!r}")
    try:
        return distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
