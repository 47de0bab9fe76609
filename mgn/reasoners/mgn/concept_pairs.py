"""DEAL's encoders, as an alternative to the GIN in the soft matcher."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from executor.soft.scenes import padded
from mgn.nn.encoders import Encoders
from mgn.nn.settings import EncoderSettings
from mgn.nn.tokens import Tokens
from mgn.reasoners.mgn.label_graphs import GraphVectors, LabelGraph

_PLACES = 32  # any later mentions share the last place


class ConceptPairEncoder(nn.Module):
    """Encodes a question's graph and its scene's graph jointly.

    A mention is a language token, and an object is a region. A word keeps its own vector, and the fused
    vector of its mention or object is added as context.
    """

    def __init__(self, settings: EncoderSettings, feature_width: int, node_width: int) -> None:
        super().__init__()
        self.concepts = settings.concepts
        self.embed_mentions = nn.Linear(feature_width, settings.width)
        self.places = nn.Parameter(0.1 * torch.randn(_PLACES, settings.width))
        self.whole = nn.Parameter(torch.randn(settings.width))
        self.embed_regions = nn.Linear(feature_width, settings.concepts * settings.width)
        self.encoders = Encoders(settings)
        self.things = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, node_width))
        self.words = nn.Linear(feature_width, node_width)
        self.context = nn.Linear(node_width, node_width, bias=False)

    def forward(
        self,
        source: GraphVectors,
        target: GraphVectors,
        questions: Sequence[LabelGraph],
        scenes: Sequence[LabelGraph],
    ) -> tuple[GraphVectors, GraphVectors]:
        """Map each pair's node features to node vectors. A thing's features already include its words'."""
        mentions, objects = _present(source, questions), _present(target, scenes)
        places = torch.arange(mentions.shape[1], device=mentions.device).clamp(max=_PLACES - 1)
        said = self.embed_mentions(source.things) + self.places[places]
        language = Tokens(
            torch.cat([self.whole.expand(len(said), 1, -1), said], 1),
            nn.functional.pad(mentions, (1, 0), value=True),
        )
        concepts = self.embed_regions(target.things).unflatten(2, (self.concepts, -1)).flatten(1, 2)
        vision = Tokens(concepts, objects.repeat_interleave(self.concepts, 1))
        vision, language = self.encoders.cross.tokens(*self.encoders(vision, language))
        regions = vision.vectors.unflatten(1, (objects.shape[1], -1)).mean(2)
        return self._nodes(source, language.vectors[:, 1:], questions), self._nodes(target, regions, scenes)

    def _nodes(self, features: GraphVectors, fused: Tensor, graphs: Sequence[LabelGraph]) -> GraphVectors:
        things = self.things(fused)
        owners = padded([graph.owners for graph in graphs], things.device)
        pairs = torch.arange(len(graphs), device=things.device)[:, None]
        return GraphVectors(self.words(features.words) + self.context(things)[pairs, owners], things)


def _present(vectors: GraphVectors, graphs: Sequence[LabelGraph]) -> Tensor:
    """Return a mask, [batch, things], that is false for padding."""
    counts = torch.tensor([graph.things for graph in graphs], device=vectors.things.device)
    return torch.arange(vectors.things.shape[1], device=counts.device) < counts[:, None]
