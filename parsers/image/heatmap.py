"""The image parser's compact first stage, which predicts a heat map of object centres for each size."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.image.layers import Residual, as_input, centred, convolution

SHRINK = 2  # the network sees the image at half its size
STRIDE = 8  # pixels of the whole image to a cell of the heat map
MIN_HEAT = 0.06  # low, because the second stage rejects false proposals
MAX_PROPOSALS = 32


@dataclass(frozen=True)
class Proposals:
    """The candidate objects that the first stage found in one image."""

    centres: np.ndarray  # [n, 2], x and y
    sizes: np.ndarray  # [n], indices of the size attribute's values
    scores: np.ndarray  # [n], from 0 to 1


class HeatmapFinder(nn.Module):
    """A fully convolutional centre detector, which trains on crops and runs on whole images."""

    def __init__(self, sizes: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(3, 16, 4, 2), convolution(16, 32, 3, 2), Residual(32))
        self.middle = nn.Sequential(convolution(32, 48, 3, 2), Residual(48))
        self.row = nn.Conv2d(1, 48, 1)
        self.coarse = nn.Sequential(convolution(48, 64, 3, 2), Residual(64), convolution(64, 48, 1))
        self.merge = nn.Sequential(Residual(48), convolution(48, 32, 1))
        self.head = nn.Sequential(convolution(32, 24), last := nn.Conv2d(24, sizes, 1))
        assert last.bias is not None
        nn.init.constant_(last.bias, -4.0)  # centres are rare

    def forward(self, images: Tensor, rows: Tensor) -> Tensor:
        """Logits [batch, sizes, height / 4, width / 4] for shrunk ``images`` [batch, 3, height, width].

        ``rows`` [batch, height] says how far down the whole image each row lies, from 0 to 1: an
        object's size can only be told by its distance.
        """
        fine = self.fine(centred(images))
        middle = self.middle(fine) + self.row(4 * rows[:, None, 4::8, None] - 2)
        middle = self.merge(middle + F.interpolate(self.coarse(middle), scale_factor=2))
        return self.head(fine + F.interpolate(middle, scale_factor=2))

    def propose(self, images: list[Image.Image]) -> list[Proposals]:
        device = self.row.weight.device
        shrunk = as_input(np.stack([np.asarray(image.reduce(SHRINK)) for image in images]), device)
        rows = torch.arange(shrunk.shape[2], device=device)[None] / shrunk.shape[2]
        heat = self(shrunk, rows).sigmoid()
        peaks = (heat == F.max_pool2d(heat, 3, 1, 1)) & (heat > MIN_HEAT)
        padded = F.pad(heat, (1, 1, 1, 1)).cpu().numpy()
        return [_proposals(*pair) for pair in zip(padded, peaks.cpu().numpy(), strict=True)]


def _proposals(padded: np.ndarray, peaks: np.ndarray) -> Proposals:
    """Turn the highest peaks into proposals, each at the centre of mass of the nine cells around it."""
    sizes, rows, columns = np.nonzero(peaks)
    cells = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[sizes, rows, columns]
    mass = cells**2 / (cells**2).sum((1, 2), keepdims=True)
    steps = np.arange(3) - 0.5
    centres = STRIDE * np.stack([columns + mass.sum(1) @ steps, rows + mass.sum(2) @ steps], 1)
    best = np.argsort(-cells[:, 1, 1])[:MAX_PROPOSALS]
    return Proposals(centres[best], sizes[best], cells[best, 1, 1])
