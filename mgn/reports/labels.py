"""Placing each box's label where it covers the least."""

from collections.abc import Sequence

import numpy as np

LETTER, _LINE, _GAP = 7.3, 13, 2  # pixels
# What it costs to cover all of another label, of another box, and of the label's own box.
_LABEL, _OTHER, _OWN = 20, 4, 1


def place_labels(
    boxes: Sequence[Sequence[float]], labels: Sequence[str], width: float, height: float
) -> list[list[float]]:
    """Return a box for each label. All boxes are (left, top, right, bottom)."""
    frames, taken = np.array(boxes, float).reshape(-1, 4), np.zeros((len(boxes), 4))
    # The smallest boxes have the least choice, and so choose first.
    for index in np.argsort(_areas(frames), kind="stable"):
        left, top, right, bottom = frames[index]
        size = np.array([LETTER * len(labels[index]), _LINE])
        across = left, right - size[0], (left + right - size[0]) / 2
        heights = (
            top - _LINE - _GAP,
            bottom + _GAP,
            top + _GAP,
            bottom - _LINE - _GAP,
            (top + bottom - _LINE) / 2,
        )
        corners = np.array([(x, y) for y in heights for x in across]).clip(0, (width, height) - size)
        places = np.hstack([corners, corners + size])  # [places, 4]
        costs = np.full(len(frames), _OTHER)
        costs[index] = _OWN
        taken[index] = places[
            (covered_shares(places, frames) @ costs + _LABEL * covered_shares(places, taken).sum(1)).argmin()
        ]
    return taken.round(1).tolist()


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def covered_shares(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the fraction of each box that each place covers, [places, boxes]."""
    starts = np.maximum(places[:, None, :2], boxes[:, :2])
    ends = np.minimum(places[:, None, 2:], boxes[:, 2:])
    return _areas(np.concatenate([starts, ends], 2)) / _areas(boxes).clip(1)
