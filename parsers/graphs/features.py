"""Graphs as tensors, with features from one embedding table shared by text graphs and scene graphs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data

from parsers.graphs.graph import OBJECT, Graph
from programs.errors import InputError, not_installed
from programs.world import World


class FeatureTable(nn.Module):
    """The matrices X and E of section 3.1.1: one vector for each label of a node or an edge.

    Args:
        pretrained_width: if given, the table holds fixed vectors of this width (see `spacy_vectors`),
            and a learned projection brings them to ``width``. Otherwise the table itself is learned.
    """

    def __init__(self, world: World, width: int, pretrained_width: int | None = None) -> None:
        super().__init__()
        # Maps each (kind, label) in a graph to the words that express it.
        said = {(OBJECT, OBJECT): OBJECT}
        for attribute, values in world.labels.items():
            said |= {(attribute, value): value for value in values}
            said |= {("attribute", attribute): attribute, ("matching", attribute): f"same {attribute}"}
        said |= {("spatial", relation): relation for relation in world.relations}
        self.words = [words.replace("_", " ") for words in said.values()]
        self.rows = {label: row for row, label in enumerate(said)}
        vectors = torch.randn(len(said), pretrained_width or width)
        # An object has a few attributes but dozens of relations. The relations start below the threshold of
        # the GIN's ReLU, so that their sum does not swamp the attributes.
        vectors[[row for (kind, _), row in self.rows.items() if kind in ("spatial", "matching")]] -= 2
        self.vectors = nn.Buffer(vectors) if pretrained_width else nn.Parameter(vectors)
        self.project = nn.Linear(pretrained_width, width) if pretrained_width else nn.Identity()
        self.place = nn.Linear(3, width, bias=False)

    def index(self, graph: Graph) -> Data:
        """Convert a graph to indices into the table.

        ``x`` [nodes] and ``edge_attr`` [edges] hold rows of the table, and ``pos`` [nodes, 3] the positions,
        or zero where there is none. Messages flow from a reference to its subject, and both ways along an
        attribute edge.
        """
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
        table = np.array(messages, dtype=np.int32).reshape(-1, 3)  # training keeps every scene in memory
        return Data(
            x=torch.from_numpy(np.array(labels, dtype=np.int32)),
            edge_index=torch.from_numpy(table[:, :2].T),
            edge_attr=torch.from_numpy(table[:, 2]),
            pos=torch.from_numpy(np.array(positions, dtype=np.float32).reshape(-1, 3)),
        )

    def forward(self, graphs: Sequence[Data]) -> Batch:
        """Batch graphs from `index` and look up their vectors, faster than `Batch.from_data_list` does."""
        device = self.vectors.device

        def joined(field: str, dim: int = 0) -> Tensor:
            return torch.cat([graph[field] for graph in graphs], dim).to(device)

        nodes = torch.tensor([0, *(len(graph["x"]) for graph in graphs)], device=device)
        edges = torch.tensor([len(graph["edge_attr"]) for graph in graphs], device=device)
        table, ptr = self.project(self.vectors), nodes.cumsum(0)
        return Batch(
            x=table.index_select(0, joined("x")) + self.place(joined("pos")),
            edge_index=joined("edge_index", dim=1) + ptr[:-1].repeat_interleave(edges),
            edge_attr=table.index_select(0, joined("edge_attr")),
            batch=torch.repeat_interleave(nodes[1:]),
            ptr=ptr,
        )


def spacy_vectors(pipeline: str, words: Sequence[str]) -> Tensor:
    """Return vectors [words, width] from an installed spaCy pipeline, such as ``en_core_web_sm``."""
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
