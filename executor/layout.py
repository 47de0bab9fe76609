"""Where a scene's objects stand on the ground, and how they look from CLEVR's camera."""

import math
from functools import cached_property
from statistics import fmean

from executor.scene import Scene, SceneError
from programs.clevr import CLEVR
from programs.geometry import Vector

Point = tuple[float, float]

_CAMERA_DISTANCE, _CAMERA_TILT = 11.26, 0.494  # from the origin; radians above the ground
_RADII = {"large": 0.7, "small": 0.35}
_OTHER_RADIUS = 0.5
# The radius of a disc as large as the solid's outline, where a sphere's is 1.
_OUTLINES = {"cube": 1.4, "cylinder": 1.26}


class Layout:
    """Each list has an entry for each object."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.is_placed = all(item.position for item in scene.objects)
        self.radii = [
            _RADII.get(item.value_of("size", _RADII) or "", _OTHER_RADIUS) for item in scene.objects
        ]

    @cached_property
    def positions(self) -> list[Vector]:
        if not self.is_placed:
            raise SceneError("the program asks where objects stand, but the scene lacks their 3d_coords")
        return [item.position for item in self.scene.objects if item.position]

    def direction(self, relation: str) -> Vector | None:
        known = CLEVR.relations.get(relation)
        return self.scene.directions.get(relation, known.direction if known else None)

    def along(self, relation: str) -> list[float]:
        if (direction := self.direction(relation)) is None:
            raise SceneError(f"the scene gives no direction for {relation!r}")
        return [sum(a * b for a, b in zip(point, direction, strict=True)) for point in self.positions]

    def distance(self, first: int, second: int) -> float:
        """Between their centres, along the ground."""
        return math.dist(self.positions[first][:2], self.positions[second][:2])

    def gap(self, first: int, second: int) -> float:
        return self.distance(first, second) - self.radii[first] - self.radii[second]

    @cached_property
    def depths(self) -> list[float]:
        return [
            max(_CAMERA_DISTANCE + behind * math.cos(_CAMERA_TILT) - z * math.sin(_CAMERA_TILT), 1.0)
            for behind, (_, _, z) in zip(self.along("behind"), self.positions, strict=True)
        ]

    @cached_property
    def centres(self) -> list[Point]:
        """In the picture: to the right of its middle and above it, in focal lengths."""
        sin, cos = math.sin(_CAMERA_TILT), math.cos(_CAMERA_TILT)
        columns = self.along("right"), self.along("behind"), self.positions, self.depths
        projected = [
            (right / depth, (behind * sin + z * cos) / depth)
            for right, behind, (_, _, z), depth in zip(*columns, strict=True)
        ]
        pixels = [(at[0], -at[1]) for item in self.scene.objects if (at := item.pixel_coords)]
        if len(pixels) < len(projected) or len(set(pixels)) < 2:
            return projected
        # The camera moves a little for each picture. Pixels show that, but come in any scale.
        (x, y), (u, v) = _mean(pixels), _mean(projected)
        scale = _spread(projected) / _spread(pixels)
        return [(u + scale * (column - x), v + scale * (row - y)) for column, row in pixels]

    @cached_property
    def extents(self) -> list[float]:
        """The radius in the picture, in focal lengths."""
        return [
            radius * _OUTLINES.get(item.value_of("shape", _OUTLINES) or "", 1.0) / depth
            for item, radius, depth in zip(self.scene.objects, self.radii, self.depths, strict=True)
        ]

    def cover(self, hidden: int, hiding: int) -> float:
        """The share of its width by which one object lies behind another. Below 0, they are apart."""
        if self.depths[hiding] >= self.depths[hidden]:
            return -math.inf
        apart = math.dist(self.centres[hidden], self.centres[hiding])
        return (self.extents[hidden] + self.extents[hiding] - apart) / (2 * self.extents[hidden])


def _mean(points: list[Point]) -> Point:
    return fmean(x for x, _ in points), fmean(y for _, y in points)


def _spread(points: list[Point]) -> float:
    middle = _mean(points)
    return fmean(math.dist(point, middle) for point in points)
