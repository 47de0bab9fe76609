"""Means and confidence intervals of results that were measured once per seed."""

from collections.abc import Sequence
from statistics import mean, stdev

from scipy.special import stdtrit


def margin(values: Sequence[float]) -> float | None:
    """Return the half-width of Student's 95% interval for the mean, or None for a single value."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975)) * stdev(values) / count**0.5 if count > 1 else None


def in_percent(values: Sequence[float], sign: str = "") -> str:
    """Format the mean and margin, as in "98.3 ± 0.4". With ``sign="+"``, a positive mean shows its sign."""
    half = margin(values)
    return f"{100 * mean(values):{sign}.1f}" + ("" if half is None else f" ± {100 * half:.1f}")
