"""Layers and input conversions that both stages of the image parser use."""

import numpy as np
import torch
from torch import Tensor, nn


def as_input(pixels: np.ndarray, device: torch.device) -> Tensor:
    """uint8 [batch, height, width, 3] → floats from 0 to 1, [batch, 3, height, width], channels last."""
    return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2) / 255


def centred(images: Tensor) -> Tensor:
    """Shift the ground's grey to near zero, which is the value that convolutions pad with."""
    return (images - 0.45) * 5


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def fold_normalization(network: nn.Module) -> None:
    """Merge each batch norm into the convolution before it. ``network`` cannot be trained after that."""
    for block in list(network.modules()):
        match list(block.children()):
            case [nn.Conv2d() as layer, nn.BatchNorm2d() as norm, *_] if isinstance(block, nn.Sequential):
                block[0], block[1] = nn.utils.fuse_conv_bn_eval(layer, norm), nn.Identity()


class Residual(nn.Module):
    """A convolution block with a skip connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(features)
