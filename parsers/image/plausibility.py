"""Heuristics that tell CLEVR renders from other pictures, which the CLEVR parser cannot read."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from executor.scene import Scene
from parsers.image.framing import Window, content

MIN_GROUND = 0.5  # ten large objects leave more than this
_GROUND_OF_A_CROP = 0.25
_PLAIN_BACKGROUND = 0.8  # the share of ground around the objects; whole renders have over 0.9
MIN_WIDTH = 128  # pixels; in smaller copies the shipped parser starts to miss objects
_SURE = 0.97  # the least confidence expected for an unoccluded object
_STRAY = 8  # the most coloured cells, of 96×64, allowed outside all objects' boxes


class _Cells(NamedTuple):
    """Colour statistics of a picture on a coarse grid. Each field is [64, 96]."""

    brightest: np.ndarray  # of the three channels
    tint: np.ndarray  # the brightest channel less the darkest
    is_ground: np.ndarray


def _cells(image: Image.Image, box: Window) -> _Cells:
    small = image.resize((96, 64), Image.Resampling.BOX, box, reducing_gap=1)
    channels = np.array(small.split(), np.int16)  # [3, height, width]
    light, tint = channels.mean(0), np.ptp(channels, axis=0)
    smooth = np.hypot(*np.gradient(light)) < 4
    return _Cells(channels.max(0), tint, smooth & (tint < 24) & (light > 60) & (light < 200))


def _background(scene: Scene, box: Window) -> np.ndarray:
    """Return a mask of the cells that lie outside all objects' boxes, [64, 96]."""
    left, top, right, bottom = box
    boxes = np.array([item.box or box for item in scene.objects]).reshape(-1, 4)
    corners = (boxes - (left, top) * 2) / (((right - left) / 96, (bottom - top) / 64) * 2)
    outside = np.ones((64, 96), bool)
    for x0, y0, x1, y1 in np.round(np.add(corners, (-1, -1, 1, 1))).clip(0).astype(int):
        outside[y0:y1, x0:x1] = False
    return outside


def has_ground(image: Image.Image) -> bool:
    """Return whether enough of the image is plain grey for it to be a render, or a crop of one."""
    return _cells(image, content(image)).is_ground.mean() >= _GROUND_OF_A_CROP


def is_render(image: Image.Image, scene: Scene) -> bool:
    """Return whether ``image`` shows CLEVR objects on CLEVR's ground, even if ``scene`` has a warning."""
    if scene.doubt is None:
        return True
    box = content(image)
    around = _cells(image, box).is_ground[_background(scene, box)]
    has_object = any((item.confidence or 1) >= _SURE for item in scene.objects)
    return has_object and around.sum() >= _PLAIN_BACKGROUND * len(around)


def doubt(image: Image.Image, scene: Scene) -> str | None:
    """Return the reason why the RGB ``image``, parsed as ``scene``, is clearly not CLEVR, or None."""
    left, top, right, bottom = box = content(image)
    width, height = right - left, bottom - top
    if not 0.9 < width / height < 1.85:
        return f"it is {width}×{height}, far from CLEVR's 3:2"
    if width < MIN_WIDTH:
        return f"it is {width}×{height}, too small to show every object and its material"
    brightest, tint, is_ground = _cells(image, box)
    if is_ground.mean() < MIN_GROUND:
        return "it shows too little of CLEVR's plain grey ground"
    if not scene.objects:
        return "no object was found in it"
    if not tint.any():  # CLEVR's lamps are tinted, so even a scene of grey objects has some colour
        return "it is in greyscale, so every object looks grey"
    coloured = (tint > 0.35 * brightest) & (tint > 20)
    if (coloured & _background(scene, box)).sum() > _STRAY:
        return "it shows something coloured that is not a cube, sphere or cylinder"
    boxes = np.array([item.box or box for item in scene.objects])
    meeting = (
        np.minimum(boxes[:, None, 2:], boxes[:, 2:]) > np.maximum(boxes[:, None, :2], boxes[:, :2])
    ).all(2)
    for index, item in enumerate(scene.objects):
        if meeting[index].sum() == 1 and (item.confidence or 1) < _SURE:
            return f"{scene.describe(index)} stands free, yet is hard to make out, and may be something else"
    return None
