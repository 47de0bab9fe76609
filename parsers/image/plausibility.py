"""Telling CLEVR's pictures from others, about which a parser can only be wrong."""

import numpy as np
from PIL import Image

from executor.scene import Scene

MIN_GROUND = 0.5  # ten large objects leave more than this
MIN_WIDTH = 96  # pixels; in smaller copies the shipped parser starts to miss objects


def doubt(image: Image.Image, scene: Scene) -> str | None:
    """Why the RGB ``image``, parsed as ``scene``, is plainly no CLEVR scene; or None."""
    if not 1.2 < image.width / image.height < 1.85:
        return f"it is {image.width}×{image.height}, far from CLEVR's 3:2"
    if image.width < MIN_WIDTH:
        return f"it is {image.width}×{image.height}, too small to show materials"
    small = image.resize((96, 64), Image.Resampling.BOX, reducing_gap=1)
    channels = np.array(small.split(), np.int16)  # [3, height, width]
    light, tint = channels.mean(0), np.ptp(channels, axis=0)
    smooth = np.hypot(*np.gradient(light)) < 4
    if (smooth & (tint < 24) & (light > 60) & (light < 200)).mean() < MIN_GROUND:
        return "it shows too little of CLEVR's plain grey ground"
    if not scene.objects:
        return "no object was found in it"
    # CLEVR's lamps are tinted, so even a scene of grey objects has some colour.
    return None if tint.any() else "it is in greyscale, so every object looks grey"
