"""One `concurrent.futures` interface to this machine's cores and to a Dask cluster.

The executor's threads do not compute. Each hands its task to a process that can be killed, so a crash
or a hang costs one task, and never the pool or a Dask worker.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, cast

import cloudpickle

from exactprob.support.errors import InputError, require
from exactprob.support.limits import MAX_JOBS
from exactprob.support.progress import report
from exactprob.support.workers.local import close_workers, run_task
from exactprob.support.workers.supervision import Lost

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_AHEAD_PER_WORKER = 64
_TICK_SECONDS = 0.1
_CONNECT_SECONDS = 10
WORKER_SECONDS = 10


class Pool:
    """Runs functions in worker processes. Lambdas and a script's own functions can be sent too."""

    def __init__(self, executor: Executor, name: str, size: int, check: Callable[[], None] = lambda: None) -> None:
        """`check` raises an error if no more results can come."""
        self._executor, self._name, self.size, self._check = executor, name, size, check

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
        ahead: deque[Future[object]] = deque()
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
                    yield cast("Result | Lost", ahead.popleft().result())
                else:
                    self._check()
        except Exception:
            self._check()
            raise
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
            stack.callback(close_workers, name)
            yield Pool(executor, name, size)
        else:
            cluster = _Cluster(stack.enter_context(_connect(scheduler)), scheduler)
            stack.callback(cluster.close_workers, name)
            yield Pool(cluster.client.get_executor(pure=False), name, cluster.size(), cluster.check)


class _Cluster:
    """Dask itself waits for ever for a worker, and tells of a lost scheduler in many ways."""

    def __init__(self, client: Client, address: str) -> None:
        self.client, self._address = client, address

    def _threads(self) -> int | None:
        """None if the scheduler has gone."""
        try:
            return sum(self.client.nthreads().values()) if self.client.status == "running" else None
        except Exception:
            return None

    def size(self) -> int:
        """How many tasks can run at once. Workers that are starting, or restarting, get a while."""
        patience = time.monotonic() + WORKER_SECONDS
        while (threads := self._threads()) == 0 and time.monotonic() < patience:
            report("waiting for the cluster's workers")
            time.sleep(_TICK_SECONDS)
        if not threads:
            trouble = "has stopped" if threads is None else f"has had no workers for {WORKER_SECONDS:g} s"
            raise InputError(f"the Dask cluster at {self._address!r} {trouble}")
        return threads

    def check(self) -> None:
        self.size()

    def close_workers(self, pool: str) -> None:
        if self._threads():
            self.client.run(close_workers, pool, on_error="ignore")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _connect(scheduler: str) -> Client:
    distributed = require("distributed", "cluster")
    if not isinstance(scheduler, str) or not scheduler.strip():
        # Dask would take this as a request to start a cluster of its own.
        raise InputError(f"a scheduler's address looks like tcp://HOST:8786, not {scheduler!r}")
    try:
        return distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
