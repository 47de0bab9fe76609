"""`map` on several cores or machines, through the backend that `joblib.parallel_config` has chosen."""

import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from itertools import chain, islice
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, get_active_backend

from mgn.io.parallel.calls import PickledArgument, SharedFunction
from mgn.io.parallel.local import LocalBackend
from programs.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_FEWEST_TASKS = 4  # Fewer are done before the model has been copied to a process that is already running.


def check_workers(workers: int) -> None:
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError("workers must be at least 1, and a whole number")


def parallel_map(
    function: Callable[[Task], Result], tasks: Iterable[Task], workers: int = 1, is_long: bool = True
) -> Generator[Result, None, None]:
    """Yield ``function(task)`` for each task, in order. Closing the generator stops the work.

    The tasks are read only a little ahead of the results, and each distinct warning is raised once, here.

    Args:
        workers: the number of processes on this machine, unless joblib has been given another backend.
        is_long: whether the work is worth starting processes for. A cluster takes any work.
    """
    remaining = iter(tasks)
    first = list(islice(remaining, _FEWEST_TASKS))
    if not first:
        return
    tasks = chain(first, remaining)
    with ExitStack() as stack:
        backend, count = _backend(stack, workers, is_long, len(first) < _FEWEST_TASKS)
        if count == 1:
            yield from map(function, tasks)
            return
        shared = SharedFunction(function)
        # With a backend that cannot send the function ahead, every task carries it.
        pickled = backend.send(shared) if hasattr(backend, "send") else shared.dumps()
        parallel = Parallel(count, backend, return_as="generator", batch_size=1, pre_dispatch="4 * n_jobs")
        outputs = parallel(delayed(shared.call)(PickledArgument(task), pickled) for task in tasks)
        stack.callback(_close_quietly, outputs)
        shown = set()
        for result, warned in outputs:
            for message, category in warned:
                if message not in shown:
                    shown.add(message)
                    warnings.warn(message, category, stacklevel=2)
            yield result


def _backend(stack: ExitStack, workers: int, is_long: bool, is_tiny: bool) -> tuple[Any, int]:
    """The backend to use, and how many tasks it runs at once. One task means this process alone."""
    backend, n_jobs = get_active_backend()
    if hasattr(backend, "client"):
        from mgn.io.parallel.cluster import ClusterBackend

        backend = ClusterBackend(backend)
    elif is_tiny or not backend.supports_return_generator:
        return None, 1
    elif isinstance(backend, LokyBackend):  # joblib's default
        count = backend.effective_n_jobs(workers if workers > 1 else n_jobs) if is_long else 1
        backend = stack.enter_context(LocalBackend(count))
    return backend, backend.effective_n_jobs(workers if workers > 1 else n_jobs or 1)


def _close_quietly(outputs: Generator[Any, None, None]) -> None:
    """After an error or Ctrl-C, joblib would warn that some results were not used."""
    with warnings.catch_warnings(action="ignore"):
        outputs.close()
