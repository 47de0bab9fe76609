"""The spatial layout of a scene's objects in its image, computed from their boxes."""

import math
from functools import cached_property

from executor.scene import Scene, SceneError

# Gaps between boxes, as fractions of the image's diagonal.
_NEAR, _TOUCHING = 0.05, 0.0025
_ENCLOSED = 0.9  # a box is inside another if this fraction of it is covered
_DIRECTIONS = {
    "to the left of": "left",
    "to the right of": "right",
    "above": "top",
    "below": "bottom",
    "in front of": "front",
}
HALVES = {"left": "hposition", "right": "hposition", "top": "vposition", "bottom": "vposition"}


class BoxLayout:
    """The measures of `Layout`, from boxes. Each mapping has an entry for each object that has a box.

    An object is where the centre of its box is. Of two objects, the one that ends lower is in front.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.boxes = {index: item.box for index, item in enumerate(scene.objects) if item.box}
        self.located = list(self.boxes)

    @cached_property
    def picture_size(self) -> tuple[float, float]:
        """The image's width and height. If the scene lacks them, they are the extent of the boxes."""
        _, _, rights, bottoms = zip(*self.boxes.values(), strict=True)
        return self.scene.image_size or (max(rights), max(bottoms))

    @cached_property
    def centres(self) -> dict[int, tuple[float, float]]:
        """Each box's centre, as its offset to the right of the image's centre and above it."""
        width, height = self.picture_size
        return {
            item: ((left + right - width) / 2, (height - top - bottom) / 2)
            for item, (left, top, right, bottom) in self.boxes.items()
        }

    @cached_property
    def sizes(self) -> dict[int, float]:
        """The areas of the boxes."""
        return {item: self._overlap(item, item) for item in self.located}

    def along(self, direction: str) -> dict[int, float]:
        """Return each object's signed distance from the image's centre in the direction."""
        direction = _DIRECTIONS.get(direction, direction)
        sign = 1 if direction in ("right", "top", "front") else -1
        if direction in ("left", "right"):
            return {item: sign * x for item, (x, _) in self.centres.items()}
        if direction in ("top", "bottom"):
            return {item: sign * y for item, (_, y) in self.centres.items()}
        if direction in ("front", "behind"):
            middle = self.picture_size[1] / 2
            return {item: sign * (bottom - middle) for item, (*_, bottom) in self.boxes.items()}
        raise SceneError(f"boxes give no direction for {direction!r}")

    def scores(self, order: str) -> dict[int, float]:
        """Score the objects for a direction or an order of size. The first in the order scores highest."""
        sign = -1 if order in ("small", "short") else 1
        if order in ("large", "small"):
            return {item: sign * area for item, area in self.sizes.items()}
        if order in ("tall", "short"):
            return {item: sign * (bottom - top) for item, (_, top, _, bottom) in self.boxes.items()}
        if order == "wide":
            return {item: right - left for item, (left, _, right, _) in self.boxes.items()}
        return self.along(order)

    def half(self, direction: str) -> list[int]:
        """Return the objects in one half of the image. A label that states the half overrides the box."""
        direction = _DIRECTIONS.get(direction, direction)
        inside = []
        for item, length in self.along(direction).items():
            stated = self.scene.objects[item].value_of(HALVES[direction]) if direction in HALVES else None
            if stated == direction or (stated is None and length > 0):
                inside.append(item)
        return inside

    def beyond(self, direction: str, reference: int) -> list[int]:
        """Return the objects that lie further in the direction than ``reference``."""
        along = self.along(direction)
        return [item for item in self.located if along[item] > along[reference]]

    def across(self, item: int) -> float:
        """Return the horizontal position, from -1 at the image's left edge to 1 at its right edge."""
        half_width = self.picture_size[0] / 2
        return self.centres[item][0] / half_width if half_width else 0.0

    def distance(self, first: int, second: int) -> float:
        return math.dist(self.centres[first], self.centres[second])

    def gap(self, first: int, second: int) -> float:
        """Return the distance between two boxes, which is 0 if they overlap."""
        width, height = self._shared_sides(first, second)
        return math.hypot(min(width, 0), min(height, 0))

    def are_near(self, first: int, second: int) -> bool:
        return self.gap(first, second) <= _NEAR * math.hypot(*self.picture_size)

    def are_touching(self, first: int, second: int) -> bool:
        return self.gap(first, second) <= _TOUCHING * math.hypot(*self.picture_size)

    def encloses(self, outer: int, inner: int) -> bool:
        size = self.sizes[inner]
        return size < self.sizes[outer] and self._overlap(outer, inner) >= _ENCLOSED * size

    def cover(self, hidden: int, hiding: int) -> float:
        """Return the fraction of the box of ``hidden`` that ``hiding`` occludes.

        An object that is visible inside another's box is in front of it, like a cup on a table.
        """
        overlap = self._overlap(hidden, hiding)
        if overlap >= _ENCLOSED * self.sizes[hidden]:
            return 0.0
        is_enclosed = overlap >= _ENCLOSED * self.sizes[hiding]
        ends_lower = self.boxes[hiding][3] > self.boxes[hidden][3]
        return overlap / self.sizes[hidden] if is_enclosed or ends_lower else 0.0

    def _shared_sides(self, first: int, second: int) -> tuple[float, float]:
        """Return the width and height of the boxes' intersection. A negative value is a gap."""
        lefts, tops, rights, bottoms = zip(self.boxes[first], self.boxes[second], strict=True)
        return min(rights) - max(lefts), min(bottoms) - max(tops)

    def _overlap(self, first: int, second: int) -> float:
        width, height = self._shared_sides(first, second)
        return max(width, 0) * max(height, 0)
