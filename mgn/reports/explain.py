"""One page that shows each stage of an answer."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from PIL import Image

from executor.closing import closed_scene
from executor.debug.trace import step_value
from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.io.images import ImageSource, read_image
from mgn.io.output import PathLike, atomic_path
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.perception.example import Example
from mgn.perception.sources import is_image
from mgn.reasoners.asking import examples_of
from mgn.reasoners.interface import Prediction, Reasoner, with_doubt
from mgn.reasoners.loading import load, model_for
from mgn.reports.graphs import draw_correspondence, draw_graph
from mgn.reports.pages import fill
from mgn.reports.scene_picture import draw_map, draw_on_image, is_placed
from parsers.graphs.scene_graph import scene_graph
from parsers.text.lexicon import check_question
from programs.errors import InputError, UnimplementedError
from programs.operations import OBJECT, SET

_MOST_ARROWS = 8


@dataclass(frozen=True)
class Explanation:
    """``html`` is a whole page, which loads nothing from elsewhere. A notebook shows it in a frame."""

    prediction: Prediction
    scene: Scene | None = field(repr=False)  # None if the model looked at the image itself
    html: str = field(repr=False)

    def save(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        with atomic_path(path, inputs) as draft:
            if draft.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"{path}: the page's name must end in .html")
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Explanation" sandbox="allow-scripts" srcdoc="{escape(self.html)}" '
            'style="width:100%;height:760px;border:0"></iframe>'
        )


def explain(
    source: Scene | ImageSource,
    question: str,
    model: Reasoner | None = None,
    image_index: int | None = None,
    parser: PathLike | None = None,
    device: str = DEFAULT_DEVICE,
) -> Explanation:
    """Answer a question about a scene, a scene file or an image, and show how.

    Args:
        model: any reasoner; by default the shipped one. Stages that it lacks get no panel. One that
            can ``weigh`` words and regions, as DEAL does, has those shown in place of the graphs.
    """
    check_question(question)
    model = load(model_for(None, source), device) if model is None else model
    (example,) = examples_of(model, source, [question], image_index, parser, device)
    scene, prediction = example.scene, model.predict([example])[0]
    if scene is not None:
        with suppress(SceneError):  # the prediction names the cause
            scene = closed_scene(scene, model.world)
    image = read_image(source) if not isinstance(source, Scene) and is_image(source) else None
    prediction = with_doubt(prediction, example)
    weights = model.weigh(example) if hasattr(model, "weigh") and prediction.answer is not None else None
    page = fill(
        "explain.html",
        question=question,
        words=_words(question, prediction),
        prediction=prediction,
        weights=weights,
        steps=[] if scene is None else _steps(prediction, scene),
        graphs=_graph_panels(model, question, scene, prediction) if scene and weights is None else None,
        **_picture(example, image, [] if weights is None else weights.region_weights.tolist()),
    )
    return Explanation(prediction, scene, str(page))


def _picture(example: Example, image: Image.Image | None, weights: list[float]) -> dict[str, Any]:
    """The picture of what the model was shown, its kind, and a name for each object or region in it."""
    scene = example.scene
    if scene is None:
        assert example.regions is not None and image is not None
        names = [f"region #{index}" for index in range(len(example.regions))]
        kind, picture = "regions", draw_on_image(image, names, example.regions.positions, weights)
    else:
        names = list(map(scene.describe, range(len(scene.objects))))
        if image is None:
            kind, picture = "map" if is_placed(scene) else "rows", draw_map(scene, weights)
        else:
            boxes = np.reshape([item.box or () for item in scene.objects], (-1, 4)) / (image.size * 2)
            kind, picture = "image", draw_on_image(image, names, boxes, weights)
    return {"picture": picture, "picture_kind": kind, "names": names}


def _words(question: str, prediction: Prediction) -> list[tuple[str, tuple[int, ...] | None]]:
    """The question in stretches, each with the objects that it refers to, if it does."""
    stretches: list[tuple[str, tuple[int, ...] | None]] = []
    done = 0
    for reference in sorted(prediction.references, key=lambda reference: reference.span):
        start, end = reference.span
        if start >= done:
            stretches += [(question[done:start], None), (question[start:end], reference.objects)]
            done = end
    return [*stretches, (question[done:], None)]


def _steps(prediction: Prediction, scene: Scene) -> list[dict[str, Any]]:
    """A step whose value is no set or object lights up the objects that it was worked out from."""
    if prediction.program is None:
        return []
    try:
        execution = prediction.execution or run(prediction.program, scene)
    except (SceneError, UnimplementedError):  # the prediction names the cause
        return []
    steps: list[dict[str, Any]] = []
    for index, (step, inputs) in enumerate(
        zip(prediction.program.steps, prediction.program.inputs, strict=True)
    ):
        if index < len(execution.values) and step.output in (SET, OBJECT):
            objects = execution.values[index] if step.output == SET else [execution.values[index]]
        elif index <= len(execution.values):
            objects = sorted({item for source in inputs for item in steps[source]["objects"]})
        else:
            objects = []
        value = step_value(execution.program, execution.scene, execution.values, index)
        failed = index == execution.failed_step
        steps.append(
            {"token": step.token, "inputs": inputs, "value": value, "objects": objects, "failed": failed}
        )
    return steps


def _graph_panels(model: Reasoner, question: str, scene: Scene, prediction: Prediction) -> dict[str, Any]:
    graph = scene_graph(scene)
    text = model.text_parser.parse(question) if hasattr(model, "text_parser") else None
    panels: dict[str, Any] = {"text_graph": None, "correspondence": None}
    relations = []
    if text is not None and text.nodes:
        by_span = {reference.span: reference.objects for reference in prediction.references}
        mentions = (text.nodes[index] for index in text.objects)
        meanings = {node.owner: by_span[node.span] for node in mentions if node.span in by_span}
        panels["text_graph"] = draw_graph(text, meanings)
        asked = {
            (edge.kind, edge.label, graph.objects[subject], graph.objects[reference])
            for edge in text.edges
            if edge.kind != "attribute"
            for subject in meanings.get(text.nodes[edge.source].owner, ())
            for reference in meanings.get(text.nodes[edge.target].owner, ())
        }
        relations = [edge for edge in graph.edges if (edge.kind, edge.label, *edge[:2]) in asked][
            :_MOST_ARROWS
        ]
        if hasattr(model, "match"):
            with suppress(InputError):  # how a model that was trained without a matcher says so
                plan = model.match(text, graph).plan[0, :, : len(graph.nodes)].tolist()
                panels["correspondence"] = draw_correspondence(plan, text, graph)
    return panels | {
        "scene_graph": draw_graph(graph, {index: (index,) for index in range(len(scene.objects))}, relations),
        "arrows": (len(relations), sum(edge.kind != "attribute" for edge in graph.edges)),
    }
