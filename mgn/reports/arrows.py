"""Laying out a scene's relations as curved arrows, with each label placed where it covers the least."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgn.reports.labels import covered_shares

_LETTER, _LINE = 6.1, 12  # pixels
_BEND = 0.14  # of an arrow's length, so that two arrows in opposite directions lie apart
_SAMPLES = np.linspace(0, 1, 41)[:, None]
_LABEL_PLACES = np.array([0.5, 0.38, 0.62, 0.26, 0.74, 0.14, 0.86])  # as fractions of the curve's length

Pair = tuple[int, int]  # the subject and the reference


class Arrow(NamedTuple):
    """A labelled curve from a relation's subject to its reference."""

    ends: Pair
    label: str
    points: str  # in the format of an SVG polyline
    label_at: tuple[float, float]  # the label's centre
    is_faint: bool


def draw_arrows(
    labels: Mapping[Pair, str],
    boxes: Mapping[int, Sequence[float]],
    nodes: Container[int],
    faint: Container[Pair],
    taken: Sequence[Sequence[float]],
    size: tuple[float, float],
) -> list[Arrow]:
    """Lay out arrows between the centres of ``boxes``. At a box in ``nodes``, they end at its border.

    Args:
        faint: the arrows that are hidden at first, whose labels therefore take up no room.
        taken: the boxes of the objects' own labels.
        size: the drawing's width and height.
    """
    occupied = np.array([*taken, *(box for item, box in boxes.items() if item in nodes)], float).reshape(
        -1, 4
    )
    arrows = []
    for pair, label in labels.items():
        curve = _curve(*(np.reshape(boxes[end], (2, 2)).mean(0) for end in pair))
        for end in pair:
            if end in nodes:
                curve = _outside(curve, boxes[end])
        half = np.array([_LETTER * len(label), _LINE]) / 2
        on_curve = curve[(_LABEL_PLACES * (len(curve) - 1)).round().astype(int)]
        centres = np.concatenate([on_curve + np.array([0, shift]) for shift in (0, -_LINE, _LINE)])
        centres = centres.clip(half, size - half)
        places = np.hstack([centres - half, centres + half])  # [places, 4]
        best = covered_shares(places, occupied).sum(1).argmin()
        if pair not in faint:
            occupied = np.vstack([occupied, places[best]])
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in curve[::-3][::-1].tolist())
        arrows.append(Arrow(pair, label, points, tuple(centres[best].round(1).tolist()), pair in faint))
    return arrows


def _curve(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Sample a quadratic Bézier curve, [samples, 2]."""
    across, down = end - start
    control = (start + end) / 2 + _BEND * np.array([down, -across])
    return (1 - _SAMPLES) ** 2 * start + 2 * _SAMPLES * (1 - _SAMPLES) * control + _SAMPLES**2 * end


def _outside(curve: np.ndarray, box: Sequence[float]) -> np.ndarray:
    is_inside = ((curve >= np.array(box[:2]) - 2) & (curve <= np.array(box[2:]) + 2)).all(1)
    return curve if is_inside.all() else curve[~is_inside]
