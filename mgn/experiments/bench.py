"""Finding and running the benchmarks, and laying out their rows."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from mgn.experiments import benchmarks
from mgn.experiments.timing import Timing
from mgn.experiments.usage import Usage
from mgn.io.output import PathLike
from mgn.reports.table import format_table
from programs.errors import InputError

Cells = dict[str, str | None]  # The cells of one row, by their column's heading.


def benchmark_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(benchmarks.__path__))


def bench(
    names: Sequence[str] = (),
    data: PathLike | None = None,
    quick: bool = False,
    *,
    features: Sequence[str] = (),
    against: PathLike | None = None,
) -> Iterator[Timing]:
    """Run the named benchmarks, or all of them, and yield each row as it is measured.

    Args:
        data: a data folder. Without one, the inputs are generated.
        quick: measure on less data.
        features: the features that the benchmark "features" times. By default, all but photographs.
        against: a folder with the source of another version of mgn, as the baseline of "predict".
    """
    known = benchmark_names()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data}: is not a folder")
    options: dict[str, dict[str, object]] = {}
    if features:
        options["features"] = {"features": features}
    if against is not None:
        if not Path(against, "mgn/__main__.py").is_file():
            raise InputError(f"{against}: does not hold the source of mgn; it has no mgn/__main__.py")
        options["predict"] = {"against": Path(against)}
    chosen = names or list(options) or known
    if unused := [name for name in options if name not in chosen]:
        raise InputError(f"an option is only for the benchmark {unused[0]!r}, which is not among the names")
    for name in chosen:
        module = importlib.import_module(f"{benchmarks.__name__}.{name.replace('-', '_')}")
        yield from module.rows(None if data is None else Path(data), quick, **options.get(name, {}))


def format_rows(rows: Iterable[Timing]) -> str:
    """Lay out one table for the rates per CPU second, and one for the work that was timed as a whole."""
    listed = list(rows)
    rates, wholes = [row for row in listed if not row.usage], [row for row in listed if row.usage]
    groups = (rates, _rate_cells), (wholes, _usage_cells)
    return "\n\n".join(_table(group, cells) for group, cells in groups if group)


def _table(rows: list[Timing], cells: Callable[[Timing], Cells]) -> str:
    table = [cells(row) for row in rows]
    if any(row.accuracy is not None for row in rows):
        for line, row in zip(table, rows, strict=True):
            line |= {"right": _percent(row.accuracy), "baseline right": _percent(row.baseline_accuracy)}
    return format_table(list(table[0]), [list(line.values()) for line in table])


def _rate_cells(row: Timing) -> Cells:
    return {
        "work": row.name,
        "rate": _number(row.rate),
        "unit": row.unit,
        "baseline": row.baseline,
        "its rate": _number(row.baseline_rate),
        "ratio": _number(row.speedup),
    }


def _usage_cells(row: Timing) -> Cells:
    def figure(usage: Usage | None, name: str) -> str | None:
        return _number(getattr(usage, name, None))

    return {
        "work": row.name,
        "seconds": figure(row.usage, "wall_seconds"),
        "CPU seconds": figure(row.usage, "cpu_seconds"),
        "peak MB": figure(row.usage, "peak_mb"),
        "baseline": row.baseline,
        "its seconds": figure(row.baseline_usage, "wall_seconds"),
        "time ratio": _number(row.time_ratio),
        "memory ratio": _number(row.memory_ratio),
    }


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def _number(value: float | None) -> str | None:
    """Keep three significant digits, because more would be noise."""
    if value is None:
        return None
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
