"""Read images of any common format, orientation and bit depth as RGB."""

import os
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageOps

from mgn.io.output import PathLike
from programs.errors import InputError

MAX_PIXELS, MAX_SIDE = 50_000_000, 20_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")
GROUND = "ground"
DRAWING = {"Software": "mgn drawing"}

ImageSource = PathLike | Image.Image | np.ndarray


class ImageError(InputError):
    """An image is damaged, missing or too large."""


@cache
def _formats() -> tuple[str, ...]:
    """List the readable formats. HEIF (.heic) needs a plug-in that the extra for photographs installs."""
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return FORMATS
    register_heif_opener()
    return (*FORMATS, "HEIF")


def read_image(source: ImageSource, clear: str = "white") -> Image.Image:
    """Read a file, a PIL image or an array [height, width(, channels)] as upright 8-bit RGB.

    Transparent areas get the colour ``clear`` or, if that is `GROUND`, the colours around them.
    """
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if not (isinstance(source, str | os.PathLike | Image.Image) or hasattr(source, "read")):
        raise ImageError(f"needs a scene, a file's name or an image, but got a {type(source).__name__}")
    name = "the image" if isinstance(source, Image.Image) else str(source)
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source, clear)
        with Image.open(source, formats=_formats()) as image:
            return _upright_rgb(image, clear)
    except Image.DecompressionBombError:
        raise ImageError(
            f"{name}: has more than {MAX_PIXELS:,} pixels, or a side of over {MAX_SIDE:,}; scale it down"
        ) from None
    except Image.UnidentifiedImageError:
        if name.lower().endswith((".heic", ".heif")) and "HEIF" not in _formats():
            raise ImageError(f"{name}: reading HEIC needs a plug-in: pip install pillow-heif") from None
        raise ImageError(f"{name}: is damaged, or is none of {', '.join(_formats())}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or f'is damaged ({error})'}") from None


def holds_image(path: PathLike) -> bool:
    """Return whether the file starts like an image, even if it is damaged."""
    try:
        with Image.open(path, formats=_formats()):
            return True
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        return not isinstance(error, Image.UnidentifiedImageError)


def is_drawing(path: PathLike) -> bool:
    """Return whether the file is a PNG on which mgn drew a parser's detections."""
    with (
        suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError),
        Image.open(path, formats=["PNG"]) as image,
    ):
        return DRAWING.items() <= image.info.items()
    return False


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype.kind == "f" and array.size and 0 <= array.min() <= array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise ImageError(
            "an image array is [height, width] or [height, width, 3 or 4], of uint8 or floats from 0 to 1, "
            f"but this one is {list(array.shape)} of {array.dtype}"
        )
    return Image.fromarray(array)


def _upright_rgb(image: Image.Image, clear: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise Image.DecompressionBombError
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        image = Image.fromarray(_to_bytes(np.asarray(image)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        behind = _ground(image) if clear == GROUND else Image.new("RGBA", image.size, clear)
        image = Image.alpha_composite(behind, image)
    return image.convert("RGB")


def _ground(image: Image.Image) -> Image.Image:
    """Build a background of CLEVR's grey, or inpaint small holes: a flat patch would look like a cube."""
    ground = Image.new("RGBA", (1, 1), "#7a7a78")
    if 128 < np.asarray(image.getchannel("A")).mean() < 255:
        for factor in (64, 32, 16, 8, 4, 2):
            coarse = image.reduce(factor)
            coarse.putalpha(coarse.getchannel("A").point(lambda alpha: min(2 * alpha, 255)))
            ground = Image.alpha_composite(ground.resize(coarse.size, Image.Resampling.BILINEAR), coarse)
    return ground.resize(image.size, Image.Resampling.BILINEAR)


def _to_bytes(levels: np.ndarray) -> np.ndarray:
    """Scale 32-bit pixels to 8 bits. White is taken to be the smallest common full scale that fits."""
    if levels.dtype.kind == "i" and levels.min() < 0:  # Pillow reads unsigned numbers as signed
        levels = levels.view(np.uint32)
    levels = np.nan_to_num(levels.astype(np.float64)).clip(0, 2.0**32 - 1)
    highest = np.quantile(levels, 0.99)  # a render's highlights may be brighter than white
    white = next(scale for scale in (1, 255, 2**16 - 1, 2**31 - 1, 2**32 - 1) if highest <= scale)
    return (levels * 255 / white).round().clip(max=255).astype(np.uint8)
