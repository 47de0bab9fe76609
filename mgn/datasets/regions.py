"""What DEAL sees of a picture."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from executor.closing import closed_scene
from executor.scene import LIKELY, Scene, SceneError
from executor.soft.implied import implied_facts
from programs.world import World

MOST_LABELS = 12  # of a region, with its name


@dataclass(frozen=True, slots=True, eq=False)
class Regions:
    """A picture's regions, the most important first.

    Args:
        features: [regions, width].
        positions: [regions, 4]: left, top, right and bottom, as shares of the picture's width and height.
            Regions made from a scene have instead one column for each relation of its world.
    """

    features: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True, slots=True, eq=False)
class GraphRegions(Regions):
    """The objects of a scene graph, with its words and its edges.

    Args:
        labels: of each region. Its name comes first, or "" if it has none.
        edges: a relation → the regions at the ends of its edges, [edges, 2]: subject, reference.
    """

    labels: tuple[tuple[str, ...], ...]
    edges: Mapping[str, np.ndarray]

    def first(self, count: int) -> "GraphRegions":
        """So many regions, and the edges between them."""
        if count >= len(self):
            return self
        edges = {label: ends[ends.max(1) < count] for label, ends in self.edges.items()}
        return GraphRegions(self.features[:count], self.positions[:count], self.labels[:count], edges)


def scene_regions(scene: Scene, world: World, partial: bool = False) -> Regions:
    """A region for each object. Its features flag its attribute values. Its position is
    the number of objects left of it, right of it, and so on: that needs no coordinates.

    Args:
        partial: let an object lack some of the world's attributes.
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
    """For each object of an open scene: its labels, and the relations of which it is either end."""
    facts = [{label.value for label in item.holding} for item in scene.objects]
    for edge in scene.edges:
        if edge.probability > LIKELY:
            facts[edge.subject].add(f"{edge.label} >")
            facts[edge.reference].add(f"> {edge.label}")
    return facts


def fact_regions(scene: Scene, columns: Mapping[str, int]) -> Regions:
    """A region for each object of an open scene. Its features flag the `object_facts` with a column."""
    features = np.zeros((len(scene.objects), len(columns)), bool)
    for row, facts in zip(features, object_facts(scene), strict=True):
        row[[columns[fact] for fact in facts if fact in columns]] = True
    return Regions(features, _boxes(scene))


def with_implied_labels(scene: Scene, world: World) -> Scene:
    """With the labels that MGN infers too, such as "middle" from a box, and "sitting" from "sitting on"."""
    objects = list(scene.objects)
    for item, label in implied_facts(scene, world).labels:
        objects[item] = replace(objects[item], labels=(*(objects[item].labels or ()), label))
    return replace(scene, objects=tuple(objects))


def graph_regions(scene: Scene, world: World, vectors: Callable[[Sequence[str]], np.ndarray]) -> GraphRegions:
    """A region for each object of an open scene. Its features are the word vector of its name, and the sum
    of those of its other labels. ``vectors`` maps words to [words, width]."""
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
    """[objects, 4]: each box, as a share of what all boxes span, or zeros if there is none."""
    boxes = np.array([item.box or (0, 0, 0, 0) for item in scene.objects], np.float32).reshape(-1, 4)
    return boxes / np.tile(boxes[:, 2:].max(0, initial=1), 2)
