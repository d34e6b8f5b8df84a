import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from exactprob.support.errors import InputError
from exactprob.support.progress import TimeLimitError, time_limited
from exactprob.support.workers.pool import worker_pool
from exactprob.support.workers.serving import hand_in, off_the_clock
from exactprob.support.workers.supervision import Lost


def troublesome():
    """A closure, which travels by value and so costs the workers no import of this module."""

    def act(number):
        print("noise")
        if number == 2:
            os.kill(os.getpid(), signal.SIGSEGV)
        if number == 4:
            time.sleep(600)
        if number == 5:
            sys.exit("last words")
        return number * number

    return act


def assert_troubles_stand_alone(pool):
    results = list(pool.map(troublesome(), range(8), seconds=4))
    assert [result for result in results if not isinstance(result, Lost)] == [0, 1, 9, 36, 49]
    assert "SIGSEGV" in results[2].cause and results[2].reason == "ended"
    assert results[4] == Lost("no answer within 4 s", "time")
    assert "status 1" in results[5].cause


def ends_soon(pid):
    for _ in range(500):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if not state or state.startswith("Z"):
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_case_that_kills_or_hangs_its_worker_fails_alone(jobs):
    with worker_pool(jobs) as pool:
        assert_troubles_stand_alone(pool)


def test_a_cluster_behaves_the_same(scheduler):
    with worker_pool(scheduler=scheduler) as pool:
        assert_troubles_stand_alone(pool)
        pid = pool.call(lambda _: os.getpid(), None)
    assert ends_soon(pid)


def test_an_exception_is_raised_in_its_turn_and_items_are_taken_lazily():
    with worker_pool(2) as pool:
        results = pool.map(lambda n: 6 // (3 - n), iter(range(10**12)))
        assert [next(results) for _ in range(3)] == [2, 3, 6]
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_every_worker_hashes_alike(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    with worker_pool(1) as first, worker_pool(1) as second:
        assert first.call(hash, "name") == second.call(hash, "name")


def test_parts_survive_a_crash_and_set_up_is_not_timed():
    def work(_):
        with off_the_clock():
            time.sleep(3.2)
        hand_in("first")
        os._exit(3)

    with worker_pool(1) as pool:
        assert pool.call(work, None, seconds=3) == Lost("the worker exited with status 3", parts=("first",))


def test_the_callers_time_limit_holds_while_it_waits():
    with pytest.raises(TimeLimitError), worker_pool(1) as pool, time_limited(0.3):
        pool.call(time.sleep, 600)


def test_nothing_outlives_a_killed_script(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os, subprocess, tempfile, time\n"
        "from exactprob.support.workers.pool import worker_pool\n"
        "def start(_):\n"
        "    return tempfile.gettempdir(), os.getpid(), os.getppid(), subprocess.Popen(['sleep', '600']).pid\n"
        "with worker_pool(1) as pool:\n"
        "    print(*pool.call(start, None), flush=True)\n"
        "    pool.call(time.sleep, 600)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as process:
        scratch, *pids = process.stdout.readline().split()
        process.kill()
    assert len(pids) == 3 and all(map(ends_soon, pids))
    assert not Path(scratch).exists()


def test_a_cluster_without_workers_gives_a_plain_message(cluster, monkeypatch):
    monkeypatch.setattr("exactprob.support.workers.pool.WORKER_SECONDS", 0.3)
    address = cluster.scheduler_address
    with pytest.raises(InputError, match="no workers"), worker_pool(scheduler=address) as pool:
        cluster.scale(0)
        while cluster.scheduler.workers:
            time.sleep(0.01)
        pool.call(abs, 1)
    with pytest.raises(InputError, match="no workers"), worker_pool(scheduler=address):
        pass


def test_a_cluster_that_stops_gives_a_plain_message(cluster):
    with pytest.raises(InputError, match="has stopped"), worker_pool(scheduler=cluster.scheduler_address) as pool:
        cluster.close()
        pool.call(abs, 1)


@pytest.mark.parametrize(
    ("options", "error"),
    [({"jobs": 0}, InputError), ({"jobs": "2"}, TypeError), ({"jobs": 2, "scheduler": "x"}, InputError)],
)
def test_bad_options_raise(options, error):
    with pytest.raises(error), worker_pool(**options):
        pass
