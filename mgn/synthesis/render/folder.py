"""Render many scenes into a folder."""

import hashlib
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo
from tqdm import tqdm

from executor.scene import Scene
from mgn.io.output import PathLike, atomic_path
from mgn.synthesis.camera import Camera
from mgn.synthesis.render.picture import as_seen, render
from mgn.synthesis.render.stage import make_solids, scene_rng
from mgn.synthesis.render.threads import in_threads
from mgn.synthesis.render.visibility import silhouettes
from programs.errors import InputError

STAMP = "mgn scene"  # a PNG text field that says which scene and seed an image shows


def render_images(
    scenes: Iterable[Scene], folder: PathLike, seed: int = 0, workers: int | None = None
) -> list[Scene]:
    """Render each scene to its ``image_filename`` in ``folder``.

    Returns the scenes with their ``pixel_coords`` and boxes. An existing image of the same scene and seed is
    kept.
    """
    scenes = list(scenes)
    done = in_threads(lambda scene: _render_file(scene, Path(folder), seed), scenes, workers)
    return list(tqdm(done, "images", len(scenes), disable=None, mininterval=1))


def _render_file(scene: Scene, folder: Path, seed: int) -> Scene:
    if not scene.image_filename:
        raise InputError(f"the scene of image {scene.image_index} has no image_filename to render to")
    path = folder / Path(scene.image_filename).name
    layout = [replace(item, pixel_coords=None, box=None) for item in scene.objects]
    stamp = hashlib.sha256(repr((seed, scene.split, scene.image_index, layout)).encode()).hexdigest()[:16]
    # A missing or broken image is rendered again.
    with suppress(OSError, SyntaxError), Image.open(path) as image:
        if STAMP not in image.info:
            raise InputError(f"{path}: was not rendered by mgn, and would be replaced; use another folder")
        if image.info[STAMP] == stamp:
            image.verify()
            camera = Camera().jittered(scene_rng(scene, seed))
            return as_seen(scene, camera, silhouettes(make_solids(scene), camera))
    picture, fields = render(scene, seed), PngInfo()
    fields.add_text(STAMP, stamp)
    with atomic_path(path) as draft:
        # On these smooth images, run-length encoding is faster and smaller than deflate's default.
        Image.fromarray(picture.image).save(draft, "PNG", compress_type=zlib.Z_RLE, pnginfo=fields)
    return picture.scene
