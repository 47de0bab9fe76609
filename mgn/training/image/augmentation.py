"""Per-example random draws and colour augmentation. All use torch's generator, which the loop seeds."""

import math

import numpy as np
import torch
from torch import Tensor

from mgn.training.engine.sharing import per_example


def uniform(low: float, high: float, count: int, *shape: int) -> Tensor:
    return per_example(lambda rows: torch.empty(rows, *shape).uniform_(low, high), count)


def normal(count: int, *shape: int) -> np.ndarray:
    return per_example(lambda rows: torch.randn(rows, *shape), count).numpy()


def any_below(limit: int, count: int) -> np.ndarray:
    return per_example(lambda rows: torch.randint(limit, (rows,)), count).numpy()


def chance(probability: float, count: int) -> np.ndarray:
    return (uniform(0, 1, count) < probability).numpy()


def exposed(images: Tensor) -> Tensor:
    """Jitter the brightness, white balance and contrast of ``images`` [batch, 3, h, w], and add noise."""
    batch = len(images)
    gain = uniform(0.88, 1.12, batch, 1, 1, 1) * uniform(0.97, 1.03, batch, 3, 1, 1)
    lift = uniform(-0.04, 0.04, batch, 1, 1, 1)
    grain = (
        uniform(0, 1, batch, 1, 1, 1) ** 2 * 0.015 * torch.randn(1, *images.shape[2:], 3).permute(0, 3, 1, 2)
    )
    return torch.addcmul((lift + grain).to(images.device), images, gain.to(images.device)).clamp_(0, 1)


def recolored(images: Tensor) -> Tensor:
    """Change the hues at random, sometimes to grey, so that colour says nothing about shape.

    Colours are rotated or mirrored about the grey axis, which leaves the grey ground unchanged.
    """
    batch = len(images)
    angle = uniform(0, 2 * math.pi, batch, 1, 1)
    grey, turn = torch.full((3, 3), 1 / 3), (torch.eye(3).roll(1, 0) - torch.eye(3).roll(1, 1)) / math.sqrt(3)
    hue = angle.cos() * (torch.eye(3) - grey) + angle.sin() * turn
    hue = torch.where(uniform(0, 1, batch, 1, 1) < 0.5, hue, hue.flip(1))
    faded = uniform(0, 1, batch, 1, 1) < 0.12
    saturation = torch.where(faded, uniform(0, 0.25, batch, 1, 1), uniform(0.7, 1.2, batch, 1, 1))
    pixels = images.permute(0, 2, 3, 1)
    changed = pixels.flatten(1, 2) @ (grey + saturation * hue).to(images.device)
    return changed.view(pixels.shape).clamp_(0, 1).permute(0, 3, 1, 2)
