"""Which part of a picture is the view that the parser's camera has."""

import numpy as np
from PIL import Image

Window = tuple[float, float, float, float]  # left, top, right, bottom; it may reach beyond the picture

_SAME_SHAPE = 0.03  # between two aspect ratios
_MOST_DISTORTION = 2.5
_STEP = 4  # levels of 255


def content(image: Image.Image) -> tuple[int, int, int, int]:
    """The box inside any bars: rows or columns at the edges that are all of the corner's colour."""
    whole = 0, 0, image.width, image.height
    corner = np.array(image.getpixel((0, 0)), np.int16)
    # CLEVR's ground is never black or white, so there a bar may be as rough as JPEG makes it.
    tolerance = 30 if corner.max() < 24 or corner.min() > 231 else 1
    edges = []
    for size, axis in (((image.width, 32), 0), ((32, image.height), 1)):
        lines = np.asarray(image.resize(size, Image.Resampling.NEAREST), np.int16)
        unlike = np.abs(lines - corner).max(2).mean(axis)
        inside = np.flatnonzero(unlike > tolerance)
        if len(inside) < size[axis] / 4:
            return whole
        # A bar ends in a step, where an evenly lit ground fades.
        first, last = (unlike[ends].max() > tolerance + _STEP for ends in (inside[:2], inside[-2:]))
        edges.append((int(inside[0]) if first else 0, int(inside[-1]) + 1 if last else size[axis]))
    (left, right), (top, bottom) = edges
    return left, top, right, bottom


def windows(image: Image.Image, view: tuple[int, int]) -> list[Window]:
    """What may show the ``view``. A picture of another shape is a squeezed copy; or it was rendered in that
    shape, which keeps the view's width and adds or removes rows."""
    left, top, right, bottom = box = content(image)
    height = (right - left) * view[1] / view[0]
    if not _SAME_SHAPE < abs(np.log(height / (bottom - top))) < np.log(_MOST_DISTORTION):
        return [box]
    return [box, (left, (top + bottom - height) / 2, right, (top + bottom + height) / 2)]


def framed(image: Image.Image, window: Window, view: tuple[int, int]) -> Image.Image:
    """The ``window`` at the size of the ``view``. Rows that the picture lacks repeat its first or last."""
    if image.size == view and window == (0, 0, *view):
        return image
    left, top, right, bottom = content(image)
    scale = view[1] / (window[3] - window[1])
    above, below = (max(0, round(gap * scale)) for gap in (top - window[1], window[3] - bottom))
    part = left, max(top, window[1]), right, min(bottom, window[3])
    inner = image.crop((left, top, right, bottom)).resize(
        (view[0], view[1] - above - below),
        Image.Resampling.BICUBIC,
        (0, part[1] - top, right - left, part[3] - top),
        reducing_gap=3,
    )
    return Image.fromarray(np.pad(np.asarray(inner), ((above, below), (0, 0), (0, 0)), "edge"))
