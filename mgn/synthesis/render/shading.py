"""Shading: the light that leaves a point. Closed forms replace path tracing, so there is no noise.

Radiance is linear RGB. The ground's radiance is computed once, on a grid that pixels and reflections share.
"""

import math

import numpy as np

from mgn.synthesis.render.solids import surface, unshadowed
from mgn.synthesis.render.vectors import along, dot, kernel, scaled, smoothstep, tinted, unit
from programs.geometry import Vector

GROUND_ALBEDO = 0.8
GRID_SCALE = 6.0  # the ground's grid is finest within about this distance of the origin
BEHIND = (-0.7545, 0.6563, 0.0)  # the direction of the backdrop
BLACK = (0.0, 0.0, 0.0)


@kernel
def incoming(lamp: np.record, point: Vector) -> tuple[Vector, Vector, float]:
    """Return a lamp's direction, the radiance of a white surface that faces it, and its angular radius."""
    place, colour = (lamp.x, lamp.y, lamp.z), (lamp.red, lamp.green, lamp.blue)
    if lamp.sun:
        return unit(place), colour, lamp.radius
    offset = along(place, point, -1.0)
    nearness = 1 / math.sqrt(dot(offset, offset))
    direction = scaled(offset, nearness)
    facing = max(dot(direction, unit(place)), 0.0)
    return direction, scaled(colour, facing * nearness**2), lamp.radius * nearness


@kernel
def neighbours(
    solids: np.ndarray, point: Vector, axis: Vector, skip: int, sharpness: float
) -> tuple[float, Vector]:
    """Return the fraction of the view around ``axis`` that other solids fill, and their weighted colour."""
    covered, colour = 0.0, BLACK
    for index in range(len(solids)):
        solid = solids[index]
        offset = (solid.x - point[0], solid.y - point[1], solid.z - point[2])
        ahead = dot(offset, axis)
        if index != skip and ahead > 0:
            square = dot(offset, offset)
            facing = ahead / math.sqrt(square)
            lobe = facing + sharpness * (3 * (facing * facing) ** 3 - facing)
            share = min(solid.half * solid.reach / square * lobe, 1.0) * (1 - covered)
            covered += share
            colour = along(colour, (solid.red, solid.green, solid.blue), share)
    return covered, colour


@kernel
def uncovered(solids: np.ndarray, point: Vector) -> Vector:
    """Move a ground point out from under any solid, so that its darkness does not leak along the grid."""
    for index in range(len(solids)):
        solid = solids[index]
        if (
            solid.bevel < solid.half
            and (point[0] - solid.x) ** 2 + (point[1] - solid.y) ** 2 < solid.reach**2
        ):
            distance, normal = surface(solid, (point[0], point[1], solid.z))
            if distance < 0:
                return along(point, (normal[0], normal[1], 0.0), -distance)
    return point


@kernel
def light_ground(solids: np.ndarray, lamps: np.ndarray, finish: np.record, ground: np.ndarray) -> None:
    """Fill ``ground`` [cells, cells, 3], a grid that is stretched to cover the whole plane."""
    cells = len(ground)
    for row in range(cells):
        v = (2 * row + 1) / cells - 1
        for column in range(cells):
            u = (2 * column + 1) / cells - 1
            point = (GRID_SCALE * u / math.sqrt(1 - u * u), GRID_SCALE * v / math.sqrt(1 - v * v), 0.0)
            point = uncovered(solids, point)
            covered, bounce = neighbours(solids, point, (0.0, 0.0, 1.0), -1, 0.0)
            ambient = finish.ambient * (1 - covered)
            light = along((ambient, ambient, ambient), bounce, finish.bounce)
            for index in range(len(lamps)):
                direction, colour, spread = incoming(lamps[index], point)
                light = along(light, colour, direction[2] * unshadowed(solids, point, direction, spread, -1))
            for channel in range(3):
                ground[row, column, channel] = GROUND_ALBEDO * light[channel]


@kernel
def ground_at(ground: np.ndarray, x: float, y: float) -> Vector:
    cells = len(ground)
    u = min(max((x / math.sqrt(GRID_SCALE**2 + x * x) + 1) * cells / 2 - 0.5, 0.0), cells - 1.001)
    v = min(max((y / math.sqrt(GRID_SCALE**2 + y * y) + 1) * cells / 2 - 0.5, 0.0), cells - 1.001)
    column, row = int(u), int(v)
    u, v, light = u - column, v - row, BLACK
    for j in range(2):
        for i in range(2):
            r, c = np.uint64(row + j), np.uint64(column + i)  # unsigned: no test for a negative index
            weight = (u if i else 1 - u) * (v if j else 1 - v)
            light = along(light, (ground[r, c, 0], ground[r, c, 1], ground[r, c, 2]), weight)
    return light


@kernel
def surroundings(
    ground: np.ndarray, finish: np.record, point: Vector, direction: Vector, blur: float
) -> Vector:
    """Return the radiance of a ray that hits no object, and so sees the ground, backdrop or black sky."""
    skyward = smoothstep(-blur, blur, direction[2])
    height = finish.wall_height * dot(direction, BEHIND) + finish.wall_base
    wall = skyward * finish.wall * smoothstep(-0.1 - blur, 0.1 + blur, height - direction[2])
    if skyward == 1:
        return wall, wall, wall
    t = point[2] / max(-direction[2], 0.5 * blur) + 2 * blur
    floor = ground_at(ground, point[0] + t * direction[0], point[1] + t * direction[1])
    return along((wall, wall, wall), floor, 1 - skyward)


@kernel
def gloss(normal: Vector, around: Vector, view: Vector, light: Vector, across: float, down: float) -> float:
    """Return π·cosθ times the GGX lobe, with roughness ``across`` along ``around`` and ``down`` across it."""
    half = unit(along(view, light, 1.0))
    n, t = dot(half, normal), dot(half, around)
    slope = t * t / across**2 + max(1 - n * n - t * t, 0.0) / down**2 + n * n
    seen, lit, k = max(dot(normal, view), 0.0), dot(normal, light), (across + down) / 4
    return lit / (4 * across * down * slope**2 * (seen * (1 - k) + k) * (lit * (1 - k) + k))


@kernel
def shade(
    solids: np.ndarray,
    lamps: np.ndarray,
    finish: np.record,
    ground: np.ndarray,
    index: int,
    point: Vector,
    normal: Vector,
    ray: Vector,
) -> tuple[Vector, Vector]:
    """Return the radiance that solid ``index`` sends back along ``ray``, and the tint of its reflection."""
    solid = solids[index]
    colour = (solid.red, solid.green, solid.blue)
    view = scaled(ray, -1.0)
    around = unit((solid.y - point[1], point[0] - solid.x, 0.0))
    around = unit(along(around, normal, -dot(around, normal)))
    matte, glossy = BLACK, BLACK
    for number in range(len(lamps)):
        direction, light, spread = incoming(lamps[number], point)
        facing = dot(normal, direction)
        if facing <= 0:
            continue
        light = scaled(light, unshadowed(solids, point, direction, spread, index))
        matte = along(matte, light, facing * (1 - finish.flatness + finish.flatness / (facing + 0.4)))
        if solid.metal:
            sharp = finish.sharp + 0.15 * spread
            across, down = finish.rough * finish.anisotropy, finish.rough / finish.anisotropy
            lobes = finish.mirror * gloss(normal, around, view, direction, sharp, sharp)
            lobes += (1 - finish.mirror) * gloss(normal, around, view, direction, across, down)
        else:
            lobes = finish.sheen * gloss(normal, around, view, direction, finish.dullness, finish.dullness)
        glossy = along(glossy, light, lobes)

    axis = along(ray, normal, 2 * dot(view, normal)) if solid.metal else normal
    covered, bounce = neighbours(solids, point, axis, index, 1.0 if solid.metal else 0.0)
    around_it = surroundings(ground, finish, point, axis, 0.55 if solid.metal else 1.3)
    indirect = along(scaled(around_it, 1 - covered), bounce, finish.bounce)
    if solid.metal:
        return tinted(colour, along(glossy, indirect, 1 - finish.mirror)), scaled(colour, finish.mirror)
    diffuse = scaled(tinted(colour, along(matte, indirect, 1.0)), finish.albedo)
    return along(along(diffuse, glossy, 1.0), indirect, finish.sheen), BLACK
