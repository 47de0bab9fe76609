"""The image parser's second stage, which classifies a crop around each proposal."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional as F

from parsers.image.layers import Residual, centred, convolution
from parsers.image.settings import COLOR, SIZE

CROP = 48  # pixels along a side
WINDOW = 1.8  # a crop reaches this many of the object's radii from its centre
GROUND = (118, 117, 116)  # the colour that fills a crop beyond the image's edge
_GRID = CROP // 4  # cells along a side of the colour head's attention


def crops(
    images: Iterable[Image.Image], centres: np.ndarray, radii: np.ndarray, mirrored: np.ndarray
) -> np.ndarray:
    """Crop around one object in each image, giving [n, CROP, CROP, 3].

    ``centres`` and ``radii`` are [n, 2], along x and y. All objects come out at the same scale.
    """
    pixels = np.empty((len(centres), CROP, CROP, 3), np.uint8)
    corners = np.floor(centres - WINDOW * radii).astype(int)
    boxes = np.hstack([centres - corners - WINDOW * radii, centres - corners + WINDOW * radii]).clip(0)
    for index, (image, corner, box) in enumerate(zip(images, corners.tolist(), boxes.tolist(), strict=True)):
        region = Image.new("RGB", (math.ceil(box[2]), math.ceil(box[3])), GROUND)
        region.paste(image, (-corner[0], -corner[1]))
        region = region.resize((CROP, CROP), Image.Resampling.BILINEAR, box)
        pixels[index] = np.asarray(ImageOps.mirror(region) if mirrored[index] else region)
    return pixels


class Describer(nn.Module):
    """A network that predicts whether a crop holds an object of the proposed size, its place and attributes.

    The heads cannot exploit correlations between colour and shape. Colour is read from a weighted mean over
    pixels, which has no shape. All else is read from ``forms``, which training recolours at random.
    """

    def __init__(self, attributes: Mapping[str, Sequence[str]], heights: int) -> None:
        super().__init__()
        self.widths = {"object": 1, "offset": 2, "box": 4, "height": heights}
        self.widths |= {name: len(values) for name, values in attributes.items() if name not in (SIZE, COLOR)}
        self.near = nn.Sequential(convolution(3, 24, 4, 2), convolution(24, 48, 3, 2), Residual(48))
        self.far = nn.Sequential(
            convolution(48, 96, 3, 2),
            Residual(96),
            Residual(96),
            convolution(96, 128, 3, 2),
        )
        self.summary = nn.Sequential(
            nn.Linear(128 * (CROP // 16) ** 2, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(),
        )
        self.size = nn.Embedding(len(attributes[SIZE]), 256)
        nn.init.zeros_(self.size.weight)
        self.heads = nn.Linear(256, sum(self.widths.values()))
        self.where = nn.Linear(256, _GRID**2)
        self.query = nn.Linear(256, 48)
        self.tints = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.color = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, len(attributes[COLOR])))

    def forward(self, forms: Tensor, colors: Tensor, sizes: Tensor) -> dict[str, Tensor]:
        """Describe two views [batch, 3, CROP, CROP] of the same crops, given the proposed ``sizes`` [batch].

        Returns logits for ``object``, ``height`` and each attribute but size; ``offset`` [batch, 2] from
        the crop's middle to the object's centre; and ``box`` [batch, 4] from that middle. Lengths are in
        radii, of which the crop reaches WINDOW. ``features`` [batch, 288] is what the heads read.
        """
        near = self.near(centred(forms))  # [batch, 48, grid, grid]
        # Flatten in memory order, so that the gradients stay channels-last.
        summary = self.summary(self.far(near).permute(0, 2, 3, 1).flatten(1)) + self.size(sizes)
        outputs = dict(
            zip(self.widths, self.heads(summary).split(list(self.widths.values()), 1), strict=True)
        )

        likeness = (near * self.query(summary)[..., None, None]).mean(1).flatten(1)
        attention = (self.where(summary) + likeness).softmax(1)  # [batch, cells]
        tints = self.tints(centred(F.avg_pool2d(colors, CROP // _GRID)).flatten(2).mT)  # [batch, cells, 32]
        tint = (attention[..., None] * tints).sum(1)
        return outputs | {COLOR: self.color(tint), "features": torch.cat([summary, tint], 1)}
