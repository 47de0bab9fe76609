"""A share of right answers, with its interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Accuracy:
    """``right`` is the sum of the answers' credits, each from 0 to 1. Only VQAv2's lie between."""

    right: float = 0
    total: int = 0

    @classmethod
    def of(cls, credits: Iterable[float]) -> "Accuracy":
        credits = list(credits)
        return cls(round(sum(credits), 4), len(credits))

    def __add__(self, other: "Accuracy") -> "Accuracy":
        return Accuracy(self.right + other.right, self.total + other.total)

    @property
    def value(self) -> float:
        """From 0 to 1; 0 if there is nothing to count."""
        return self.right / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sound near 0 and 1.

        Partial credits vary less than whole ones of the same mean, so for them it errs on the wide side.
        """
        centre = self.right + _Z**2 / 2
        half = _Z * math.sqrt(self.right * (1 - self.value) + _Z**2 / 4)
        low, high = ((centre + sign * half) / (self.total + _Z**2) for sign in (-1, 1))
        return (low if self.right else 0.0, high if self.right < self.total else 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.2%} ({self.right:,} of {self.total:,}; 95% interval {low:.2%} to {high:.2%})"

    def to_json(self) -> dict[str, object]:
        return {"accuracy": self.value, "right": self.right, "total": self.total, "interval": self.interval}
