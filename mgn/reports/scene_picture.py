"""A scene as a drawing: its objects on their image, at their boxes, on a map or as a graph."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageColor

from executor.debug.deciding import Decision, has_candidates
from executor.scene import LIKELY, Scene, SceneObject
from mgn.datasets.gqa.scenes import SIDES
from mgn.reports.arrows import Arrow, draw_arrows
from mgn.reports.labels import LETTER, place_labels
from mgn.reports.pages import fill
from programs.operations import DIRECTIONS

WIDTH, HEIGHT = 480, 320
_MARGIN = 36
_PAINTS = {"brown": "saddlebrown"}  # the brown of CSS looks red
_SHAPES = ("cube", "sphere", "cylinder")  # these can be drawn, and so need no name
_COLUMNS, _ROW, _NODE_HEIGHT = 4, 72, 22  # of the grid for objects that have no box
_LONGEST_NAME = 13
_MOST_LAID_OUT = 100  # more objects than this fill the grid in their own order
_MOST_SHOWN_ARROWS, _MOST_ARROWS = 24, 400
_NO_DECISION = Decision()

Box = Sequence[float]  # left, top, right and bottom


class SceneDrawing(NamedTuple):
    """An SVG drawing of a scene or of regions, with its caption."""

    svg: Markup
    caption: str
    names: list[str]  # of each object or region


@dataclass
class _Mark:
    """One object or region in a drawing.

    Args:
        is_node: it is drawn as a graph node, with its label inside a box that is not its real position.
        is_faint: it is shown only on hover, or if it decided the answer.
        item: on a map, the object whose shape and colour are drawn.
    """

    index: int
    name: str
    label: str
    box: Box
    is_node: bool = False
    is_faint: bool = False
    item: SceneObject | None = None
    weight: float | None = None

    @property
    def paint(self) -> str:
        color = self.item.attributes.get("color", "") if self.item else ""
        return _PAINTS.get(color, color if color in ImageColor.colormap else "silver")


def with_names_only(scene: Scene) -> Scene:
    """Return a copy of the scene whose named objects are described by their name alone: "#3 cat"."""
    names = [None if item.is_setting else item.value_of("name") for item in scene.objects]
    objects = (
        SceneObject({"name": name}, labels=()) if name else item
        for name, item in zip(names, scene.objects, strict=True)
    )
    return replace(scene, objects=tuple(objects))


def draw_regions(image: Image.Image, boxes: np.ndarray, weights: Sequence[float] = ()) -> SceneDrawing:
    """Draw ``boxes`` [regions, 4] on the image. They are (left, top, right, bottom), from 0 to 1."""
    height = round(image.height * WIDTH / image.width)
    marks = [
        _Mark(index, f"region #{index}", f"#{index}", box)
        for index, box in enumerate((boxes * (WIDTH, height, WIDTH, height)).tolist())
    ]
    svg = _draw(marks, height, image=image, weights=weights)
    return SceneDrawing(
        svg, "The regions that the model's detector found." * bool(marks), [m.name for m in marks]
    )


def draw_scene(
    scene: Scene,
    image: Image.Image | None = None,
    decision: Decision = _NO_DECISION,
    weights: Sequence[float] = (),
) -> SceneDrawing:
    """Draw a scene in the best layout that its data allows. `Scene.setting` appears only in the caption."""
    marks = [
        _Mark(index, scene.describe(index), _label(index, item), item.box or ())
        for index, item in enumerate(scene.objects)
        if index != scene.setting
    ]
    has_boxes = any(mark.box for mark in marks)
    is_placed = {"right", "front"} <= scene.directions.keys() and all(one.position for one in scene.objects)
    if image is not None:
        height, caption = _put_on_image(marks, image), "The objects that the image parser found."
        if has_candidates(scene):
            shown = 0 if decision.objects else getattr(scene, "distinct", len(marks))
            for mark in marks[shown:]:
                mark.is_faint = True
            caption += " Point at a step to see the other candidates." * bool(decision.objects)
    elif is_placed:
        height = _put_on_map(marks, scene, _ground_positions(scene))
        caption = "From above, with the front at the bottom. A white spot marks metal."
    elif not has_boxes and all(item.attributes.get("shape") in _SHAPES for item in scene.objects):
        height = _put_on_map(marks, scene, _rows(len(marks)))
        caption = "The scene gives no layout, so its objects stand in rows."
    else:
        height = _put_at_boxes([mark for mark in marks if mark.box]) if has_boxes else 0
        height = _put_on_grid([mark for mark in marks if not mark.box], scene, top=height)
        caption = "Each object is at its box." if has_boxes else "The scene gives no boxes."
        caption += " An arrow leads from the subject of a relation to its object."
    relations = {} if has_candidates(scene) else _relations(scene, has_boxes or not scene.is_open)
    if len(relations) > _MOST_SHOWN_ARROWS:
        caption += f" There are {len(relations):,} arrows, so point at an object to see its own."
    if scene.setting is not None:
        setting = scene.objects[scene.setting]
        caption += f" The setting is {', '.join(label.value for label in setting.labels or ()) or setting}."
    svg = _draw(marks, height, image, weights, decision, relations)
    return SceneDrawing(svg, caption, list(map(with_names_only(scene).describe, range(len(scene.objects)))))


def _label(index: int, item: SceneObject) -> str:
    shape = item.attributes.get("shape")
    name = item.value_of("name") or ("" if shape in _SHAPES else shape or str(item))
    return f"#{index} {name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + '…'}".strip()


def _relations(scene: Scene, shows_sides: bool) -> dict[tuple[int, int], list[str]]:
    """Map each (subject, reference) to its labels, without directions if the layout ``shows_sides``."""
    labels = defaultdict(list)
    for edge in scene.edges_that(lambda label: not (shows_sides and label in (*SIDES, *DIRECTIONS))):
        if edge.probability > LIKELY and scene.setting not in (edge.subject, edge.reference):
            labels[edge.subject, edge.reference].append(edge.label)
    return labels


def _put_on_image(marks: list[_Mark], image: Image.Image) -> int:
    """Like the other ``_put`` functions, set the marks' boxes and return the drawing's height."""
    for mark in marks:
        mark.box = [side * WIDTH / image.width for side in mark.box]
    return round(image.height * WIDTH / image.width)


def _put_at_boxes(marks: list[_Mark]) -> int:
    boxes = np.array([mark.box for mark in marks], float)
    corner = boxes[:, :2].min(0).clip(max=0)
    size = (boxes[:, 2:].max(0) - corner).clip(min=1e-9)
    height = int(np.clip(WIDTH * size[1] / size[0], HEIGHT / 2, 2 * HEIGHT))
    scale = np.array([WIDTH - 8, height - 8]) / size  # which leaves room for a thick frame
    for mark, box in zip(marks, 4 + (boxes - np.tile(corner, 2)) * np.tile(scale, 2), strict=True):
        mark.box = box.tolist()
    return height


def _put_on_grid(marks: list[_Mark], scene: Scene, top: int) -> int:
    """Give each object its own grid cell, so that no name is hidden, with related objects close together."""
    import networkx as nx
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    count = len(marks)
    rows = math.ceil(count / _COLUMNS) if top or count > _MOST_LAID_OUT else math.ceil(count / 2) + 1
    columns = (np.arange(_COLUMNS) + 0.5) * WIDTH / _COLUMNS
    cells = np.array([(x, top + (row + 0.5) * _ROW) for row in range(rows) for x in columns])
    if 1 < count <= _MOST_LAID_OUT:
        graph = nx.Graph(list(_relations(scene, False)))
        graph.add_nodes_from(mark.index for mark in marks)
        places = nx.spring_layout(graph, seed=0)
        points = np.array([places[mark.index] for mark in marks])
        points = cells[0] + (points - points.min(0)) / np.ptp(points, axis=0).clip(min=1e-9) * (
            cells[-1] - cells[0]
        )
        cells = cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
    for mark, (x, y) in zip(marks, cells.tolist(), strict=False):
        half = min(LETTER * len(mark.label) + 12, WIDTH / _COLUMNS - 4) / 2
        mark.box, mark.is_node = (x - half, y - _NODE_HEIGHT / 2, x + half, y + _NODE_HEIGHT / 2), True
    return top + rows * _ROW


def _ground_positions(scene: Scene) -> np.ndarray:
    """Return the objects' positions seen from above, with the front at the bottom, [objects, 2]."""
    axes = np.array([scene.directions["right"], scene.directions["front"]])
    return np.array([item.position for item in scene.objects]).reshape(-1, 3) @ axes.T


def _rows(count: int) -> np.ndarray:
    across = math.ceil(math.sqrt(1.5 * count))
    return np.array([divmod(index, across)[::-1] for index in range(count)], float).reshape(-1, 2)


def _put_on_map(marks: list[_Mark], scene: Scene, points: np.ndarray) -> int:
    if marks:
        points -= (points.min(0) + points.max(0)) / 2
        room = np.array([WIDTH / 2, HEIGHT / 2]) - _MARGIN
        points *= min(80, *(room / np.abs(points).max(0).clip(min=1e-9)))
    for mark, (x, y) in zip(marks, (points + np.array([WIDTH, HEIGHT]) / 2).tolist(), strict=True):
        mark.item = scene.objects[mark.index]
        radius = 11 if mark.item.attributes.get("size") == "small" else 19
        mark.box = x - radius, y - radius, x + radius, y + radius
    return HEIGHT


def _draw(
    marks: list[_Mark],
    height: int,
    image: Image.Image | None = None,
    weights: Sequence[float] = (),
    decision: Decision = _NO_DECISION,
    relations: dict[tuple[int, int], list[str]] | None = None,
) -> Markup:
    deciding = set(decision.all_objects)
    for mark in marks:
        mark.box = [round(side, 1) for side in mark.box]
        mark.is_faint &= mark.index not in deciding
        if mark.index < len(weights):
            mark.weight = weights[mark.index] / (max(weights) or 1)
            mark.label += f" {weights[mark.index]:.0%}"
    marks = sorted(marks, key=_drawing_order)
    labelled = [mark for mark in marks if not (mark.is_faint or mark.is_node)]
    labels = place_labels([mark.box for mark in labelled], [mark.label for mark in labelled], WIDTH, height)
    return fill(
        "scene.html",
        width=WIDTH,
        height=height,
        jpeg=image and _jpeg(image),
        marks=marks,
        labels={mark.index: box for mark, box in zip(labelled, labels, strict=True)},
        decision=decision,
        arrows=_arrows(marks, labels, relations or {}, deciding, height),
    )


def _drawing_order(mark: _Mark) -> float:
    """Sort the largest boxes first, so that a box inside another can still be hovered over."""
    left, top, right, bottom = mark.box
    return 0 if mark.item or mark.is_node else -(right - left) * (bottom - top)


def _arrows(
    marks: list[_Mark],
    labels: Sequence[Box],
    relations: dict[tuple[int, int], list[str]],
    deciding: set[int],
    height: int,
) -> list[Arrow]:
    """Lay out the arrows, those between deciding objects first. In a crowded scene the rest are faint."""
    pairs = sorted(relations, key=lambda pair: not deciding.issuperset(pair))[:_MOST_ARROWS]
    is_crowded = len(pairs) > _MOST_SHOWN_ARROWS
    return draw_arrows(
        {pair: ", ".join(dict.fromkeys(relations[pair])) for pair in pairs},
        boxes={mark.index: mark.box for mark in marks},
        nodes={mark.index for mark in marks if mark.is_node},
        faint={pair for pair in pairs if is_crowded and not deciding.issuperset(pair)},
        taken=labels,
        size=(WIDTH, height),
    )


def _jpeg(image: Image.Image) -> str:
    shown, stream = image.copy(), io.BytesIO()
    shown.thumbnail((2 * WIDTH, 2 * WIDTH))
    shown.save(stream, "JPEG", quality=92)
    return base64.b64encode(stream.getvalue()).decode()
