"""The worker processes that one pool keeps on one machine."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

from exactprob.support.workers.serving import SIGNALLED, receive, send

# On a cluster, nothing else would end the workers of a pool whose own process was killed.
IDLE_SECONDS = 120
_LAST_WORDS_BYTES = 2**16
_LAST_WORDS_CHARACTERS = 120
# A fresh interpreter needs no `if __name__ == "__main__"` in the user's script, and is safe beside threads.
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; import exactprob.support.workers.serving as s; s.main(int(sys.argv[1]))"
)


@dataclass(frozen=True)
class Lost:
    """Stands in for the result of a task that killed its worker or ran out of time."""

    cause: str
    timed_out: bool = False
    parts: tuple[Any, ...] = ()


def ending(status: int, errors: IO[bytes], since: int = 0) -> str:
    """How a process ended, with the start and the end of what it wrote to `errors`."""
    signals = {-number.value: number.name for number in signal.Signals}
    name = signals.get(SIGNALLED - status if status > SIGNALLED else status)
    errors.seek(max(since, errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
    words = " ".join(errors.read().decode(errors="replace").split())
    if len(words) > 2 * _LAST_WORDS_CHARACTERS:
        # Python gives the cause last, and Rust and Java give it first.
        words = f"{words[:_LAST_WORDS_CHARACTERS]} … {words[-_LAST_WORDS_CHARACTERS:]}"
    return (f"was killed by {name}" if name else f"exited with status {status}") + (f": {words}" if words else "")


class Worker:
    """A process that runs one task at a time."""

    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
        lifeline, own_end = os.pipe()
        self._lifeline = os.fdopen(own_end, "wb", buffering=0)
        guarded: dict[str, Any] = {"pass_fds": [lifeline], "start_new_session": True} if hasattr(os, "fork") else {}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(lifeline), *map(os.fspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Every worker then walks sets of names in one order, and so gives one rounding and one spelling.
            env={"PYTHONHASHSEED": "0", **os.environ},
            **guarded,
        )
        os.close(lifeline)
        self._tasks, self._messages = cast(BinaryIO, self._process.stdin), cast(BinaryIO, self._process.stdout)
        self._alarm: threading.Timer | None = None

    def run(self, task: bytes, seconds: float | None) -> Any:
        parts: list[Any] = []
        since = self._errors.seek(0, os.SEEK_END)
        with suppress(OSError):
            send(self._tasks, task)
        while message := receive(self._messages):
            self.stop_after(None)
            word, content = pickle.loads(message)
            if word == "result":
                return content
            if word == "error":
                raise content
            if word == "part":
                parts.append(content)
            if word != "pause":
                self.stop_after(seconds)
        self.stop_after(None)
        if self._lifeline.closed:
            return Lost(f"no answer within {seconds or 0:g} s", True, tuple(parts))
        return Lost(f"the worker {ending(self._process.wait(), self._errors, since)}", False, tuple(parts))

    def stop_after(self, seconds: float | None) -> None:
        """Set the time at which the process is ended. None and 0 cancel it."""
        if self._alarm:
            self._alarm.cancel()
            self._alarm.join()
        self._alarm = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.stop) if seconds else None
        if self._alarm:
            self._alarm.daemon = True
            self._alarm.start()

    def is_alive(self) -> bool:
        return not self._lifeline.closed and self._process.poll() is None

    def stop(self) -> None:
        """End the process and all that it started. Any thread may call this."""
        self._lifeline.close()
        if not hasattr(os, "fork"):
            self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.stop_after(None)
        self.stop()
        for file in (self._tasks, self._messages, self._errors):
            with suppress(OSError):
                file.close()


class Crew:
    """Lends a worker to each thread that brings a task, and replaces those that are lost."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._dismissed = False

    def run(self, task: bytes, seconds: float | None) -> Any:
        with self._lock:
            if self._dismissed:
                return Lost("the pool was closed")
            worker = self._take()
            self._busy.add(worker)
        try:
            return worker.run(task, seconds)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.is_alive():
                    worker.stop_after(IDLE_SECONDS)
                    self._idle.append(worker)
                else:
                    worker.close()

    def _take(self) -> Worker:
        while self._idle:
            worker = self._idle.pop()
            worker.stop_after(None)
            if worker.is_alive():
                return worker
            worker.close()
        return Worker()

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            for worker in self._busy:
                worker.stop()
            while self._idle:
                self._idle.pop().close()


_crews: dict[str, Crew] = {}


def run_task(pool: str, task: bytes, seconds: float | None) -> Any:
    """What an executor's thread does with a task, on this machine or on a cluster."""
    return _crews.setdefault(pool, Crew()).run(task, seconds)


def dismiss(pool: str) -> None:
    # The crew stays listed, so that a task that was already on its way starts no worker.
    _crews.setdefault(pool, Crew()).dismiss()
