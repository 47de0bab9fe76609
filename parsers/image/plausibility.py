"""Telling CLEVR's pictures from others, about which a parser can only be wrong."""

import numpy as np
from PIL import Image

from executor.scene import Scene

MIN_GROUND = 0.5  # ten large objects leave more than this


def doubt(image: Image.Image, scene: Scene) -> str | None:
    """Why the RGB ``image``, parsed as ``scene``, is plainly no CLEVR scene; or None."""
    if not 1.2 < image.width / image.height < 1.85:
        return f"it is {image.width}×{image.height}, far from CLEVR's 3:2"
    pixels = np.asarray(image.resize((96, 64), Image.Resampling.BOX), np.int16)
    light = pixels.mean(2)
    smooth = np.hypot(*np.gradient(light)) < 4
    if (smooth & (np.ptp(pixels, axis=2) < 24) & (light > 60) & (light < 200)).mean() < MIN_GROUND:
        return "it shows too little of CLEVR's plain grey ground"
    return None if scene.objects else "no object was found in it"
