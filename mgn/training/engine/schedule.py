"""The training schedule of a stage: its length, learning rate and early stopping."""

import math
from dataclasses import dataclass

from programs.errors import InputError


@dataclass(frozen=True)
class Schedule:
    """Settings of the optimiser (AdamW) and of early stopping.

    Args:
        patience: stop after this many validations in a row without a better score.
        anneal: warm the rate up over the first 3% of the steps, then lower it to zero on a cosine.
        muon: update the hidden layers' matrices with Muon, if the objective lists any.
        goal: stop once the validation score is at least this.
        keep_last: keep the last weights rather than the best, for when validation does not measure what the
            stage teaches.
    """

    steps: int
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    validate_every: int = 500
    patience: int = 10
    anneal: bool = True
    max_gradient_norm: float = 1.0
    muon: bool = False
    goal: float | None = None
    keep_last: bool = False

    def __post_init__(self) -> None:
        for name in ("batch_size", "learning_rate", "validate_every", "patience", "max_gradient_norm"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above zero, but is {getattr(self, name)}")
        if self.steps < 0 or self.weight_decay < 0:
            raise InputError("steps and weight_decay cannot be negative")

    def rate_at(self, step: int) -> float:
        if not self.anneal:
            return self.learning_rate
        warmth = min(1.0, (step + 1) / (0.03 * self.steps))
        return self.learning_rate * warmth * (1 + math.cos(math.pi * step / self.steps)) / 2

    def is_over(self, step: int, stale: int, score: float) -> bool:
        """Return whether to stop, given the best ``score`` and ``stale`` validations since it."""
        return step >= self.steps or stale >= self.patience or (self.goal is not None and score >= self.goal)
