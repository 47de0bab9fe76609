"""Compute which pixels show each object. No light is traced, so this is much cheaper than rendering."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from executor.scene import Scene
from mgn.synthesis.camera import HEIGHT, WIDTH, Camera
from mgn.synthesis.render.stage import make_solids, make_view, pixel_bounds, scene_rng
from mgn.synthesis.render.tracer import find_owners

MIN_PIXELS = 200  # CLEVR's rule

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Silhouettes:
    """The pixels that each object covers in an image."""

    owners: np.ndarray  # [height, width]: the object that each pixel shows, or -1
    areas: np.ndarray  # [objects]: the pixels that each would fill with nothing in front of it

    @property
    def masks(self) -> np.ndarray:
        """The boolean mask of each object, [objects, height, width]."""
        return self.owners == np.arange(len(self.areas))[:, None, None]

    @property
    def shown(self) -> np.ndarray:
        """The number of visible pixels of each object, [objects]."""
        return np.bincount(self.owners[self.owners >= 0], minlength=len(self.areas))

    @property
    def boxes(self) -> list[Box | None]:
        """The left, top, right and bottom of each object's visible part, or None if it is hidden."""
        spans = ndimage.find_objects(self.owners + 1, len(self.areas))
        return [span and (span[1].start, span[0].start, span[1].stop, span[0].stop) for span in spans]


def silhouettes(solids: np.ndarray, camera: Camera, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Silhouettes:
    owners = np.full(size[::-1], -1, np.int16)
    areas = np.zeros(len(solids), np.int64)
    find_owners(solids, make_view(camera, size), pixel_bounds(solids, camera, size), owners, areas)
    return Silhouettes(owners, areas)


def all_visible(scene: Scene, seed: int = 0) -> bool:
    """Return whether every object has at least `MIN_PIXELS` visible pixels when rendered with ``seed``."""
    camera = Camera().jittered(scene_rng(scene, seed))
    return bool((silhouettes(make_solids(scene), camera).shown >= MIN_PIXELS).all())
