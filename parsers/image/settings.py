"""The image parser's settings: its attributes, object sizes and camera."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from programs.errors import InputError
from programs.geometry import Vector

# The finder predicts size, and a separate head reads colour from the pixels.
SIZE, COLOR = "size", "color"
# The names of the stages' other outputs, which no attribute may use.
_FINDINGS = frozenset({"object", "offset", "box", "height", "centre", "features"})
_CELL, _LONGEST_SIDE = 32, 4096  # pixels


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera over the ground z = 0. ``axes`` point right, up and into the image."""

    position: Vector
    axes: tuple[Vector, Vector, Vector]
    focal_length: float
    size: tuple[int, int]

    def locate(self, centres: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unproject pixels ``centres`` [n, 2] at ``heights`` [n] to 3D points [n, 3] and their depths."""
        slopes = (centres - np.divide(self.size, 2)) / (self.focal_length, -self.focal_length)
        rays = slopes @ np.array(self.axes[:2]) + self.axes[2]
        depths = (heights - self.position[2]) / rays[:, 2]
        return self.position + depths[:, None] * rays, depths


@dataclass(frozen=True)
class ParserSettings:
    """The settings of an image parser.

    Args:
        finder: the first stage, which proposes centres and sizes.
        attributes: attribute → values, in the world's order.
        radii: an object's radius for each size, in that order.
        heights: the heights at which objects' centres occur.
        directions: relation → the direction in which its subject lies.
    """

    finder: Literal["heatmap", "maskrcnn"]
    attributes: dict[str, tuple[str, ...]]
    radii: tuple[float, ...]
    heights: tuple[float, ...]
    viewpoint: Viewpoint
    directions: dict[str, Vector]

    def __post_init__(self) -> None:
        names = self.attributes.keys()
        if not names >= {SIZE, COLOR} or names & _FINDINGS:
            raise InputError(
                f"the attributes need size and color, and none of {', '.join(sorted(_FINDINGS))}"
            )
        if not all(0 < len(values) == len(set(values)) for values in self.attributes.values()):
            raise InputError("each attribute needs values that differ")
        if len(self.radii) != len(self.attributes[SIZE]) or not self.heights:
            raise InputError("each size needs a radius, and there must be a height")
        width, height = size = self.viewpoint.size
        if not all(0 < side <= _LONGEST_SIDE and side % _CELL == 0 for side in size):
            raise InputError(
                f"the camera's width and height must be multiples of {_CELL} up to {_LONGEST_SIDE}"
            )
        corners = np.array([(0, 0), (width, 0), (0, height), (width, height)])
        with np.errstate(all="ignore"):
            radii = np.array([self.pixel_radii(corners, np.full(4, i)) for i in range(len(self.radii))])
            points = np.array([self.viewpoint.locate(corners, np.full(4, z))[0] for z in self.heights])
        if not ((radii >= 1) & (radii <= max(size))).all() or not (np.abs(points) < 1e6).all():
            raise InputError("the camera must look down on the ground, and show an object anywhere on it")

    def pixel_radii(self, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the radii in pixels of objects of ``sizes`` [n] at ``centres`` [n, 2]."""
        radii = np.array(self.radii)[sizes]
        return self.viewpoint.focal_length * radii / self.viewpoint.locate(centres, radii)[1]
