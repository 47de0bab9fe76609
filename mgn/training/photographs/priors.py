"""The first stage, which learns from scene graphs how names, boxes and colours predict other labels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from executor.scene import Scene
from mgn.perception.photographs.appearance import colour_features
from mgn.perception.photographs.network import PhotoNetwork
from mgn.training.engine.loop import Objective
from mgn.training.photographs.cooccurrence import Cooccurrence, edges_of

_MOST_OBJECTS = 24  # how many objects of a graph are used
_COOCCURRENCE = 5.0  # the weight of its loss


class GraphTensors(NamedTuple):
    """One scene graph as tensors."""

    names: Tensor  # [objects]
    boxes: Tensor  # [objects, 4]
    colours: Tensor | None  # [objects, COLOURS], if its photograph is at hand
    attributes: Tensor  # [labels, 2]: object, attribute
    edges: Tensor  # [edges, 3]: subject, reference, relation


class GraphTensorizer:
    """Turns scenes into tensors."""

    def __init__(self, network: PhotoNetwork) -> None:
        config = network.config
        self._names, self._attributes, self._relations = (
            {word: row for row, word in enumerate(words)}
            for words in (config.names, config.attributes, config.relations)
        )

    def __call__(
        self, scene: Scene, size: tuple[int, int] | None, thumbnail: Tensor | None
    ) -> GraphTensors | None:
        """Convert a scene. Without the picture's ``size``, the boxes are assumed to fill the picture."""
        boxed = [
            i
            for i, item in enumerate(scene.objects)
            if item.box and item.attributes.get("name") in self._names
        ]
        rows = {index: row for row, index in enumerate(boxed[:_MOST_OBJECTS])}
        if len(rows) < 2:
            return None
        objects = [scene.objects[index] for index in rows]
        boxes = torch.tensor([item.box for item in objects], dtype=torch.float32)
        boxes = (boxes / (torch.tensor(size) if size else boxes[:, 2:].amax(0).clamp(min=1)).repeat(2)).clamp(
            0, 1
        )
        labels = [
            (row, self._attributes[label.value])
            for row, item in enumerate(objects)
            for label in item.holding
            if not label.attribute and label.value in self._attributes
        ]
        edges = [
            (rows[i], rows[j], self._relations[word])
            for i, word, j in edges_of(scene)
            if i in rows and j in rows and word in self._relations
        ]
        return GraphTensors(
            torch.tensor([self._names[item.attributes["name"]] for item in objects]),
            boxes,
            None if thumbnail is None else colour_features(thumbnail, boxes),
            torch.tensor(labels, dtype=torch.long).view(-1, 2),
            torch.tensor(edges, dtype=torch.long).view(-1, 3),
        )


class PriorLikelihood(Objective):
    """Binary cross-entropy of each attribute of each object, and each relation of each pair."""

    def __init__(
        self,
        network: PhotoNetwork,
        cooccurrence: Cooccurrence,
        graphs: Sequence[GraphTensors],
        validation: Sequence[GraphTensors],
    ) -> None:
        super().__init__()
        self.cooccurrence = cooccurrence
        self.priors, self.graphs, self.validation, self.size = network.priors, graphs, validation, len(graphs)
        self.register_buffer("embeddings", network.embeddings(), persistent=False)
        self.register_buffer(
            "relations", network.relation_words(list(network.config.relations)), persistent=False
        )

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        terms, cooccurrence = (
            self._losses([self.graphs[index] for index in indices]),
            self.cooccurrence(self.priors),
        )
        return terms | {"cooccurrence": cooccurrence, "loss": terms["loss"] + _COOCCURRENCE * cooccurrence}

    def _losses(self, graphs: Sequence[GraphTensors]) -> dict[str, Tensor]:
        priors, device = self.priors, self.get_buffer("embeddings").device
        starts = np.cumsum([0, *(len(graph.names) for graph in graphs)]).tolist()
        boxes = torch.cat([graph.boxes for graph in graphs]).to(device)
        objects = priors.objects(
            self.get_buffer("embeddings")[torch.cat([graph.names for graph in graphs])], boxes
        )
        attributes = priors.attributes(objects)
        shown = [
            attributes.new_zeros(len(one.names), attributes.shape[1])
            if one.colours is None
            else priors.by_colour(one.colours.to(device))
            for one in graphs
        ]
        held = torch.zeros_like(attributes)
        ends, stated = [], []
        for graph, start in zip(graphs, starts, strict=False):
            held[start + graph.attributes[:, 0], graph.attributes[:, 1]] = 1
            count = len(graph.names)
            table = torch.zeros(count, count, len(self.get_buffer("relations")))
            table[graph.edges.unbind(1)] = 1
            pairs = (1 - torch.eye(count)).nonzero()
            ends.append(start + pairs)
            stated.append(table[pairs.unbind(1)])
        relations = priors.relations(
            priors.pairs(objects, boxes, torch.cat(ends).to(device)), self.get_buffer("relations")
        )
        terms = {
            "attributes": binary_cross_entropy_with_logits(
                attributes + torch.cat(shown), held, reduction="sum"
            ),
            "relations": binary_cross_entropy_with_logits(
                relations, torch.cat(stated).to(device), reduction="sum"
            ),
        }
        terms = {name: term / len(graphs) for name, term in terms.items()}
        return terms | {"loss": terms["attributes"] + terms["relations"]}

    def validate(self) -> Mapping[str, float]:
        terms = {name: float(term) for name, term in self._losses(self.validation).items()}
        return {"score": -terms.pop("loss"), **terms}
