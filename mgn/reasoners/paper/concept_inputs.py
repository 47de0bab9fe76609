"""Graphs as DEAL's encoders read them: a text as words, and a scene as regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgn.datasets.regions import scene_regions
from mgn.reasoners.mgn.settings import UNKNOWN
from parsers.graphs.graph import OBJECT, Graph
from parsers.graphs.scene_graph import graph_scene
from programs.world import World

LONGEST = 128  # words; attention's memory is quadratic in the length, so longer texts are truncated


class IndexedRegions(NamedTuple):
    """A scene with one region for each object."""

    features: np.ndarray  # [objects, values], one-hot for each attribute
    positions: np.ndarray  # [objects, relations]: how many lie left of it and so on, from -2 (none) to 2
    owners: np.ndarray  # [nodes]: the object of each node of the scene's graph
    kinds: np.ndarray  # [nodes]


class WordsAndRegions(NamedTuple):
    """A zero-padded batch of text-scene pairs. A node's kind is 1 for an object, more for an attribute."""

    words: Tensor  # [batch, length]
    spans: Tensor  # [batch, n, 2]: each text node's first word, and the one after its last
    text_kinds: Tensor  # [batch, n]
    features: Tensor  # [batch, objects, values]
    positions: Tensor  # [batch, objects, relations]
    owners: Tensor  # [batch, m]
    scene_kinds: Tensor  # [batch, m]


class ConceptInputs:
    """A converter of text graphs to words, and of scene graphs to regions, for `ConceptEncoder`.

    A text is rebuilt from its phrases, since parsed and recombined questions have no characters. Each value
    and each relation is one word, whichever synonym was used, and each mention ends in a noun. The text
    graph's edges are not read.
    """

    def __init__(self, world: World, vocabulary: Sequence[str]) -> None:
        self.world = world
        self.kinds = {kind: index for index, kind in enumerate((OBJECT, *world.attributes), 1)}
        words = [
            *((attribute, label) for attribute, labels in world.labels.items() for label in labels),
            *((OBJECT, plural) for plural in (False, True)),
            *(("spatial", relation) for relation in world.relations),
            *(("matching", attribute) for attribute in world.attributes),
            *vocabulary,  # last, where tuning adds to it
        ]
        self.words = {word: index for index, word in enumerate(words, 1)}

    def index(self, graph: Graph) -> IndexedRegions:
        regions = scene_regions(graph_scene(graph, self.world.relations), self.world, partial=True)
        others = regions.positions[:, : len(self.world.relations)]
        return IndexedRegions(
            regions.features,
            4 * others / max(len(regions) - 1, 1) - 2,
            np.array([node.owner for node in graph.nodes], dtype=np.int64),
            np.array([self.kinds[node.kind] for node in graph.nodes], dtype=np.int64),
        )

    def batch(
        self, texts: Sequence[Graph], scenes: Sequence[IndexedRegions], device: torch.device
    ) -> WordsAndRegions:
        columns = (*zip(*map(self._spell, texts), strict=True), *zip(*scenes, strict=True))
        return WordsAndRegions(*(torch.as_tensor(_padded(column), device=device) for column in columns))

    def _spell(self, text: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the text's word ids, and its nodes' spans and kinds."""
        words: list[int] = []
        spans: list[tuple[int, int]] = []
        for phrase in text.phrases:
            if phrase.kind == "word":
                words += [self.words.get(word, self.words[UNKNOWN]) for word in phrase.words]
            elif phrase.kind == "mention":
                first, noun = len(words), len(words) + len(phrase.values)
                spans += [(first, noun + 1), *((place, place + 1) for place in range(first, noun))]
                words += [self.words[attribute, value] for attribute, value, _ in phrase.values]
                words.append(self.words[OBJECT, phrase.plural])
            else:
                words.append(self.words[phrase.kind, phrase.label])
        return (
            np.array(words[:LONGEST], dtype=np.int64),
            np.array(spans, dtype=np.int64).reshape(-1, 2),
            np.array([self.kinds[node.kind] for node in text.nodes], dtype=np.int64),
        )


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Pad and stack arrays. Each gets at least one row, for batches with no mentions or no objects."""
    stack = np.zeros((len(arrays), max(1, *map(len, arrays)), *arrays[0].shape[1:]), dtype=arrays[0].dtype)
    for row, array in zip(stack, arrays, strict=True):
        row[: len(array)] = array
    return stack
