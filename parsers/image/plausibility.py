"""Telling CLEVR's pictures from others, about which a parser can only be wrong."""

import numpy as np
from PIL import Image

from executor.scene import Scene
from parsers.image.framing import content

MIN_GROUND = 0.5  # ten large objects leave more than this
MIN_WIDTH = 128  # pixels; in smaller copies the shipped parser starts to miss objects
_SURE = 0.97  # of an object that nothing hides
_STRAY = 8  # cells of 96×64 that are coloured, and in no object's box


def doubt(image: Image.Image, scene: Scene) -> str | None:
    """Why the RGB ``image``, parsed as ``scene``, is plainly no CLEVR scene; or None."""
    left, top, right, bottom = box = content(image)
    width, height = right - left, bottom - top
    if not 0.9 < width / height < 1.85:
        return f"it is {width}×{height}, far from CLEVR's 3:2"
    if width < MIN_WIDTH:
        return f"it is {width}×{height}, too small to show every object and its material"
    small = image.resize((96, 64), Image.Resampling.BOX, box, reducing_gap=1)
    channels = np.array(small.split(), np.int16)  # [3, height, width]
    light, tint = channels.mean(0), np.ptp(channels, axis=0)
    smooth = np.hypot(*np.gradient(light)) < 4
    if (smooth & (tint < 24) & (light > 60) & (light < 200)).mean() < MIN_GROUND:
        return "it shows too little of CLEVR's plain grey ground"
    if not scene.objects:
        return "no object was found in it"
    if not tint.any():  # CLEVR's lamps are tinted, so even a scene of grey objects has some colour
        return "it is in greyscale, so every object looks grey"
    boxes = np.array([item.box or box for item in scene.objects])
    cells = (boxes - (left, top) * 2) / ((width / 96, height / 64) * 2)
    coloured = (tint > 0.35 * channels.max(0)) & (tint > 20)
    for x0, y0, x1, y1 in np.round(np.add(cells, (-1, -1, 1, 1))).clip(0).astype(int):
        coloured[y0:y1, x0:x1] = False
    if coloured.sum() > _STRAY:
        return "it shows something coloured that is no cube, sphere or cylinder"
    meeting = (
        np.minimum(boxes[:, None, 2:], boxes[:, 2:]) > np.maximum(boxes[:, None, :2], boxes[:, :2])
    ).all(2)
    for index, item in enumerate(scene.objects):
        if meeting[index].sum() == 1 and (item.confidence or 1) < _SURE:
            return f"{scene.describe(index)} stands free, yet is hard to make out, and may be something else"
    return None
