"""Accuracy with a confidence interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Accuracy:
    """The accuracy over ``total`` questions.

    ``right`` is the sum of the answers' scores, each from 0 to 1. Only VQAv2 gives partial credit.
    """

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
        """The accuracy from 0 to 1, or 0 if there are no questions."""
        return self.right / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson score interval, which stays valid near 0 and 1.

        Partial credits vary less than binary ones of the same mean, so for them the interval is conservative.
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
