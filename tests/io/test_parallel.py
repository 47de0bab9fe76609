"""Sharing work between processes. The workers import this file, so it imports torch only inside a test."""

import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import closing
from functools import partial
from itertools import count

import joblib
import psutil
import pytest
from joblib.externals.loky import process_executor

from mgn.io.parallel.calls import SharedFunction
from mgn.io.parallel.mapping import parallel_map
from programs.errors import InputError


class Square:
    """Gives a number's square, the process, and how many copies of itself that process has been sent."""

    copies = 0

    def __reduce__(self):
        return received_square, ()

    def __call__(self, number):
        time.sleep(0.002)
        return number**2, os.getpid(), Square.copies


def received_square():
    Square.copies += 1
    return Square()


def elsewhere(caller, action, _):
    """Takes the action only in a worker, and says whether it did."""
    time.sleep(0.002)
    if os.getpid() != caller:
        action()
    return os.getpid() != caller


def until_a_worker_has_done(action, workers=2, times=1):
    results = parallel_map(partial(elsewhere, os.getpid(), action), range(30_000), workers)
    with closing(results):
        done = filter(None, results)
        assert all(next(done) for _ in range(times))


def refuse():
    raise InputError("a negative number")


def warn():
    class UnpicklableWarning(RuntimeWarning):
        pass

    warnings.filterwarnings("ignore", "silenced", module=__name__)
    warnings.warn("silenced", stacklevel=1)
    warnings.warn("from afar", UnpicklableWarning, stacklevel=1)


def test_both_processes_work_in_order_and_read_little_ahead():
    import torch

    taken, threads, results = [], torch.get_num_threads(), []
    with closing(parallel_map(Square(), (taken.append(n) or n for n in range(30_000)), 2)) as squares:
        for result in squares:
            results.append(result)
            assert len(taken) < len(results) + 12
            if sum(process != os.getpid() for _, process, _ in results[-50:]) > 5:
                break
    assert [square for square, _, _ in results] == [number**2 for number in range(len(results))]
    assert sorted(copies for _, copies in {result[1:] for result in results}) == [0, 1]
    assert torch.get_num_threads() == threads
    assert not psutil.pid_exists(next(process for _, process, _ in results if process != os.getpid()))


@pytest.mark.parametrize("length", [0, 3, 4, 9, 30])
def test_no_result_is_lost_at_the_end(length):
    assert list(parallel_map(abs, range(0, -length, -1), 2)) == list(range(length))


@pytest.mark.parametrize(("length", "is_long"), [(3, True), (50, False)])
def test_short_work_starts_no_process(length, is_long):
    before = psutil.Process().children()
    children = parallel_map(lambda _: psutil.Process().children(), range(length), 2, is_long)
    assert list(children) == [before] * length


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [(refuse, InputError, "^a negative number$"), (partial(os._exit, 9), ChildProcessError, "fewer workers")],
)
def test_what_stops_a_worker_is_told(action, error, message):
    with pytest.raises(error, match=message):
        until_a_worker_has_done(action)


def test_a_workers_warning_is_shown_once_under_joblibs_own_number_of_jobs():
    with pytest.warns(RuntimeWarning) as caught, joblib.parallel_config(n_jobs=2):
        until_a_worker_has_done(warn, workers=1, times=3)
    assert [str(warning.message) for warning in caught] == ["from afar"]


def test_an_error_in_reading_the_tasks_is_raised():
    with pytest.raises(InputError, match="a negative number"):
        list(parallel_map(abs, (number if number < 20 else refuse() for number in count()), 2))


def test_any_other_backend_gives_the_same_results():
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert list(parallel_map(abs, range(0, -30, -1))) == list(range(30))


def test_a_worker_with_another_version_is_refused():
    with pytest.raises(InputError, match=r"install mgn 0\.0\.1 on every worker"):
        SharedFunction(None, "key", "0.0.1").receive(b"")


# The script has no `if __name__ == "__main__":`, and its worker never finishes its first task.
SCRIPT = """
import itertools, os, signal, time, tqdm
from mgn.io.parallel.mapping import parallel_map

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits an ignored Ctrl-C

def work(_, caller=os.getpid()):
    if os.getpid() != caller:
        tqdm.tqdm(disable=True)
        print("working", flush=True)
        time.sleep(3600)
    time.sleep(0.002)

try:
    list(parallel_map(work, itertools.count(), 2))
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_no_worker_delays_or_outlives_a_stop(tmp_path, stop):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], start_new_session=True, text=True, **pipes) as run:
        assert run.stdout.readline() == "working\n"
        if stop == "kill":
            run.kill()
        else:
            os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=60)  # The pipes close when the last process that holds them has ended.
    assert stop == "kill" or said == ("stopped\n", "")


def test_loky_still_has_the_limit_that_workers_lift():
    assert process_executor._MAX_MEMORY_LEAK_SIZE > 0
