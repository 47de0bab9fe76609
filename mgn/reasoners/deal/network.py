"""The trainable parts of DEAL, and how words and regions become their tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mgn.datasets.regions import Regions
from mgn.nn.disentanglement import Disentanglement
from mgn.nn.encoders import Encoders, RegionEmbedding, WordEmbedding
from mgn.nn.layers import Stack
from mgn.nn.tokens import Tokens
from mgn.reasoners.deal.settings import DEALConfig
from mgn.reasoners.deal.words import BertWords, LearnedWords

_BEHIND = -6.0  # added to the score of a region that lies where a head does not look


class Batch(NamedTuple):
    """Questions that are about one picture share its regions, which are then encoded once."""

    words: Tensor  # [questions, length], with 0 for padding
    picture_of: Tensor  # [questions]
    features: Tensor  # [pictures, regions, features]
    positions: Tensor  # [pictures, regions, positions]
    mask: Tensor  # [pictures, regions]


class Pass(NamedTuple):
    """Each stage of answering a batch. Vision has a row for each picture, all else one for each question."""

    vision_embeddings: Tokens  # S_v
    language_embeddings: Tokens  # S_q
    vision: Tokens  # Z_v
    language: Tokens  # Z_q
    both: Tokens  # Z_c: the visual concepts, then the global embedding, then the words
    output: Tensor  # o, [questions, width]
    logits: Tensor  # [questions, answers]

    @property
    def visual_concepts(self) -> int:
        """M"""
        return self.vision.mask.shape[1]


class Standardise(nn.Module):
    """Brings features of any source to one scale."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, sample: Tensor) -> None:
        """``sample`` is [count, width]. A feature that hardly varies in it is not blown up."""
        spread = sample.std(0, correction=0)
        self.mean.copy_(sample.mean(0))
        self.spread.copy_(spread.clamp(min=0.3 * float(spread.mean()) or 1.0))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread


class DEALNetwork(nn.Module):
    signs: Tensor

    def __init__(self, config: DEALConfig) -> None:
        super().__init__()
        self.settings = settings = config.settings
        region_spec, width = config.region_spec, settings.encoders.width
        words = BertWords(settings.bert, width) if settings.bert else LearnedWords(config.vocabulary, width)
        self.read = words.read
        self.embed_words = WordEmbedding(settings.encoders, words, settings.words)
        self.features, self.positions = Standardise(region_spec.features), Standardise(region_spec.positions)
        self.embed_regions = RegionEmbedding(settings.encoders, region_spec.features, region_spec.positions)
        self.encoders = Encoders(settings.encoders)
        # Equation 13 is the slope along (1, …, 1), to which layers that normalise first are blind: every
        # word's weight would be zero. Flipping every other sign on the way in makes them see it.
        flipped = torch.arange(width) % 2 * settings.encoders.norm_first
        self.register_buffer("signs", 1.0 - 2 * flipped, persistent=False)
        self.output_norm = nn.LayerNorm(width, elementwise_affine=False)
        scores = nn.Linear(2 * width, len(config.answers))
        nn.init.constant_(scores.bias, -np.log(len(config.answers)))  # all answers start about equally likely
        self.head = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.LayerNorm(2 * width), scores)
        # The decoders d_v and d_q, built like the encoders. Answering has no use for them.
        sizes = settings.encoders
        self.vision_decoding = Disentanglement(Stack(sizes, sizes.vision_layers), variational=width)
        self.language_decoding = Disentanglement(Stack(sizes, sizes.language_layers, sizes.reach))

    def batch(self, words: Sequence[Sequence[int]], pictures: Sequence[Regions]) -> Batch:
        """From the word ids and the regions of each question, cut to the model's limits."""
        distinct = {id(picture): picture for picture in pictures}
        rows = {key: row for row, key in enumerate(distinct)}
        ids = np.zeros((len(words), min(max(1, *map(len, words)), self.settings.words)), np.int64)
        for row, some in zip(ids, words, strict=True):
            row[: len(some)] = some[: len(row)]
        most = min(max(map(len, pictures)), self.settings.regions)
        shape = len(distinct), max(most, 1)
        features = np.zeros((*shape, len(self.features.mean)), np.float32)
        positions, mask = np.zeros((*shape, len(self.positions.mean)), np.float32), np.zeros(shape, bool)
        for index, picture in enumerate(distinct.values()):
            count = min(len(picture), most)
            features[index, :count] = picture.features[:count]
            positions[index, :count], mask[index, :count] = picture.positions[:count], True
        arrays = ids, np.array([rows[id(picture)] for picture in pictures]), features, positions, mask
        return Batch(*(torch.as_tensor(array, device=self.features.mean.device) for array in arrays))

    def forward(self, batch: Batch) -> Pass:
        """Equations 1 and 8."""
        positions = self.positions(batch.positions)
        embeddings = (
            self.embed_regions(self.features(batch.features), positions, batch.mask),
            self.embed_words(batch.words),
        )
        vision, language = self.encoders(*embeddings)
        seen, said = vision.vectors, language.vectors
        if self.settings.directed:
            # Positions ride on the features, so that a replaced concept brings its own.
            seen = torch.cat([seen, positions.repeat_interleave(self.settings.encoders.concepts, 1)], 2)
            said = nn.functional.pad(said, (0, positions.shape[2]))
        both = Tokens(
            torch.cat([seen[batch.picture_of], said], 1),
            torch.cat([vision.mask[batch.picture_of], language.mask], 1),
        )
        output = self.fuse(*both, visual_concepts=vision.mask.shape[1])
        return Pass(*embeddings, vision, language, both, output, self.head(output))

    def fuse(self, vectors: Tensor, mask: Tensor, visual_concepts: int) -> Tensor:
        """f_c on Z_c: [questions, width]."""
        sizes, width = [visual_concepts, mask.shape[1] - visual_concepts], self.settings.encoders.width
        vision, language = map(
            Tokens, (vectors[..., :width] * self.signs).split(sizes, 1), mask.split(sizes, 1)
        )
        direction_bias = None
        if self.settings.directed:
            direction_bias = self._direction_bias(
                Tokens(vectors[:, :visual_concepts, width:].detach(), vision.mask)
            )
        return self.output_norm(self.encoders.cross(vision, language, direction_bias))

    def _direction_bias(self, positions: Tokens) -> Tensor:
        """[questions, heads, n, n]: each head looks one way along one column of the positions."""
        joined = self.encoders.cross.joined
        counts = positions.mask.unflatten(1, (-1, joined)).sum(2, keepdim=True)
        places = positions.cleared().unflatten(1, (-1, joined)).sum(2) / counts.clamp(min=1)
        heads = torch.arange(self.settings.encoders.heads, device=places.device)
        # Four heads then look four ways, whether the columns are a box's edges or a scene's relations.
        along = (places[..., heads % places.shape[2]] * (1 - 2 * (heads // 2 % 2))).mT
        return _BEHIND * (along[..., :, None] <= along[..., None, :] + 1e-4)
