"""Convert a scene's objects, lamps, materials and camera to the arrays that the ray tracer reads."""

import math
import random
from itertools import product

import numpy as np

from executor.scene import Scene
from mgn.synthesis.camera import FOCAL_LENGTH, HEIGHT, WIDTH, Camera
from mgn.synthesis.render.solids import SOLID
from programs.errors import InputError

COLORS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
BEVELS = {"cube": 0.18, "cylinder": 0.07, "sphere": 1.0}  # as fractions of the object's radius
MATERIALS = ("metal", "rubber")

LAMP = np.dtype(
    [*((name, "f8") for name in ("x", "y", "z", "red", "green", "blue", "radius")), ("sun", "?")], align=True
)
# The key, fill and back lights: position, watts, colour and side length.
AREA_LAMPS = (
    ((6.45, -2.91, 4.26), 78.5, (1.0, 0.93, 0.82), 0.5),
    ((-4.67, -4.01, 3.01), 23.6, (0.76, 0.82, 1.0), 0.5),
    ((-1.17, 2.65, 5.82), 39.3, (1.0, 1.0, 1.0), 1.0),
)
SUN_PLACE, SUN_STRENGTH, SUN_RADIUS = (11.66, -6.63, 25.82), 0.45, 0.1

# Material settings: each one's default, and the factor by which ``variety`` may scale it up or down.
FINISH = {
    "mirror": (0.5, 1.5),  # the sharp lobe's share of a metal
    "sharp": (0.012, 1.6),  # the sharp lobe's roughness
    "rough": (0.22, 1.4),  # the other lobe's roughness
    "anisotropy": (0.7, 1.35),
    "albedo": (0.92, 1.15),  # of rubber, as a fraction of its colour
    "flatness": (0.15, 3.0),  # how evenly rubber is lit from all angles
    "sheen": (0.05, 2.0),  # rubber's gloss
    "dullness": (0.45, 1.4),  # the roughness of that gloss
    "ambient": (0.02, 1.8),  # light from the backdrop on the ground
    "bounce": (0.11, 1.6),  # light that objects throw on their neighbours
    "crevice": (0.4, 1.8),  # how dark the ground is where an object meets it
    "wall": (0.1, 1.4),  # the backdrop's radiance
    "wall_height": (0.42, 1.5),
    "wall_base": (0.1, 2.5),
}
_FINISH = np.dtype([(name, "f8") for name in FINISH])


def scene_rng(scene: Scene, seed: int) -> random.Random:
    """Return a random generator for one scene, so that its image does not depend on other scenes."""
    return random.Random(f"render {seed} {scene.split} {scene.image_index}")


def make_solids(scene: Scene, bevel: float = 1.0) -> np.ndarray:
    """Convert the scene's objects to solids. Each rests on the ground, so its z gives its size."""
    solids = np.zeros(len(scene.objects), SOLID)
    for index, item in enumerate(scene.objects):
        for name, known in (("color", COLORS), ("shape", BEVELS), ("material", MATERIALS)):
            if item.attributes.get(name) not in known:
                raise InputError(
                    f"cannot render {scene.describe(index)}: its {name} must be one of {', '.join(known)}"
                )
        if item.position is None or item.position[2] <= 0:
            raise InputError(f"cannot render {scene.describe(index)}: it needs 3d_coords above the ground")
        shape, half = item.attributes["shape"], item.position[2]
        edge = half * (1.0 if shape == "sphere" else BEVELS[shape] * bevel)
        reach = edge + (half - edge) * math.sqrt(3 if shape == "cube" else 2)
        angle = item.rotation or 0.0  # CLEVR draws degrees, but applies them as radians
        color = (channel / 255 for channel in COLORS[item.attributes["color"]])
        kinds = (shape == "cylinder", item.attributes["material"] == "metal")
        solids[index] = (*item.position, half, edge, math.cos(angle), math.sin(angle), *color, reach, *kinds)
    return solids


def make_lamps(rng: random.Random, variety: float) -> np.ndarray:
    """Return CLEVR's lamps, jittered as in CLEVR. A colour is the radiance of white at a distance of 1."""
    lamps = []
    for place, watts, color, side in AREA_LAMPS:
        moved = (value + rng.uniform(-1, 1) * (1 + variety / 2) for value in place)
        power = vary(rng, watts / math.pi**2, 1.3, variety)
        radius = vary(rng, 0.6 * side, 1.5, variety)
        lamps.append((*moved, *(power * channel for channel in color), radius, False))
    moved = (value + rng.uniform(-3, 3) * variety for value in SUN_PLACE)
    power = vary(rng, SUN_STRENGTH / math.pi, 1.2, variety)
    lamps.append((*moved, power, power, power, vary(rng, 1.4 * SUN_RADIUS, 1.6, variety), True))
    return np.array(lamps, LAMP)


def make_finish(rng: random.Random, variety: float) -> np.record:
    return np.array([tuple(vary(rng, *setting, variety) for setting in FINISH.values())], _FINISH)[0]


def vary(rng: random.Random, value: float, factor: float, variety: float) -> float:
    return value * factor ** (variety * rng.uniform(-1, 1))


def make_view(camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """Return the tracer's ``view``. Every size has the field of view of CLEVR's 480×320 images."""
    right, up, forward = np.array(camera.axes)
    across, down = right * WIDTH / FOCAL_LENGTH, -up * HEIGHT / FOCAL_LENGTH
    return np.stack([camera.position, forward - (across + down) / 2, across / size[0], down / size[1]])


def pixel_bounds(solids: np.ndarray, camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """Return a bounding rectangle in pixels for each solid, [solids, 4]."""
    centres = np.stack([solids["x"], solids["y"], solids["z"]], 1) - camera.position
    # [solids, 8 corners of a cube around it, right/up/depth]
    corners = (centres @ np.array(camera.axes).T)[:, None] + solids["reach"][:, None, None] * _CORNERS
    slopes = corners[..., :2] / np.maximum(corners[..., 2:], 1e-3)
    pixels = (0.5 + FOCAL_LENGTH * slopes / (WIDTH, -HEIGHT)) * size
    return np.clip(np.hstack([pixels.min(1), pixels.max(1) + 1]), 0, size * 2).astype(np.int64)


_CORNERS = np.array(list(product((-1, 1), repeat=3)))
