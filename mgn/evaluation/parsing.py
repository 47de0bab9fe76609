"""Score an image parser against gold scenes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from executor.scene import Scene, SceneObject
from mgn.synthesis.camera import Camera
from programs.errors import InputError

TOLERANCE = 20  # pixels of a 480×320 image


@dataclass(frozen=True)
class ParserScore:
    """An image parser's precision, recall and F1 over objects, from 0 to 1, and the counts behind them.

    An object is right if all its attributes are right and its centre is within 20 pixels of the gold one.
    """

    precision: float
    recall: float
    f1: float
    images: int
    exact_images: int  # images with every object right and no extra object
    gold_objects: int
    found_objects: int
    right_objects: int


def score_scenes(parsed: Iterable[Scene], gold: Iterable[Scene]) -> ParserScore:
    """Score parsed scenes against the gold scenes in the same order. See `ParserScore` for the metrics."""
    images = exact = wanted = found = right = 0
    for seen, truth in zip(parsed, gold, strict=True):
        matches = len(matched_objects(seen, truth))
        images += 1
        exact += matches == len(seen.objects) == len(truth.objects)
        wanted, found, right = wanted + len(truth.objects), found + len(seen.objects), right + matches
    precision, recall = right / max(found, 1), right / max(wanted, 1)
    f1 = 2 * right / max(found + wanted, 1)
    return ParserScore(precision, recall, f1, images, exact, wanted, found, right)


def matched_objects(parsed: Scene, gold: Scene) -> list[tuple[int, int]]:
    """Return a maximum one-to-one matching of parsed objects to the gold objects that they get right."""
    if any(truth.pixel_coords is None for truth in gold.objects) and parsed.objects:
        raise InputError(f"the gold scene of image {gold.image_index} has no pixel_coords to score by")
    usual = [_centre(item) for item in parsed.objects]
    own = [item.pixel_coords[:2] for item in parsed.objects if item.pixel_coords]
    found = _matched(parsed, usual, gold, TOLERANCE)
    if not own or len(own) < len(usual):
        return found
    # Gold scenes do not state their image size, so try both 480×320 and that of the parsed image.
    scale = sum(x for x, _ in own) / max(sum(x for x, _ in usual), 1)
    return max(found, _matched(parsed, own, gold, TOLERANCE * scale), key=len)


def _matched(
    parsed: Scene, centres: Sequence[Sequence[float]], gold: Scene, tolerance: float
) -> list[tuple[int, int]]:
    agree = np.zeros((len(parsed.objects), len(gold.objects)), bool)
    for row, seen in enumerate(parsed.objects):
        for column, truth in enumerate(gold.objects):
            near = truth.pixel_coords and math.dist(centres[row], truth.pixel_coords[:2]) <= tolerance
            agree[row, column] = bool(near) and seen.attributes == truth.attributes
    pairs = zip(*linear_sum_assignment(agree, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if agree[row, column]]


def _centre(item: SceneObject) -> tuple[float, ...]:
    """Return a parsed object's centre in 480×320 pixels, whatever the size of the parsed image.

    mgn's parser computes a position by back-projecting that centre through the camera without jitter. Equal
    depths identify this case, and projecting the position then recovers the centre.
    """
    at_rest = item.position and Camera().project(item.position)
    if at_rest and (item.pixel_coords is None or abs(at_rest[2] - item.pixel_coords[2]) < 0.002):
        return at_rest[:2]
    if item.pixel_coords is None:
        raise InputError(f"the parsed {item} has neither pixel_coords nor a position to score")
    return item.pixel_coords[:2]
