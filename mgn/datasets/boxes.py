"""Read bounding boxes in the common formats, and find the image halves that they lie in."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from executor.scene import Label
from mgn.io.decoding import field_name
from programs.errors import InputError

Box = tuple[float, float, float, float]  # left, top, right, bottom
Size = tuple[float, float]

_CORNERS, _SIZED, _CENTRED, _UNSAID = "corners", "sized", "centred", "unsaid"
_SIZES = (("w", "h"), ("width", "height"))
_TOP_LEFTS = (("x", "y"), ("left", "top"))
_CENTRES = (("cx", "cy"), ("xc", "yc"), ("x_center", "y_center"), ("center_x", "center_y"))
_NUMBERS: dict[tuple[str, ...], str] = {
    **{(*place, *size): _SIZED for place in _TOP_LEFTS for size in _SIZES},
    ("left", "top", "right", "bottom"): _CORNERS,
    ("x1", "y1", "x2", "y2"): _CORNERS,
    ("x0", "y0", "x1", "y1"): _CORNERS,
    ("xmin", "ymin", "xmax", "ymax"): _CORNERS,
    ("x_min", "y_min", "x_max", "y_max"): _CORNERS,
    **{(*place, *size): _CENTRED for place in _CENTRES for size in _SIZES},
}
_LISTS = {
    **dict.fromkeys(("box", "xyxy", "box_xyxy", "bbox_xyxy"), _CORNERS),
    **dict.fromkeys(("xywh", "box_xywh", "bbox_xywh"), _SIZED),
    **dict.fromkeys(("bbox", "bounding_box", "bndbox", "rect", "bounds"), _UNSAID),
}
BOX_FIELDS = frozenset([*_LISTS, *(name for names in _NUMBERS for name in names)])
_LIKE_A_BOX = re.compile(r"box|(^|_)(rect|rectangle|coords|coordinates|position|location|region|roi)$")
_LEFT, _RIGHT = Label("left", 1.0, "hposition"), Label("right", 1.0, "hposition")
_TOP, _BOTTOM = Label("top", 1.0, "vposition"), Label("bottom", 1.0, "vposition")
_SLACK = 1.05  # boxes often reach a little over the picture's edge


def has_box(fields: Mapping[str, Any]) -> bool:
    is_listed = any(name in _LISTS or _looks_like_box(name, held) for name, held in fields.items())
    return is_listed or any(fields.keys() >= set(names) for names in _NUMBERS)


def is_box_field(name: str, held: Any) -> bool:
    return name in BOX_FIELDS or _looks_like_box(name, held)


def _looks_like_box(name: str, held: Any) -> bool:
    """Return whether a field holds four numbers under a name such as box_2d or coordinates."""
    if not isinstance(held, list | tuple | Mapping) or len(held) != 4 or not _LIKE_A_BOX.search(name):
        return False
    return all(isinstance(one, int | float) for one in (held.values() if isinstance(held, Mapping) else held))


def read_boxes(objects: Mapping[Any, Mapping[str, Any]], size: Size | None, what: str) -> list[Box | None]:
    """Read the box of each object in one image. ``what`` is the word for an object in error messages."""
    written = []
    for key, fields in objects.items():
        try:
            written.append(_written(fields))
        except InputError as error:
            raise InputError(f"{what} {repr(key)[:60]}: {error}") from None
    unsaid = [numbers for form, numbers in filter(None, written) if form == _UNSAID]
    meant = _form_of(unsaid, size) if unsaid else _UNSAID
    return in_pixels(
        [box and _corners(meant if box[0] == _UNSAID else box[0], box[1]) for box in written], size
    )


def in_pixels(boxes: Sequence[Box | None], size: Size | None) -> list[Box | None]:
    """Scale the boxes to pixels if they are normalised, that is, if all lie between 0 and 1."""
    if not size or min(size) <= 2 or not _are_shares(boxes):
        return list(boxes)
    width, height = size
    return [box and (box[0] * width, box[1] * height, box[2] * width, box[3] * height) for box in boxes]


def _extent(boxes: Sequence[Box | None]) -> Size | None:
    """Estimate the image size from the extent of the boxes. A single box in pixels is not enough."""
    located = [box for box in boxes if box]
    if located and _are_shares(located):
        return 1, 1
    return (max(box[2] for box in located), max(box[3] for box in located)) if len(located) > 1 else None


def halves(boxes: Sequence[Box | None], size: Size | None) -> list[list[Label]]:
    """Label each box with the image halves that hold its centre. GQA treats these as attributes."""
    if size is None and (size := _extent(boxes)) not in (None, (1, 1)):
        warnings.warn(
            "a scene has boxes, but no width and height; the image size is estimated from the boxes",
            stacklevel=1,
        )
    return [
        [_LEFT if box[0] + box[2] < size[0] else _RIGHT, _TOP if box[1] + box[3] < size[1] else _BOTTOM]
        if box and size
        else []
        for box in boxes
    ]


def _are_shares(boxes: Sequence[Box | None]) -> bool:
    return all(max(box) <= _SLACK for box in boxes if box)


def _written(fields: Mapping[str, Any]) -> tuple[str, Box] | None:
    for name, form in _LISTS.items():
        if isinstance(given := fields.get(name), Mapping):
            return _nested(name, given)
        if given is not None:
            return form, _four(given.split(",") if isinstance(given, str) else given, repr(name), form)
    for names, form in _NUMBERS.items():
        if all(fields.get(name) is not None for name in names):
            return form, _four([fields[name] for name in names], ", ".join(names), form)
    for name, held in fields.items():
        if _looks_like_box(name, held):
            if isinstance(held, Mapping):
                return _nested(name, held)
            # The order cannot be guessed: some such lists begin with the top, and some with the centre.
            raise InputError(f"{name!r} looks like a box; name it xyxy or xywh, by the order of its numbers")
    for names in _NUMBERS:
        if len(missing := [name for name in names if fields.get(name) is None]) == 1:
            raise InputError(f"its box has no {missing[0]!r}")
    return None


def _nested(name: str, given: Mapping[Any, Any]) -> tuple[str, Box]:
    if found := _written({field_name(str(key)): value for key, value in given.items()}):
        return found
    raise InputError(f"{name!r} must have x, y, w and h, or left, top, right and bottom")


def _four(given: Any, what: str, form: str) -> Box:
    try:
        first, second, third, fourth = map(float, given)
        least = (first, second) if form == _CORNERS else (0, 0)
        if math.isfinite(first + second + third + fourth) and third >= least[0] and fourth >= least[1]:
            return first, second, third, fourth
    except (TypeError, ValueError, OverflowError):
        pass
    parts = "left, top, right and bottom" if form == _CORNERS else "a place and a size"
    raise InputError(f"{what} must be four numbers: {parts}; not {' '.join(repr(given)[:60].split())}")


def _form_of(boxes: list[Box], size: Size | None) -> str:
    """Infer whether boxes end with a width and height, as in COCO, or with a corner."""
    if any(third < left or fourth < top for left, top, third, fourth in boxes):
        return _SIZED
    width, height = (1, 1) if _are_shares(boxes) else size or (math.inf, math.inf)
    if any(
        left + third > _SLACK * width or top + fourth > _SLACK * height for left, top, third, fourth in boxes
    ):
        return _CORNERS
    raise InputError(
        "its boxes may end with their right and bottom, or with their width and height; "
        "name the field xyxy or xywh"
    )


def _corners(form: str, numbers: Box) -> Box:
    left, top, third, fourth = numbers
    if form == _CENTRED:
        left, top = left - third / 2, top - fourth / 2
    return numbers if form == _CORNERS else (left, top, left + third, top + fourth)
