"""Parsing cropped pictures of CLEVR scenes.

The parser infers an object's size from how much of the camera's view it fills, so everything in a crop looks
too large. We pad the crop to several wider views and keep the parse with the highest confidence.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from executor.scene import Scene, SceneObject
from parsers.image.framing import Window, content
from parsers.image.plausibility import MIN_WIDTH, doubt

if TYPE_CHECKING:
    from parsers.image.parser import ImageParser

_WIDENINGS = (1.0, 1.15, 1.32, 1.52, 1.75, 2.0, 2.3)  # multiples of the narrowest view's width
_CONVINCING = 6.0  # the least `_certainty` per object; uncropped pictures have 6 to 8


def uncropped(parser: "ImageParser", picture: Image.Image, scene: Scene) -> Scene:
    """Return ``scene``, the parse of the RGB ``picture``, or a better parse if ``scene`` has a warning."""
    view = parser.settings.viewpoint.size
    if not scene.doubt or picture.size == view:
        return scene
    box = left, top, right, bottom = content(picture)
    if right - left < MIN_WIDTH:
        return scene
    narrowest = max(right - left, (bottom - top) * view[0] / view[1])
    views = [_in_view(picture, box, view, widening * narrowest) for widening in _WIDENINGS]
    readings = zip(parser.parse([image for image, _ in views]), views, strict=True)
    best, (image, window) = max(readings, key=lambda reading: _certainty(reading[0]))
    is_better = _certainty(best) > max(_certainty(scene), _CONVINCING * len(best.objects))
    if not is_better or doubt(image, best):
        return scene
    return replace(best, objects=tuple(_in_picture(item, window, view, box) for item in best.objects))


def _certainty(scene: Scene) -> float:
    """Return the negative log-probability that an object is misread, summed over the objects."""
    return -sum(math.log(1.0001 - (item.confidence or 0)) for item in scene.objects)


def _in_view(
    picture: Image.Image, box: Window, view: tuple[int, int], width: float
) -> tuple[Image.Image, Window]:
    """Centre ``box`` in a view that spans ``width`` of the picture's pixels, padding with its edge pixels.

    Returns the view and its window in the picture's coordinates.
    """
    scale = width / view[0]
    size = [max(1, round((box[axis + 2] - box[axis]) / scale)) for axis in (0, 1)]
    inner = picture.resize((size[0], size[1]), Image.Resampling.BICUBIC, box, reducing_gap=3)
    columns, rows = ((gap // 2, gap - gap // 2) for gap in np.subtract(view, size))
    left, top = box[0] - columns[0] * scale, box[1] - rows[0] * scale
    image = Image.fromarray(np.pad(np.asarray(inner), (rows, columns, (0, 0)), "edge"))
    return image, (left, top, left + width, top + view[1] * scale)


def _in_picture(item: SceneObject, window: Window, view: tuple[int, int], box: Window) -> SceneObject:
    """Convert the object's centre and box from the view's pixels to the picture's."""
    assert item.pixel_coords and item.box
    corner, scale = np.array(window[:2]), (window[2] - window[0]) / view[0]
    x, y = (corner + scale * np.array(item.pixel_coords[:2])).round().astype(int).tolist()
    corners = (corner + scale * np.reshape(item.box, (2, 2))).clip(box[:2], box[2:])
    return replace(
        item, pixel_coords=(x, y, item.pixel_coords[2]), box=tuple(corners.ravel().round(1).tolist())
    )
