"""Image files as people have them."""

import warnings

import numpy as np
from PIL import Image, ImageOps

from mgn.io.output import PathLike
from programs.errors import InputError

MAX_PIXELS = 50_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")

ImageSource = PathLike | Image.Image | np.ndarray


class ImageError(InputError):
    """A picture is damaged, missing or too large."""


def read_image(source: ImageSource) -> Image.Image:
    """A file, a PIL image or an array [height, width(, channels)], as upright 8-bit RGB."""
    if isinstance(source, np.ndarray):
        return _upright_rgb(_from_array(source))
    name = "the image" if isinstance(source, Image.Image) else str(source)
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source)
        with warnings.catch_warnings(action="ignore"), Image.open(source, formats=FORMATS) as image:
            return _upright_rgb(image)
    except Image.DecompressionBombError:
        raise ImageError(f"{name}: has more than {MAX_PIXELS:,} pixels; scale it down") from None
    except Image.UnidentifiedImageError:
        raise ImageError(f"{name}: is damaged, or is none of {', '.join(FORMATS)}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or f'is damaged ({error})'}") from None


def holds_image(path: PathLike) -> bool:
    """Whether the file starts as an image does, sound or not."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS):
            return True
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        return not isinstance(error, Image.UnidentifiedImageError)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype.kind == "f" and array.size and 0 <= array.min() <= array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise ImageError(
            "an image array is [height, width] or [height, width, 3 or 4], of uint8 or floats from 0 to 1, "
            f"but this one is {list(array.shape)} of {array.dtype}"
        )
    return Image.fromarray(array)


def _upright_rgb(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGBA").convert("RGB") if image.mode == "P" else image.convert("RGB")
