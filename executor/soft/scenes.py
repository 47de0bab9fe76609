"""Scenes as arrays."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from executor.library.owning import ownerships
from executor.scene import Scene
from executor.soft.implied import NOTHING, ImpliedFacts


class SceneArrays:
    """A scene's labels and edges as arrays, each followed by the ``implied`` ones.

    Stated labels are ordered by object, and ``edges`` come before ``relationships``.
    """

    def __init__(self, scene: Scene, implied: ImpliedFacts = NOTHING) -> None:
        self.scene = scene
        held = [(row, label) for row, item in enumerate(scene.objects) for label in item.all_labels]
        self.stated_labels = len(held)
        held += implied.labels
        self.labels = [label for _, label in held]
        self.owners = np.array([row for row, _ in held], np.int64)  # [labels]
        self.probabilities = np.array([label.probability for label in self.labels], np.float32)
        self.words = sorted({label.value for label in self.labels})
        rows = {word: row for row, word in enumerate(self.words)}
        self.word_ids = np.array([rows[label.value] for label in self.labels], np.int64)

        listed = [*scene.edges, *implied.edges]
        relations = *scene.relationships, *(edge.label for edge in listed), *implied.from_boxes
        self.relations = list(dict.fromkeys(relations))
        rows = {relation: row for row, relation in enumerate(self.relations)}
        edges = [(edge.subject, edge.reference, rows[edge.label], edge.probability) for edge in listed]
        for relation, related in scene.relationships.items():
            edges += [(i, j, rows[relation], 1) for j, subjects in enumerate(related) for i in subjects]
        parts = [np.array(edges, np.float32).reshape(-1, 4).T]
        for relation, chances in implied.from_boxes.items():
            ends = chances.nonzero()
            parts.append(np.array([*ends, np.full(len(ends[0]), rows[relation]), chances[ends]], np.float32))
        *numbers, self.edge_probabilities = np.concatenate(parts, axis=1)  # [edges] each
        self.subjects, self.references, self.relation_ids = np.array(numbers, np.int64)

    @cached_property
    def label_keys(self) -> list[tuple[str, str, tuple[str, ...]]]:
        """For each label, everything that decides whether an argument fits it.

        That is its word, its attribute and, if it has none, the attributes of its object.
        """
        given = [tuple(item.attributes) for item in self.scene.objects]
        return [
            (value, attribute, () if attribute else given[owner])
            for (value, _, attribute), owner in zip(self.labels, self.owners.tolist(), strict=True)
        ]

    def ownership(self) -> np.ndarray:
        """Return the probability that each object belongs to each other one: [things, owners]."""
        count = len(self.scene.objects)
        chances = np.zeros((count, count), np.float32)
        for owner, thing, probability in ownerships(self.scene):
            chances[thing, owner] = max(chances[thing, owner], probability)
        return chances


def padded(arrays: Sequence[np.ndarray], device: torch.device | str) -> Tensor:
    """Pad arrays of equal rank with zeros, and stack them. Every axis has a length of at least 1."""
    shapes = np.fromiter(chain.from_iterable(array.shape for array in arrays), np.int64)
    shapes = shapes.reshape(len(arrays), -1)  # [arrays, rank]
    stack = np.zeros((len(arrays), *shapes.max(0).clip(min=1)), arrays[0].dtype)
    places: Sequence[np.ndarray] = np.indices(stack.shape, sparse=True)
    inside = np.ones(stack.shape, bool)
    for place, sizes in zip(places[1:], shapes.T, strict=True):
        inside &= place < sizes[places[0]]
    stack[inside] = np.concatenate(arrays, axis=None)
    return torch.as_tensor(stack, device=device)


class SceneBatch:
    """A batch of scenes as padded tensors, with one scene for each program."""

    def __init__(self, scenes: Sequence[SceneArrays], device: torch.device | str = "cpu") -> None:
        self.scenes, self.device = scenes, device
        self.objects = padded([np.ones(len(one.scene.objects), bool) for one in scenes], device)  # [batch, n]
        self.size = self.objects.shape[1]  # n
        self.word_count = max(1, *(len(one.words) for one in scenes))
        self.relation_count = max(1, *(len(one.relations) for one in scenes))
        # [batch, labels]. Padding has the probability 0.
        self.owners = padded([one.owners for one in scenes], device)
        self.word_ids = padded([one.word_ids for one in scenes], device)
        self.probabilities = padded([one.probabilities for one in scenes], device)
        # [batch, edges]
        self.pairs = padded([one.subjects * self.size + one.references for one in scenes], device)
        self.relation_ids = padded([one.relation_ids for one in scenes], device)
        self.edge_probabilities = padded([one.edge_probabilities for one in scenes], device)

    @cached_property
    def settings(self) -> Tensor:
        """[batch, n]: which entry is its scene's `Scene.setting`."""
        places = self.indices([-1 if one.scene.setting is None else one.scene.setting for one in self.scenes])
        return places[:, None] == torch.arange(self.size, device=self.device)

    @cached_property
    def label_copies(self) -> Tensor:
        """[batch, labels]: the expected number of the scene's labels with the same word, at least 1."""
        totals = self.probabilities.new_zeros(len(self.scenes), self.word_count)
        return totals.scatter_add(1, self.word_ids, self.probabilities).gather(1, self.word_ids).clamp(min=1)

    @cached_property
    def relation_copies(self) -> Tensor:
        """[batch, a scene's relations]: the expected number of edges with each relation, at least 1."""
        totals = self.edge_probabilities.new_zeros(len(self.scenes), self.relation_count)
        return totals.scatter_add(1, self.relation_ids, self.edge_probabilities).clamp(min=1)

    @cached_property
    def ownership(self) -> Tensor:
        """[batch, things, owners]"""
        return padded([one.ownership() for one in self.scenes], self.device)

    def indices(self, numbers: Sequence[int] | Sequence[tuple[int, ...]]) -> Tensor:
        """Convert integers to a tensor through NumPy, which reads long lists several times faster."""
        return torch.as_tensor(np.array(numbers, np.int64), device=self.device)

    def among(self, choices: Sequence[Sequence[int] | None]) -> Tensor:
        """Return a mask, [choices, n], of the listed objects. None stands for all objects."""
        allowed = np.ones((len(choices), self.size), bool)
        for row, objects in enumerate(choices):
            if objects is not None:
                allowed[row] = False
                allowed[row, list(objects)] = True
        return torch.as_tensor(allowed, device=self.device)

    def members(self, labels: Tensor) -> Tensor:
        """How well each object's best label fits: [batch, arguments, labels] → [batch, arguments, n]."""
        return _best(labels, self.owners[:, None], self.size)

    def adjacency(self, fits: Tensor) -> Tensor:
        """[batch, arguments, a scene's relations] → [batch, arguments, subjects, references]"""
        edges = fits.gather(2, self.relation_ids[:, None].expand(-1, fits.shape[1], -1))
        pairs = _best(edges * self.edge_probabilities[:, None], self.pairs[:, None], self.size**2)
        return pairs.unflatten(2, (self.size, self.size))

    def word_table(self, labels: Tensor, rows: Tensor) -> Tensor:
        """How well each object's words fit, in the scenes ``rows``: [rows, labels] → [rows, n, words]."""
        cells = self.owners[rows] * self.word_count + self.word_ids[rows]
        return _best(labels, cells, self.size * self.word_count).unflatten(1, (self.size, self.word_count))


def alike(table: Tensor) -> Tensor:
    """Whether two different objects share a word: [rows, n, words] → [rows, n, n]."""
    return (table @ table.mT).clamp(max=1) * (1 - torch.eye(table.shape[1], device=table.device))


def _best(values: Tensor, groups: Tensor, count: int) -> Tensor:
    zeros = values.new_zeros(*values.shape[:-1], count)
    return zeros.scatter_reduce(-1, groups.expand_as(values), values, "amax")
