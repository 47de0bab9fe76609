"""Matching the words of a question to the objects of a scene."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import nn

from mgn.matching.encoders import GCN, GIN, CustomEncoder, EncoderFactory, GraphPairs
from mgn.matching.matcher import Matcher, Matching
from mgn.reasoners.mgn.concept_encoder import ConceptEncoder
from mgn.reasoners.mgn.concept_inputs import ConceptInputs, IndexedRegions
from mgn.reasoners.mgn.settings import MGNConfig
from parsers.graphs.features import FeatureTable, IndexedGraph
from parsers.graphs.graph import Graph
from programs.errors import InputError

IndexedScene = IndexedGraph | IndexedRegions  # what a grounding's `features.index` makes of a scene's graph


class GraphGrounding(nn.Module):
    """Equations 1 to 5, from the labels of both graphs to their correspondence."""

    def __init__(self, config: MGNConfig, make_encoder: EncoderFactory) -> None:
        super().__init__()
        settings = config.settings
        self.features = FeatureTable(config.world, settings.feature_width, config.pretrained_width)
        encoder = make_encoder(settings.feature_width, settings.node_width)
        self.matcher = Matcher(encoder, settings.capacity, settings.sinkhorn_iterations)

    def forward(self, texts: Sequence[Graph], scenes: Sequence[IndexedGraph]) -> Matching:
        """One matching for each pair. A scene that several texts share is encoded once."""
        distinct = {id(scene): scene for scene in scenes}
        rows = {key: row for row, key in enumerate(distinct)}
        source = self.features([self.features.index(text) for text in texts])
        target = self.features(list(distinct.values()))
        target_of = torch.tensor([rows[id(scene)] for scene in scenes], device=source.x.device)
        return self.matcher(GraphPairs(source, target, target_of))


class ConceptGrounding(nn.Module):
    """The same correspondence, with DEAL's encoders for equations 1 and 2."""

    def __init__(self, config: MGNConfig) -> None:
        super().__init__()
        settings = config.settings
        self.features = ConceptInputs(config.world, config.vocabulary)
        encoder = ConceptEncoder(settings.deal, self.features, settings.node_width)
        self.matcher = Matcher(encoder, settings.capacity, settings.sinkhorn_iterations)

    def forward(self, texts: Sequence[Graph], scenes: Sequence[IndexedRegions]) -> Matching:
        return self.matcher(self.features.batch(texts, scenes, self.matcher.unmatched_score.device))


def make_grounding(
    config: MGNConfig, custom: EncoderFactory | None
) -> GraphGrounding | ConceptGrounding | None:
    kind = config.settings.encoder
    if kind == "custom":
        if custom is None:
            raise InputError("the model has an encoder of your own; in Python, give it again as encoder=...")
        return GraphGrounding(config, partial(CustomEncoder, custom))
    if custom is not None:
        raise InputError(f"the model's encoder is {kind!r}, so it takes no encoder=")
    if kind == "none":
        return None
    return (
        ConceptGrounding(config) if kind == "deal" else GraphGrounding(config, GIN if kind == "gin" else GCN)
    )
