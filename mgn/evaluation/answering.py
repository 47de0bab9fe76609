"""Run a reasoner over many questions, a few thousand at a time."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from executor.closing import common_world
from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.datasets.given_scenes import ScenesLike, as_scenes
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.io.image_names import best_placed, folders_of, image_key
from mgn.io.output import PathLike
from mgn.perception.example import Example
from mgn.perception.pipeline import Perception, perception_of
from mgn.perception.scene_parser import ParserLike
from mgn.reasoners.interface import Prediction, Reasoner, check_reasoner, worlds_of
from programs.errors import InputError, UnimplementedError
from programs.world import World

if TYPE_CHECKING:
    from mgn.datasets.region_store import RegionStore

CHUNK = 2048
_PICTURES = 512  # the chunk size when answering from images; a photograph's scene takes a megabyte
_PAIRING_SAMPLE = 500


@dataclass(frozen=True, slots=True)
class Answered:
    """A question with its prediction.

    ``example`` is the reasoner's input. It is None for predictions that come from another system.
    """

    question: Question
    prediction: Prediction
    example: Example | None = None

    @property
    def credit(self) -> float:
        return self.question.credit(self.prediction.answer)

    @property
    def right(self) -> bool:
        return self.credit > 0


def predict(
    reasoner: Reasoner,
    /,
    questions: Iterable[Question],
    scenes: "ScenesLike | None" = None,
    images: PathLike | None = None,
    *,
    regions: "RegionStore | None" = None,
    parser: ParserLike = None,
) -> Iterator[Answered]:
    """Answer questions in order, and yield each with its prediction, which holds an answer or an error.

    The reasoner sees ``regions`` if they are given, or else ``images``, or else ``scenes``.

    Args:
        scenes: a `Scenes`; a list of scenes in any form, or a mapping to them from image indices or names;
            or the one scene that all questions are about.
        parser: the image parser, as a `SceneParser`, a model folder or a model name.
    """
    check_reasoner(reasoner)
    folder = None if images is None else ImageFolder(images)
    scenes = None if scenes is None else as_scenes(scenes, worlds_of(reasoner))
    perception = perception_for(reasoner, parser, scenes)
    if perception.detector and regions is not None:
        regions.check_detector(perception.detector.name)
    for chunk in chunks(questions, min(CHUNK, _PICTURES) if folder else None):
        if regions is not None:
            examples = [Example(q.question, regions=regions.for_question(q)) for q in chunk]
        elif folder:
            examples = perception.prepare([Example(q.question, image=folder.for_question(q)) for q in chunk])
        elif scenes is not None:
            examples = [Example(q.question, scenes.for_question(q)) for q in chunk]
        else:
            raise InputError("answering needs scenes, images or regions")
        readable = [example for example in examples if not perception.failure(example)]
        given = iter(predictions_of(reasoner, readable))
        for question, example in zip(chunk, examples, strict=True):
            cause = perception.failure(example)
            yield Answered(question, Prediction(None, error=cause) if cause else next(given), example)


def worlds_for(scenes: Scenes | None, worlds: Sequence[World]) -> Sequence[World]:
    """Narrow ``worlds`` to the one that the scenes belong to. Without scenes, return them all."""
    return [common_world(scenes.values(), worlds)] if scenes else worlds


def perception_for(reasoner: Reasoner, parser: ParserLike, scenes: Scenes | None) -> Perception:
    """Choose how to read images. Gold ``scenes`` show whether they are CLEVR renders or photographs."""
    worlds = worlds_for(scenes, worlds_of(reasoner))
    return perception_of(reasoner, worlds, parser, getattr(reasoner, "device", "cpu"))


def predictions_of(reasoner: Reasoner, examples: list[Example]) -> list[Prediction]:
    predictions = reasoner.predict(examples) if examples else []
    if len(predictions) != len(examples):
        raise ValueError(f"the reasoner gave {len(predictions)} predictions for {len(examples)} examples")
    return predictions


def chunks(questions: Iterable[Question], size: int | None = None) -> Iterator[list[Question]]:
    remaining = iter(questions)
    while chunk := list(islice(remaining, size or CHUNK)):
        yield chunk


class ImageJoins:
    """Detects different image names, such as day/1.png and night/1.png, that resolve to one image."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}

    def add(self, question: Question, found: Hashable, source: PathLike) -> None:
        name = question.image_filename or ""
        if (earlier := self._names.get(found)) == name or not folders_of(name):
            return
        if earlier and not best_placed(name, [earlier]):
            raise InputError(
                f"{source}: has one image for both {earlier} and {name}; give it the questions' folders"
            )
        self._names[found] = name


def check_pairing(
    questions: Iterable[Question],
    scenes: Scenes | None,
    images: PathLike | None = None,
    regions: "RegionStore | None" = None,
) -> int:
    """Check before a long run that every question has its scene or image, and return their number.

    Names and indices can agree by chance, since h5 files have no split and generated data is named like
    CLEVR's. So most stored programs that have an answer must also run on their scenes.
    """
    folder = None if images is None else ImageFolder(images)
    count = tried = failed = 0
    joins = ImageJoins()
    for question in questions:
        count += 1
        if folder:
            joins.add(question, folder.for_question(question), folder.folder)
        if regions is not None:
            regions.for_question(question)
            joins.add(question, image_key(question.image_filename or ""), regions.folder)
        if scenes is None:
            continue
        scene = scenes.for_question(question)
        joins.add(question, id(scene), scenes.source)
        if question.program and question.answer and tried < _PAIRING_SAMPLE and not _may_be_misread(scene):
            tried += 1
            try:
                failed += run(question.program, scene).answer is None
            except UnimplementedError:
                tried -= 1
            except SceneError as error:
                raise SceneError(f"{scenes.source}: {question.label}: {error}") from None
    if scenes is not None:
        refuse_if_most_fail(scenes, failed, tried)
    return count


def refuse_if_most_fail(scenes: Scenes, failed: int, tried: int) -> None:
    """Reject the scenes if most programs fail. ``tried`` counts those that are stored with an answer."""
    if failed > max(4, tried // 2):
        raise InputError(
            f"{scenes.source}: these are not the questions' scenes: {failed} of {tried} stored programs "
            "ask about objects that they lack; is it another split's file?"
        )


def _may_be_misread(scene: Scene) -> bool:
    """Return whether a scene may have parser errors, which should be scored rather than rejected.

    NS-VQA's parsed scenes are not exempt, because they have no image name that confirms the pairing.
    """
    return scene.parsed and scene.image_filename is not None
