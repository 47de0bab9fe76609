"""What a scene graph implies without stating it: converse relations, postures, and what its boxes show."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from executor.library.edge_labels import active_voice, posture_of, says_around, says_at
from executor.scene import LIKELY, Label, Scene, SceneEdge
from programs.world import World

IMPLIED = 0.96  # below 1, so that "the thing under the table" prefers what an edge states
_PLAUSIBLE = 0.7
_AXES = (("left", "right", 0), ("top", "bottom", 1))  # the two directions, and the coordinate of a box

Ends = list[tuple[int, int, float]]  # of the edges with one label: subject, reference, probability


class ImpliedFacts(NamedTuple):
    """The labels and edges that a scene implies but does not state."""

    labels: list[tuple[int, Label]]  # each with its object
    edges: list[SceneEdge]
    from_boxes: dict[str, np.ndarray]  # a relation → its probabilities, [subjects, references]


NOTHING = ImpliedFacts([], [], {})


def implied_facts(scene: Scene, world: World, declared: Callable[[str], str] = str) -> ImpliedFacts:
    """Infer the facts that the world's rules imply. A parsed scene gets none, as its parser scores them.

    Args:
        declared: maps an edge's label to the world's relation for it, such as "sits on" to "on".
    """
    if scene.parsed or not (world.converses or world.box_relations):
        return NOTHING
    ends: dict[str, Ends] = defaultdict(list)
    edges = list(_with_postures(scene))
    for subject, label, reference, probability in scene.edges:
        ends[declared(label.replace("_", " "))].append((subject, reference, probability))
        if active := active_voice(label):
            edges.append(SceneEdge(reference, active, subject, IMPLIED * probability))
    for relation, related in scene.relationships.items():
        ends[declared(relation)] += [(i, j, 1.0) for j, subjects in enumerate(related) for i in subjects]
    for relation, own in ends.items():
        for converse in world.converses_of.get(relation, ()):
            if says_at(relation) and says_around(converse):
                edges += [
                    SceneEdge(j, converse, i, p * _chance_of_lying_under(scene, j, i)) for i, j, p in own
                ]
            elif says_around(relation) and says_at(converse):
                edges += [SceneEdge(j, converse, i, p * _chance_of_resting(scene, j, i)) for i, j, p in own]
            else:
                edges += [SceneEdge(j, converse, i, p * IMPLIED) for i, j, p in own]
    labels = [*_postures(scene), *_in_the_middle(scene)]
    return ImpliedFacts(labels, edges, _box_relations(scene, ends, world))


def _chance_of_lying_under(scene: Scene, support: int, item: int) -> float:
    """A table is under the cup that is on it, but a ceiling is not under the fan that is on it."""
    bearing, borne = scene.objects[support].box, scene.objects[item].box
    is_higher = bearing and borne and bearing[1] < borne[1] and bearing[3] < borne[3]
    return 0.0 if is_higher else IMPLIED


def _chance_of_resting(scene: Scene, upper: int, lower: int) -> float:
    """A book under a lamp bears the lamp, but a dog under a table does not bear the table."""
    above, below = scene.objects[upper].box, scene.objects[lower].box
    if above is None or below is None:
        return _PLAUSIBLE
    is_narrower = above[2] - above[0] <= below[2] - below[0]
    return IMPLIED if is_narrower and above[3] >= below[1] else 0.0


def _postures(scene: Scene) -> Iterator[tuple[int, Label]]:
    """Yield posture labels: an object that is "sitting on" something is "sitting"."""
    postures = {(edge.subject, posture_of(edge.label)) for edge in scene.edges if edge.probability > LIKELY}
    for item, posture in sorted(postures):
        if posture and all(label.value != posture for label in scene.objects[item].holding):
            yield item, Label(posture, IMPLIED)


def _in_the_middle(scene: Scene) -> Iterator[tuple[int, Label]]:
    """The objects whose centres lie in the middle third of the picture's width."""
    width = scene.image_size[0] if scene.image_size else 0
    for item, box in enumerate(one.box for one in scene.objects):
        if box and width / 3 < (box[0] + box[2]) / 2 < 2 * width / 3:
            yield item, Label("middle", IMPLIED)


def _with_postures(scene: Scene) -> Iterator[SceneEdge]:
    """Yield posture edges: an object that is "sitting", and "on" something, is "sitting on" it."""
    for edge in scene.edges:
        if says_at(edge.label) or says_around(edge.label):
            for label in scene.objects[edge.subject].holding:
                if not label.attribute and posture_of(longer := f"{label.value} {edge.label}"):
                    yield edge._replace(label=longer, probability=IMPLIED * edge.probability)


def _box_relations(scene: Scene, ends: Mapping[str, Ends], world: World) -> dict[str, np.ndarray]:
    """Infer relations from the boxes, for the pairs that no edge already orders along the axis."""
    if not world.box_relations or not any(item.box for item in scene.objects):
        return {}
    boxes = np.array([item.box or (np.nan,) * 4 for item in scene.objects], np.float32)
    relations: dict[str, np.ndarray] = {}
    for first, second, axis in _AXES:
        before, after = world.box_relations.get(first, ()), world.box_relations.get(second, ())
        chances = IMPLIED * _precedes(boxes[:, axis], boxes[:, axis + 2])
        if first == "top":  # an object that is off to the side is less clearly above
            overlaps = (boxes[:, None, 0] < boxes[:, 2]) & (boxes[:, 0] < boxes[:, None, 2])
            chances = np.where(overlaps, chances, chances.clip(max=_PLAUSIBLE))
        placed = [(i, j) for label in before + after for i, j, _ in ends.get(label, ())]
        subjects, references = np.array(placed, np.int64).reshape(-1, 2).T
        chances[subjects, references] = chances[references, subjects] = 0
        relations |= {labels[0]: table for labels, table in ((before, chances), (after, chances.T)) if labels}
    return relations


def _precedes(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[n, n]: whether the one interval begins and ends first, and half of either lies outside the other."""
    middles = (starts + ends) / 2
    shifted = (starts[:, None] < starts) & (ends[:, None] < ends)
    return shifted & ((middles[:, None] <= starts) | (ends[:, None] <= middles))
