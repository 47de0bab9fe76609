"""The baselines of section 4.1.1: CNN+LSTM, and CNN+LSTM with stacked attention (Yang et al. 2016)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from mgn.io.hub import revision_of
from mgn.reasoners.paper.caption_settings import BaselineSettings
from programs.errors import InputError, require_extra
from programs.generator.lstm import LSTM
from programs.world import World

WINDOW = 64  # the side of the small CNN's input
_RESNET_SIDE = 224
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Baseline(nn.Module):
    """An LSTM over a caption and a CNN over an image, with optional stacked attention.

    Args:
        shape: a view's shape, [channels, side, side]. A view is an image in bytes, or a backbone's features.
    """

    def __init__(
        self, world: World, settings: BaselineSettings, shape: Sequence[int], attention: bool
    ) -> None:
        super().__init__()
        width = settings.width
        said = (world.words(name, value) for name, values in world.attributes.items() for value in values)
        words = sorted({word for phrases in said for phrase in phrases for word in phrase.split()})
        self._ids = {word: index for index, word in enumerate(words, 1)}
        self.embed = nn.Embedding(1 + len(words), settings.word_width)
        self.lstm = LSTM(settings.word_width, width, num_layers=2, batch_first=True)
        self.norm = nn.LayerNorm(width)  # otherwise the image would dominate the words early in training
        self.sees_pixels = settings.backbone is None
        if self.sees_pixels:
            layers = (
                (nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
                for before, after in pairwise((3, 16, 32, 48, width))
            )
            self.cnn = nn.Sequential(*(part for layer in layers for part in layer))
        else:
            self.cnn = nn.Sequential(nn.Conv2d(shape[0], width, 1), nn.ReLU())
        side = shape[1] // 16 if self.sees_pixels else shape[1]
        self.attentions = nn.ModuleList(_Attention(width) for _ in range(2 * attention))
        joined = width if attention else width * (1 + (side // 2) ** 2)
        hidden = settings.hidden_width
        self.verdict = nn.Sequential(
            nn.Linear(joined, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, captions: Sequence[str], views: Sequence[Tensor]) -> Tensor:
        """The log-odds [batch] that each caption is true. A view that several share is encoded once."""
        device = self.embed.weight.device
        distinct = {id(view): view for view in views}
        row_of = {key: row for row, key in enumerate(distinct)}
        rows = torch.as_tensor([row_of[id(view)] for view in views], device=device)
        images = torch.stack(list(distinct.values())).to(
            device, torch.float32, memory_format=torch.channels_last
        )
        maps = self.cnn(images / 128 - 1 if self.sees_pixels else images)  # [images, width, side, side]

        words = [[self._ids.get(word, 0) for word in caption.split()] for caption in captions]
        lengths = torch.as_tensor(list(map(len, words)), device=device)
        longest = max(map(len, words))
        ids = torch.as_tensor([row + [0] * (longest - len(row)) for row in words], device=device)
        text = self.norm(
            self.lstm(self.embed(ids))[0][torch.arange(len(words)), lengths - 1]
        )  # [batch, width]

        if not self.attentions:
            flat = nn.functional.max_pool2d(maps, 2).flatten(1)
            return self.verdict(torch.cat([flat.index_select(0, rows), text], dim=1))[:, 0]
        for attention in self.attentions:
            text = attention(text, maps.flatten(2).mT, rows)
        return self.verdict(text)[:, 0]


class _Attention(nn.Module):
    """u ← u + Σ_i p_i v_i, where p = softmax(w · tanh(W_v v_i + W_u u))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.region, self.query = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.score = nn.Linear(width, 1)

    def forward(self, text: Tensor, regions: Tensor, rows: Tensor) -> Tensor:
        hidden = (self.region(regions).index_select(0, rows) + self.query(text)[:, None]).tanh()
        return text + (self.score(hidden).softmax(1).mT @ regions.index_select(0, rows))[:, 0]


class Backbone:
    """A pre-trained ResNet from the model hub or a folder, up to its third stage, as in Johnson et al."""

    def __init__(self, name: str, device: torch.device) -> None:
        with require_extra("transformers", "a pre-trained ResNet"):
            from transformers import ResNetModel
        try:
            resnet = ResNetModel.from_pretrained(name, revision=revision_of(name), use_safetensors=True)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the ResNet {name!r}: {str(error).splitlines()[0]}") from None
        self._network = nn.Sequential(resnet.embedder, *resnet.encoder.stages[:3]).to(device).eval()
        self._device = device

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> Tensor:
        """Return the image's features, [1024, 14, 14], in half precision to save memory."""
        resized = np.asarray(Image.fromarray(image).resize((_RESNET_SIDE, _RESNET_SIDE))) / 255
        pixels = torch.as_tensor((resized - _IMAGENET_MEAN) / _IMAGENET_SPREAD, dtype=torch.float32)
        return self._network(pixels.permute(2, 0, 1)[None].to(self._device))[0].half().cpu()
