"""What a parser knows of its world and its camera."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from programs.world import Vector

# The attribute that the finder tells, and the one that a head of its own reads from the pixels' colours.
SIZE, COLOR = "size", "color"


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera over the ground z = 0. ``axes`` point right, up and into the image."""

    position: Vector
    axes: tuple[Vector, Vector, Vector]
    focal_length: float
    size: tuple[int, int]

    def locate(self, centres: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points [n, 3] at ``heights`` [n] that show at ``centres`` [n, 2], and their depths."""
        slopes = (centres - np.divide(self.size, 2)) / (self.focal_length, -self.focal_length)
        rays = slopes @ np.array(self.axes[:2]) + self.axes[2]
        depths = (heights - self.position[2]) / rays[:, 2]
        return self.position + depths[:, None] * rays, depths


@dataclass(frozen=True)
class ParserSettings:
    """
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

    def pixel_radii(self, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """How large objects of ``sizes`` [n] look at ``centres`` [n, 2]."""
        radii = np.array(self.radii)[sizes]
        return self.viewpoint.focal_length * radii / self.viewpoint.locate(centres, radii)[1]
