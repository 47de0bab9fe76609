"""A question and a scene as the soft matcher's encoder reads them: each thing, joined to its words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from executor.soft.scenes import SceneArrays

# What a node or an edge is. A name is one in both graphs, and so is any other label.
THING, NAME, LABEL, OPTION, KIND, HELD_BY, HOLDS, SUBJECT_OF, REFERENCE_OF = ROLES = range(9)
WORD_ROLES = KIND + 1
_NONE = np.zeros(0, np.int64)


class LabelGraph(NamedTuple):
    """The things are the first nodes, and the words follow."""

    things: int
    words: list[str]
    roles: np.ndarray  # [words]
    owners: np.ndarray  # [words]
    relations: list[str]  # [edges between things]
    ends: np.ndarray  # [edges between things, 2]: subject, reference
    silent: np.ndarray = _NONE  # the words that send their thing no message


class GraphVectors(NamedTuple):
    """The encoder's output for one side of a batch of pairs."""

    words: Tensor  # [batch, words, width]
    things: Tensor  # [batch, things, width]


def scene_label_graph(arrays: SceneArrays) -> LabelGraph:
    """Without the ``relationships``, which join nearly all pairs and so say nothing of either object.

    A parser offers many labels and edges that may hold, and those are no context for the others.
    """
    parsed = arrays.scene.parsed
    edges = [edge for edge in arrays.scene.edges if edge.probability == 1 or not parsed]
    return LabelGraph(
        len(arrays.scene.objects),
        [label.value for label in arrays.labels],
        np.array([NAME if label.attribute == "name" else LABEL for label in arrays.labels], np.int64),
        arrays.owners,
        [edge.label for edge in edges],
        np.array([(edge.subject, edge.reference) for edge in edges], np.int64).reshape(-1, 2),
        np.flatnonzero(arrays.probabilities < 1) if parsed else _NONE,
    )


class JoinedGraphs(NamedTuple):
    """Several graphs as one. A word is 1 + its place in a list, or 0 for none."""

    node_words: np.ndarray
    node_roles: np.ndarray
    arcs: np.ndarray  # [2, edges]: sender, receiver
    edge_words: np.ndarray
    edge_roles: np.ndarray
    word_nodes: list[np.ndarray]  # for each graph
    thing_nodes: list[np.ndarray]


def join_graphs(graphs: Sequence[LabelGraph], numbers: dict[str, int]) -> JoinedGraphs:
    """``numbers`` gains the words that it lacks."""
    node_words: list[int] = []
    related: list[int] = []
    node_roles, held, ends, word_nodes, thing_nodes, silent = [], [], [], [], [], []
    for graph in graphs:
        start = len(node_words)
        node_words += [0] * graph.things + [
            numbers.setdefault(word, len(numbers) + 1) for word in graph.words
        ]
        related += [numbers.setdefault(word, len(numbers) + 1) for word in graph.relations]
        node_roles += [np.full(graph.things, THING), graph.roles]
        thing_nodes.append(np.arange(start, start + graph.things))
        word_nodes.append(np.arange(start + graph.things, len(node_words)))
        held.append(graph.owners + start)
        ends.append(graph.ends + start)
        silent.append(word_nodes[-1][graph.silent])
    holding, between = np.stack([np.concatenate(word_nodes), np.concatenate(held)]), np.concatenate(ends).T
    sending = holding[:, ~np.isin(holding[0], np.concatenate(silent))]
    counts = [sending.shape[1], holding.shape[1], len(related), len(related)]
    return JoinedGraphs(
        np.array(node_words, np.int64),
        np.concatenate(node_roles),
        np.concatenate([sending, holding[::-1], between, between[::-1]], axis=1),
        np.array([0] * sum(counts[:2]) + related * 2, np.int64),
        np.repeat([HELD_BY, HOLDS, SUBJECT_OF, REFERENCE_OF], counts),
        word_nodes,
        thing_nodes,
    )
