"""Graphs as tensors, with features from one table that text and scenes share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from parsers.graphs.graph import OBJECT, Graph
from programs.errors import InputError, not_installed
from programs.world import World


class IndexedGraph(NamedTuple):
    """A graph whose labels are rows of a `FeatureTable`."""

    labels: np.ndarray  # [nodes]
    positions: np.ndarray  # [nodes, 3]; zero where there is none
    arcs: np.ndarray  # [edges, 2]: sender, receiver
    edge_labels: np.ndarray  # [edges]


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
        for attribute, values in world.labels.items():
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
        table = np.array(messages, dtype=np.int32).reshape(-1, 3)
        return IndexedGraph(
            np.array(labels, dtype=np.int32),
            np.array(positions, dtype=np.float32).reshape(-1, 3),
            arcs=table[:, :2],
            edge_labels=table[:, 2],
        )

    def forward(self, graphs: Sequence[IndexedGraph]) -> Batch:
        """Looking up all labels at once is quicker than `Batch.from_data_list`."""

        def joined(arrays: Sequence[np.ndarray]) -> Tensor:
            return torch.as_tensor(np.concatenate(arrays), device=self.vectors.device)

        table, ptr = self.project(self.vectors), np.cumsum([0, *(len(graph.labels) for graph in graphs)])
        labels, positions, arcs, edge_labels = zip(*graphs, strict=True)
        return Batch(
            x=table.index_select(0, joined(labels)) + self.place(joined(positions)),
            edge_index=joined([part + ptr[row] for row, part in enumerate(arcs)]).T.contiguous(),
            edge_attr=table.index_select(0, joined(edge_labels)),
            batch=joined([np.repeat(np.arange(len(graphs)), np.diff(ptr))]),
            ptr=joined([ptr]),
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
