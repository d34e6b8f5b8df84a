import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from exactprob.cli.supervisor import Limits

ROOT = Path(__file__).parents[2]


@pytest.fixture
def start(tmp_path):
    def start(*arguments, without_fork=False, stderr=subprocess.PIPE):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "TERM": "xterm", "WITHOUT_FORK": "1" * without_fork}
        return subprocess.Popen(
            [sys.executable, "-m", "tests.api.troubles", "trouble", *arguments],
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            env=environment,
            cwd=tmp_path,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


def ending(process):
    out, err = process.communicate(timeout=60)
    return process.returncode, out, err


def eventually(condition):
    patience = time.monotonic() + 20
    while not condition() and time.monotonic() < patience:
        time.sleep(0.02)
    return condition()


def state_of(pid):
    """The first letter of a process's state, with Z for one that is gone."""
    return subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()[:1] or "Z"


def workers(folder):
    assert eventually((folder / "pids").exists)
    return (folder / "pids").read_text().split()


@pytest.mark.parametrize("without_fork", [False, True])
def test_answers_and_errors_reach_the_user(start, without_fork):
    assert ending(start("answer", without_fork=without_fork)) == (1, "é\n", "note: a note\n")
    assert ending(start("refuse", without_fork=without_fork)) == (2, "", "error: file:1:2: no\n")


def test_a_fault_is_not_taken_for_a_failed_check(start):
    status, _, err = ending(start("fault"))
    assert status == 70 and "ZeroDivisionError" in err


def test_the_time_limit_holds_inside_a_long_call(start, tmp_path):
    message = "the time limit of 1 s was reached while factoring; try less, or raise --time-limit (0 lifts it)"
    assert ending(start("stay_in_flint", "--time-limit", "1")) == (3, "", f"error: {message}\n")
    assert eventually(lambda: {state_of(pid) for pid in workers(tmp_path)} == {"Z"})


def test_the_time_limit_holds_without_fork(start):
    status, _, err = ending(start("hoard", "--time-limit", "0.1", without_fork=True))
    assert status == 3 and "time limit" in err


def test_work_that_watches_its_deadline_may_hand_in_what_it_has(start):
    assert ending(start("overrun", "--time-limit", "0.1", "--watches-deadline")) == (0, "a bracket\n", "")
    assert Limits(0.1).last_moment() == 0.1


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_no_process_outlives_the_command(start, tmp_path, number, status):
    process = start("stay_in_flint")
    pids = workers(tmp_path)
    process.send_signal(number)
    assert ending(process) == (status, "", "error: interrupted\n" if number == signal.SIGINT else "")
    assert eventually(lambda: {state_of(pid) for pid in pids} == {"Z"})


def test_suspending_the_command_suspends_its_work(start, tmp_path):
    process = start("stay_in_flint")
    child, _ = workers(tmp_path)
    try:
        process.send_signal(signal.SIGTSTP)
        assert eventually(lambda: state_of(child) == state_of(str(process.pid)) == "T")
        process.send_signal(signal.SIGCONT)
        assert eventually(lambda: state_of(child) != "T")
    finally:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("name", ["exhaust_gmp", "exhaust_flint"])
def test_an_abort_becomes_one_message(start, name):
    status, out, err = ending(start(name))
    assert (status, out, err.count("\n")) == (3, "", 1) and "ran out of memory" in err


def test_a_signal_is_named(start):
    message = "error: the computation was killed by SIGXCPU while counting; try less\n"
    assert ending(start("reach_the_cpu_limit")) == (3, "", message)


def test_the_memory_limit(start):
    status, _, err = ending(start("hoard", "--memory-limit", "0.2"))
    assert status == 3 and "memory limit of 0.2 GB" in err


def test_a_closed_pipe_is_quiet(start):
    process = start("flood")
    assert process.stdout.readline() == "line\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_progress_shows_on_a_terminal(start):
    screen, terminal = pty.openpty()
    process = start("stay_in_flint", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"1 of 2" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert b"factoring" in shown and ending(process)[0] == 130
    os.close(screen)
