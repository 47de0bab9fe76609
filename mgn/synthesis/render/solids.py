"""Ray intersection and shadows. Every object is a bevelled cube or cylinder; a sphere is all bevel."""

import math

import numpy as np

from mgn.synthesis.render.vectors import along, dot, kernel, smoothstep
from programs.geometry import Vector

FAR = 1e9

SOLID = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "z", "half", "bevel", "cos", "sin", "red", "green", "blue")),
        ("reach", "f8"),  # the radius of its bounding sphere
        ("cylinder", "?"),
        ("metal", "?"),
    ],
    align=True,
)


@kernel
def surface(solid: np.record, point: Vector) -> tuple[float, Vector]:
    """Return the signed distance from ``point`` to the solid, and its gradient (the surface normal)."""
    x, y, z = point[0] - solid.x, point[1] - solid.y, point[2] - solid.z
    core = solid.half - solid.bevel
    if solid.cylinder:
        u, v = math.sqrt(x * x + y * y) + 1e-12, 0.0
        cos, sin = x / u, y / u
    else:
        cos, sin = solid.cos, solid.sin
        u, v = x * cos + y * sin, y * cos - x * sin
    a, b, c = abs(u) - core, abs(v) - core, abs(z) - core
    distance = max(a, max(b, c))
    if distance > 0:
        a, b, c = max(a, 0.0), max(b, 0.0), max(c, 0.0)
        distance = math.sqrt(a * a + b * b + c * c)
        a, b, c = a / distance, b / distance, c / distance
    else:
        a, b, c = 1.0 * (a == distance), 1.0 * (b == distance), 1.0 * (c == distance)
    a, b, c = math.copysign(a, u), math.copysign(b, v), math.copysign(c, z)
    return distance - solid.bevel, (a * cos - b * sin, a * sin + b * cos, c)


@kernel
def passing(solid: np.record, origin: Vector, direction: Vector) -> tuple[float, float]:
    """Return how far along a ray it is closest to the solid's centre, and the squared gap there."""
    offset = (solid.x - origin[0], solid.y - origin[1], solid.z - origin[2])
    t = dot(offset, direction)
    return t, dot(offset, offset) - t * t


@kernel
def hit(solid: np.record, origin: Vector, direction: Vector) -> float:
    """Return the distance along the ray to the solid, or FAR if the ray misses it."""
    t, gap = passing(solid, origin, direction)
    if gap > solid.reach**2 or t < -solid.reach:
        return FAR
    t = max(t - math.sqrt(solid.reach**2 - gap), 0.0)
    # The distance to a convex solid is convex along a ray, so Newton's method never oversteps.
    for _ in range(12):
        distance, normal = surface(solid, along(origin, direction, t))
        if distance < 2e-4:
            return t
        slope = dot(normal, direction)
        if slope > -1e-6:
            break
        t -= distance / slope
    return FAR


@kernel
def nearest(solids: np.ndarray, origin: Vector, direction: Vector, skip: int) -> tuple[int, float]:
    """Return the index and distance of the first solid on a ray other than ``skip``, or -1 and FAR."""
    first, least = -1, FAR
    for index in range(len(solids)):
        if index != skip:
            t = hit(solids[index], origin, direction)
            if t < least:
                first, least = index, t
    return first, least


@kernel
def unshadowed(solids: np.ndarray, point: Vector, direction: Vector, spread: float, skip: int) -> float:
    """Return the fraction of a lamp of angular radius ``spread`` that is visible from ``point``."""
    share = 1.0
    for index in range(len(solids)):
        solid = solids[index]
        t, gap = passing(solid, point, direction)
        if index == skip or t < -solid.half or gap > (solid.reach + spread * (t + solid.reach)) ** 2:
            continue
        # Bisect for the place where the ray passes closest to the solid, or deepest inside it.
        low, high, distance = max(t - solid.reach, 0.0), t + solid.reach, 0.0
        for _ in range(6):
            t = (low + high) / 2
            distance, normal = surface(solid, along(point, direction, t))
            if distance < -spread * high - 0.01:
                return 0.0
            if distance > spread * high + high - t:
                break
            if dot(normal, direction) < 0:
                low = t
            else:
                high = t
        share *= smoothstep(-1.0, 1.0, distance / (spread * t + 0.01))
    return share
