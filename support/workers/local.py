"""The workers that one pool keeps on one machine."""

from __future__ import annotations

import threading

from exactprob.support.workers.supervision import Lost, Worker

# On a cluster, nothing else would end the workers of a pool whose own process was killed.
IDLE_SECONDS = 120


class LocalWorkers:
    """Lends a worker to each thread that brings a task, and replaces those that are lost."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Worker, threading.Timer] = {}
        self._busy: set[Worker] = set()
        self._is_closed = False

    def run(self, task: bytes, seconds: float | None) -> object:
        with self._lock:
            if self._is_closed:
                return Lost("the pool was closed")
            self._busy.add(worker := self._take_idle() or Worker())
        try:
            return worker.run(task, seconds)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if is_kept := worker.is_alive():
                    self._idle[worker] = timer = threading.Timer(IDLE_SECONDS, worker.stop)
                    timer.daemon = True
                    timer.start()
            if not is_kept:
                worker.close()

    def _take_idle(self) -> Worker | None:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            timer.join()
            if worker.is_alive():
                return worker
            worker.close()
        return None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._busy:
                worker.stop()
            while idle := self._take_idle():
                idle.close()


_by_pool: dict[str, LocalWorkers] = {}


def run_task(pool: str, task: bytes, seconds: float | None) -> object:
    """What an executor's thread does with a task, on this machine or on a cluster."""
    return _by_pool.setdefault(pool, LocalWorkers()).run(task, seconds)


def close_workers(pool: str) -> None:
    # The pool stays listed, so that a task that was already on its way starts no worker.
    _by_pool.setdefault(pool, LocalWorkers()).close()
