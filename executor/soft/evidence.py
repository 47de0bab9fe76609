"""What the soft executor runs on: how well each argument of each program fits each part of its scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from executor.scene import Label, SceneObject
from executor.soft.arguments import Arguments
from executor.soft.scenes import SceneArrays, SceneBatch
from executor.soft.word_pairs import WordPairs


@dataclass(frozen=True)
class Evidence:
    """The probabilities that the soft executor runs on. They come from a matcher or `exact_evidence`.

    Args:
        labels: [batch, arguments, labels], that a label is true and is what the argument means.
        relations: [batch, arguments, subjects, references].
        plan: [mentions, n], the object of each single-object mention. A row's missing mass means none.
        single: (program, step of ``unique`` or ``the``) → the row of ``plan`` that gives its object.
        pins: (program, such a step) → the only objects that it may take.
    """

    labels: Tensor
    relations: Tensor
    plan: Tensor | None = None
    single: Mapping[tuple[int, int], int] = field(default_factory=dict)
    pins: Mapping[tuple[int, int], Sequence[int]] = field(default_factory=dict)


class ExactFits:
    """Whether a program's word means a scene's label or relation, as the interpreter decides it.

    Attributes:
        arguments, labels: one representative of each that ``label_pairs`` distinguishes.
        of_labels, of_relations: 1 or 0 for each of ``label_pairs`` and of ``relation_pairs``.
    """

    def __init__(self, arguments: Sequence[Arguments], scenes: Sequence[SceneArrays]) -> None:
        keys = [[argument.key for argument in own.labels] for own in arguments]
        self.label_pairs = pairs = WordPairs(keys, [scene.label_keys for scene in scenes])
        by_key = dict(zip(chain(*keys), chain(*(own.labels for own in arguments)), strict=True))
        self.arguments = [by_key[key] for key in pairs.said]
        self.labels = [Label(value, 1.0, attribute) for value, attribute, _ in pairs.seen]
        holders = {given: SceneObject(dict.fromkeys(given, "")) for given in {key[2] for key in pairs.seen}}
        held = [(holders[key[2]], label) for key, label in zip(pairs.seen, self.labels, strict=True)]
        candidates = [held[column] for column in pairs.columns.tolist()]
        bounds = np.searchsorted(pairs.rows, np.arange(len(self.arguments) + 1)).tolist()
        fits: list[bool] = []
        for argument, (start, end) in zip(self.arguments, pairwise(bounds), strict=True):
            fits += argument.fits(candidates[start:end])
        self.of_labels = np.fromiter(fits, bool, len(fits)).astype(np.float32)

        related = WordPairs([own.relations for own in arguments], [scene.relations for scene in scenes])
        said, seen = np.array(related.said, object), np.array(related.seen, object)
        self.relation_pairs = related
        self.of_relations = (said[related.rows] == seen[related.columns]).astype(np.float32)


def exact_fits(arguments: Sequence[Arguments], scenes: SceneBatch) -> tuple[Tensor, Tensor]:
    """Return exact matches as 1 or 0, for labels and relations: [batch, arguments, labels or relations]."""
    fits = ExactFits(arguments, scenes.scenes)
    return (
        fits.label_pairs.spread(torch.as_tensor(fits.of_labels, device=scenes.device)),
        fits.relation_pairs.spread(torch.as_tensor(fits.of_relations, device=scenes.device)),
    )


def exact_evidence(arguments: Sequence[Arguments], scenes: SceneBatch) -> Evidence:
    """Build evidence in which words match as in the interpreter, so only the scenes are uncertain."""
    labels, relations = exact_fits(arguments, scenes)
    return Evidence(labels * scenes.probabilities[:, None], scenes.adjacency(relations))
