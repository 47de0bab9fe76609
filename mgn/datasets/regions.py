"""Region features, which are DEAL's input, and their construction from scenes and scene graphs."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from executor.closing import closed_scene
from executor.scene import LIKELY, Scene, SceneError
from executor.soft.implied import implied_facts
from programs.world import World

MOST_LABELS = 12  # per region, including its name


@dataclass(frozen=True, slots=True, eq=False)
class Regions:
    """The features and positions of an image's regions, the most important first.

    Args:
        features: [regions, width].
        positions: [regions, 4]: left, top, right and bottom, as fractions of the image's width and height.
            Regions built from a scene instead have one column for each relation of its world.
    """

    features: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True, slots=True, eq=False)
class GraphRegions(Regions):
    """The objects of a scene graph as regions, with the graph's labels and edges.

    Args:
        labels: the labels of each region. Its name comes first, or "" if it has none.
        edges: for each relation, the subject and reference region of its edges, [edges, 2].
    """

    labels: tuple[tuple[str, ...], ...]
    edges: Mapping[str, np.ndarray]

    def first(self, count: int) -> "GraphRegions":
        """Keep the first ``count`` regions and the edges between them."""
        if count >= len(self):
            return self
        edges = {label: ends[ends.max(1) < count] for label, ends in self.edges.items()}
        return GraphRegions(self.features[:count], self.positions[:count], self.labels[:count], edges)


def scene_regions(scene: Scene, world: World, partial: bool = False) -> Regions:
    """Build one region per object, with its one-hot attribute values as features.

    A region's position counts the objects to its left, to its right, and so on, so it needs no coordinates.

    Args:
        partial: allow an object to lack some of the world's attributes.
    """
    scene, values = closed_scene(scene, world), world.values
    features = np.zeros((len(scene.objects), len(values)), np.float32)
    for index, item in enumerate(scene.objects):
        features[index] = [item.attributes.get(name) == value for name, value in values]
        if features[index].sum() < len(item.attributes if partial else world.attributes):
            raise SceneError(
                f"{scene.describe(index)} lacks a known value for one of {', '.join(world.attributes)}"
            )
    positions = np.zeros((len(scene.objects), max(1, len(world.relations))), np.float32)
    for column, relation in enumerate(world.relations):
        if relation not in scene.relationships:
            raise SceneError(f"the scene lacks the relation {relation!r}")
        positions[:, column] = [len(others) for others in scene.relationships[relation]]
    return Regions(features, positions)


def object_facts(scene: Scene) -> list[set[str]]:
    """List the facts about each object of an open scene: its labels and the relations of its edges."""
    facts = [{label.value for label in item.holding} for item in scene.objects]
    for edge in scene.edges:
        if edge.probability > LIKELY:
            facts[edge.subject].add(f"{edge.label} >")
            facts[edge.reference].add(f"> {edge.label}")
    return facts


def fact_regions(scene: Scene, columns: Mapping[str, int]) -> Regions:
    """Build one region per object of an open scene, with a binary feature for each fact in ``columns``."""
    features = np.zeros((len(scene.objects), len(columns)), bool)
    for row, facts in zip(features, object_facts(scene), strict=True):
        row[[columns[fact] for fact in facts if fact in columns]] = True
    return Regions(features, _boxes(scene))


def with_implied_labels(scene: Scene, world: World) -> Scene:
    """Add the labels that MGN also infers, such as "middle" from a box and "sitting" from "sitting on"."""
    objects = list(scene.objects)
    for item, label in implied_facts(scene, world).labels:
        objects[item] = replace(objects[item], labels=(*(objects[item].labels or ()), label))
    return replace(scene, objects=tuple(objects))


def graph_regions(scene: Scene, world: World, vectors: Callable[[Sequence[str]], np.ndarray]) -> GraphRegions:
    """Build one region per object of an open scene, with word vectors as features.

    The features are the vector of the object's name, concatenated with the sum of the vectors of its other
    labels. ``vectors`` maps words to [words, width].
    """
    labels = []
    for item in with_implied_labels(scene, world).objects:
        name = item.value_of("name") or ""
        others = dict.fromkeys(label.value for label in item.holding if label.value != name)
        labels.append((name, *others)[:MOST_LABELS])
    names = vectors([own[0] for own in labels])
    described = np.array([vectors(own[1:]).sum(0) for own in labels], np.float32).reshape(names.shape)
    ends = defaultdict(list)
    for subject, label, reference, probability in scene.edges_that(bool):
        if probability > LIKELY:
            ends[label].append((subject, reference))
    edges = {label: np.array(pairs, np.int16) for label, pairs in ends.items()}
    return GraphRegions(np.hstack([names, described]), _boxes(scene), tuple(labels), edges)


def _boxes(scene: Scene) -> np.ndarray:
    """Return the boxes divided by their overall extent, [objects, 4]. A missing box is all zeros."""
    boxes = np.array([item.box or (0, 0, 0, 0) for item in scene.objects], np.float32).reshape(-1, 4)
    return boxes / np.tile(boxes[:, 2:].max(0, initial=1), 2)
