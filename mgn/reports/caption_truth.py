"""The caption truth results, beside table 1 of the MGN paper."""

from dataclasses import dataclass
from statistics import mean, stdev

import msgspec

from mgn.evaluation.accuracy import Accuracy
from mgn.reports.table import format_table
from mgn.training.captions.presets import CaptionTruthPreset

# Saqur and Narasimhan 2020, table 1: per cent on A and on B, from pixels.
PUBLISHED = {"CNN+LSTM": (99.3, 77.5), "CNN+LSTM+SA": (99.4, 79.7), "MGN-GCN": (99.6, 98.2)}
_TESTS = {"A": "A", "B": "B", "new": "new pairs", "swapped": "swapped"}


@dataclass(frozen=True)
class CaptionTruthRow:
    """One model's accuracies from one kind of input."""

    model: str
    source: str  # "gold scenes" or "pixels"
    seeds: list[dict[str, Accuracy]]  # for each seed, by test

    @property
    def published(self) -> tuple[float, float] | None:
        return PUBLISHED.get(self.model) if self.source == "pixels" else None

    def values(self, test: str) -> list[float]:
        return [figures[test].value for figures in self.seeds]

    def cell(self, test: str) -> str:
        values = [100 * value for value in self.values(test)]
        return f"{mean(values):.2f}" + (f" ({stdev(values):.2f})" if len(values) > 1 else "")


@dataclass(frozen=True)
class CaptionTruthResult:
    """The results of the caption truth experiment, which print as a table."""

    rows: list[CaptionTruthRow]
    seeds: list[int]
    preset: str
    sizes: CaptionTruthPreset

    def __str__(self) -> str:
        table = format_table(
            ("model", "from", *_TESTS.values(), "published A", "published B"),
            (
                (row.model, row.source, *map(row.cell, _TESTS), *(row.published or (None, None)))
                for row in self.rows
            ),
        )
        first, count = self.rows[0].seeds[0], len(self.seeds)
        return (
            f"{table}\n\nPer cent right; "
            f"{f'mean (standard deviation) of {count} seeds' if count > 1 else 'one seed'}. "
            f"Generated images and captions, half of them true:\n{first['A'].total:,} captions of A and "
            f"{first['B'].total:,} of B.\nNew pairs: those of B whose colour and shape A never pairs "
            f"(about {first['new'].total:,}).\n"
            "Swapped: the true ones of these, against the shape that A would suggest."
        )

    def to_json(self) -> dict[str, object]:
        rows = [
            {
                "model": row.model,
                "from": row.source,
                "accuracy": {test: mean(row.values(test)) for test in _TESTS},
                "right_of_total": {
                    test: [f"{s[test].right}/{s[test].total}" for s in row.seeds] for test in _TESTS
                },
                "published_percent": row.published and dict(zip("AB", row.published, strict=True)),
            }
            for row in self.rows
        ]
        return {
            "rows": rows,
            "seeds": self.seeds,
            "preset": self.preset,
            "sizes": msgspec.to_builtins(self.sizes),
        }
