"""A node encoder for the matcher that uses DEAL's Transformer encoders instead of the GIN."""

import torch
from torch import Tensor, nn

from mgn.matching.encoders import NodeVectors
from mgn.nn.encoders import Encoders, RegionEmbedding, WordEmbedding
from mgn.nn.settings import EncoderSettings
from mgn.reasoners.paper.concept_inputs import LONGEST, ConceptInputs, WordsAndRegions


class ConceptEncoder(nn.Module):
    """An `Encoder` that reads a question and its scene together.

    A text node is the mean of the fused words of its span, and a scene node that of its object's fused
    concepts. A learned vector for the node's kind tells an object from its attributes.
    """

    def __init__(self, settings: EncoderSettings, inputs: ConceptInputs, width: int) -> None:
        super().__init__()
        world = inputs.world
        words = nn.Embedding(1 + len(inputs.words), settings.width)
        self.embed_words = WordEmbedding(settings, words, LONGEST)
        self.embed_regions = RegionEmbedding(settings, len(world.values), len(world.relations))
        self.encoders = Encoders(settings)
        self.embed_kind = nn.Embedding(1 + len(inputs.kinds), settings.width)
        self.norm = nn.LayerNorm(settings.width)
        self.output = nn.Linear(settings.width, width, bias=False)

    def forward(self, batch: WordsAndRegions) -> NodeVectors:
        regions = torch.arange(batch.features.shape[1], device=batch.features.device)
        present = regions < (batch.scene_kinds == 1).sum(1, keepdim=True)
        vision = self.embed_regions(batch.features, batch.positions, present)
        vision, language = self.encoders.cross.tokens(*self.encoders(vision, self.embed_words(batch.words)))

        places = torch.arange(batch.words.shape[1], device=batch.words.device)
        in_span = (batch.spans[:, :, :1] <= places) & (places < batch.spans[:, :, 1:])
        words = language.cleared()[:, 1:]  # without the global embedding
        objects = vision.cleared().unflatten(1, (len(regions), -1)).mean(2)
        return NodeVectors(
            *self._pool(words, in_span, batch.text_kinds),
            *self._pool(objects, batch.owners[:, :, None] == regions, batch.scene_kinds),
        )

    def _pool(self, tokens: Tensor, members: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor]:
        """Average ``tokens`` [batch, length, width] into node vectors, and return them with their mask.

        ``members`` is [batch, nodes, length], and ``kinds`` is [batch, nodes].
        """
        means = members / members.sum(2, keepdim=True).clamp(min=1) @ tokens
        mask = kinds > 0
        return self.output(self.norm(means) + self.embed_kind(kinds)) * mask[:, :, None], mask
