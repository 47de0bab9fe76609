"""CLEVR's camera, which looks at the origin with z up."""

import math
import random
from dataclasses import dataclass
from functools import cached_property

from programs.geometry import Vector

WIDTH, HEIGHT = 480, 320
FOCAL_LENGTH = 525.0  # in pixels
JITTER = 0.5


@dataclass(frozen=True)
class Camera:
    position: Vector = (7.4811, -6.5076, 5.3437)

    def jittered(self, rng: random.Random) -> "Camera":
        """Return a camera shifted at random along each axis, as CLEVR does for each image."""
        x, y, z = (value + rng.uniform(-JITTER, JITTER) for value in self.position)
        return Camera((x, y, z))

    @cached_property
    def axes(self) -> tuple[Vector, Vector, Vector]:
        """The camera's right, up and forward unit vectors."""
        x, y, z = self.position
        flat, distance = math.hypot(x, y), math.hypot(x, y, z)
        right = (-y / flat, x / flat, 0.0)
        up = (-x * z / (flat * distance), -y * z / (flat * distance), flat / distance)
        return right, up, (-x / distance, -y / distance, -z / distance)

    def project(self, point: Vector) -> Vector:
        """Project a point to its pixel column, row and depth: CLEVR's ``pixel_coords`` before rounding."""
        dx, dy, dz = (a - b for a, b in zip(point, self.position, strict=True))
        right, up, depth = (dx * x + dy * y + dz * z for x, y, z in self.axes)
        return (WIDTH / 2 + FOCAL_LENGTH * right / depth, HEIGHT / 2 - FOCAL_LENGTH * up / depth, depth)
