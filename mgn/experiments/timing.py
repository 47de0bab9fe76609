"""The rows that benchmarks report, and rates in CPU time, which other work on the machine disturbs least."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from timeit import Timer

from mgn.experiments.usage import Usage

# Long enough that the clock's resolution does not matter.
MIN_SECONDS = 0.2


@dataclass(frozen=True)
class Timing:
    """A speed in ``unit``, such as programs/s, beside that of a baseline from the same run.

    A row that has a ``usage`` counts seconds by the wall clock. Any other row counts CPU seconds.
    """

    name: str
    rate: float
    unit: str
    baseline: str | None = None
    baseline_rate: float | None = None
    accuracy: float | None = None  # where solvers may differ in their results too
    baseline_accuracy: float | None = None
    usage: Usage | None = None
    baseline_usage: Usage | None = None

    @classmethod
    def of(
        cls, name: str, usage: Usage, baseline: str | None = None, baseline_usage: Usage | None = None
    ) -> "Timing":
        """Make the row of work that was timed as a whole."""
        baseline_rate = 1 / baseline_usage.wall_seconds if baseline_usage else None
        own_rate = 1 / usage.wall_seconds
        return cls(
            name, own_rate, "runs/s", baseline, baseline_rate, usage=usage, baseline_usage=baseline_usage
        )

    @property
    def speedup(self) -> float | None:
        return self.rate / self.baseline_rate if self.baseline_rate else None

    @property
    def time_ratio(self) -> float | None:
        """The work's running time as a multiple of the baseline's."""
        return self.baseline_rate / self.rate if self.baseline_rate else None

    @property
    def memory_ratio(self) -> float | None:
        """The work's peak memory as a multiple of the baseline's."""
        ours, theirs = (usage.peak_mb if usage else None for usage in (self.usage, self.baseline_usage))
        return ours / theirs if ours and theirs else None


def rate(work: Callable[[], object], items: int) -> float:
    """Measure items per CPU second, where one call of ``work`` handles ``items``.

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
