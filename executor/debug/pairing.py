"""Pairing the objects of two scenes, since a parser numbers objects in its own order."""

import math
from itertools import product

from executor.scene import Scene, SceneObject


def pair_objects(first: Scene, second: Scene) -> dict[int, int]:
    """Greedily map the first scene's objects to the second's, by distance or else by attributes.

    Where one scene has more objects, those left over have no partner.
    """
    if first.objects == second.objects:
        return {index: index for index in range(len(first.objects))}
    costs = sorted(
        (_distance(a, b), len(a.attributes.items() - b.attributes.items()), abs(i - j), i, j)
        for (i, a), (j, b) in product(enumerate(first.objects), enumerate(second.objects))
    )
    pairs: dict[int, int] = {}
    taken = set()
    for *_, i, j in costs:
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _distance(a: SceneObject, b: SceneObject) -> float:
    return math.dist(a.position, b.position) if a.position and b.position else math.inf
