"""Sharing long work between this process and others.

The standard pools cannot be stopped at once, or hang when a process dies, so each process has a pipe.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Generic, TypeVar

from tqdm import tqdm

from mgn.io.decoding import without_collection

Task = TypeVar("Task")
Result = TypeVar("Result")

_AHEAD = 8  # results, for each process, that may wait for an earlier one
_STOPPED = (
    "a worker stopped, for lack of memory or because a script lacks `if __name__ == '__main__':`; "
    "the same call with one worker goes on"
)


class Workers(ExitStack, Generic[Task, Result]):
    """``count`` processes, of which this is one. It works alone until `start`, and while the others load."""

    def __init__(self, work: Callable[[Task], Result], count: int) -> None:
        super().__init__()
        self._work, self._count, self._others = work, count, 0
        self._threads = ThreadPoolExecutor(max(count - 1, 1))  # each waits for another process
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self.callback(self._threads.shutdown, cancel_futures=True)

    def start(self) -> None:
        if self._count == 1:
            return
        import torch  # the other processes import this module before they can ignore Ctrl-C

        self.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        # A fork is unsafe once torch has run threads, and Windows has none.
        context, work = multiprocessing.get_context("spawn"), pickle.dumps(self._work)
        for _ in range(self._count - 1):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self.callback(process.join)
            self.callback(process.kill)
            self._threads.submit(self._brief, ours, work)
            self._others += 1

    def map(self, tasks: Iterable[Task]) -> Iterator[Result]:
        """The results, in order."""
        results: deque[Future[Result]] = deque()
        for task in tasks:
            # Each other process has one task to work on, and one to follow it.
            if sum(not result.done() for result in results) < 2 * self._others:
                results.append(self._threads.submit(self._elsewhere, task))
            else:
                results.append(Future())
                results[-1].set_result(self._work(task))
            while results and (results[0].done() or len(results) > _AHEAD * self._count):
                yield results.popleft().result()
        yield from (result.result() for result in results)

    def _brief(self, pipe: Connection, work: bytes) -> None:
        with suppress(OSError):  # its first task will tell
            pipe.send_bytes(work)
        self._idle.put(pipe)

    def _elsewhere(self, task: Task) -> Result:
        pipe = self._idle.get()
        try:
            pipe.send(task)
            result, warned = pipe.recv()
        except (EOFError, OSError):
            raise ChildProcessError(_STOPPED) from None
        finally:
            self._idle.put(pipe)
        for warning in warned:
            warnings.warn(warning, stacklevel=1)
        if isinstance(result, Exception):
            raise result
        return result


def _serve(pipe: Connection) -> None:
    """The work comes as bytes, so that these lines run before its imports, which take seconds."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the first process's to handle
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaves behind
    warned: list[str] = []
    warnings.showwarning = lambda message, *_: warned.append(str(message))
    with suppress(EOFError, ConnectionError):  # the first process is gone
        with without_collection():
            work = pickle.loads(pipe.recv_bytes())
            gc.freeze()
        while True:
            task = pipe.recv()
            warned.clear()  # also what the imports warned of, which the first process has shown
            try:
                result = work(task)
            except Exception as error:  # noqa: BLE001, since the first process raises it
                result = error
            pipe.send((result, warned))
