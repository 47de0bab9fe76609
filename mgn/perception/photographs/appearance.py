"""Geometry and colour features of boxes. A box is (left, top, right, bottom), each from 0 to 1."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

SHAPE, PAIR, COLOURS = 6, 14, 54
# For each of GQA's position labels, the axis and the direction in which the box's centre is offset.
POSITIONS = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "bottom": (1, 1)}
AXES = "hposition", "vposition"
_HUES = 12
_TINY = 1e-4


def _sides(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=0.005)


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def shape_features(boxes: Tensor) -> Tensor:
    """Return the centre and size features of each box, [..., SHAPE]."""
    return torch.cat([4 * centres(boxes) - 2, 2 * _sides(boxes), _sides(boxes).log() / 2 + 1], dim=-1)


def _shared(first: Tensor, second: Tensor) -> Tensor:
    """Return the width and height of the intersection, [..., 2]. They are negative where there is a gap."""
    return torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union."""
    shared = _shared(first, second).clamp(min=0).prod(-1)
    return shared / (_sides(first).prod(-1) + _sides(second).prod(-1) - shared + _TINY)


def pair_features(subjects: Tensor, references: Tensor) -> Tensor:
    """Return the relative position, size and overlap of each pair of boxes, [..., PAIR]."""
    own, other, shared = _sides(subjects), _sides(references), _shared(subjects, references)
    apart, area = centres(subjects) - centres(references), shared.clamp(min=0).prod(-1, keepdim=True)
    parts = (
        (4 * apart).tanh(),
        (2 * apart / (own + other)).tanh(),
        (shared / torch.minimum(own, other)).tanh(),
        (own / other).log() / 2,
        area / own.prod(-1, keepdim=True),
        area / other.prod(-1, keepdim=True),
        (5 * (subjects - references)).tanh(),
    )
    return torch.cat(parts, dim=-1)


def colour_features(thumbnail: Tensor, boxes: Tensor) -> Tensor:
    """Return the square root of each box's colour histogram, [boxes, COLOURS].

    The bins are six greys and four tones of each hue. The centre counts most, as corners are background.
    """
    hue, saturation, value = torch.as_tensor(
        np.array(Image.fromarray(thumbnail.numpy()).convert("HSV")) / 255
    ).unbind(2)
    tones = 4 * ((hue * _HUES + 0.5).long() % _HUES) + 2 * (saturation > 0.5) + (value > 0.55)
    is_grey = (saturation < 0.18) | (value < 0.15)
    bins = torch.where(is_grey, 4 * _HUES + (value * 6).long().clamp(max=5), tones)

    places = (torch.arange(len(bins)) + 0.5) / len(bins)
    spread = _sides(boxes).clamp(min=2 / len(bins)) / 4
    across, down = (-(((places - centres(boxes)[..., None]) / spread[..., None]) ** 2) / 2).exp().unbind(1)
    weights = (down[:, :, None] * across[:, None]).flatten(1)
    counts = weights.new_zeros(len(boxes), COLOURS).index_add(1, bins.flatten(), weights)
    return (counts / counts.sum(1, keepdim=True).clamp(min=_TINY)).sqrt()
