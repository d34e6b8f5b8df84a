"""Running the command line from tests."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from exactprob.cli.main import execute

COMMAND = [sys.executable, "-m", "exactprob"]


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def run(*arguments):
    """Run a command line in this process, which saves starting Python. The work is still done in a child."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = execute([str(argument) for argument in arguments])
    return Finished(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def run_process(*arguments, **options):
    """Run a command line as a process of its own."""
    process = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    return Finished(process.returncode, process.stdout, process.stderr)
