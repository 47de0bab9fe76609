"""Trace rays and fill in pixels.

A ``view`` [4, 3] holds the camera's position, the direction to the image's top left corner, and the change in
that direction for one pixel to the right and for one pixel down.
"""

import math

import numpy as np

from mgn.synthesis.render.shading import BLACK, ground_at, shade, surroundings
from mgn.synthesis.render.solids import FAR, hit, nearest, surface
from mgn.synthesis.render.vectors import along, dot, kernel, smoothstep, tinted, unit
from programs.geometry import Vector

BOUNCES = 3
EDGE_CONTRAST = 0.12
# More samples for pixels at an edge, on a rotated grid as wide as the pixel filter.
EDGE_SAMPLES = ((-0.2, -0.55), (0.55, -0.2), (0.2, 0.55), (-0.55, 0.2))
_LINEAR = np.linspace(0, 1, 4096)
SRGB = np.round(255 * np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055))


@kernel
def ray_through(view: np.ndarray, x: float, y: float) -> tuple[Vector, Vector]:
    direction = along((view[1, 0], view[1, 1], view[1, 2]), (view[2, 0], view[2, 1], view[2, 2]), x)
    direction = along(direction, (view[3, 0], view[3, 1], view[3, 2]), y)
    return (view[0, 0], view[0, 1], view[0, 2]), unit(direction)


@kernel
def find_owners(
    solids: np.ndarray, view: np.ndarray, bounds: np.ndarray, owners: np.ndarray, areas: np.ndarray
) -> None:
    """Write the solid that each pixel shows into ``owners`` [height, width].

    Each solid is tested only within its ``bounds`` [solids, 4]. ``areas`` receives the number of pixels that
    each would fill without occlusion.
    """
    for index in range(len(solids)):
        for y in range(bounds[index, 1], bounds[index, 3]):
            for x in range(bounds[index, 0], bounds[index, 2]):
                origin, direction = ray_through(view, x + 0.5, y + 0.5)
                t = hit(solids[index], origin, direction)
                if t < FAR:
                    areas[index] += 1
                    if owners[y, x] < 0 or t < hit(solids[owners[y, x]], origin, direction):
                        owners[y, x] = index


@kernel
def crevice(solids: np.ndarray, finish: np.record, origin: Vector, ray: Vector) -> float:
    """Return the light that reaches the ground under a bevel, a shadow too thin for the ground's grid."""
    point, gap = along(origin, ray, -origin[2] / ray[2]), FAR
    for index in range(len(solids)):
        gap = min(gap, surface(solids[index], point)[0])
    return 1 - finish.crevice * (1 - smoothstep(0.0, 0.08, gap))


@kernel
def radiance(
    solids: np.ndarray, lamps: np.ndarray, finish: np.record, ground: np.ndarray, origin: Vector, ray: Vector
) -> Vector:
    """Return the radiance along a ray, following its mirror reflections."""
    total, tint, index = BLACK, (1.0, 1.0, 1.0), -1
    for bounce in range(BOUNCES):
        index, t = nearest(solids, origin, ray, index)
        if index < 0:
            light = tinted(tint, surroundings(ground, finish, origin, ray, 0.02 * bounce + 1e-9))
            return along(total, light, crevice(solids, finish, origin, ray) if bounce == 0 else 1.0)
        origin = along(origin, ray, t)
        normal = surface(solids[index], origin)[1]
        light, mirror = shade(solids, lamps, finish, ground, index, origin, normal, ray)
        total, tint = along(total, tinted(tint, light), 1.0), tinted(tint, mirror)
        if not solids[index].metal:
            break
        ray = along(ray, normal, -2 * dot(ray, normal))
    return total


@kernel
def paint(
    solids: np.ndarray,
    lamps: np.ndarray,
    finish: np.record,
    ground: np.ndarray,
    view: np.ndarray,
    owners: np.ndarray,
    linear: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Fill ``pixels`` [height, width, 3] with sRGB, using one ray per pixel and more at edges.

    ``linear`` [height, width, 4] is a buffer for the radiance and tone of each pixel's first ray.
    """
    height, width = owners.shape
    tone = linear[:, :, 3]
    for y in range(height):
        for x in range(width):
            origin, ray = ray_through(view, x + 0.5, y + 0.5)
            if owners[y, x] < 0:
                t = -origin[2] / ray[2]
                light = ground_at(ground, origin[0] + t * ray[0], origin[1] + t * ray[1])
            else:
                light = radiance(solids, lamps, finish, ground, origin, ray)
            linear[y, x, 0], linear[y, x, 1], linear[y, x, 2] = light
            tone[y, x] = math.sqrt(light[0] + light[1] + light[2])
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            light = (float(linear[y, x, 0]), float(linear[y, x, 1]), float(linear[y, x, 2]))
            outline = owners[up, x] != owners[down, x] or owners[y, left] != owners[y, right]
            contrast = abs(tone[up, x] + tone[down, x] - 2 * tone[y, x])
            contrast += abs(tone[y, left] + tone[y, right] - 2 * tone[y, x])
            samples = 1
            if outline or contrast > EDGE_CONTRAST:
                for dx, dy in EDGE_SAMPLES:
                    origin, ray = ray_through(view, x + 0.5 + dx, y + 0.5 + dy)
                    light = along(light, radiance(solids, lamps, finish, ground, origin, ray), 1.0)
                    samples += 1
            for channel in range(3):
                pixels[y, x, channel] = SRGB[int(min(light[channel] / samples, 1.0) * (len(SRGB) - 1))]
