"""One page that shows each stage of an answer."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from executor.closing import closed_scene, world_of
from executor.debug.trace import step_value
from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.datasets.given_scenes import SceneLike
from mgn.io.images import ImageSource, read_image
from mgn.io.output import PathLike, atomic_path
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.perception.example import Example
from mgn.perception.photographs.scenes import PhotoScene
from mgn.perception.sources import is_image
from mgn.reasoners.asking import examples_of
from mgn.reasoners.interface import Prediction, Reasoner, with_doubt, worlds_of
from mgn.reasoners.loading import load
from mgn.reports.explain_graphs import graph_panels
from mgn.reports.pages import fill
from mgn.reports.scene_picture import draw_boxes, draw_map, draw_on_image, is_placed
from parsers.text.lexicon import check_question
from programs.errors import InputError, UnimplementedError
from programs.notation import ProgramLike, parse_program
from programs.operations import OBJECT, SET

if TYPE_CHECKING:
    from mgn.reasoners.deal.reasoner import Weights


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
    source: "SceneLike | ImageSource",
    question: str,
    model: Reasoner | None = None,
    image_index: int | None = None,
    parser: PathLike | None = None,
    device: str = DEFAULT_DEVICE,
) -> Explanation:
    """Answer a question about a scene in any form, a scene file or an image, and show how.

    Args:
        model: any reasoner; by default the shipped one. Stages that it lacks get no panel. One that
            can ``weigh`` words and regions, as DEAL does, has those shown in place of the graphs.
    """
    check_question(question)
    model = load(None, device) if model is None else model
    (example,) = examples_of(model, source, [question], image_index, parser, device)
    return explain_example(model, example, image_of(source))


def image_of(source: "SceneLike | ImageSource") -> Image.Image | None:
    return read_image(source) if is_image(source) else None


def explain_example(
    model: Reasoner, example: Example, image: Image.Image | None, prediction: Prediction | None = None
) -> Explanation:
    """`explain`, once the model has looked at the source, and perhaps answered."""
    scene, prediction = (
        _closed(example, model),
        with_doubt(prediction or model.predict([example])[0], example),
    )
    weights = model.weigh(example) if hasattr(model, "weigh") and prediction.answer is not None else None
    graphs = graph_panels(model, example.question, scene, prediction) if scene and weights is None else None
    return _page(example, image, scene, prediction, weights, graphs)


def explain_program(
    model: Reasoner, example: Example, image: Image.Image | None, program: ProgramLike
) -> Explanation:
    """The same page for a program of one's own, which runs as the model's own programs do."""
    scene = _closed(example, model)
    if scene is None:
        raise InputError("this model finds regions, and no scene for a program to run on; choose another")
    parsed = parse_program(program, world_of(scene, worlds_of(model)))
    if isinstance(scene, PhotoScene):
        scene = replace(scene, question=example.question)
    execution = model.run(parsed, scene) if hasattr(model, "run") else run(parsed, scene)
    prediction = with_doubt(
        Prediction(execution.answer, parsed, execution.error, execution=execution), example
    )
    return _page(replace(example, question=str(parsed)), image, scene, prediction, None, None)


def _closed(example: Example, model: Reasoner) -> Scene | None:
    if example.scene is not None:
        with suppress(SceneError):  # the prediction names the cause
            return closed_scene(example.scene, world_of(example.scene, worlds_of(model)))
    return example.scene


def _page(
    example: Example,
    image: Image.Image | None,
    scene: Scene | None,
    prediction: Prediction,
    weights: "Weights | None",
    graphs: dict[str, Any] | None,
) -> Explanation:
    steps = [] if scene is None else _steps(prediction, scene)
    page = fill(
        "explain.html",
        question=example.question,
        words=_words(example.question, prediction),
        prediction=prediction,
        weights=weights,
        steps=steps,
        about=steps[-1]["objects"] if steps and prediction.answer is not None else [],
        graphs=graphs,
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
        if image is None and not is_placed(scene) and names and all(item.box for item in scene.objects):
            kind, picture = "boxes", draw_boxes(scene, weights)
        elif image is None:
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
        if index < len(execution.values):
            state = "ran"
        else:
            state = "failed" if index == execution.failed_step else "skipped"
        steps.append(
            {"token": step.token, "inputs": inputs, "value": value, "objects": objects, "state": state}
        )
    return steps
