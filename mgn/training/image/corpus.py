"""The image parser's training pictures, which are rendered or read once and stored in the run's folder."""

import io
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy.optimize import least_squares

from executor.scene import Scene, SceneObject
from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.io.images import read_image
from mgn.io.output import atomic_path
from mgn.synthesis.camera import HEIGHT, WIDTH, Camera
from mgn.synthesis.render.picture import RenderedImage, as_seen, render
from mgn.synthesis.render.stage import make_solids, scene_rng
from mgn.synthesis.render.threads import in_threads
from mgn.synthesis.render.visibility import MIN_PIXELS, Silhouettes, silhouettes
from mgn.synthesis.scenes import RADII, make_scene
from mgn.training.engine.checkpoints import CHECKPOINTS
from mgn.training.engine.loop import Run
from mgn.training.engine.progress import progress_bar
from programs.clevr import CLEVR
from programs.errors import InputError

FULL_CUBE_SHARE = 0.7
MAX_BYTES_IN_MEMORY = 3e9  # a larger corpus is memory-mapped


@dataclass(frozen=True)
class RenderSet:
    """Images with their gold scenes, and how much of each object is occluded."""

    images: np.ndarray  # [scenes, height, width, 3], uint8
    scenes: Sequence[Scene]
    hidden: Sequence[np.ndarray]  # for each scene, the share of each object that others hide

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, part: slice) -> "RenderSet":
        return RenderSet(self.images[part], self.scenes[part], self.hidden[part])

    def region(self, index: int, left: int, top: int, right: int, bottom: int) -> Image.Image:
        return Image.fromarray(np.ascontiguousarray(self.images[index, top:bottom, left:right]))


def stored_corpus(
    run: Run, count: int, picture: Callable[[int], RenderedImage], workers: int | None
) -> RenderSet:
    """Store the pictures 0 to ``count`` - 1 in the run's folder, unless they are there, and load them."""
    images, hidden, scenes = (
        run.folder / CHECKPOINTS / name for name in ("images.npy", "hidden.npy", "scenes.json")
    )

    def store() -> None:
        if scenes.exists():
            return
        labels, shares = [], []
        # Write the file rather than memory-map it, so that a full disk is an error and not a crash.
        with atomic_path(images) as draft, draft.open("wb") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (count, HEIGHT, WIDTH, 3)}
            np.lib.format.write_array_header_1_0(file, header)
            pictures = in_threads(picture, range(count), workers)
            for made in progress_bar(pictures, "pictures", run.progress, count):
                file.write(made.image.tobytes())
                labels.append(made.scene)
                shares.append(1 - made.silhouettes.shown / np.maximum(made.silhouettes.areas, 1))
        with atomic_path(hidden) as draft:
            np.save(draft, np.concatenate(shares))
        write_scenes(scenes, labels)

    run.processes.require_shared(run.folder)
    run.processes.once(store)
    labels = list(read_scenes(scenes, CLEVR).values())
    ends = np.cumsum([len(scene.objects) for scene in labels])
    in_memory = images.stat().st_size * run.processes.size <= MAX_BYTES_IN_MEMORY
    pixels = np.load(images, mmap_mode=None if in_memory else "r")
    return RenderSet(pixels, labels, np.split(np.load(hidden), ends[:-1]))


def rendered_picture(index: int, palette: str, seed: int) -> RenderedImage:
    """Render the more occluded of two random scenes, since a parser errs most where objects overlap."""
    rng = random.Random(f"parser {seed} {palette} {index}")
    drawn = [_visible_part(_training_scene(rng, palette, index), seed) for _ in range(2)]
    scene = max(drawn, key=lambda pair: pair[1])[0]
    picture = render(scene, seed, variety=min(1.0, rng.uniform(0.2, 1.5)))
    return replace(picture, image=np.asarray(_worn(Image.fromarray(picture.image), rng)))


def _training_scene(rng: random.Random, palette: str, index: int) -> Scene:
    """Generate a scene. Most get the full-size cubes of CLEVR's release, not its renderer's small ones."""
    scene = make_scene(rng, palette=palette, min_objects=rng.choice((3, 7, 9)), image_index=index)
    if rng.random() > FULL_CUBE_SHARE:
        return scene
    grown: list[SceneObject] = []
    for item in scene.objects:
        assert item.position is not None
        (x, y, _), radius = item.position, RADII[item.attributes["size"]]
        places = (other.position for other in grown if other.position)
        if all(math.hypot(x - u, y - v) > radius + other + 0.2 for u, v, other in places):
            grown.append(replace(item, position=(x, y, radius)))
    return replace(scene, objects=tuple(grown), relationships={})


def _visible_part(scene: Scene, seed: int) -> tuple[Scene, float]:
    """Return the scene without its barely visible objects, and a measure of how occluded the rest are."""
    outlines = silhouettes(make_solids(scene), Camera().jittered(scene_rng(scene, seed)))
    kept = outlines.shown >= 0.6 * MIN_PIXELS
    objects = tuple(item for item, keep in zip(scene.objects, kept, strict=True) if keep)
    hidden = 1 - outlines.shown[kept] / outlines.areas[kept]
    return replace(scene, objects=objects, relationships={}), float((hidden**2).sum())


def _worn(image: Image.Image, rng: random.Random) -> Image.Image:
    """Sometimes blur, rescale, compress or quantise the image, as happens to users' copies."""
    size, filters = image.size, list(Image.Resampling)
    if rng.random() < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.8)))
    if rng.random() < 0.25:
        width = rng.randint(260, 440)
        image = image.resize((width, round(width * rng.uniform(0.66, 0.76))), rng.choice(filters))
    if rng.random() < 0.3:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=rng.randint(45, 92))
        image = Image.open(file)
    elif rng.random() < 0.04:
        image = image.quantize(method=rng.choice((Image.Quantize.FASTOCTREE, Image.Quantize.MEDIANCUT)))
    return image.convert("RGB").resize(size, Image.Resampling.BICUBIC)


def downloaded_picture(index: int, known: Sequence[tuple[Scene, Path]]) -> RenderedImage:
    """Load one of CLEVR's own images. Its scene has no masks, so they are traced from the 3D positions."""
    scene, path = known[index]
    if not scene.objects or not all(item.position and item.pixel_coords for item in scene.objects):
        raise InputError(f"{path}: its scene needs objects with 3d_coords and pixel_coords")
    image = read_image(path)
    if image.size != (WIDTH, HEIGHT):
        raise InputError(
            f"{path}: is {image.width}×{image.height}, but a parser trains on CLEVR's {WIDTH}×{HEIGHT}"
        )
    camera, outlines = traced(scene)
    labelled = replace(as_seen(scene, camera, outlines), image_index=index)
    return RenderedImage(np.asarray(_worn(image, random.Random(index))), labelled, outlines)


def traced(scene: Scene) -> tuple[Camera, Silhouettes]:
    """Fit a camera to the scene's ``pixel_coords``, and return it with the objects' silhouettes."""
    points = [(item.position, item.pixel_coords) for item in scene.objects]

    def errors(place: np.ndarray) -> np.ndarray:
        camera = Camera(tuple(place))
        return np.ravel([np.subtract(camera.project(at), seen) for at, seen in points if at and seen])

    camera = Camera(tuple(least_squares(errors, Camera().position).x))
    return camera, silhouettes(make_solids(scene), camera)
