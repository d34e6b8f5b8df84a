"""The life of a worker process: it runs the tasks that it is sent, one at a time, under a guardian."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NoReturn

import cloudpickle

SIGNALLED = 128
_LENGTH_BYTES = 8

_parent: BinaryIO | None = None


def send(channel: BinaryIO, data: bytes) -> None:
    channel.write(len(data).to_bytes(_LENGTH_BYTES) + data)
    channel.flush()


def receive(channel: BinaryIO) -> bytes:
    """The next message, or nothing if the other side has gone."""
    length = int.from_bytes(channel.read(_LENGTH_BYTES))
    data = channel.read(length)
    return data if len(data) == length else b""


def hand_in(part: Any) -> None:
    """From inside a task: keep a part of the result safe from a later crash, and start the time limit again."""
    _tell("part", part)


@contextmanager
def off_the_clock() -> Iterator[None]:
    """From inside a task: do work that is no fault of this case, such as an import, outside its time limit."""
    _tell("pause")
    try:
        yield
    finally:
        _tell("start")


def _tell(word: str, content: Any = None) -> None:
    if _parent:
        send(_parent, cloudpickle.dumps((word, content)))


def main(lifeline: int) -> NoReturn:
    global _parent
    with tempfile.TemporaryDirectory(prefix="exactprob-") as scratch:
        if hasattr(os, "fork"):
            _fork_under_guard(lifeline, scratch)
        tempfile.tempdir = scratch
        # Tasks, and the commands that they start, can neither read our messages nor print into them.
        with open(os.dup(0), "rb") as tasks, open(os.dup(1), "wb") as _parent:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            while task := receive(tasks):
                _serve(task)
    os._exit(0)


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
    story = "in a worker: " + traceback.format_exc()
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(story)
    error.add_note(story)
    return error


def _fork_under_guard(lifeline: int, scratch: str) -> None:
    """Return in a child that leads a process group. This process stays behind, to end that group and tidy up.

    It acts when the child dies, or when the lifeline closes, as it does however the pool's process ends.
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

    def end_group() -> None:
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        end_group()

    threading.Thread(target=watch_lifeline, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    end_group()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(status if status >= 0 else SIGNALLED - status)
