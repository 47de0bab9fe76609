"""The table of ablations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from mgn.evaluation.accuracy import Accuracy
from mgn.reports.closure import ClosureResult
from mgn.reports.table import format_table


@dataclass(frozen=True)
class Ablation:
    """One variant's results. Each list has an entry for each seed.

    Args:
        steps: the number of training steps in each of the three stages.
        attachments: accuracy on ambiguous questions; ``attachments_greedy`` is that without beam search.
        stages: the validation results of each training stage.
    """

    name: str
    steps: Sequence[int]
    tests: ClosureResult
    validation: Sequence[Accuracy]
    attachments: Sequence[Accuracy]
    attachments_greedy: Sequence[Accuracy]
    stages: Sequence[Mapping[str, Mapping[str, float]]]


def ablation_json(ablation: Ablation) -> dict[str, object]:
    """Return a variant's accuracies in percent, averaged over the seeds."""
    by_test = {name: figure.value for name, figure in ablation.tests.tests.items()}
    matching = [stages["final_matching"]["score"] for stages in ablation.stages if "final_matching" in stages]
    figures = {
        "mean": ablation.tests.mean.value,
        "worst_test": min(by_test.values()),
        **{
            name: fmean(accuracy.value for accuracy in getattr(ablation, name))
            for name in ("validation", "attachments", "attachments_greedy")
        },
        "matching": fmean(matching) if matching else None,
    }
    return {
        "variant": ablation.name,
        "steps": "/".join(map(str, ablation.steps)),
        "seeds": len(ablation.validation),
        **_in_percent(figures),
        "tests": _in_percent(by_test),
    }


def format_ablations(ablations: Sequence[Ablation]) -> str:
    rows = [{name: value for name, value in ablation_json(a).items() if name != "tests"} for a in ablations]
    cells = [
        [f"{value:.2f}" if isinstance(value, float) else value for value in row.values()] for row in rows
    ]
    table = format_table([name.replace("_", " ") for name in rows[0]], cells)
    return f"{table}\n\nAccuracy in percent. Mean and worst test: {ablations[0].tests.caption}."


def _in_percent(figures: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: None if value is None else round(100 * value, 2) for name, value in figures.items()}
