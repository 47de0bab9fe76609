"""Check a dataset before a long run: count its contents and find its faults."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from executor.interpreter import run
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import Worlds, as_worlds, defaults_for
from mgn.evaluation.answering import worlds_for
from mgn.evaluation.scoring import question_type
from mgn.io.output import PathLike
from parsers.text.lexicon import MAX_QUESTION_LENGTH, check_question
from parsers.text.parser import TextParser
from programs.errors import InputError
from programs.world import World

_EXAMPLES = 3


@dataclass
class Fault:
    """The number of occurrences of one kind of fault, and the first few examples."""

    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class DataCheck:
    """The statistics and faults that `check_data` found.

    ``answers`` counts each answer by question type. ``unknown_words`` counts the questions with each word.
    """

    counts: Counter[str] = field(default_factory=Counter)
    answers: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    unknown_words: Counter[str] = field(default_factory=Counter)
    faults: dict[str, Fault] = field(default_factory=dict)
    has_checked_words: bool = False

    def add_fault(self, kind: str, example: str) -> None:
        fault = self.faults.setdefault(kind, Fault())
        fault.count += 1
        if len(fault.examples) < _EXAMPLES:
            fault.examples.append(example)


def check_data(
    questions: Iterable[Question],
    scenes: Scenes | None = None,
    images: PathLike | None = None,
    world: Worlds = None,
    regions: RegionStore | None = None,
) -> DataCheck:
    """Count a dataset's questions and answers, and find faults such as missing scenes, in one pass."""
    world = worlds_for(scenes, as_worlds(world))[0]
    # A tagger reads any word, so only the rule-based parser has unknown ones.
    words = _UnknownWordFinder(world) if defaults_for(world).text_parser == "rules" else None
    check = DataCheck()
    folder = None if images is None else ImageFolder(images)
    indices, pictures, families = set(), set(), set()
    for question in questions:
        check.counts.update(
            {
                "questions": 1,
                "with an answer": int(question.answer is not None),
                "with a program": int(question.program is not None),
                "test-only": int(question.test_only),
                "generated": int(question.generated),
                "with a repeated question_index": int(question.question_index in indices),
            }
        )
        indices.add(question.question_index)
        pictures.add(question.image_filename or question.image_index)
        families.add(question.family)
        if question.answer is not None:
            check.answers[question_type(question, world)][question.answer] += 1
        try:
            if question.origin or words is None:  # no world lists all the words for photographs
                check_question(question.question)
            else:
                check.unknown_words.update(words.unknown(question.question))
                check.has_checked_words = True
        except InputError as error:
            check.add_fault("questions that cannot be read", f"{question.label}: {error}")
        if question.program_error:
            check.add_fault(
                "programs that this world cannot run", f"{question.label}: {question.program_error}"
            )
        if folder and not folder.find(question):
            check.add_fault("questions without an image", question.label)
        if regions is not None and question not in regions:
            check.add_fault("questions without regions", question.label)
        if scenes is not None:
            _check_answer(check, question, scenes)
    check.counts.update({"families": len(families - {None}), "images asked about": len(pictures - {None})})
    if scenes is not None:
        check.counts["scenes"] = len(scenes)
    return check


def _check_answer(check: DataCheck, question: Question, scenes: Scenes) -> None:
    try:
        scene = scenes.for_question(question)
    except InputError as error:
        check.add_fault("questions without a scene", str(error))
        return
    if question.program is None or question.answer is None:
        return
    try:
        execution = run(question.program, scene)
        found = execution.answer or execution.error
    except InputError as error:
        found = str(error)
    if found != question.answer and question.origin:  # it may use synonyms of the graph's labels: no fault
        check.counts["whose program gives another answer on exact labels"] += 1
    elif found != question.answer:
        check.add_fault(
            "stored answers that their programs do not give",
            f"{question.label}: stored {question.answer!r}, but: {found}",
        )


class _UnknownWordFinder:
    """Finds unknown words. A question whose words all occurred in understood questions is not parsed."""

    def __init__(self, world: World) -> None:
        self._parser = TextParser(world)
        self._understood: set[str] = set()

    def unknown(self, text: str) -> set[str]:
        words = set(re.findall(r"\w+", text.lower()))
        if words and words <= self._understood and len(text) <= MAX_QUESTION_LENGTH:
            return set()
        unknown = {word.lower() for word in self._parser.parse(text).unknown_words}
        if not unknown:
            self._understood |= words
        return unknown
