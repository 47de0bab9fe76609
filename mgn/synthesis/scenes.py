"""Generate random scenes that follow CLEVR's layout rules."""

import math
import random

from executor.scene import Scene, SceneObject, spatial_relationships
from mgn.synthesis.camera import Camera
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.geometry import Vector
from programs.world import World

MAX_MADE_OBJECTS = 100
RADII = {"large": 0.7, "small": 0.35}
_OTHER_RADIUS = 0.5
_GAP = 0.25  # between two objects
_CLEARANCE = 0.4  # between two centres, along the direction of each relation

_FIRST, _SECOND = ("gray", "blue", "brown", "yellow"), ("red", "green", "purple", "cyan")
# CoGenT's conditions: the colours that each shape may have.
PALETTES: dict[str, dict[str, tuple[str, ...]]] = {
    "all": {},
    "A": {"cube": _FIRST, "cylinder": _SECOND},
    "B": {"cube": _SECOND, "cylinder": _FIRST},
}

_CAMERA = Camera()


def make_scene(
    rng: random.Random,
    world: World = CLEVR,
    palette: str = "all",
    min_objects: int = 3,
    max_objects: int = 10,
    image_index: int = 0,
    split: str = "train",
) -> Scene:
    """Generate one random scene. Its ``pixel_coords`` are those of the camera without jitter.

    As in CLEVR's release, an object's z is its radius, or half of a cube's edge.
    """
    world.check_closed("making scenes")
    if not 1 <= min_objects <= max_objects <= MAX_MADE_OBJECTS:
        raise InputError(
            f"a generated scene has 1 to {MAX_MADE_OBJECTS} objects, not {min_objects} to {max_objects}"
        )
    described = [_attributes(rng, world, palette) for _ in range(rng.randint(min_objects, max_objects))]
    radii = [RADII.get(item.get("size", ""), _OTHER_RADIUS) for item in described]
    directions = {name: relation.direction for name, relation in world.relations.items()}
    positions = _layout(rng, radii, list(directions.values()))
    objects = []
    for attributes, position in zip(described, positions, strict=True):
        column, row, depth = _CAMERA.project(position)
        objects.append(
            SceneObject(attributes, position, (round(column), round(row), depth), rng.uniform(0, 360))
        )
    relationships = spatial_relationships(positions, directions, world.margin)
    return Scene(
        tuple(objects), relationships, image_index, f"CLEVR_{split}_{image_index:06d}.png", split, directions
    )


def _attributes(rng: random.Random, world: World, palette: str) -> dict[str, str]:
    if palette not in PALETTES:
        raise InputError(f"there is no palette {palette!r}; choose from {', '.join(PALETTES)}")
    attributes = {name: rng.choice(tuple(values)) for name, values in world.attributes.items()}
    if PALETTES[palette]:
        for name in ("color", "shape"):
            if world.attributes.get(name, {}).keys() != CLEVR.attributes[name].keys():
                raise InputError(f"the palette {palette!r} needs CLEVR's colors and shapes")
        if colors := PALETTES[palette].get(attributes["shape"]):
            attributes["color"] = rng.choice(colors)
    return attributes


def _layout(rng: random.Random, radii: list[float], directions: list[Vector]) -> list[Vector]:
    """Place the objects. CLEVR's ground holds ten, kept apart along two axes; for more, it is enlarged."""
    axes = {(x / n, y / n) for x, y, _ in directions if (n := math.copysign(math.hypot(x, y), x or y))}
    patience = 1000 if len(radii) <= 10 and len(axes) <= 2 else 3
    failures = 0
    while (positions := _place(rng, radii, axes, 3 * 1.2 ** (failures // patience))) is None:
        failures += 1
    return positions


def _place(
    rng: random.Random, radii: list[float], axes: set[tuple[float, float]], extent: float
) -> list[Vector] | None:
    """Sample a position for each object, or return None if the earlier ones leave no room."""
    placed: list[Vector] = []
    for radius in radii:
        for _ in range(50):
            x, y = rng.uniform(-extent, extent), rng.uniform(-extent, extent)
            for other_x, other_y, other_radius in placed:
                dx, dy = x - other_x, y - other_y
                if math.hypot(dx, dy) < radius + other_radius + _GAP:
                    break
                if any(abs(dx * along_x + dy * along_y) < _CLEARANCE for along_x, along_y in axes):
                    break
            else:
                placed.append((x, y, radius))
                break
        else:
            return None
    return placed
