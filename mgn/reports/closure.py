"""CLOSURE results beside the published ones: a table, JSON and a chart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from mgn.evaluation.accuracy import Accuracy
from mgn.io.output import PathLike, atomic_path
from mgn.reports.table import format_table
from programs.errors import InputError

# Means of the seven tests on the official data. The papers give single tests only as a chart.
PUBLISHED = {
    "FiLM": 0.5691,
    "MAC": 0.7380,
    "PG-Vector-NMN": 0.7557,
    "NS-VQA": 0.7719,
    "MGN": 0.8087,
    "GLT": 0.961,
}
_SOURCES = "Saqur and Narasimhan 2020, table 2; GLT: Bogin et al. 2021"
_CHART_TYPES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class SeedAccuracies:
    """An accuracy for each seed, with a 95% interval for their mean that reflects the number of questions."""

    seeds: list[float]
    interval: tuple[float, float]
    questions: int

    @property
    def value(self) -> float:
        return fmean(self.seeds)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds."""
        return stdev(self.seeds) if len(self.seeds) > 1 else None


@dataclass(frozen=True)
class ClosureResult:
    """The results of one or more models on the CLOSURE tests.

    ``runs`` holds each model's accuracy by test. ``source`` names the input that they answered from.
    """

    runs: Sequence[Mapping[str, Accuracy]]
    source: str
    generated: bool
    zero_shot: bool

    @property
    def tests(self) -> dict[str, SeedAccuracies]:
        figures = {}
        for name, first in self.runs[0].items():
            # All seeds answer the same questions, so more seeds do not narrow the interval.
            low, high = zip(*(run[name].interval for run in self.runs), strict=True)
            figures[name] = SeedAccuracies(
                [run[name].value for run in self.runs], (fmean(low), fmean(high)), first.total
            )
        return figures

    @property
    def mean(self) -> SeedAccuracies:
        """The unweighted mean over the tests. Their margins of error add in quadrature."""
        tests = self.tests.values()
        seeds = [fmean(accuracy.value for accuracy in run.values()) for run in self.runs]
        below, above = (
            math.hypot(*(test.interval[end] - test.value for test in tests)) / len(tests) for end in (0, 1)
        )
        return SeedAccuracies(
            seeds, (fmean(seeds) - below, fmean(seeds) + above), sum(test.questions for test in tests)
        )

    @property
    def caption(self) -> str:
        questions = (
            "generated questions (CLOSURE's structures in our wording)" if self.generated else "questions"
        )
        seeds = f"{len(self.runs)} seeds" if len(self.runs) > 1 else "one model"
        # The word lists cover our grammar's wording, so only its structures are new to a model.
        unseen = "zero-shot in structure" if self.generated else "zero-shot"
        setting = unseen if self.zero_shot else "not zero-shot"
        return f"{self.mean.questions:,} {questions}, from {self.source}; {seeds}; {setting}"


def format_closure(result: ClosureResult) -> str:
    def cells(name: str, figure: SeedAccuracies) -> list[object]:
        spread = (
            [f"{', '.join(_percent(figure.seeds))} (sd {100 * figure.spread:.2f})"]
            if figure.spread is not None
            else []
        )
        return [
            name,
            f"{figure.questions:,}",
            *_percent([figure.value]),
            " to ".join(_percent(figure.interval)),
            *spread,
        ]

    header = ["test", "questions", "accuracy %", "95% interval", *["by seed"] * (len(result.runs) > 1)]
    ours = format_table(header, [cells(*row) for row in (result.tests | {"mean": result.mean}).items()])
    published = format_table(
        ["model", "published mean %"], zip(PUBLISHED, _percent(PUBLISHED.values()), strict=True)
    )
    return f"CLOSURE: {result.caption}\n\n{ours}\n\nOn the official data ({_SOURCES}):\n\n{published}"


def closure_json(result: ClosureResult) -> dict[str, object]:
    def fields(figure: SeedAccuracies) -> dict[str, object]:
        return {"accuracy": figure.value, "spread": figure.spread, **vars(figure)}

    return {
        "source": result.source,
        "generated": result.generated,
        "zero_shot": result.zero_shot,
        "tests": {name: fields(figure) for name, figure in result.tests.items()},
        "mean": fields(result.mean),
        "published_means": PUBLISHED,
    }


def check_chart_path(path: PathLike) -> None:
    if not str(path).lower().endswith(_CHART_TYPES):
        raise InputError(f"{path}: a chart's name ends in {', '.join(_CHART_TYPES)}")


def draw_closure(result: ClosureResult, path: PathLike) -> None:
    """Save a bar chart of each test's accuracy (the paper's figure 5), and of our and published means."""
    from matplotlib.figure import Figure

    check_chart_path(path)
    canvas = Figure(figsize=(11, 4), layout="constrained")
    by_test, means = canvas.subplots(1, 2, sharey=True)
    bars = means.bar(list(PUBLISHED), [100 * value for value in PUBLISHED.values()], color="#adb5bd")
    means.bar_label(bars, fmt="%.1f", label_type="center")
    for axes, figures in ((by_test, result.tests), (means, {"this run": result.mean})):
        margins = [
            [100 * abs(figure.interval[end] - figure.value) for figure in figures.values()] for end in (0, 1)
        ]
        heights = [100 * figure.value for figure in figures.values()]
        bars = axes.bar(list(figures), heights, yerr=margins, capsize=3, color="#74a9d8")
        axes.bar_label(bars, fmt="%.1f", label_type="center")
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(axis="x", labelrotation=30, labelrotation_mode="xtick")
    by_test.set(ylim=(0, 102), ylabel="accuracy (%), with 95% interval", title="By test")
    means.set_title("Mean of seven (grey: published, on the official data)")
    canvas.suptitle(f"CLOSURE: {result.caption}")
    with atomic_path(path) as draft:
        canvas.savefig(draft, dpi=110)


def _percent(values: Iterable[float]) -> list[str]:
    return [f"{100 * value:.2f}" for value in values]
