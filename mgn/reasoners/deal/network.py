"""DEAL's network, and the batching of words and regions into its input tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mgn.datasets.regions import GraphRegions, Regions
from mgn.nn.disentanglement import Disentanglement
from mgn.nn.encoders import Encoders, RegionEmbedding, WordEmbedding
from mgn.nn.layers import Stack
from mgn.nn.tokens import Tokens
from mgn.reasoners.deal.graph_inputs import GraphInputs, graph_inputs
from mgn.reasoners.deal.graph_reading import EdgeAttention, LabelPointer, WordMatching
from mgn.reasoners.deal.lexicon import SharedLexicon
from mgn.reasoners.deal.settings import DEALConfig
from mgn.reasoners.deal.words import BertWords, LearnedWords, LexiconWords, TokenisedQuestion
from programs.errors import InputError

_BEHIND = -6.0  # the attention bias of a region on the side that a head does not look at


class DEALBatch(NamedTuple):
    """A batch of questions. Those about one picture share its regions, which are encoded only once."""

    words: Tensor  # [questions, length], with 0 for padding
    picture_of: Tensor  # [questions]
    features: Tensor  # [pictures, regions, features]
    positions: Tensor  # [pictures, regions, positions]
    mask: Tensor  # [pictures, regions]
    answers: tuple[str, ...]  # the answer for each column of the logits
    graphs: GraphInputs | None = None  # for a model with a lexicon


class DEALOutputs(NamedTuple):
    """The results of each stage of a forward pass. Vision has a row per picture, the rest per question."""

    vision_embeddings: Tokens  # S_v
    language_embeddings: Tokens  # S_q
    vision: Tokens  # Z_v
    language: Tokens  # Z_q
    both: Tokens  # Z_c: the visual concepts, then the global embedding, then the words
    output: Tensor  # o, [questions, width]
    logits: Tensor  # [questions, answers]

    @property
    def visual_concepts(self) -> int:
        """The number of visual concepts, M in the paper."""
        return self.vision.mask.shape[1]


class Standardise(nn.Module):
    """A layer that standardises features by a fitted mean and standard deviation."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, sample: Tensor) -> None:
        """Fit to ``sample`` [count, width], with a floor so that near-constant features are not amplified."""
        spread = sample.std(0, correction=0)
        self.mean.copy_(sample.mean(0))
        self.spread.copy_(spread.clamp(min=0.3 * float(spread.mean()) or 1.0))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread


class DEALNetwork(nn.Module):
    """DEAL's network: vision, language and cross-modal encoders, an answer head, and training decoders."""

    signs: Tensor

    def __init__(self, config: DEALConfig) -> None:
        super().__init__()
        self.settings = settings = config.settings
        region_spec, width = config.region_spec, settings.encoders.width
        self.answers = config.answers
        self.lexicon = lexicon = SharedLexicon(settings.lexicon, config.world) if settings.lexicon else None
        words: BertWords | LearnedWords | LexiconWords
        if lexicon:
            if config.vectors_sha256 not in (None, lexicon.digest):
                raise InputError(
                    f"the word vectors of {settings.lexicon} have changed; train this model again"
                )
            words = LexiconWords(config.vocabulary, width, lexicon)
            self.project_words = nn.Linear(lexicon.vectors.width, width)
            self.word_norm = nn.LayerNorm(width)
            self.match_words = WordMatching(width)
            self.follow_edges = EdgeAttention(settings.encoders, lexicon.vectors.width)
            self.copy_labels = LabelPointer(width, lexicon.vectors.width)
        elif settings.bert:
            words = BertWords(settings.bert, width)
        else:
            words = LearnedWords(config.vocabulary, width)
        self.read = words.read
        self.embed_words = WordEmbedding(settings.encoders, words, settings.words)
        self.features, self.positions = Standardise(region_spec.features), Standardise(region_spec.positions)
        self.embed_regions = RegionEmbedding(settings.encoders, region_spec.features, region_spec.positions)
        self.encoders = Encoders(settings.encoders)
        # Equation 13 is the derivative along (1, …, 1), which is zero for pre-norm layers, so every word's
        # weight would be zero. Flipping every other sign of the input avoids this.
        flipped = torch.arange(width) % 2 * settings.encoders.norm_first
        self.register_buffer("signs", 1.0 - 2 * flipped, persistent=False)
        self.output_norm = nn.LayerNorm(width, elementwise_affine=False)
        scores = nn.Linear(2 * width, len(config.answers))
        nn.init.constant_(scores.bias, -np.log(len(config.answers)))  # all answers start about equally likely
        self.head = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.LayerNorm(2 * width), scores)
        # The decoders d_v and d_q are built like the encoders, and are used only in training.
        sizes = settings.encoders
        self.vision_decoding = Disentanglement(Stack(sizes, sizes.vision_layers), variational=width)
        self.language_decoding = Disentanglement(Stack(sizes, sizes.language_layers, sizes.reach))

    def batch(
        self, words: Sequence[Sequence[int]], pictures: Sequence[Regions], spelt: Sequence[Sequence[str]] = ()
    ) -> DEALBatch:
        """Batch each question's word ids and regions, truncated to the model's limits.

        A model with a lexicon also needs the words themselves, as ``spelt``.
        """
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
        picture_of, device = np.array([rows[id(picture)] for picture in pictures]), self.features.mean.device
        tensors = [
            torch.as_tensor(array, device=device) for array in (ids, picture_of, features, positions, mask)
        ]
        if self.lexicon is None:
            return DEALBatch._make([*tensors, self.answers, None])
        graphs = [picture.first(most) for picture in distinct.values() if isinstance(picture, GraphRegions)]
        if len(graphs) < len(distinct):
            raise InputError("this model reads scene graphs, so give it those or photographs, not regions")
        inputs = graph_inputs(
            self.lexicon, spelt, graphs, picture_of, (ids.shape[1], shape[1]), self.answers, device
        )
        return DEALBatch._make([*tensors, inputs.answers, inputs])

    def batch_of(self, readings: Sequence[TokenisedQuestion], pictures: Sequence[Regions]) -> DEALBatch:
        """Call `batch` on questions that ``read`` has tokenised."""
        return self.batch([one.ids for one in readings], pictures, [one.words for one in readings])

    def forward(self, batch: DEALBatch) -> DEALOutputs:
        """Encode and fuse the batch, and score the answers (equations 1 and 8)."""
        positions, graphs = self.positions(batch.positions), batch.graphs
        embeddings = (
            self.embed_regions(self.features(batch.features), positions, batch.mask),
            self.embed_words(batch.words, self.project_words(graphs.word_vectors) if graphs else 0.0),
        )
        vision, language = self.encoders(*embeddings)
        concepts = self.settings.encoders.concepts
        seen, said = vision.vectors[batch.picture_of], language.vectors
        if graphs:
            words = self.word_norm(said[:, 1:])
            to_regions, to_words = self.match_words(words, graphs)
            seen = seen + to_regions.repeat_interleave(concepts, 1)
            said = said + nn.functional.pad(to_words, (0, 0, 1, 0))
        if self.settings.directed:
            # Positions are appended to the features, so that a replaced concept brings its own.
            seen = torch.cat([seen, positions.repeat_interleave(concepts, 1)[batch.picture_of]], 2)
            said = nn.functional.pad(said, (0, positions.shape[2]))
        both = Tokens(
            torch.cat([seen, said], 1), torch.cat([vision.mask[batch.picture_of], language.mask], 1)
        )
        if graphs:
            edge_bias = self.follow_edges(words, graphs)
            regions, fused = self.encoders.cross.tokens(*self._parts(*both, seen.shape[1]), edge_bias)
            output = self.output_norm(fused.vectors[:, 0])
            logits = self.copy_labels(self.head(output), output, regions.vectors, words, graphs)
        else:
            output = self.fuse(*both, visual_concepts=seen.shape[1])
            logits = self.head(output)
        return DEALOutputs(*embeddings, vision, language, both, output, logits)

    def fuse(self, vectors: Tensor, mask: Tensor, visual_concepts: int) -> Tensor:
        """Apply the cross-modal encoder f_c to Z_c, giving [questions, width]."""
        return self.output_norm(self.encoders.cross(*self._parts(vectors, mask, visual_concepts)))

    def _parts(
        self, vectors: Tensor, mask: Tensor, visual_concepts: int
    ) -> tuple[Tokens, Tokens, Tensor | None]:
        """Split Z_c into the cross-modal encoder's inputs: vision, language and the direction bias."""
        sizes, width = [visual_concepts, mask.shape[1] - visual_concepts], self.settings.encoders.width
        vision, language = map(
            Tokens, (vectors[..., :width] * self.signs).split(sizes, 1), mask.split(sizes, 1)
        )
        if not self.settings.directed:
            return vision, language, None
        positions = Tokens(vectors[:, :visual_concepts, width:].detach(), vision.mask)
        return vision, language, self._direction_bias(positions)

    def _direction_bias(self, positions: Tokens) -> Tensor:
        """Bias each head to look one way along one column of the positions, [questions, heads, n, n]."""
        joined = self.encoders.cross.joined
        counts = positions.mask.unflatten(1, (-1, joined)).sum(2, keepdim=True)
        places = positions.cleared().unflatten(1, (-1, joined)).sum(2) / counts.clamp(min=1)
        heads = torch.arange(self.settings.encoders.heads, device=places.device)
        # Four heads then look four ways, whether the columns are a box's edges or a scene's relations.
        along = (places[..., heads % places.shape[2]] * (1 - 2 * (heads // 2 % 2))).mT
        return _BEHIND * (along[..., :, None] <= along[..., None, :] + 1e-4)
