"""Positions and directions."""

Vector = tuple[float, float, float]
