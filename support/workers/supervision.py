"""A worker process, held to its limits from outside.

GMP and FLINT ignore Ctrl-C during a call and abort the process when memory runs out, so nothing inside can do it.
"""

from __future__ import annotations

import math
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, BinaryIO, Literal, NamedTuple, assert_never, cast

from exactprob.support.workers.serving import SIGNALLED, TICK_SECONDS, UNGUARDED, Progress, Word, live, receive, send

_LAST_WORDS_BYTES = 2**16
_LAST_WORDS_CHARACTERS = 120
# A task that ends sooner has not had the time to fill much memory.
_UNWATCHED_SECONDS = 0.2
_START = "import sys; sys.path[:] = sys.argv[2:]; import exactprob.support.workers.serving as s; "
_START += "s.live_fresh(int(sys.argv[1]))"


class Lost(NamedTuple):
    """Stands in for the result of a task that killed its worker or reached a limit. `parts` were handed in."""

    cause: str
    reason: Literal["ended", "time", "memory"] = "ended"
    parts: tuple[object, ...] = ()
    stage: str = Progress().stage


def ending(status: int, errors: IO[bytes] | None, since: int = 0) -> str:
    """How a process ended, with the start and the end of what it wrote to `errors`."""
    signals = {-number.value: number.name for number in signal.Signals}
    name, words = signals.get(SIGNALLED - status if status > SIGNALLED else status), ""
    if errors:
        errors.seek(max(since, errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        words = " ".join(errors.read().decode(errors="replace").split())
    if len(words) > 2 * _LAST_WORDS_CHARACTERS:
        # Python gives the cause last, and Rust and Java give it first.
        words = f"{words[:_LAST_WORDS_CHARACTERS]} … {words[-_LAST_WORDS_CHARACTERS:]}"
    return (f"was killed by {name}" if name else f"exited with status {status}") + (f": {words}" if words else "")


class Worker:
    """A process that runs one task at a time, and ends with this one. What it prints goes to `output`.

    A forked worker starts at once, and may read standard input. A fresh interpreter is safe beside threads, and needs
    no `if __name__ == "__main__"` in the user's script.
    """

    def __init__(self, forked: bool = False) -> None:
        self.pid: int | None = None
        self.output = _nameless_file()
        self._is_forked = forked and hasattr(os, "fork")
        (tasks, own_tasks), (own_messages, messages), (lifeline, own_lifeline) = os.pipe(), os.pipe(), os.pipe()
        if self._is_forked:
            self._wait = _forked(tasks, messages, lifeline, self.output, (own_tasks, own_messages, own_lifeline))
        else:
            self._wait = _fresh(tasks, messages, lifeline, self.output)
        for end in (tasks, messages, lifeline):
            os.close(end)
        self._tasks, self._lifeline = os.fdopen(own_tasks, "wb"), os.fdopen(own_lifeline, "wb", buffering=0)
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, args=(os.fdopen(own_messages, "rb"),), daemon=True)
        self._listener.start()

    def _listen(self, channel: BinaryIO) -> None:
        with channel:
            while message := receive(channel):
                self._messages.put(message)
        self._messages.put(b"")

    def run(
        self,
        task: bytes,
        seconds: float | None = None,
        most_bytes: Callable[[], float] | None = None,
        show: Callable[[Progress], None] | None = None,
    ) -> object:
        """The result of a pickled (function, item), or a `Lost`. Its error is raised here. `show` is called often."""
        parts: list[object] = []
        progress, deadline, started = Progress(), math.inf, time.monotonic()
        since = self.output.seek(0, os.SEEK_END)
        with suppress(OSError):
            send(self._tasks, task)
        while (message := self._next_message()) != b"":
            word, content = cast(tuple[Word, object], pickle.loads(message) if message else ("progress", progress))
            match word:
                case "result":
                    return content
                case "error":
                    raise cast(Exception, content)
                case "pid":
                    self.pid = cast(int, content)
                case "progress":
                    progress = cast(Progress, content)
                case "pause":
                    deadline = math.inf
                case "start" | "part":
                    parts += [content] * (word == "part")
                    deadline = time.monotonic() + (seconds or math.inf)
                case _:
                    assert_never(word)
            if time.monotonic() > deadline and self._messages.empty():
                self.stop()
                return Lost(f"no answer within {seconds:g} s", "time", tuple(parts), progress.stage)
            if most_bytes and time.monotonic() > started + _UNWATCHED_SECONDS and self._held_bytes() > most_bytes():
                self.stop()
                return Lost("it held too much memory", "memory", tuple(parts), progress.stage)
            if show:
                show(progress)
        status = self._wait(False)
        self.stop()
        cause = ending(status, None if self._is_forked else self.output, since)
        return Lost(f"the worker {cause}", "ended", tuple(parts), progress.stage)

    def _next_message(self) -> bytes | None:
        """None if there is none yet, and nothing if the process has ended."""
        try:
            return self._messages.get(timeout=TICK_SECONDS)
        except queue.Empty:
            return None

    def _held_bytes(self) -> int:
        if sys.platform == "linux":
            # Importing psutil would add a tenth to a short command.
            with suppress(OSError), open(f"/proc/{self.pid}/statm", "rb") as sizes:
                return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            return 0
        import psutil

        try:
            return psutil.Process(self.pid).memory_info().rss if self.pid else 0
        except psutil.Error:
            return 0

    def is_alive(self) -> bool:
        return not self._lifeline.closed and self._listener.is_alive()

    def stop(self) -> None:
        """Have the process ended, with all that it started. Any thread may call this."""
        self._lifeline.close()
        if not hasattr(os, "fork"):
            self._wait(True)

    def finish(self) -> None:
        """End the process, and wait for that. Its output can still be read."""
        with suppress(OSError):
            self._tasks.close()
        self.stop()
        self._wait(False)

    def close(self) -> None:
        self.finish()
        self.output.close()


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("exactprob"), "r+b")
    import tempfile

    return tempfile.TemporaryFile()


# Waits for a process, after killing it if told to, and gives its exit status.
_Wait = Callable[[bool], int]


def _forked(tasks: int, messages: int, lifeline: int, output: IO[bytes], own_ends: tuple[int, ...]) -> _Wait:
    if not (pid := os.fork()):
        for end in own_ends:
            os.close(end)
        # The terminal's signals are the supervisor's to pass on. Reading from it would stop this group for good.
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        os.dup2(output.fileno(), 1)
        # The last words of GMP and FLINT would only confuse: the supervisor explains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        live(tasks, messages, lifeline, ExitStack())
    statuses: list[int] = []

    def wait(_: bool) -> int:
        if not statuses:
            try:
                statuses.append(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            except ChildProcessError:  # SIGCHLD is ignored, so the status is gone.
                statuses.append(1)
        return statuses[0]

    return wait


def _fresh(tasks: int, messages: int, lifeline: int, output: IO[bytes]) -> _Wait:
    import subprocess

    is_guarded = hasattr(os, "fork")
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _START, str(lifeline if is_guarded else UNGUARDED), *map(os.fspath, sys.path)],
        stdin=tasks,
        stdout=messages,
        stderr=output,
        # Every worker then walks sets of names in one order, and so gives one rounding and one spelling.
        env={"PYTHONHASHSEED": "0", **os.environ},
        pass_fds=[lifeline] * is_guarded,
        start_new_session=is_guarded,
    )

    def wait(kills: bool) -> int:
        if kills:
            process.kill()
        return process.wait()

    return wait
