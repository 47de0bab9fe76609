"""Measuring the wall time, CPU time and peak memory of a command or of a call."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from programs.errors import InputError

MGN = sys.executable, "-m", "mgn"
SAMPLING_SECONDS = 0.05


@dataclass(frozen=True)
class Usage:
    """The time and memory that some work took.

    Args:
        cpu_seconds: the time of this process and of the child processes that ended during the work.
        peak_mb: the largest sampled sum of the resident memory of the working process and its descendants.
            A page that several of them share counts for each. It is None if psutil is not installed.
    """

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float | None


def measure_call(work: Callable[[], object]) -> Usage:
    """Measure a call in this process. Its peak memory includes all that the process held before."""
    return _measure(work, os.getpid(), time.process_time)


def measure_command(
    command: Sequence[str], folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> Usage:
    """Run a command in ``folder``, with some more environment variables, and discard what it prints."""
    variables = {**os.environ, **(environment or {})}
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:

        def wait() -> None:
            errors = process.communicate()[1].decode(errors="replace")
            if process.returncode:
                raise InputError(f"`{shlex.join(command)}` failed:\n{errors[-2000:].rstrip()}")

        return _measure(wait, process.pid, lambda: 0.0)


def import_command(modules: str) -> list[str]:
    """The command that imports some modules, such as "numba, networkx", and does nothing else."""
    return [sys.executable, "-c", f"import {modules}"]


def interleaved_medians(runs: Sequence[Callable[[], Usage]], rounds: int) -> list[Usage]:
    """Let the runs take turns, so that a drift in the machine's speed affects all of them alike."""
    measured = [[run() for run in runs] for _ in range(rounds)]
    return [_median(usages) for usages in zip(*measured, strict=True)]


def _median(usages: Sequence[Usage]) -> Usage:
    peaks = [usage.peak_mb for usage in usages if usage.peak_mb is not None]
    return Usage(
        median(usage.wall_seconds for usage in usages),
        median(usage.cpu_seconds for usage in usages),
        median(peaks) if peaks else None,
    )


def _measure(work: Callable[[], object], pid: int, own_cpu_clock: Callable[[], float]) -> Usage:
    def cpu_clock() -> float:
        times = os.times()
        return own_cpu_clock() + times.children_user + times.children_system

    samples: list[int] = []
    finished = threading.Event()
    sampler = threading.Thread(target=_sample_memory, args=(pid, samples, finished))
    wall, cpu = time.perf_counter(), cpu_clock()
    sampler.start()
    try:
        work()
        wall, cpu = time.perf_counter() - wall, cpu_clock() - cpu
    finally:
        finished.set()
        sampler.join()
    return Usage(wall, cpu, max(samples) / 1e6 if samples else None)


def _sample_memory(pid: int, samples: list[int], finished: threading.Event) -> None:
    """Append the bytes that a process and its descendants hold, at intervals and once more at the end."""
    if not find_spec("psutil"):
        return
    import psutil  # type: ignore[import-untyped]

    is_last = False
    while not is_last:
        is_last = finished.wait(SAMPLING_SECONDS)
        with suppress(psutil.Error):  # A process may end at any moment.
            root = psutil.Process(pid)
            samples.append(sum(one.memory_info().rss for one in (root, *root.children(recursive=True))))
