"""The life of a worker process: it runs the tasks that it is sent, one at a time, under a guardian."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, Literal, NamedTuple, NoReturn

from exactprob.support.progress import listening

Word = Literal["pid", "start", "pause", "progress", "part", "result", "error"]

SIGNALLED = 128
# In place of a lifeline, on a system without fork.
UNGUARDED = -1
TICK_SECONDS = 0.05
_TIDYING_SECONDS = 0.25
_LENGTH_BYTES = 8

_supervisor: BinaryIO | None = None


class Progress(NamedTuple):
    stage: str = "computing"
    done: int = 0
    total: int | None = None


def send(channel: BinaryIO, data: bytes) -> None:
    channel.write(len(data).to_bytes(_LENGTH_BYTES) + data)
    channel.flush()


def receive(channel: BinaryIO) -> bytes:
    """The next message, or nothing if the other side has gone."""
    length = int.from_bytes(channel.read(_LENGTH_BYTES))
    data = channel.read(length)
    return data if len(data) == length else b""


def hand_in(part: object) -> None:
    """From inside a task: keep a part of the result safe from a later crash, and start the time limit again."""
    _tell("part", part)


def stop_the_clock() -> None:
    """From inside a task that has its answer: keep the time limit from losing it while it is written out."""
    _tell("pause")


@contextmanager
def off_the_clock() -> Iterator[None]:
    """From inside a task: do work that is no fault of this case, such as an import, outside its time limit."""
    stop_the_clock()
    try:
        yield
    finally:
        _tell("start")


def _tell(word: Word, content: object = None) -> None:
    if _supervisor:
        send(_supervisor, _pickled((word, content)))


def _pickled(message: object) -> bytes:
    try:
        return pickle.dumps(message)
    except (pickle.PicklingError, AttributeError, TypeError):
        # It holds a function or a class of the user's script. A short command has none, and saves this import.
        import cloudpickle

        return cloudpickle.dumps(message)


def live_fresh(lifeline: int) -> NoReturn:
    """In a new interpreter, whose standard input and output are the channels."""
    import tempfile

    # Tasks, and the commands that they start, can neither read our messages nor print into them.
    tasks, messages = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tidying = ExitStack()
    if lifeline != UNGUARDED:
        scratch = tempfile.TemporaryDirectory(prefix="exactprob-", ignore_cleanup_errors=True)
        tempfile.tempdir = tidying.enter_context(scratch)
    live(tasks, messages, lifeline, tidying)


def live(tasks: int, messages: int, lifeline: int, tidying: ExitStack) -> NoReturn:
    """Serve until the tasks end. Whatever happens, do not return into the code of a process that forked."""
    global _supervisor
    status = 1
    try:
        if lifeline != UNGUARDED:
            _fork_under_guard(lifeline, tidying)
        # The channels stay open until the end, so that the supervisor learns of it after the last words.
        channel, _supervisor = os.fdopen(tasks, "rb"), os.fdopen(messages, "wb")
        _tell("pid", os.getpid())
        with listening(_ProgressSender()):
            while task := receive(channel):
                _serve(task)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        print(end.code if isinstance(end.code, str) else "", file=sys.stderr, flush=True)
    except MemoryError:
        print("MemoryError", file=sys.stderr, flush=True)
    finally:
        os._exit(status)


class _ProgressSender:
    def __init__(self) -> None:
        self._due, self._pid = 0.0, os.getpid()

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        # A process that the task forks inherits this listener, and must not write into our messages.
        if time.monotonic() > self._due and os.getpid() == self._pid:
            self._due = time.monotonic() + TICK_SECONDS
            _tell("progress", Progress(stage, done, total))


def _serve(task: bytes) -> None:
    try:
        function, item = pickle.loads(task)
        _tell("start")
        _tell("result", function(item))
    except MemoryError:
        raise
    except Exception as error:
        _tell("error", _portable(error))


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, or only the traceback if the error would not arrive whole."""
    import traceback

    story = "in a worker: " + traceback.format_exc()
    try:
        error = pickle.loads(_pickled(error))
    except Exception:
        return RuntimeError(story)
    error.add_note(story)
    return error


def signal_group(leader: int, number: int) -> None:
    with suppress(OSError):
        os.killpg(leader, number)


def _fork_under_guard(lifeline: int, tidying: ExitStack) -> None:
    """Return in a child that leads a process group. This process stays behind, to end that group and tidy up.

    It acts when the child dies, or when the lifeline closes, as it does however the supervisor's process ends.
    A thread of the child could not do this: GMP and FLINT hold the interpreter for as long as they like.
    """
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    child = os.fork()
    with suppress(OSError):  # Both sides do this, as either may come first.
        os.setpgid(child, child)
    if not child:
        os.close(lifeline)
        return

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        # First as Ctrl-C would, so that a half-written file is removed.
        signal_group(child, signal.SIGINT)
        time.sleep(_TIDYING_SECONDS)
        signal_group(child, signal.SIGKILL)

    threading.Thread(target=watch_lifeline, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal_group(child, signal.SIGKILL)
    tidying.close()
    os._exit(status if status >= 0 else SIGNALLED - status)
