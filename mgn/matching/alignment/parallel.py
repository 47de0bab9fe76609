"""Parallel work through joblib. Each task has its own seed, so results do not depend on the workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

from mgn.matching.alignment import progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    """Return one thread per available core, unless ``NUMBA_NUM_THREADS`` sets the number."""
    return numba.config.NUMBA_NUM_THREADS


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task], quick: bool = False) -> list[Result]:
    """Run tasks that share memory in threads of this process, whichever joblib backend is active.

    Args:
        quick: whether the tasks take only milliseconds. joblib polls for results every 10 ms, so such
            tasks finish sooner in the calling thread.
    """
    tasks, results = list(tasks), []
    threads = 1 if quick else min(thread_count(), len(tasks))
    with _threaded(work, tasks, threads) as finished:
        for result in finished:
            results.append(result)
            progress.advance()
    return results


def in_workers(work: Callable[[Task], Result], batches: Sequence[Task], sizes: Sequence[int]) -> list[Result]:
    """Run independent batches on the active joblib backend, which by default is the calling thread.

    Args:
        sizes: the amount of work in each batch, for progress reports.
    """
    with repeatable_sums(), _on_backend(work, list(batches)) as finished:
        return list(progress.over_batches(finished, sizes))


def _on_backend(
    work: Callable[[Task], Result], tasks: list[Task]
) -> AbstractContextManager[Iterable[Result]]:
    if len(tasks) < 2:  # A single match should not wait for joblib's import.
        return nullcontext(map(work, tasks))
    from joblib.parallel import ThreadingBackend, get_active_backend

    from mgn.io.parallel.mapping import parallel_map

    backend, n_jobs = get_active_backend()
    if isinstance(backend, ThreadingBackend):  # `parallel_map` would let only one thread work at a time.
        return _threaded(work, tasks, backend.effective_n_jobs(n_jobs or 1))
    return closing(parallel_map(work, tasks))


@contextmanager
def _threaded(work: Callable[[Task], Result], tasks: list[Task], threads: int) -> Iterator[Iterable[Result]]:
    """Yield the results in the order of the tasks. An exception in the block drops the remaining tasks."""
    if threads < 2:
        yield map(work, tasks)
        return
    from joblib import Parallel, delayed

    results = Parallel(threads, "threading", return_as="generator")(delayed(work)(task) for task in tasks)
    try:
        yield results
    except BaseException as error:
        results.throw(error)  # closing it would also stop the work, but with a warning
        raise


@contextmanager
def repeatable_sums() -> Iterator[None]:
    """Limit BLAS to one thread, since its rounding depends on their number and a search magnifies that."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
