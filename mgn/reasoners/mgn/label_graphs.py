"""The input graphs of the soft matcher's encoder. A "thing" is a question's mention or a scene's object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.scene import Label
from executor.soft.arguments import Argument
from executor.soft.scenes import SceneArrays
from executor.soft.word_pairs import Numbering, ragged_places

# The roles of nodes and edges. Questions and scenes share the roles NAME and LABEL.
THING, NAME, LABEL, OPTION, KIND, HELD_BY, HOLDS, SUBJECT_OF, REFERENCE_OF = ROLES = range(9)
WORD_ROLES = KIND + 1
_NONE = np.zeros(0, np.int64)


class LabelGraph(NamedTuple):
    """A graph with a node for each thing and each word, in which a word is joined to its owner."""

    things: int
    words: list[str]
    roles: np.ndarray  # [words]
    owners: np.ndarray  # [words]
    relations: list[str]  # [edges between things]
    ends: np.ndarray  # [edges between things, 2]: subject, reference
    silent: np.ndarray = _NONE  # the words that send their thing no message


class GraphVectors(NamedTuple):
    """The encoder's output for one side of a batch of pairs.

    Before `padded_vectors`, the graphs' rows are concatenated, and there is no batch dimension.
    """

    words: Tensor  # [batch, words, width]
    things: Tensor  # [batch, things, width]


def padded_vectors(flat: GraphVectors, graphs: Sequence[LabelGraph], rows: Sequence[int]) -> GraphVectors:
    """Turn the concatenated vectors of ``graphs`` into a zero-padded batch of the graphs ``rows``."""

    def padded(vectors: Tensor, lengths: list[int]) -> Tensor:
        places = torch.as_tensor(ragged_places(np.array(lengths), rows), device=vectors.device)
        return nn.functional.embedding(places, torch.cat([vectors, vectors.new_zeros(1, vectors.shape[1])]))

    return GraphVectors(
        padded(flat.words, [len(graph.words) for graph in graphs]),
        padded(flat.things, [graph.things for graph in graphs]),
    )


def argument_role(argument: Argument) -> int:
    if argument.role == "filter":
        return NAME if argument.step.attribute == "name" else LABEL
    return OPTION if argument.role == "label" else KIND


def label_role(label: Label) -> int:
    return NAME if label.attribute == "name" else LABEL


def scene_label_graph(arrays: SceneArrays) -> LabelGraph:
    """Build a scene's graph, without the ``relationships``, which join nearly all pairs and say little.

    A parser proposes many uncertain labels and edges, so those send no messages to other nodes.
    """
    parsed = arrays.scene.parsed
    edges = [edge for edge in arrays.scene.edges if edge.probability == 1 or not parsed]
    return LabelGraph(
        len(arrays.scene.objects),
        [label.value for label in arrays.labels],
        np.array(list(map(label_role, arrays.labels)), np.int64),
        arrays.owners,
        [edge.label for edge in edges],
        np.array([(edge.subject, edge.reference) for edge in edges], np.int64).reshape(-1, 2),
        np.flatnonzero(arrays.probabilities < 1) if parsed else _NONE,
    )


class JoinedGraphs(NamedTuple):
    """The disjoint union of several graphs. All the things are numbered before all the words."""

    things: int
    vocabulary: list[str]
    node_words: np.ndarray  # [nodes]: a place in the vocabulary, or just past it for no word
    node_roles: np.ndarray  # [nodes]
    arcs: np.ndarray  # [2, edges]: sender, receiver
    edge_words: np.ndarray  # [edges]
    edge_roles: np.ndarray  # [edges]


def join_graphs(graphs: Sequence[LabelGraph]) -> JoinedGraphs:
    counts, words, roles, owners, relations, ends, silent = zip(*graphs, strict=True)
    numbering = Numbering(words + relations)
    word_counts, edge_counts = numbering.lengths.reshape(2, -1)
    word_numbers, relation_numbers = np.split(numbering.numbers, [word_counts.sum()])
    things, no_word = sum(counts), len(numbering.distinct)

    first_things, first_words = np.cumsum(counts) - counts, np.cumsum(word_counts) - word_counts
    held_by = np.concatenate(owners) + np.repeat(first_things, word_counts)
    holding = np.stack([things + np.arange(len(held_by)), held_by])
    is_silent = np.concatenate(silent) + np.repeat(first_words, list(map(len, silent)))
    sending = np.delete(holding, is_silent, axis=1)
    between = np.concatenate(ends).T + np.repeat(first_things, edge_counts)
    arcs = [sending, holding[::-1], between, between[::-1]]
    sizes = [part.shape[1] for part in arcs]
    return JoinedGraphs(
        things,
        numbering.distinct,
        np.concatenate([np.full(things, no_word), word_numbers]),
        np.concatenate([np.full(things, THING), *roles]),
        np.concatenate(arcs, axis=1),
        np.concatenate([np.full(sizes[0] + sizes[1], no_word), relation_numbers, relation_numbers]),
        np.repeat([HELD_BY, HOLDS, SUBJECT_OF, REFERENCE_OF], sizes),
    )
