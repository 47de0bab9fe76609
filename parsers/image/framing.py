"""Finding the part of a picture that corresponds to the view of the parser's camera."""

import numpy as np
from PIL import Image

Window = tuple[float, float, float, float]  # left, top, right, bottom; it may reach beyond the picture

_SAME_SHAPE = 0.03  # the largest log ratio between two aspect ratios that count as equal
_MOST_DISTORTION = 2.5
_STEP = 6  # levels of 255


def content(image: Image.Image) -> tuple[int, int, int, int]:
    """Return the box inside any letterbox bars, which are rows or columns of one colour at an edge."""
    columns = np.asarray(image.resize((image.width, 32), Image.Resampling.NEAREST), np.int16).swapaxes(0, 1)
    rows = np.asarray(image.resize((32, image.height), Image.Resampling.NEAREST), np.int16)
    left, top, right, bottom = (_bar(lines) for lines in (columns, rows, columns[::-1], rows[::-1]))
    if 4 * (left + right) > 3 * image.width or 4 * (top + bottom) > 3 * image.height:
        return 0, 0, image.width, image.height
    return left, top, image.width - right, image.height - bottom


def _bar(lines: np.ndarray) -> int:
    """Count how many of the first ``lines`` [lines, samples, 3] belong to a bar."""
    colour = np.median(lines[0], axis=0)
    unlike = np.abs(lines - colour).max(2).mean(1)
    # CLEVR's ground is never black or white, so bars of those colours may have JPEG noise.
    step = 30 if colour.max() < 24 or colour.min() > 231 else _STEP
    end = int(np.argmax(unlike > step))
    # A bar ends in a sharp step, whereas the ground fades gradually.
    is_sharp = unlike[end : end + 2].max() - unlike[max(end - 2, 0)] > step
    return end if is_sharp and np.median(unlike[: end or 1]) < step / 8 else 0


def windows(image: Image.Image, view: tuple[int, int]) -> list[Window]:
    """Return the windows of the picture that may correspond to the camera's ``view``.

    A picture with another aspect ratio may be a stretched copy, a render that keeps the view's width and adds
    or removes rows, or a picture with bars in the ground's own grey.
    """
    left, top, right, bottom = box = content(image)
    ratio = view[1] / view[0]
    if not _SAME_SHAPE < abs(np.log((right - left) * ratio / (bottom - top))) < np.log(_MOST_DISTORTION):
        return [box]
    width = min(image.width, image.height / ratio)
    return list(
        dict.fromkeys([box, _centred(box, right - left, ratio), _centred((0, 0, *image.size), width, ratio)])
    )


def _centred(box: Window, width: float, ratio: float) -> Window:
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return x - width / 2, y - width * ratio / 2, x + width / 2, y + width * ratio / 2


def framed(image: Image.Image, window: Window, view: tuple[int, int]) -> Image.Image:
    """Crop ``window`` and resize it to ``view``. Missing rows repeat the picture's first or last row."""
    if image.size == view and window == (0, 0, *view):
        return image
    left, top, right, bottom = map(round, window)
    above, below = (max(0, round(gap * view[1] / (bottom - top))) for gap in (-top, bottom - image.height))
    inner = image.crop((left, max(top, 0), right, min(bottom, image.height)))
    inner = inner.resize((view[0], view[1] - above - below), Image.Resampling.BICUBIC, reducing_gap=3)
    return Image.fromarray(np.pad(np.asarray(inner), ((above, below), (0, 0), (0, 0)), "edge"))
