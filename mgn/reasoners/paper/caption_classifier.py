"""MGN for caption truth: the matcher, and a fully connected layer on its joint vector (section 3.2)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from executor.closing import closed_scene
from executor.scene import Scene, SceneError
from mgn.matching.consensus import Links, weakest_support
from mgn.matching.encoders import GCN, GIN, GraphPairs
from mgn.matching.matcher import Matcher, Matching
from mgn.reasoners.paper.caption_claims import VOCABULARY, claims_of
from mgn.reasoners.paper.caption_settings import ClassifierSettings
from parsers.graphs.features import FeatureTable
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser
from programs.memo import Memo
from programs.world import World

_BAR = 0.8  # to beat the unmatched slot, a target needs about this share of a node's self-similarity
_PRESENCE = 5.0  # each node vector's last entry, which lets the joint vector count nodes and matched mass
_UNSUPPORTED = -30.0  # the score of an object that has no partner in a required relation


class CaptionClassifier(nn.Module):
    """A classifier of whether a caption is true of a scene, by matching each of its claims to the scene."""

    def __init__(self, world: World, settings: ClassifierSettings) -> None:
        super().__init__()
        self.world = world
        self.parser = TextParser(world, VOCABULARY)
        self.features = FeatureTable(world, settings.feature_width)
        encoder = {"gin": GIN, "gcn": GCN}[settings.encoder](settings.feature_width, settings.node_width - 1)
        self.matcher = Matcher(encoder, settings.capacity, settings.sinkhorn_iterations)
        self.verdict = nn.Linear(settings.node_width, 1)
        nn.init.zeros_(self.verdict.weight)
        links = [
            *(("spatial", name) for name in world.relations),
            *(("matching", name) for name in world.attributes),
        ]
        self._relations = {link: index for index, link in enumerate(links)}
        self.stride = 1 + len(world.attributes)  # nodes for each object of a scene
        self.read = Memo(self._read, 2**17)

    def view(self, scene: Scene) -> Data:
        scene = closed_scene(scene, self.world)
        if any(item.attributes.keys() != self.world.attributes.keys() for item in scene.objects):
            raise SceneError(f"each object needs just the attributes {', '.join(self.world.attributes)}")
        return self.encode(scene_graph(scene))

    def encode(self, graph: Graph) -> Data:
        """Index the graph of a claim or a scene. Only attribute edges are kept for the graph network.

        ``objects`` lists the object nodes. ``links`` [relations, 3] holds the relations, which consensus
        uses, as (relation, subject node, reference node).
        """
        nodes = tuple(node._replace(position=None) for node in graph.nodes)
        held = tuple(edge for edge in graph.edges if edge.kind == "attribute")
        links = [
            (self._relations[edge.kind, edge.label], edge.source, edge.target)
            for edge in graph.edges
            if (edge.kind, edge.label) in self._relations
        ]
        indexed = self.features.index(Graph(nodes, held))
        # Only objects receive messages, so an attribute's vector does not depend on its object.
        inward = np.isin(indexed.edge_index[1], graph.objects)
        indexed.edge_index, indexed.edge_attr = indexed.edge_index[:, inward], indexed.edge_attr[inward]
        indexed.objects, indexed.links = graph.objects, np.array(links, int).reshape(-1, 3)
        return indexed

    def forward(self, captions: Sequence[str], scenes: Sequence[Data]) -> Tensor:
        """Return the log-odds [batch] that each caption is true, which are those of its weakest claim."""
        read = [self.read(caption) for caption in captions]
        owners = [row for row, claims in enumerate(read) for _ in claims]
        logits = self.judge(
            self.match([claim for claims in read for claim in claims], [scenes[row] for row in owners])
        )
        index = torch.as_tensor(owners, device=logits.device)
        return logits.new_zeros(len(read)).scatter_reduce(0, index, logits, "amin", include_self=False)

    def judge(self, matching: Matching) -> Tensor:
        """Return each claim's log-odds, from the difference between the joint vector's two halves."""
        said, found = matching.joint.chunk(2, dim=1)
        return self.verdict(said - found)[:, 0]

    def match(self, claims: Sequence[Data], scenes: Sequence[Data]) -> Matching:
        distinct = {id(scene): scene for scene in scenes}
        row_of = {key: row for row, key in enumerate(distinct)}
        rows = torch.as_tensor([row_of[id(scene)] for scene in scenes], device=self.verdict.weight.device)
        seen = list(distinct.values())
        vectors = self.matcher.encoder(GraphPairs(self.features(claims), self.features(seen), rows))
        scores = vectors.source @ vectors.target.mT - _BAR * vectors.source.square().sum(2, keepdim=True)
        if any(len(claim.links) for claim in claims):
            rounds = max(len(claim.links) for claim in claims)
            scores = self._bounded(scores, self._links(claims, seen, rows, scores.shape[1]), rounds)
        source, target = (
            torch.cat([side, _PRESENCE * mask[:, :, None]], dim=2)
            for side, mask in (vectors[:2], vectors[2:])
        )
        return self.matcher.correspond(vectors._replace(source=source, target=target), scores)

    def _bounded(self, scores: Tensor, links: Links, rounds: int) -> Tensor:
        """Bound ``scores`` [batch, n, m] by the relations.

        A relation's subject may match an object, and its attributes, no better than the reference matches
        some object that is related to it in that way.
        """
        flat = scores.flatten(0, 1)
        for _ in range(rounds):
            bound = weakest_support(flat[:, :: self.stride], links, _UNSUPPORTED)
            flat = flat.minimum(bound.repeat_interleave(self.stride, 1)[:, : flat.shape[1]])
        return flat.view_as(scores)

    def _links(self, claims: Sequence[Data], scenes: Sequence[Data], rows: Tensor, n: int) -> Links:
        """Collect the relations of claims padded to n nodes. Claim i is about ``scenes[rows[i]]``."""
        size = max(1, *(len(scene.objects) for scene in scenes))
        related = np.zeros((len(scenes), len(self._relations), size, size), dtype=bool)
        for row, scene in enumerate(scenes):
            kinds, tails, heads = scene.links.T
            related[row, kinds, tails // self.stride, heads // self.stride] = True
        links = np.vstack([np.insert(claim.links, 0, row, axis=1) for row, claim in enumerate(claims)])
        owner, relation, subject, reference = torch.as_tensor(links, device=rows.device).T
        affinities = torch.as_tensor(related, device=rows.device)[rows[owner], relation]
        return Links(owner * n + subject, owner * n + reference, affinities)

    def _read(self, caption: str) -> list[Data]:
        return [self.encode(claim) for claim in claims_of(self.parser.parse(caption), self.world)]
