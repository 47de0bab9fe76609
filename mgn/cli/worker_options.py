"""The options by which ``predict`` and ``search`` share their work between processes or machines."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

import mgn
from mgn.cli import options
from mgn.io.decoding import long_lived, without_collection

if TYPE_CHECKING:
    from mgn.reasoners.interface import Reasoner

_MOST_BY_DEFAULT = 4  # Each process holds a copy of the model.
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSION = 8  # JSON shrinks about this many times.

sharing = options.stacked(
    [
        click.option(
            "--workers",
            type=click.IntRange(1),
            help="How many processes share a large file.  [default: one for each core, up to 4]",
        ),
        click.option(
            "--scheduler",
            metavar="ADDRESS",
            help="Run on the Dask cluster whose scheduler has this address, such as tcp://host:8786.",
        ),
    ]
)


def unpacked_size(files: Iterable[Path]) -> int:
    """Estimate the files' uncompressed size in bytes. Missing files are left for their readers to report."""
    present = filter(Path.is_file, files)
    return sum(file.stat().st_size * (_COMPRESSION if file.suffix in _COMPRESSED else 1) for file in present)


@contextmanager
def model_and_workers(
    model: str | None, device: str, workers: int | None, scheduler: str | None, looks_long: bool
) -> Iterator[tuple["Reasoner", int]]:
    """Load the model and choose joblib's backend. Yields the model and the number of local processes.

    Args:
        looks_long: whether to start the workers at once, so that they load while this process does.
    """
    from joblib import effective_n_jobs, parallel_config

    if scheduler is not None and workers:
        raise click.UsageError("give either --workers or --scheduler; a cluster uses all of its workers")
    with ExitStack() as stack:
        if scheduler is not None:
            if not find_spec("distributed"):
                raise click.ClickException("--scheduler needs Dask; install mgn with its extra `dask`")
            from mgn.io.parallel.cluster import connected

            stack.enter_context(connected(scheduler))
            count = 1
        else:
            count = effective_n_jobs(workers or _default_count(device))  # 1 where processes are unavailable
        if count > 1 and looks_long:
            from mgn.io.parallel.local import LocalBackend

            backend = stack.enter_context(LocalBackend(count, partial(_warm_up, model)))
            stack.enter_context(parallel_config(backend=backend))
        yield stack.enter_context(long_lived(partial(mgn.load, model, device))), count


def _default_count(device: str) -> int:
    """One process for each core that torch would use. A model on an accelerator gets only one."""
    from joblib import cpu_count

    if device != "cpu":
        from mgn.nn.devices import find_device

        if find_device(device).type != "cpu":
            return 1
    threads = os.environ.get("OMP_NUM_THREADS", "")
    allowed = max(int(threads), 1) if threads.isdecimal() else _MOST_BY_DEFAULT
    return min(cpu_count(), allowed, _MOST_BY_DEFAULT)


def _warm_up(model: str | None) -> None:
    """Import what the model needs by loading it. The first process reports any error or warning."""

    with suppress(Exception), without_collection(), warnings.catch_warnings(action="ignore"):
        mgn.load(model, "cpu")
