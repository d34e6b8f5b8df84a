"""Timing a command as a whole process."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

EXACTPROB = [Path(sys.executable).with_name("exactprob")]

# A child's peak memory starts from its parent's at the fork, so the parent is a bare interpreter.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss} {status}")
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: int
    output: str
    status: int | None
    cpu_seconds: float

    @property
    def finished(self) -> bool:
        return self.status == 0


def measured(command: Sequence[object], most_seconds: float = 600) -> Measured:
    """With BENCHMARK_CLOCK=cpu the time is CPU time, which is steadier on a busy machine."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    with subprocess.Popen(
        launch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment, start_new_session=True
    ) as process:
        try:
            text = process.communicate(timeout=most_seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Measured(most_seconds, 0, "", None, most_seconds)
    output, _, figures = text.rstrip().rpartition("\n")
    wall, cpu, kilobytes, status = figures.split()
    seconds = cpu if os.environ.get("BENCHMARK_CLOCK") == "cpu" else wall
    return Measured(float(seconds), int(kilobytes) // 1024, output, os.waitstatus_to_exitcode(int(status)), float(cpu))
