"""Objects or regions, marked on their image or drawn on a map. Each may be shown with a weight."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageColor

from executor.scene import Scene
from mgn.reports.labels import place_labels
from mgn.reports.pages import fill

WIDTH, HEIGHT = 480, 320
_MARGIN = 36
_PAINTS = {"brown": "saddlebrown"}  # the brown of CSS looks red


def draw_on_image(
    image: Image.Image, names: Sequence[str], boxes: np.ndarray, weights: Sequence[float] = ()
) -> Markup:
    """``boxes`` is [names, 4]: left, top, right and bottom, as shares of the image."""
    height = round(image.height * WIDTH / image.width)
    shown, stream = image.copy(), io.BytesIO()
    shown.thumbnail((2 * WIDTH, 2 * WIDTH))
    shown.save(stream, "JPEG", quality=92)
    jpeg = base64.b64encode(stream.getvalue()).decode()
    return _draw_boxes(names, boxes, height, weights, jpeg)


def draw_boxes(scene: Scene, weights: Sequence[float] = ()) -> Markup:
    """A scene graph's boxes, where they lie in a picture that we do not have."""
    boxes = np.array([item.box for item in scene.objects], float)
    corner = boxes[:, :2].min(0).clip(max=0)
    size = (boxes[:, 2:].max(0) - corner).clip(min=1e-9)
    height = int(np.clip(WIDTH * size[1] / size[0], HEIGHT / 2, 2 * HEIGHT))
    names = list(map(scene.describe, range(len(boxes))))
    return _draw_boxes(names, (boxes - np.tile(corner, 2)) / np.tile(size, 2), height, weights, None)


def _draw_boxes(
    names: Sequence[str], boxes: np.ndarray, height: int, weights: Sequence[float], jpeg: str | None
) -> Markup:
    # The largest go first, so that a box within another can still be pointed at.
    order = np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable").tolist()
    sides = (boxes * (WIDTH, height, WIDTH, height)).round(1).tolist()
    marks = [{"index": index, "name": names[index], "box": sides[index]} for index in order]
    return _filled(marks, height, weights, jpeg)


def _filled(marks: list[dict[str, Any]], height: int, weights: Sequence[float], jpeg: str | None) -> Markup:
    for mark in marks:
        index = mark["index"]
        mark["weight"] = weights[index] / (max(weights) or 1) if index < len(weights) else None
        mark["label"] = f"#{index}" + (f" {weights[index]:.0%}" if index < len(weights) else "")
    places = place_labels([mark["box"] for mark in marks], [mark["label"] for mark in marks], WIDTH, height)
    return fill("scene.html", width=WIDTH, height=height, jpeg=jpeg, marks=zip(marks, places, strict=True))


def is_placed(scene: Scene) -> bool:
    return {"right", "front"} <= scene.directions.keys() and all(item.position for item in scene.objects)


def draw_map(scene: Scene, weights: Sequence[float] = ()) -> Markup:
    """From above, with the front at the bottom. Objects without positions stand in rows."""
    count = len(scene.objects)
    if is_placed(scene):
        axes = np.array([scene.directions["right"], scene.directions["front"]])
        points = np.array([item.position for item in scene.objects]).reshape(-1, 3) @ axes.T
    else:
        across = math.ceil(math.sqrt(1.5 * count))
        points = np.array([divmod(index, across)[::-1] for index in range(count)], float).reshape(-1, 2)
    if count:
        points -= (points.min(0) + points.max(0)) / 2
        room = np.array([WIDTH / 2, HEIGHT / 2]) - _MARGIN
        points *= min(80, *(room / np.abs(points).max(0).clip(min=1e-9)))
    marks = []
    for index, (item, (x, y)) in enumerate(
        zip(scene.objects, points + np.array([WIDTH, HEIGHT]) / 2, strict=True)
    ):
        radius, color = 11 if item.attributes.get("size") == "small" else 19, item.attributes.get("color", "")
        marks.append(
            {
                "index": index,
                "name": scene.describe(index),
                "box": [round(side, 1) for side in (x - radius, y - radius, x + radius, y + radius)],
                "color": _PAINTS.get(color, color if color in ImageColor.colormap else "silver"),
                "shape": item.attributes.get("shape"),
                "shiny": item.attributes.get("material") == "metal",
            }
        )
    return _filled(marks, HEIGHT, weights, None)
