"""A figure that was measured once for each of several seeds."""

from collections.abc import Sequence
from statistics import mean, stdev

from scipy.special import stdtrit


def margin(values: Sequence[float]) -> float | None:
    """Half the width of Student's 95% interval for the mean. One value has none."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975)) * stdev(values) / count**0.5 if count > 1 else None


def in_percent(values: Sequence[float], sign: str = "") -> str:
    """Such as "98.3 ± 0.4". With ``sign="+"``, a positive mean has its sign too."""
    half = margin(values)
    return f"{100 * mean(values):{sign}.1f}" + ("" if half is None else f" ± {100 * half:.1f}")
