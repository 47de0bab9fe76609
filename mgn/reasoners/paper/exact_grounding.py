"""The paper's matcher: one correspondence between all nodes of the text's graph and of the scene's."""

from collections.abc import Sequence

import torch
from torch import nn
from torch_geometric.data import Data

from mgn.matching.encoders import EncoderFactory, GraphPairs, graph_network
from mgn.matching.matcher import Matcher, Matching
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.reasoners.paper.concept_encoder import ConceptEncoder
from mgn.reasoners.paper.concept_inputs import ConceptInputs, IndexedRegions
from parsers.graphs.features import FeatureTable
from parsers.graphs.graph import Graph


class GraphGrounding(nn.Module):
    """Matches a text graph to a scene graph with a graph network (equations 1 to 5)."""

    def __init__(self, config: MGNConfig, make_encoder: EncoderFactory) -> None:
        super().__init__()
        settings = config.settings
        self.features = FeatureTable(config.world, settings.feature_width, config.pretrained_width)
        encoder = make_encoder(settings.feature_width, settings.node_width)
        self.matcher = Matcher(encoder, settings.capacity, settings.sinkhorn_iterations)

    def forward(self, texts: Sequence[Graph], scenes: Sequence[Data]) -> Matching:
        """Return a matching for each pair. A scene that several texts share is encoded once."""
        distinct = {id(scene): scene for scene in scenes}
        rows = {key: row for row, key in enumerate(distinct)}
        source = self.features([self.features.index(text) for text in texts])
        target = self.features(list(distinct.values()))
        target_of = torch.tensor([rows[id(scene)] for scene in scenes], device=source.x.device)
        return self.matcher(GraphPairs(source, target, target_of))


class ConceptGrounding(nn.Module):
    """Matches like `GraphGrounding`, but with DEAL's encoders for equations 1 and 2."""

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
    if network := graph_network(config.settings.encoder, custom):
        return GraphGrounding(config, network)
    return ConceptGrounding(config) if config.settings.encoder == "deal" else None
