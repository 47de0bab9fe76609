"""Finding and running the benchmarks."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mgn.experiments import benchmarks
from mgn.experiments.timing import Timing
from mgn.io.output import PathLike
from mgn.reports.table import format_table
from programs.errors import InputError


def benchmark_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(benchmarks.__path__))


def bench(names: Sequence[str] = (), data: PathLike | None = None, quick: bool = False) -> Iterator[Timing]:
    """The rows of the named benchmarks, or of all, on the folder ``data`` or else on made data."""
    known = benchmark_names()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data}: is no folder")
    for name in names or known:
        module = importlib.import_module(f"{benchmarks.__name__}.{name}")
        yield from module.rows(None if data is None else Path(data), quick)


def format_rows(rows: Iterable[Timing]) -> str:
    listed = list(rows)
    scored = any(row.accuracy is not None for row in listed)

    def cells(row: Timing) -> tuple[str | None, ...]:
        speeds = _number(row.rate), row.unit, row.baseline, _number(row.baseline_rate), _number(row.speedup)
        shares = [
            None if share is None else f"{share:.1%}" for share in (row.accuracy, row.baseline_accuracy)
        ]
        return row.name, *speeds, *shares * scored

    header = "work", "rate", "unit", "baseline", "its rate", "ratio", *["right", "baseline right"] * scored
    return format_table(header, map(cells, listed))


def _number(value: float | None) -> str | None:
    """Three significant digits: more would be noise."""
    if value is None:
        return None
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
