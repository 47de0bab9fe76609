"""Sharing long work between this process and others. Importing this must stay quick: see `_start`."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_AHEAD = 8  # results, for each process, that may wait for an earlier one
_work: Callable[[Any], Any]  # in another process


class Workers(ExitStack, Generic[Task, Result]):
    """``count`` processes, of which this is one. It works alone until `start`, and while the others load."""

    def __init__(self, work: Callable[[Task], Result], count: int) -> None:
        super().__init__()
        self._work, self._others = work, count - 1
        self._pool: ProcessPoolExecutor | None = None

    def start(self) -> None:
        if not self._others:
            return
        import torch

        self.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        # A fork is unsafe once torch has run threads, and Windows has none.
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(self._others, context, _start, (pickle.dumps(self._work),))
        self.callback(self._pool.shutdown, cancel_futures=True)
        for _ in range(self._others):  # a pool makes a process only for a task
            self._pool.submit(int)

    def map(self, tasks: Iterable[Task]) -> Iterator[Result]:
        """The results, in order."""
        results: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                results.append(self._begin(task, busy=sum(not result.done() for result in results)))
                while results and (results[0].done() or len(results) > _AHEAD * (self._others + 1)):
                    yield results.popleft().result()
            yield from (result.result() for result in results)
        except BrokenExecutor:
            raise ChildProcessError(
                "a worker was stopped, perhaps for lack of memory; the same call with fewer workers goes on"
            ) from None

    def _begin(self, task: Task, busy: int) -> Future[Result]:
        if self._pool and busy < 2 * self._others:  # one each to work on, and one to follow it
            return self._pool.submit(_do, task)
        result: Future[Result] = Future()
        result.set_result(self._work(task))
        return result


def _start(work: bytes) -> None:
    """The work comes as bytes, so that these lines run before its imports, which take seconds."""
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the first process's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    _work = pickle.loads(work)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do(task: Any) -> Any:
    return _work(task)
