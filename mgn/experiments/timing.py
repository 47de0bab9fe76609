"""Measuring speed. The clock is CPU time, which other work on the machine disturbs least."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from timeit import Timer

# Long enough that the clock's resolution does not matter.
MIN_SECONDS = 0.2


@dataclass(frozen=True)
class Timing:
    """A speed in ``unit``, such as programs/s, beside that of a baseline from the same run."""

    name: str
    rate: float
    unit: str
    baseline: str | None = None
    baseline_rate: float | None = None
    accuracy: float | None = None  # where solvers may differ in their results too
    baseline_accuracy: float | None = None

    @property
    def speedup(self) -> float | None:
        return self.rate / self.baseline_rate if self.baseline_rate else None


def rate(work: Callable[[], object], items: int) -> float:
    """Items per CPU second, where one call of ``work`` handles ``items``.

    The first call is not counted: it pays for compiling and for cold caches.
    """
    work()
    timer = Timer(work, timer=time.process_time)
    calls, seconds = 0, 0.0
    while seconds < MIN_SECONDS:
        more = max(calls, 1)
        seconds += timer.timeit(more)
        calls += more
    return items * calls / seconds
