"""DEAL's tensors for questions and scene graphs, with features of how well words match labels and edges."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from executor.soft.word_pairs import Numbering
from mgn.datasets.regions import GraphRegions
from mgn.reasoners.deal.lexicon import SharedLexicon


class GraphInputs(NamedTuple):
    """A zero-padded batch of questions and their scene graphs. "Cues" are those of `SharedLexicon.cues`."""

    word_vectors: Tensor  # [questions, length, vector width]
    labels: Tensor  # [questions, regions, labels]: rows of `label_vectors`. A region's name comes first.
    label_vectors: Tensor  # [distinct labels, vector width]
    label_cues: Tensor  # [questions, regions, labels, length, 2]
    columns: Tensor  # [distinct labels]: the place of each among `answers`
    relation_vectors: Tensor  # [questions, relations, vector width]
    relation_cues: Tensor  # [questions, relations, length, 2]
    adjacency: Tensor  # [questions, relations, subjects, references]
    answers: tuple[str, ...]  # the model's own, and then the labels that it can only copy


def graph_inputs(
    lexicon: SharedLexicon,
    questions: Sequence[Sequence[str]],
    graphs: Sequence[GraphRegions],
    picture_of: np.ndarray,
    shape: tuple[int, int],
    answers: Sequence[str],
    device: torch.device,
) -> GraphInputs:
    """Build a batch's tensors. ``shape`` holds the numbers of words and regions to pad to."""
    length, regions = shape
    said, words = _numbered([question[:length] for question in questions], length)
    labelled = [[*graph.labels, *[()] * (regions - len(graph))] for graph in graphs]
    seen, labels = _numbered(list(chain.from_iterable(labelled)), 2)
    labels = labels.reshape(len(graphs), regions, -1)[picture_of]
    related, relations = _numbered([list(graph.edges) for graph in graphs], 1)
    adjacency = np.zeros((*relations.shape, regions, regions), np.float32)
    for own, graph in zip(adjacency, graphs, strict=True):
        for table, ends in zip(own, graph.edges.values(), strict=False):
            table[tuple(ends.T)] = 1
    relations = relations[picture_of]

    label_cues = np.pad(lexicon.cues(said, seen, lexicon.labels), ((1, 0), (1, 0), (0, 0)))
    relation_cues = np.pad(lexicon.cues(said, related, lexicon.relations), ((1, 0), (1, 0), (0, 0)))
    word_vectors, label_vectors, relation_vectors = (
        np.pad(lexicon.vectors.matrix(part), ((1, 0), (0, 0))) * lexicon.vectors.width**0.5
        for part in (said, seen, related)
    )
    columns = {answer: column for column, answer in enumerate(dict.fromkeys([*answers, *seen]))}
    arrays = (
        word_vectors[words],
        labels,
        label_vectors,
        label_cues[words[:, None, None], labels[..., None]],
        np.array([0, *(columns[label] for label in seen)]),
        relation_vectors[relations],
        relation_cues[words[:, None], relations[..., None]],
        adjacency[picture_of],
    )
    return GraphInputs._make([*(torch.as_tensor(array, device=device) for array in arrays), tuple(columns)])


def _numbered(lists: Sequence[Sequence[str]], least: int) -> tuple[list[str], np.ndarray]:
    """Return the distinct words, and the lists as 1-based indices, [lists, >= ``least``]. "" pads as 0."""
    numbering = Numbering([[""] * least, *lists])  # The extra list numbers "" as 0 and sets the least width.
    rows = numbering.padded()[1:]
    rows[rows == len(numbering.distinct)] = 0
    return numbering.distinct[1:], rows
