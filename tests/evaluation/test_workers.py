import multiprocessing
import os
import subprocess
import sys
import time
import warnings

import pytest

from mgn.evaluation.workers import Workers
from programs.errors import InputError


def square(number):
    if number < 0:
        raise InputError("a negative number")
    return number**2, os.getpid()


def die_elsewhere(parent):
    if os.getpid() != parent:
        os._exit(9)


def test_both_processes_work_in_order_and_read_little_ahead():
    import torch  # here, since each other process imports this file

    taken, threads = [], torch.get_num_threads()
    with Workers(square, 2) as workers:
        workers.start()
        results = workers.map(taken.append(number) or number for number in range(200))
        first = next(results)
        assert len(taken) < 20
        squares, processes = zip(first, *results, strict=True)
    assert squares == tuple(number**2 for number in range(200)) and len(set(processes)) == 2
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("work", "task", "error", "message"),
    [
        (square, -1, InputError, "^a negative number$"),
        (die_elsewhere, None, ChildProcessError, "one worker"),
    ],
)
def test_what_stops_another_process_is_told(work, task, error, message):
    with pytest.raises(error, match=message), Workers(work, 2) as workers:
        workers.start()
        list(workers.map([task or os.getpid()]))


def warn_twice(text):
    class UnpicklableWarning(UserWarning):
        pass

    warnings.filterwarnings("ignore", "silenced", module=__name__)
    warnings.warn("silenced", stacklevel=1)
    warnings.warn(text, UnpicklableWarning, stacklevel=1)


def test_another_process_warns_through_the_first():
    with pytest.warns(UserWarning) as caught, Workers(warn_twice, 2) as workers:
        workers.start()
        list(workers.map(["from afar"]))
    assert [str(warning.message) for warning in caught] == ["from afar"]


def test_a_progress_bar_in_another_process_leaves_nothing_behind():
    code = (
        "from mgn.evaluation.workers import Workers\n"
        "with Workers(exec, 2) as workers:\n"
        "    workers.start(); list(workers.map(['import tqdm; tqdm.tqdm(disable=True)']))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


def test_a_stop_waits_for_no_other_process():
    def tasks():
        yield 3600
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Workers(time.sleep, 2) as workers:
        workers.start()
        list(workers.map(tasks()))
    assert not multiprocessing.active_children()


def test_no_process_outlives_a_killed_one():
    code = (
        "import os, time; from mgn.evaluation.workers import Workers\n"
        "workers = Workers(abs, 2); workers.start(); print(*workers.map([-1]), flush=True); time.sleep(99)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        assert run.stdout.readline().strip() == b"1"
        run.kill()
        run.communicate(timeout=60)  # the pipes close when the last process that holds them has ended
