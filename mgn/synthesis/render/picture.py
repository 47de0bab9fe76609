"""Render one scene to an image."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from executor.closing import closed_scene
from executor.scene import Scene
from mgn.datasets.given_scenes import as_scene
from mgn.synthesis.camera import HEIGHT, WIDTH, Camera
from mgn.synthesis.render.shading import light_ground
from mgn.synthesis.render.stage import make_finish, make_lamps, make_solids, make_view, scene_rng, vary
from mgn.synthesis.render.tracer import paint
from mgn.synthesis.render.visibility import Box, Silhouettes, silhouettes
from programs.clevr import CLEVR
from programs.errors import InputError

GROUND_CELLS = 176  # cells along one side of the ground's grid, at full image size
PIXEL_FILTER = 0.4  # the blur of Blender's images, in pixels


@dataclass(frozen=True)
class RenderedImage:
    """A rendered image. Its ``scene`` has each object's ``pixel_coords`` and box in that image."""

    image: np.ndarray  # [height, width, 3], uint8 sRGB
    scene: Scene
    silhouettes: Silhouettes

    @property
    def masks(self) -> np.ndarray:
        """The boolean mask of each object, [objects, height, width]."""
        return self.silhouettes.masks

    @property
    def boxes(self) -> list[Box | None]:
        return [item.box for item in self.scene.objects]


def render(
    scene: Scene, seed: int = 0, size: tuple[int, int] = (WIDTH, HEIGHT), variety: float = 0.0
) -> RenderedImage:
    """Render a scene of CLEVR's world, with the camera and the lamps jittered at random as in CLEVR.

    Args:
        size: the width and height in pixels. Every size shows the same view.
        variety: from 0 to 1, how far lamps, materials and bevels may deviate from CLEVR's. A model that
            trains on varied renders cannot rely on this renderer's quirks.
    """
    scene = closed_scene(as_scene(scene, CLEVR), CLEVR)
    if min(size) < 1 or not 0 <= variety <= 1:
        raise InputError(
            f"a render needs a size above zero and a variety from 0 to 1, not {size} and {variety}"
        )
    rng = scene_rng(scene, seed)
    camera = Camera().jittered(rng)
    solids = make_solids(scene, bevel=vary(rng, 1.0, 1.5, variety))
    lamps, finish = make_lamps(rng, variety), make_finish(rng, variety)
    outlines = silhouettes(solids, camera, size)

    cells = max(16, GROUND_CELLS * size[0] // WIDTH)
    ground = np.empty((cells, cells, 3), np.float32)
    light_ground(solids, lamps, finish, ground)
    pixels = np.empty((size[1], size[0], 3), np.uint8)
    linear = np.empty((size[1], size[0], 4), np.float32)
    paint(solids, lamps, finish, ground, make_view(camera, size), outlines.owners, linear, pixels)
    side = vary(rng, PIXEL_FILTER, 1.4, variety) ** 2 / 2
    taps = (side, 1 - 2 * side, side)
    image = Image.fromarray(pixels).filter(ImageFilter.Kernel((3, 3), [a * b for a in taps for b in taps]))
    return RenderedImage(np.array(image), as_seen(scene, camera, outlines), outlines)


def as_seen(scene: Scene, camera: Camera, outlines: Silhouettes) -> Scene:
    """Return the scene with the ``pixel_coords`` and boxes that its objects have through ``camera``."""
    height, width = outlines.owners.shape
    objects = []
    for item, box in zip(scene.objects, outlines.boxes, strict=True):
        assert item.position is not None
        x, y, depth = camera.project(item.position)
        centre = (round(x * width / WIDTH), round(y * height / HEIGHT), depth)
        objects.append(replace(item, pixel_coords=centre, box=box))
    return replace(scene, objects=tuple(objects))
