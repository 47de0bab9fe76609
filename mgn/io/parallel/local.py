"""A joblib backend for one machine, in which the calling process works beside joblib's loky processes.

joblib's default backend leaves the caller idle. Loading a model takes as long as thousands of questions, so
on two cores a third copy of it, and the wait for it, would cost much of the gain.
"""

import gc
import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from joblib import ParallelBackendBase
from joblib.externals.loky import ProcessPoolExecutor, process_executor
from tqdm import tqdm

from mgn.io.parallel.calls import SharedFunction

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
_QUEUED = 2  # Each worker has one task to work on, and one to follow it.
_STOPPED = "a worker process stopped, perhaps for lack of memory; repeat the call with fewer workers"


@dataclass
class _Job:
    call: Callable[[], Any]
    dispatch_next: Callable[[], None]
    future: Future | None = None  # None until a process has taken the job


class LocalBackend(ParallelBackendBase, ExitStack):
    """Runs tasks in ``count`` processes, of which this is one. Leaving its ``with`` block kills the others.

    A worker gets no task until it has loaded, so this process never waits for one to start.

    Args:
        warm_up: called in each worker at once, to do its imports while this process does its own.
    """

    supports_return_generator = True

    def __init__(self, count: int, warm_up: Callable[[], object] | None = None) -> None:
        ParallelBackendBase.__init__(self, nesting_level=0)
        ExitStack.__init__(self)
        self._waiting: deque[_Job] = deque()
        self._workers = [self.enter_context(_Worker()) for _ in range(count - 1)]
        if warm_up:
            for worker in self._workers:
                worker.prepare(warm_up)

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return len(self._workers) + 1

    def send(self, function: SharedFunction) -> None:
        """Give every worker the function. The tasks then need not carry it."""
        pickled = function.dumps()
        for worker in self._workers:
            worker.prepare(function.receive, pickled)
        torch = sys.modules.get("torch")
        if torch is not None:  # The other cores are now in use.
            self.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)

    def submit(self, func: Callable[[], Any], callback: Callable[[], None]) -> _Job:
        self._waiting.append(job := _Job(func, callback))
        return job

    def retrieve_result(self, job: _Job, timeout: float | None = None) -> Any:
        """Work on the waiting jobs until this one is done. joblib asks for the results in order."""
        try:
            self._hand_out()
            while self._waiting and not (job.future and job.future.done()):
                own = self._waiting.popleft()
                own.future = Future()
                own.future.set_result(own.call())
                self._hand_out()
            assert job.future is not None
            result = job.future.result()
        except BrokenExecutor:
            raise ChildProcessError(_STOPPED) from None
        job.dispatch_next()  # A new task is read only as a result is used, which bounds the memory.
        return result

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._waiting.clear()

    def _hand_out(self) -> None:
        for worker in self._workers:
            # The last job is left for this process, which would otherwise wait idly.
            while len(self._waiting) > 1 and worker.has_room():
                job = self._waiting.popleft()
                job.future = worker.submit(job.call)


class _Worker(ExitStack):
    """One loky process. It has an executor of its own, so that a call can be addressed to it."""

    def __init__(self) -> None:
        super().__init__()
        theirs, _ = map(self.enter_context, Pipe(duplex=False))
        self._executor = ProcessPoolExecutor(1, initializer=_set_up, initargs=(theirs,), env=_ONE_THREAD)
        self._preparations: list[Future] = []
        self._tasks: list[Future] = []
        self.callback(self._kill)

    def prepare(self, function: Callable[..., object], *arguments: object) -> None:
        try:
            self._preparations.append(self._executor.submit(_prepare, function, *arguments))
        except BrokenExecutor:
            raise ChildProcessError(_STOPPED) from None

    def has_room(self) -> bool:
        """Whether it has done its imports, and needs a task. Raises the error of a failed preparation."""
        for future in self._preparations:
            if future.done():
                future.result()
        self._tasks = [future for future in self._tasks if not future.done()]
        return self._preparations[0].done() and len(self._tasks) < _QUEUED

    def submit(self, call: Callable[[], Any]) -> Future:
        self._tasks.append(self._executor.submit(call))
        return self._tasks[-1]

    def _kill(self) -> None:
        # loky's thread raises a KeyError if it is shut down before it has seen the latest call.
        while not all(future.running() or future.done() for future in (*self._preparations, *self._tasks)):
            time.sleep(0.001)
        self._executor.shutdown(kill_workers=True)


def _set_up(lifeline: Connection) -> None:
    """Run first in each worker. ``lifeline`` closes when the calling process ends, even if it is killed."""

    def end_with_caller() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller handles Ctrl-C.
    threading.Thread(target=end_with_caller, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which a killed process leaves behind.
    # loky would take a model and its caches for a memory leak, and restart the worker without them.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf


def _prepare(function: Callable[..., object], *arguments: object) -> None:
    function(*arguments)
    gc.freeze()  # The collector then skips all that has been imported and loaded.
