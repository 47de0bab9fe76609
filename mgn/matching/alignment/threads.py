"""Work on several cores. Each task has its own seed, so that results do not depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numba
import torch
from threadpoolctl import ThreadpoolController

from mgn.matching.alignment import progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    """One for each core that the process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return numba.config.NUMBA_NUM_THREADS


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """The results in the order of the tasks."""
    tasks = list(tasks)
    threads = min(thread_count(), len(tasks))
    results = []
    pool = ThreadPoolExecutor(max(threads, 1))
    try:
        for result in (pool.map if threads > 1 else map)(work, tasks):
            results.append(result)
            progress.advance()
    finally:
        pool.shutdown(cancel_futures=True)
    return results


@contextmanager
def repeatable_sums() -> Iterator[None]:
    """BLAS and torch round differently on each number of threads, which a search magnifies; they get one."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
