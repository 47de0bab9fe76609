"""Read published region features: TSV files with no header, one image per line, and base64 arrays."""

import base64
from collections.abc import Iterable, Iterator

import numpy as np

from mgn.datasets.regions import Regions
from mgn.io.decoding import open_text
from mgn.io.output import PathLike
from programs.errors import InputError

_COLUMNS = "image_id, image_w, image_h, num_boxes, boxes, features"
# Maps the number of columns to the columns of the width and height. Anderson et al.'s files have six.
# LXMERT's have the height first, and four columns of labels before the last three.
_SIZE_COLUMNS = {6: (1, 2), 10: (2, 1)}


def iter_region_files(paths: Iterable[PathLike]) -> Iterator[tuple[str, Regions]]:
    """Yield the image name and regions of each line of the TSV files, in constant memory."""
    for path in paths:
        with open_text(path) as text:
            for number, line in enumerate(text, 1):
                cells = [cell.strip('" ') for cell in line.strip().split("\t")]
                if not any(cells) or cells[-1].lower() == "features":
                    continue
                try:
                    yield cells[0], _regions(cells)
                except ValueError as error:
                    raise InputError(f"line {number}: {error}") from None


def _regions(cells: list[str]) -> Regions:
    if len(cells) not in _SIZE_COLUMNS:
        raise ValueError(f"has {len(cells)} column(s) between tabs, but region features have {_COLUMNS}")
    numbers = [*(cells[column] for column in _SIZE_COLUMNS[len(cells)]), cells[-3]]
    if not all(number.isdecimal() and int(number) for number in numbers):
        raise ValueError("image_w, image_h and num_boxes must be whole numbers above 0")
    width, height, count = map(int, numbers)
    boxes, features = _array(cells[-2], "boxes", count), _array(cells[-1], "features", count)
    if boxes.shape[1] != 4:
        raise ValueError(f"has {boxes.size} numbers for {count} boxes")
    return Regions(features, (boxes / np.array([width, height] * 2, np.float32)).clip(0, 1))


def _array(cell: str, name: str, count: int) -> np.ndarray:
    """Decode a base64 cell to an array of shape [count, numbers]."""
    try:
        array = np.frombuffer(base64.b64decode(cell, validate=True), "<f4").reshape(count, -1)
    except ValueError:
        raise ValueError(f"its {name} are not {count} rows of float32 in base64; is it cut short?") from None
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"its {name} are not all numbers")
    return array
