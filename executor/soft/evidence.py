"""What the soft executor runs on: how well each argument of each program fits each part of its scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from executor.soft.arguments import Arguments
from executor.soft.scenes import SceneBatch, padded


@dataclass(frozen=True)
class Evidence:
    """A matcher gives this, or else `exact_evidence`. All are probabilities.

    Args:
        labels: [batch, arguments, labels], that a label is true and is what the argument means.
        relations: [batch, arguments, subjects, references].
        plan: [mentions, n], for the mentions of one object: which it is. What a row lacks of 1 is no object.
        single: (program, step of ``unique`` or ``the``) → the row of ``plan`` that gives its object.
        pins: (program, such a step) → the only objects that it may take.
    """

    labels: Tensor
    relations: Tensor
    plan: Tensor | None = None
    single: Mapping[tuple[int, int], int] = field(default_factory=dict)
    pins: Mapping[tuple[int, int], Sequence[int]] = field(default_factory=dict)


def exact_fits(arguments: Sequence[Arguments], scenes: SceneBatch) -> tuple[Tensor, Tensor]:
    """By the words themselves: [batch, arguments, labels], and [batch, arguments, a scene's relations]."""
    labels, relations = [], []
    for own, arrays in zip(arguments, scenes.scenes, strict=True):
        held = list(
            zip([arrays.scene.objects[i] for i in arrays.owners.tolist()], arrays.labels, strict=True)
        )
        fits = [fit for argument in own.labels for fit in argument.fits(held)]
        labels.append(np.array(fits, np.float32).reshape(len(own.labels), len(held)))
        fits = [wanted == relation for wanted in own.relations for relation in arrays.relations]
        relations.append(np.array(fits, np.float32).reshape(len(own.relations), len(arrays.relations)))
    return padded(labels, scenes.device), padded(relations, scenes.device)


def exact_evidence(arguments: Sequence[Arguments], scenes: SceneBatch) -> Evidence:
    """Words mean what they do to the interpreter, and only the scenes are uncertain."""
    labels, relations = exact_fits(arguments, scenes)
    return Evidence(labels * scenes.probabilities[:, None], scenes.adjacency(relations))
