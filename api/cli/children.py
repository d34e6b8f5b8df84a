"""A child process that sends messages to its parent and does not outlive it."""

from __future__ import annotations

import os
import pickle
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, Protocol

Send = Callable[[Any], None]
Life = Callable[[Send], None]

TIDYING_SECONDS = 0.25
_LENGTH_BYTES = 8
_CHUNK_BYTES = 2**16


class Child(Protocol):
    pid: int
    printed: bytearray

    def receive(self, seconds: float) -> Any:
        """The next message, or None if none comes in time. Raise EOFError if the child has died."""

    def close(self) -> None:
        """End the child, and whatever it started."""


def start_child(life: Life) -> Child:
    return ForkedChild(life) if hasattr(os, "fork") else SpawnedChild(life)


class ForkedChild:
    """The quick kind. It leads a process group, so that one signal reaches its workers too."""

    def __init__(self, life: Life) -> None:
        self.printed, self._unread = bytearray(), bytearray()
        (self._messages, messages), (self._output, output), (lifeline, self._lifeline) = os.pipe(), os.pipe(), os.pipe()
        own_ends = self._messages, self._output, self._lifeline
        self.pid = os.fork()
        for end in (messages, output, lifeline) if self.pid else own_ends:
            os.close(end)
        if not self.pid:
            _live_forked(life, messages, output, lifeline)
        with suppress(OSError):  # Both sides do this, as either may come first.
            os.setpgid(self.pid, self.pid)
        self._handlers = {signal.SIGTSTP: signal.signal(signal.SIGTSTP, self._pause)}
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                self._handlers[number] = signal.signal(number, self._die)

    def receive(self, seconds: float) -> Any:
        while len(self._unread) < (end := _LENGTH_BYTES + int.from_bytes(self._unread[:_LENGTH_BYTES])):
            ready = select.select([self._output, self._messages], [], [], seconds)[0]
            if self._output in ready and (chunk := os.read(self._output, _CHUNK_BYTES)):
                self.printed += chunk
            elif self._messages in ready and (chunk := os.read(self._messages, _CHUNK_BYTES)):
                self._unread += chunk
            elif ready or self._has_ended():
                raise EOFError
            else:
                return None
        message = pickle.loads(self._unread[_LENGTH_BYTES:end])
        del self._unread[:end]
        return message

    def close(self) -> None:
        try:
            # First as Ctrl-C would, so that a half-written file is removed.
            self._signal(signal.SIGINT)
            patience = time.monotonic() + TIDYING_SECONDS
            while not self._has_ended() and time.monotonic() < patience:
                time.sleep(0.0005)
        finally:
            self._signal(signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)
            for end in (self._messages, self._output, self._lifeline):
                os.close(end)
            for number, handler in self._handlers.items():
                signal.signal(number, handler)

    def _has_ended(self) -> bool:
        try:
            return os.waitpid(self.pid, os.WNOHANG)[0] != 0
        except ChildProcessError:
            return True

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def _pause(self, number: int, frame: object) -> None:
        self._signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        self._signal(signal.SIGCONT)

    def _die(self, number: int, frame: object) -> None:
        self.close()
        os.kill(os.getpid(), number)


def _live_forked(life: Life, messages: int, output: int, lifeline: int) -> NoReturn:
    import fcntl
    import resource

    def send(message: Any) -> None:
        data = pickle.dumps(message)
        channel.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        channel.flush()

    try:
        os.setpgid(0, 0)
        # When the parent dies, however it does, its end of the lifeline closes and SIGIO ends this group.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        # Outside the terminal's group, reading from it would otherwise stop this process for good.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        # The last words of GMP and FLINT, and a core dump, would only confuse: the parent explains.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(output, 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        with open(messages, "wb") as channel:
            life(send)
    finally:
        os._exit(0)


class SpawnedChild:
    """The kind for systems without fork. It costs a second start of Python."""

    def __init__(self, life: Life) -> None:
        import multiprocessing

        context = multiprocessing.get_context("spawn")
        self._messages, messages = context.Pipe(duplex=False)
        self._process = context.Process(target=_live_spawned, args=(life, messages))
        self._process.start()
        messages.close()
        self.pid, self.printed = self._process.pid or 0, bytearray()

    def receive(self, seconds: float) -> Any:
        try:
            return self._messages.recv() if self._messages.poll(seconds) else None
        except BrokenPipeError:
            raise EOFError from None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._messages.close()


def _live_spawned(life: Life, messages: Any) -> None:
    with suppress(KeyboardInterrupt, BrokenPipeError):
        life(messages.send)
