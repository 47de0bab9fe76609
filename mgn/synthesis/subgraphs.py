"""Sample small subgraphs of a scene graph."""

import random

from executor.scene import Scene, SceneEdge


def random_subgraph(scene: Scene, size: int, rng: random.Random) -> Scene:
    """Sample an induced subgraph of up to ``size`` objects, starting with the ends of a few random edges."""
    linked = [end for edge in rng.sample(scene.edges, min(len(scene.edges), size // 2)) for end in edge[:3:2]]
    shuffled = rng.sample(range(len(scene.objects)), len(scene.objects))
    kept = sorted(list(dict.fromkeys(linked + shuffled))[:size])
    rows = {item: row for row, item in enumerate(kept)}
    relationships = {
        relation: tuple(tuple(rows[other] for other in related[item] if other in rows) for item in kept)
        for relation, related in scene.relationships.items()
    }
    edges = tuple(
        SceneEdge(rows[subject], label, rows[reference], probability)
        for subject, label, reference, probability in scene.edges
        if subject in rows and reference in rows
    )
    return Scene(
        tuple(scene.objects[item] for item in kept), relationships, edges=edges, image_size=scene.image_size
    )
