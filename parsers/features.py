"""Graphs as tensors, with features from one table that text and scenes share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parsers.graph import OBJECT, Graph
from programs.errors import InputError, not_installed
from programs.world import World


class IndexedGraph(NamedTuple):
    """A graph whose labels are rows of a `FeatureTable`."""

    labels: np.ndarray  # [nodes]
    positions: np.ndarray  # [nodes, 3]; zero where there is none
    messages: np.ndarray  # [edges, 3]: sender, receiver, label


class GraphTensors(NamedTuple):
    """Several graphs as one disjoint graph, in PyTorch Geometric's layout."""

    x: Tensor  # [nodes, width]
    edge_index: Tensor  # [2, edges]: sender, receiver
    edge_attr: Tensor  # [edges, width]
    batch: Tensor  # [nodes]: which graph, ascending
    num_graphs: int


class FeatureTable(nn.Module):
    """The matrices X and E of section 3.1.1: one vector for each label of a node or an edge.

    Args:
        pretrained_width: if given, the table holds fixed vectors of this width (see `spacy_vectors`),
            and a learned projection brings them to ``width``. Otherwise the table itself is learned.
    """

    def __init__(self, world: World, width: int, pretrained_width: int | None = None) -> None:
        super().__init__()
        # A label as the graphs hold it → the words that say it.
        said = {(OBJECT, OBJECT): OBJECT}
        for attribute, values in world.attributes.items():
            said |= {(attribute, value): value for value in values}
            said |= {("attribute", attribute): attribute, ("matching", attribute): f"same {attribute}"}
        said |= {("spatial", relation): relation for relation in world.relations}
        self.words = [words.replace("_", " ") for words in said.values()]
        self.rows = {label: row for row, label in enumerate(said)}
        vectors = torch.randn(len(said), pretrained_width or width)
        # An object has a few attributes but dozens of relations. Starting those quiet, below the
        # GIN's ReLU, keeps their sum from drowning the attributes.
        vectors[[row for (kind, _), row in self.rows.items() if kind in ("spatial", "matching")]] -= 2
        self.vectors = nn.Buffer(vectors) if pretrained_width else nn.Parameter(vectors)
        self.project = nn.Linear(pretrained_width, width) if pretrained_width else nn.Identity()
        self.place = nn.Linear(3, width, bias=False)

    def index(self, graph: Graph) -> IndexedGraph:
        """Messages flow from a reference to its subject, and both ways along an attribute edge."""
        rows = self.rows
        try:
            labels = [rows[node.kind, node.label] for node in graph.nodes]
            messages = [(edge.target, edge.source, rows[edge.kind, edge.label]) for edge in graph.edges]
        except KeyError as error:
            raise InputError(f"the model's world has no {' '.join(map(repr, error.args[0]))}") from None
        messages += [
            (receiver, sender, label)
            for (sender, receiver, label), edge in zip(messages, graph.edges, strict=True)
            if edge.kind == "attribute"
        ]
        positions = [node.position or (0.0, 0.0, 0.0) for node in graph.nodes]
        return IndexedGraph(
            np.array(labels, dtype=np.int32),
            np.array(positions, dtype=np.float32).reshape(-1, 3),
            np.array(messages, dtype=np.int32).reshape(-1, 3),
        )

    def forward(self, graphs: Sequence[IndexedGraph]) -> GraphTensors:
        sizes = np.array([len(graph.labels) for graph in graphs])
        offsets = np.repeat(np.cumsum(sizes) - sizes, [len(graph.messages) for graph in graphs])
        labels, positions, messages = (np.concatenate(column) for column in zip(*graphs, strict=True))

        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=self.vectors.device)

        table = self.project(self.vectors)
        return GraphTensors(
            table.index_select(0, tensor(labels)) + self.place(tensor(positions)),
            tensor(np.ascontiguousarray(messages[:, :2].T + offsets)),
            table.index_select(0, tensor(messages[:, 2])),
            tensor(np.repeat(np.arange(len(graphs)), sizes)),
            len(graphs),
        )


def spacy_vectors(pipeline: str, words: Sequence[str]) -> Tensor:
    """Vectors [words, width] from an installed spaCy pipeline, such as ``en_core_web_sm``."""
    import spacy

    try:
        nlp = spacy.load(pipeline)
    except OSError:
        command = f"python -m spacy download {pipeline}"
        raise not_installed("this model", f"the spaCy pipeline {pipeline!r}", command) from None
    vectors = torch.as_tensor(np.stack([np.asarray(doc.vector) for doc in nlp.pipe(words)]))
    if not vectors.any():
        raise InputError(f"the spaCy pipeline {pipeline!r} gives no vectors")
    return vectors.float()
