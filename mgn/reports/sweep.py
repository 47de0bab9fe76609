"""The results of sweeping DEAL's loss weights, on colour-shape pairs that are held out of palette A."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec

from mgn.evaluation.accuracy import Accuracy
from mgn.reports.seeds import in_percent
from mgn.reports.table import format_table

_PROBES = ("probe, seen", "probe, new", "separation")
_COLUMNS = ("features", "losses", "α", "β", "seen", "unseen", "new pairs", *_PROBES)


@dataclass(frozen=True)
class SlotProbeScores:
    """How well the concept slots encode and separate the attributes.

    Args:
        seen, new: for each attribute, the accuracy of a linear probe of each slot, on objects of the pairs
            that it was fitted on, and on those of the held-out pairs.
        separation: from 0, if all attributes affect the slots alike, to 1, if no two affect the same slot.
    """

    seen: dict[str, list[float]]
    new: dict[str, list[float]]
    separation: float

    def summary(self) -> list[float]:
        """Return the worst slot's accuracy on seen pairs, the best slot's on new pairs, and the separation.

        Each accuracy is that of the worst attribute.
        """
        return [min(map(min, self.seen.values())), min(map(max, self.new.values())), self.separation]


@dataclass(frozen=True)
class Trial:
    """The results of one training run of the sweep.

    ``scores`` are on pictures without the held-out pairs (``seen``), on those with them (``unseen``), and on
    the questions there that name such a pair (``new``).
    """

    features: str
    losses: str
    alpha: float
    beta: float
    seed: int
    scores: dict[str, Accuracy]
    probe: SlotProbeScores


@dataclass(frozen=True)
class SweepResult:
    """The results of a sweep. ``given`` holds probes of the raw features and of an untrained network."""

    trials: list[Trial]
    given: dict[str, SlotProbeScores]
    held_out: tuple[tuple[str, str], ...]
    sizes: dict[str, object]

    def __str__(self) -> str:
        rows = defaultdict(list)
        for trial in self.trials:
            figures = [accuracy.value for accuracy in trial.scores.values()] + trial.probe.summary()
            losses = trial.losses if trial.alpha or trial.beta else "neither"
            rows[trial.features, losses, f"{trial.alpha:g}", f"{trial.beta:g}"].append(figures)
        table = format_table(
            _COLUMNS,
            [(*key, *map(in_percent, zip(*runs, strict=True))) for key, runs in rows.items()]
            + [
                (kind, *["-"] * 6, *(in_percent([one]) for one in probe.summary()))
                for kind, probe in self.given.items()
            ],
        )
        lines = [
            "Per cent; with several seeds, the mean and its 95% interval.",
            f"Held out of training: {' and '.join(f'{color} {shape}s' for color, shape in self.held_out)}.",
            "Seen, unseen: questions on pictures without and with those. New pairs: the ones that name them.",
            "Probe, seen: the least that a linear probe gets right, of any attribute from any concept slot.",
            "Probe, new: the best slot on objects of the held-out pairs, for the worst attribute.",
            "Separation: 0 if all attributes move the slots alike, and 100 if no two move the same slot.",
        ]
        return "\n".join([table, "", *lines])

    def to_json(self) -> dict[str, object]:
        return msgspec.to_builtins(self)
