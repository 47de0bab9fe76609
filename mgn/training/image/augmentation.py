"""Random changes of colour. They draw from torch, which the training loop seeds."""

import math

import numpy as np
import torch
from torch import Tensor


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def chance(probability: float, count: int) -> np.ndarray:
    return (torch.rand(count) < probability).numpy()


def exposed(images: Tensor) -> Tensor:
    """Slightly other brightness, white balance and contrast for each of ``images`` [batch, 3, h, w]."""
    batch = len(images)
    gain = uniform(0.88, 1.12, batch, 1, 1, 1) * uniform(0.97, 1.03, batch, 3, 1, 1)
    lift = uniform(-0.04, 0.04, batch, 1, 1, 1)
    grain = (
        uniform(0, 1, batch, 1, 1, 1) ** 2 * 0.015 * torch.randn(1, *images.shape[2:], 3).permute(0, 3, 1, 2)
    )
    return torch.addcmul((lift + grain).to(images.device), images, gain.to(images.device)).clamp_(0, 1)


def recolored(images: Tensor) -> Tensor:
    """Any hue for any other, and now and then grey, so that colour tells nothing about form.

    Colours turn or are mirrored about the grey axis, which leaves the ground as it is.
    """
    batch = len(images)
    angle = uniform(0, 2 * math.pi, batch, 1, 1)
    grey, turn = torch.full((3, 3), 1 / 3), (torch.eye(3).roll(1, 0) - torch.eye(3).roll(1, 1)) / math.sqrt(3)
    hue = angle.cos() * (torch.eye(3) - grey) + angle.sin() * turn
    hue = torch.where(torch.rand(batch, 1, 1) < 0.5, hue, hue.flip(1))
    faded = torch.rand(batch, 1, 1) < 0.12
    saturation = torch.where(faded, uniform(0, 0.25, batch, 1, 1), uniform(0.7, 1.2, batch, 1, 1))
    pixels = images.permute(0, 2, 3, 1)
    changed = pixels.flatten(1, 2) @ (grey + saturation * hue).to(images.device)
    return changed.view(pixels.shape).clamp_(0, 1).permute(0, 3, 1, 2)
