"""Score a reasoner, or another system's predictions, against stored answers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING

from tqdm import tqdm

from executor.scene import Scene
from mgn.datasets.given_scenes import ScenesLike, as_scenes
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.worlds import as_worlds
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import Answered, check_pairing, perception_for, predict, worlds_for
from mgn.evaluation.grounding import grounding_accuracy
from mgn.evaluation.mistakes import Cause, Mistake, find_cause
from mgn.io.image_names import image_key
from mgn.io.output import PathLike
from mgn.perception.example import Example
from mgn.perception.image_parser import PHOTO_PARSER
from mgn.perception.scene_parser import ParserLike, open_parser
from mgn.reasoners.interface import Prediction, Reasoner, check_reasoner, worlds_of
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.operations import INTEGER
from programs.program import Program
from programs.world import World

if TYPE_CHECKING:
    from mgn.datasets.region_store import RegionStore
    from mgn.evaluation.parsing import ParserScore

TRAINED_ON, NOT_TRAINED_ON, UNBALANCED = "on training images", "on other images", "not balanced"
_KEPT_SHARES = (1.0, 0.99, 0.95, 0.9, 0.8, 0.5)
_LENGTH_STEP = 5


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`: the overall accuracy, its breakdowns, and the mistakes.

    An unanswered question counts as wrong everywhere. Mistakes are the answers that score zero.

    Args:
        source: the input that was used: gold scenes, parsed scenes, pixels, regions, or predictions.
        dataset: GQA, GQA-SGL or VQAv2, if the questions are scored by that dataset's rules.
        generated: how many of the questions mgn generated.
        programs: how often the predicted program equals the stored one, step for step.
        programs_in_any_order: the same, ignoring the order of the inputs of union, intersect and equal.
        by_confidence: for each threshold, the accuracy of the answers with at least that confidence.
        parser: the image parser's score, given both images and gold scenes.
        zero_shot: false if the reasoner declares that it is not zero-shot, as a fine-tuned model does.
        grounding: for each kind of mention, how often Φ finds its object; see `grounding_accuracy`.
        parts: the accuracy on GQA's binary and open questions; on training images and on others; and on
            unbalanced questions, which no other figure counts, as in GQA's own script.
    """

    accuracy: Accuracy
    source: str
    generated: int
    unanswered: int
    by_type: dict[str, Accuracy]
    by_family: dict[str, Accuracy]
    by_length: dict[str, Accuracy]
    programs: Accuracy | None
    programs_in_any_order: Accuracy | None
    by_confidence: dict[float, Accuracy]
    mistakes: list[Mistake]
    parser: "ParserScore | None" = None
    zero_shot: bool = True
    dataset: str | None = None
    grounding: dict[str, Accuracy] = field(default_factory=dict)
    parts: dict[str, Accuracy] = field(default_factory=dict)

    @property
    def causes(self) -> dict[Cause, int]:
        return dict(Counter(mistake.cause for mistake in self.mistakes).most_common())


def evaluate(
    system: Reasoner | Sequence[Prediction],
    /,
    questions: Sequence[Question],
    scenes: "ScenesLike | None" = None,
    images: PathLike | None = None,
    *,
    regions: "RegionStore | None" = None,
    world: World | None = None,
    progress: bool = False,
    parser: ParserLike = None,
    trained_on: Container[str] = (),
) -> Evaluation:
    """Score a reasoner, or a list of one prediction per question, against the questions' answers.

    With ``images`` the reasoner answers from pixels, and ``scenes`` serve to score the parser and to tell a
    wrong scene from a wrong program. Stored ``regions`` take the place of images. For ``parser`` and the
    forms of ``scenes``, see `predict`. ``world`` applies to a list of predictions, and defaults to that of
    the scenes. Accuracy is also reported separately for the images whose ids are in ``trained_on``.
    """
    check_reasoner(system)
    if not questions:
        raise InputError("there are no questions to score")
    if unlabelled := [question for question in questions if question.answer is None]:
        lacking = unlabelled[0].origin and unlabelled[0].origin.dataset == "VQAv2"
        raise InputError(
            f"{len(unlabelled)} of {len(questions)} questions have no answer to score against, "
            f"the first being {unlabelled[0].label}; `mgn predict` needs none"
            + (", and --annotations names VQAv2's" if lacking else "")
        )
    worlds = as_worlds(world) if isinstance(system, Sequence) else worlds_of(system)
    scenes = None if scenes is None else as_scenes(scenes, worlds)
    world = worlds_for(scenes, worlds)[0]
    check_pairing(questions, scenes, images, regions)
    given = [None if scenes is None else scenes.for_question(question) for question in questions]
    gold = [scene if scene and not scene.parsed else None for scene in given]
    if isinstance(system, Sequence):
        if len(system) != len(questions):
            raise InputError(f"there are {len(system)} predictions for {len(questions)} questions")
        items, source = list(map(Answered, questions, system)), "predictions"
        parsed = False
    else:
        answers = predict(system, questions, scenes, images, regions=regions, parser=parser)
        items = list(
            tqdm(answers, total=len(questions), unit="question", leave=False, disable=not progress or None)
        )
        kind_of_scenes = "gold scenes" if all(gold) else "parsed scenes"
        source = "regions" if regions is not None else "pixels" if images is not None else kind_of_scenes
        perception = perception_for(system, parser, scenes)
        # Only CLEVR's parser gives scenes that can be compared with gold ones.
        of_photographs = getattr(perception.parser, "kind", None) == PHOTO_PARSER
        parsed = source == "pixels" and perception.detector is None and not of_photographs

    counted = [not question.origin or question.origin.balanced for question in questions]
    unbalanced = [item for item, counts in zip(items, counted, strict=True) if not counts and any(counted)]
    if unbalanced:
        items, gold = list(compress(items, counted)), list(compress(gold, counted))
    parts = _grouped(items, _gqa_answer_type)
    by_image = _grouped(items, lambda question: _image_use(question, trained_on))
    parts |= by_image if TRAINED_ON in by_image else {}
    parts |= _grouped(unbalanced, lambda _: UNBALANCED)

    seen = [(item.example, scene) for item, scene in zip(items, gold, strict=True) if item.example and scene]
    return Evaluation(
        accuracy=Accuracy.of(item.credit for item in items),
        source=source,
        generated=sum(question.generated for question in questions),
        unanswered=sum(item.prediction.answer is None for item in items),
        by_type=_grouped(items, lambda question: question_type(question, world)),
        by_family=_grouped(items, lambda question: question.family),
        by_length=_grouped(items, _length),
        programs=_program_accuracy(items, Program.__eq__),
        programs_in_any_order=_program_accuracy(items, Program.equals_in_any_order),
        by_confidence=_by_confidence(items),
        mistakes=[
            Mistake(i, find_cause(i, scene, parsed))
            for i, scene in zip(items, gold, strict=True)
            if not i.right
        ],
        parser=_parser_score(seen) if parsed and seen else None,
        zero_shot=getattr(system, "zero_shot", True),
        dataset=questions[0].origin.dataset if questions[0].origin else None,
        grounding=grounding_accuracy(
            zip(items, filter(None, gold), strict=True) if source == "gold scenes" else ()
        ),
        parts=parts,
    )


def evaluate_parser(parser: ParserLike, scenes: Mapping[int, Scene], images: PathLike) -> "ParserScore":
    """Score an image parser, or its folder or name, on the gold ``scenes`` that have an image."""
    folder = ImageFolder(images)
    found = {path: scene for scene in scenes.values() if (path := folder.find(scene))}
    if not found:
        raise InputError(f"{images}: has no image for any of the scenes")
    examples = open_parser(parser).with_scenes([Example("", image=path) for path in found])
    return _parser_score(zip(examples, found.values(), strict=True))


def _parser_score(seen: Iterable[tuple[Example, Scene]]) -> "ParserScore":
    """Score each image once. An unreadable image counts as one in which nothing was found."""
    from mgn.evaluation.parsing import score_scenes

    pairs = {example.image: (example.scene or Scene((), {}), gold) for example, gold in seen}.values()
    return score_scenes([parsed for parsed, _ in pairs], [gold for _, gold in pairs])


def question_type(question: Question, world: World = CLEVR) -> str:
    """Return the dataset's question type, else CLEVR's type by the last step, else the kind of answer."""
    if question.origin and question.origin.type:
        return question.origin.type
    if question.program:
        last = question.program.steps[-1]
        if last.attribute and last.operation in ("query", "equal"):
            return "query attribute" if last.operation == "query" else "compare attribute"
        return "compare numbers" if INTEGER in last.inputs else last.name
    if question.answer in ("yes", "no"):
        return "yes or no"
    if question.answer and question.answer.isdecimal():
        return "number"
    attributes = {} if question.origin else world.attributes
    return next((name for name, values in attributes.items() if question.answer in values), "other")


def _gqa_answer_type(question: Question) -> str | None:
    """As in GQA's script, every structural type but "query" is binary."""
    if not (question.origin and question.origin.type) or question.origin.dataset == "VQAv2":
        return None
    return "open" if question.origin.type == "query" else "binary"


def _image_use(question: Question, trained_on: Container[str]) -> str:
    """Say whether the question's image was trained on. Only GQA's ids are known to be globally unique."""
    is_gqa = question.origin and question.origin.dataset != "VQAv2"
    return TRAINED_ON if is_gqa and image_key(question.image_filename or "") in trained_on else NOT_TRAINED_ON


def _program_accuracy(items: list[Answered], same: Callable[[Program, Program], bool]) -> Accuracy | None:
    """Return the program accuracy, or None unless there are both stored and predicted programs."""
    pairs = [(item.question.program, item.prediction.program) for item in items if item.question.program]
    if not pairs or not any(item.prediction.program for item in items):
        return None
    return Accuracy.of(predicted is not None and same(stored, predicted) for stored, predicted in pairs)


def _length(question: Question) -> str | None:
    if not question.program:
        return None
    most = math.ceil(len(question.program) / _LENGTH_STEP) * _LENGTH_STEP
    return f"{most - _LENGTH_STEP + 1}-{most}"


def _grouped(items: list[Answered], group: Callable[[Question], str | None]) -> dict[str, Accuracy]:
    outcomes = defaultdict(list)
    for item in items:
        if (name := group(item.question)) is not None:
            outcomes[name].append(item.credit)
    names = sorted(outcomes, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))
    return {name: Accuracy.of(outcomes[name]) for name in names}


def _by_confidence(items: list[Answered]) -> dict[float, Accuracy]:
    """Return the accuracy above each confidence threshold. Ties stay together, so order does not matter."""
    predictions = ((item.prediction, item.credit) for item in items)
    rated = [(p.confidence, credit) for p, credit in predictions if p.answer and p.confidence is not None]
    ranked = sorted((confidence for confidence, _ in rated), reverse=True)
    floors = [ranked[min(math.ceil(share * len(items)), len(ranked)) - 1] for share in _KEPT_SHARES if ranked]
    return {
        floor: Accuracy.of(credit for confidence, credit in rated if confidence >= floor) for floor in floors
    }
