"""Where a scene's objects stand on the ground, and how they look from CLEVR's camera."""

import math
from functools import cached_property
from statistics import fmean

from executor.box_layout import BoxLayout
from executor.scene import Scene, SceneError
from programs.clevr import CLEVR
from programs.geometry import Vector

Point = tuple[float, float]

_CAMERA_DISTANCE, _CAMERA_TILT = 11.26, 0.494  # from the origin; radians above the ground
_RADII = {"large": 0.7, "small": 0.35}
_OTHER_RADIUS = 0.5
# The radius of a disc as large as the solid's outline, where a sphere's is 1.
_OUTLINES = {"cube": 1.4, "cylinder": 1.26}
_NEAR, _TOUCHING = 1.1, 0.05  # gaps along the ground, where a large object is 1.4 wide
_HALF_PICTURE = 0.457  # half the image's width, in focal lengths
# The camera looks down, so what is behind is at the top. A solid is as tall as it is wide.
_SAME_ORDERS = {"top": "behind", "bottom": "front", "tall": "large", "wide": "large", "short": "small"}
_UNPLACED = "the program asks where objects stand, but the scene lacks their 3d_coords or boxes"


def layout_of(scene: Scene) -> "Layout | BoxLayout":
    """Choose a layout: by positions, else by a closed scene's relationships, else by boxes."""
    on_the_ground = Layout(scene)
    if on_the_ground.is_placed or (scene.relationships and not scene.is_open):
        return on_the_ground
    return BoxLayout(scene) if any(item.box for item in scene.objects) else on_the_ground


class Layout:
    """Spatial measures of a scene's objects. One that the scene has no data for raises `SceneError`."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.is_placed = all(item.position for item in scene.objects)
        self.located = list(range(len(scene.objects)))

    @cached_property
    def radii(self) -> list[float]:
        return [_RADII.get(item.value_of("size", _RADII) or "", _OTHER_RADIUS) for item in self.scene.objects]

    @cached_property
    def sizes(self) -> dict[int, float]:
        """The radii, if every object states its size."""
        if not all(item.value_of("size", _RADII) for item in self.scene.objects):
            raise SceneError("the program compares sizes, but the scene lacks the objects' sizes or boxes")
        return dict(enumerate(self.radii))

    @cached_property
    def positions(self) -> list[Vector]:
        if not self.is_placed:
            raise SceneError(_UNPLACED)
        return [item.position for item in self.scene.objects if item.position]

    def _own_word(self, order: str) -> str:
        is_stated = order in self.scene.relationships or order in self.scene.directions
        return order if is_stated else _SAME_ORDERS.get(order, order)

    def direction(self, relation: str) -> Vector | None:
        known = CLEVR.relations.get(relation)
        return self.scene.directions.get(relation, known.direction if known else None)

    def along(self, relation: str) -> dict[int, float]:
        """Return each object's signed distance from the origin in the relation's direction."""
        if (direction := self.direction(self._own_word(relation))) is None:
            raise SceneError(f"the scene gives no direction for {relation!r}")
        return {
            item: sum(a * b for a, b in zip(point, direction, strict=True))
            for item, point in enumerate(self.positions)
        }

    def scores(self, order: str) -> dict[int, float]:
        """Score the objects for a relation or an order of size. The first in the order scores highest."""
        order = self._own_word(order)
        if order in self.scene.relationships:
            if not (self.is_placed and self.direction(order)):
                return self._ranks(order)
        elif order in ("large", "small"):
            return self._size_scores(1 if order == "large" else -1)
        if order in ("left", "right"):  # as in the picture
            return {item: x if order == "right" else -x for item, (x, _) in enumerate(self.centres)}
        return self.along(order)

    def _ranks(self, relation: str) -> dict[int, float]:
        """Rank the objects by the relationships, for a scene without positions."""
        related = [self.scene.related(relation, item) for item in self.located]
        return {item: sum(item in others for others in related) - len(related[item]) for item in self.located}

    def _size_scores(self, sign: int) -> dict[int, float]:
        """Score the objects by their stated size, and break ties by their apparent size."""
        looks = self.extents if self.is_placed else [0.0] * len(self.located)
        return {item: sign * (10 * radius + looks[item]) for item, radius in self.sizes.items()}

    def half(self, relation: str) -> list[int]:
        """Return the objects in one half of the scene."""
        return [item for item, length in self.along(relation).items() if length > 0]

    def beyond(self, relation: str, reference: int) -> list[int]:
        return self.scene.related(self._own_word(relation), reference)

    def across(self, item: int) -> float:
        """Return the horizontal position, from -1 at the image's left edge to 1 at its right edge."""
        return self.centres[item][0] / _HALF_PICTURE

    def distance(self, first: int, second: int) -> float:
        """Return the distance between two objects' centres, along the ground."""
        return math.dist(self.positions[first][:2], self.positions[second][:2])

    def gap(self, first: int, second: int) -> float:
        return self.distance(first, second) - self.radii[first] - self.radii[second]

    def are_near(self, first: int, second: int) -> bool:
        return self.gap(first, second) < _NEAR

    def are_touching(self, first: int, second: int) -> bool:
        return self.gap(first, second) < _TOUCHING

    @cached_property
    def depths(self) -> list[float]:
        return [
            max(_CAMERA_DISTANCE + behind * math.cos(_CAMERA_TILT) - z * math.sin(_CAMERA_TILT), 1.0)
            for behind, (_, _, z) in zip(self.along("behind").values(), self.positions, strict=True)
        ]

    @cached_property
    def centres(self) -> list[Point]:
        """Each object's offset to the right of the image's centre and above it, in focal lengths."""
        sin, cos = math.sin(_CAMERA_TILT), math.cos(_CAMERA_TILT)
        columns = self.along("right").values(), self.along("behind").values(), self.positions, self.depths
        projected = [
            (right / depth, (behind * sin + z * cos) / depth)
            for right, behind, (_, _, z), depth in zip(*columns, strict=True)
        ]
        pixels = [(at[0], -at[1]) for item in self.scene.objects if (at := item.pixel_coords)]
        if len(pixels) < len(projected) or len(set(pixels)) < 2:
            return projected
        # The camera is jittered for each image. Pixel coordinates capture that, but need rescaling.
        (x, y), (u, v) = _mean(pixels), _mean(projected)
        scale = _spread(projected) / _spread(pixels)
        return [(u + scale * (column - x), v + scale * (row - y)) for column, row in pixels]

    @cached_property
    def extents(self) -> list[float]:
        """Each object's apparent radius in the image, in focal lengths."""
        return [
            radius * _OUTLINES.get(item.value_of("shape", _OUTLINES) or "", 1.0) / depth
            for item, radius, depth in zip(self.scene.objects, self.radii, self.depths, strict=True)
        ]

    def cover(self, hidden: int, hiding: int) -> float:
        """Return the fraction of the width of ``hidden`` that ``hiding`` occludes; negative if none."""
        if self.depths[hiding] >= self.depths[hidden]:
            return -math.inf
        apart = math.dist(self.centres[hidden], self.centres[hiding])
        return (self.extents[hidden] + self.extents[hiding] - apart) / (2 * self.extents[hidden])


def _mean(points: list[Point]) -> Point:
    return fmean(x for x, _ in points), fmean(y for _, y in points)


def _spread(points: list[Point]) -> float:
    middle = _mean(points)
    return fmean(math.dist(point, middle) for point in points)
