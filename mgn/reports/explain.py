"""The explanation page, which shows each stage of an answer as HTML."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from executor.closing import closed_scene, world_of
from executor.debug.consistency import consistent
from executor.debug.deciding import Decision, decision_of
from executor.debug.trace import step_value
from executor.interpreter import Execution, run
from executor.scene import HALF_ATTRIBUTES, LIKELY, Scene, SceneError
from mgn.captions.statements import judge
from mgn.captions.verdict import Verdict
from mgn.captions.witnesses import model_decision, with_found_names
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
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reports.explain_graphs import graph_panels
from mgn.reports.pages import fill, framed
from mgn.reports.scene_picture import draw_regions, draw_scene, with_names_only
from parsers.text.lexicon import check_question
from programs.errors import InputError, UnimplementedError
from programs.notation import ProgramLike, parse_program
from programs.operations import OBJECT, SET

if TYPE_CHECKING:
    from mgn.reasoners.deal.reasoner import Weights


@dataclass(frozen=True)
class Explanation:
    """An answer with a page that shows how it was reached. A notebook displays the page in a frame.

    ``html`` is a complete, self-contained page. ``objects`` are the indices of the objects that decided the
    answer, which the page highlights.
    """

    prediction: Prediction
    scene: Scene | None = field(repr=False)  # None if the model looked at the image itself
    html: str = field(repr=False)
    objects: tuple[int, ...] = ()

    def save(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        with atomic_path(path, inputs) as draft:
            if draft.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"{path}: the page's name must end in .html")
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return framed(self.html, "Explanation")


def explain(
    source: "SceneLike | ImageSource",
    question: str,
    model: Reasoner | None = None,
    image_index: int | str | None = None,
    parser: PathLike | None = None,
    device: str = DEFAULT_DEVICE,
) -> Explanation:
    """Answer a question about a scene in any form, a scene file or an image, and explain the answer.

    Args:
        model: any reasoner; by default the shipped one. Stages that it lacks get no panel. If it can
            ``weigh`` words and regions, as DEAL can, the weights are shown instead of the graphs.
    """
    check_question(question)
    model = load(None, device) if model is None else model
    (example,) = examples_of(model, source, [question], image_index, parser, device)
    return explain_example(model, example, image_of(source))


def image_of(source: "SceneLike | ImageSource") -> Image.Image | None:
    return read_image(source) if is_image(source) else None


def explain_example(model: Reasoner, example: Example, image: Image.Image | None) -> Explanation:
    """Build the page of `explain` for an example that already has its scene or regions."""
    scene, prediction = _closed(example, model), with_doubt(model.predict([example])[0], example)
    weights = model.weigh(example) if hasattr(model, "weigh") and prediction.answer is not None else None
    graphs = graph_panels(model, example.question, scene, prediction) if scene and weights is None else None
    return _page(model, example, image, scene, prediction, weights=weights, graphs=graphs)


def explain_caption(model: MGN, example: Example, image: Image.Image | None) -> Explanation:
    """Build the explanation page for a caption and its claims. The answer is "true" or "false"."""
    assert example.scene is not None
    verdict = judge(model, example.question, example.scene)
    # A caption of several sentences, or whose "the" fits several objects, has no one program to show.
    (asked,) = model.predict([example])
    prediction = replace(
        asked if asked.answer == ("yes" if verdict.truth else "no") else Prediction(None),
        answer=str(verdict.truth).lower(),
        confidence=max(verdict.probability, 1 - verdict.probability),
        unknown_words=verdict.unknown_words,
        corrections=verdict.corrections,
        warning=verdict.warning,
    )
    scene = _closed(example, model)
    return _page(model, example, image, scene, with_doubt(prediction, example), verdict=verdict)


def explain_program(
    model: Reasoner, example: Example, image: Image.Image | None, program: ProgramLike
) -> Explanation:
    """Build the explanation page for a user's program, which runs as the model's own programs do."""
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
    return _page(model, replace(example, question=str(parsed)), image, scene, prediction)


def preview(title: str, shown: Scene | Image.Image) -> str:
    """Build the page that shows a scene, or an unparsed picture, before any question is asked."""
    if isinstance(shown, Scene):
        return str(fill("preview.html", title=title, picture=draw_scene(shown), objects=_objects(shown)))
    return str(fill("preview.html", title=title, picture=draw_regions(shown, np.zeros((0, 4))), objects=None))


def _closed(example: Example, model: Reasoner) -> Scene | None:
    if example.scene is not None:
        with suppress(SceneError):  # the prediction names the cause
            return closed_scene(example.scene, world_of(example.scene, worlds_of(model)))
    return example.scene


def _page(
    model: Reasoner,
    example: Example,
    image: Image.Image | None,
    scene: Scene | None,
    prediction: Prediction,
    *,
    weights: "Weights | None" = None,
    graphs: dict[str, Any] | None = None,
    verdict: Verdict | None = None,
) -> Explanation:
    execution = None if scene is None else _execution(prediction, scene)
    decision = _decision(model, prediction, execution, verdict)
    region_weights = [] if weights is None else weights.region_weights.tolist()
    if scene is None:
        assert example.regions is not None and image is not None
        picture = draw_regions(image, example.regions.positions, region_weights)
    else:
        scene = with_found_names(scene, execution, decision.all_objects) if execution else scene
        picture = draw_scene(scene, image, decision, region_weights)
    page = fill(
        "explain.html",
        title=example.question,
        words=_words(example.question, prediction),
        prediction=prediction,
        verdict=verdict,
        decision=decision,
        picture=picture,
        steps=_steps(execution, scene) if execution and scene else [],
        weights=weights,
        graphs=graphs,
        objects=_objects(scene) if scene and not (weights or graphs) else None,
    )
    return Explanation(prediction, scene, str(page), decision.all_objects)


def _execution(prediction: Prediction, scene: Scene) -> Execution | None:
    if prediction.program is None:
        return None
    try:
        return prediction.execution or run(prediction.program, scene)
    except (SceneError, UnimplementedError):  # the prediction names the cause
        return None


def _decision(
    model: Reasoner, prediction: Prediction, execution: Execution | None, verdict: Verdict | None
) -> Decision:
    """Find the objects that decided the answer. A false caption is decided by its false claims alone."""
    if verdict is not None:
        objects = {item for claim in verdict.claims if claim.truth == verdict.truth for item in claim.objects}
        return Decision(tuple(sorted(objects)))
    if execution is None or prediction.answer is None:
        return Decision()
    if isinstance(model, MGN):
        return model_decision(model.network.matcher, execution, model.network.prepare(execution.scene))
    return decision_of(execution)


def _objects(scene: Scene) -> list[dict[str, Any]]:
    """Return a row for each object, with its name, its other labels and its outgoing relations."""
    named = with_names_only(scene)
    rows: dict[int, dict[str, Any]] = {}
    for index, item in enumerate(scene.objects[: getattr(scene, "distinct", None)]):
        if index != scene.setting:
            said = {label.value for label in named.objects[index].holding}
            own = [one.value for one in item.holding if one.attribute not in HALF_ATTRIBUTES]
            labels = [word for word in own if word not in said]
            rows[index] = {"index": index, "name": named.describe(index), "labels": labels, "relations": []}
    for edge in scene.edges:
        if edge.probability > LIKELY and edge.subject in rows:
            rows[edge.subject]["relations"].append((edge.label, named.describe(edge.reference)))
    return list(rows.values())


def _words(question: str, prediction: Prediction) -> list[tuple[str, tuple[int, ...] | None]]:
    """Split the question into spans, each with the objects that it refers to, or None."""
    stretches: list[tuple[str, tuple[int, ...] | None]] = []
    done = 0
    for reference in sorted(prediction.references, key=lambda reference: reference.span):
        start, end = reference.span
        if start >= done:
            stretches += [(question[done:start], None), (question[start:end], reference.objects)]
            done = end
    return [*stretches, (question[done:], None)]


def _steps(execution: Execution, scene: Scene) -> list[dict[str, Any]]:
    """Describe each step. One that returns no set or object highlights the objects of its inputs."""
    execution, named = consistent(execution), with_names_only(scene)
    program, values = execution.program, execution.values
    steps: list[dict[str, Any]] = []
    for index, (step, inputs) in enumerate(zip(program.steps, program.inputs, strict=True)):
        if index < len(values) and step.output in (SET, OBJECT):
            objects = values[index] if step.output == SET else [values[index]]
        elif index <= len(values):
            objects = sorted({item for source in inputs for item in steps[source]["objects"]})
        else:
            objects = []
        value = step_value(program, named, values, index, getattr(execution, "chances", ()))
        state = "ran" if index < len(values) else "failed" if index == len(values) else "skipped"
        steps.append(
            {"token": step.token, "inputs": inputs, "value": value, "objects": objects, "state": state}
        )
    return steps
