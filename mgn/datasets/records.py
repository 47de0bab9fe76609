"""The `Question` record, which all question formats are read into."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from mgn.datasets.spelling import bare_answer
from mgn.datasets.votes import credit_by_votes, credits_by_votes
from programs.errors import InputError
from programs.program import Program

PhotoSet = Literal["GQA", "GQA-SGL", "VQAv2"]
ID_FIELDS = ("question_id", "qid", "id", "uid", "uuid", "identifier")


@dataclass(frozen=True, slots=True)
class Origin:
    """The metadata that only GQA, GQA-SGL and VQAv2 give for a question."""

    dataset: PhotoSet
    question_id: str  # verbatim, because GQA's ids may start with 0
    type: str | None = None  # the question type by which the dataset breaks down accuracy
    votes: tuple[str, ...] = ()  # the answers of VQAv2's ten annotators
    balanced: bool = True  # GQA's accuracy counts only these


@dataclass(frozen=True, slots=True)
class Question:
    """A question, with its image and, if they are known, its answer and program.

    ``question_index`` is the index given in the file, or else the record's position. It need not be unique.
    """

    question: str
    question_index: int = 0
    image_index: int | None = None
    image_filename: str | None = None
    split: str | None = None
    answer: str | None = None
    program: Program | None = None
    family: str | None = None  # includes the template's name, to distinguish different template files
    test_only: bool = False  # from a generalisation test: training refuses it
    generated: bool = False  # worded by our own grammar
    origin: Origin | None = None
    program_error: str | None = None  # set if the file has a program that is unreadable in this world
    # The record's other fields, such as an id, on which predictions can be joined.
    other_fields: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    # Set only if the record names no image. It then stands in for ``image_filename`` too.
    scene_id: str | None = None

    def require_readable_program(self) -> None:
        """Raise `InputError` if the file has a program for this question that could not be read."""
        if self.program_error:
            raise InputError(f"{self.label}: {self.program_error}")

    @property
    def credits(self) -> Mapping[str, float]:
        """The score of each acceptable answer, from 0 to 1. It is empty if the question has no answer."""
        if self.origin and self.origin.votes:
            return credits_by_votes(self.origin.votes)
        return {} if self.answer is None else {self.answer: 1.0}

    def credit(self, answer: str | None) -> float:
        """Score ``answer`` from 0 to 1 by the metric of the question's dataset."""
        if answer is None:
            return 0
        if self.origin and self.origin.votes:
            return max(credit_by_votes(given, self.origin.votes) for given in (answer, bare_answer(answer)))
        return int(
            answer == self.answer
            or (self.answer is not None and bare_answer(answer) == bare_answer(self.answer))
        )

    @property
    def id(self) -> str | None:
        """The question's id exactly as the file gives it, if it has one."""
        if self.origin:
            return self.origin.question_id
        fields = dict(self.other_fields)
        return next((fields[name] for name in ID_FIELDS if name in fields), None)

    @property
    def label(self) -> str:
        """The question's name in messages, such as ``question 7 (CLEVR_val_000000.png)``."""
        image = self.image_filename or (
            "no image named" if self.image_index is None else f"image {self.image_index}"
        )
        return f"question {self.question_index} ({image})"

    @property
    def naming_advice(self) -> str:
        """Advice to append to a missing-image error if the question names no image."""
        named = self.image_filename or self.image_index is not None
        fields = "image_filename, image_id, image_index or scene_id"
        return "" if named else f"; name each question's image or scene in a field {fields}"

    @property
    def template_and_index(self) -> tuple[str | None, int | None]:
        """The parts of a family such as ``three_hop/72``, ``three_hop`` or ``72``."""
        template, _, index = (self.family or "").rpartition("/")
        numbered = index.isdecimal() and len(index) < 19
        return (template or None, int(index)) if numbered else (self.family, None)


def unused_fields(questions: Iterable[Question]) -> tuple[str, ...]:
    """Return the names of the extra fields that give neither a question's id nor its image."""
    names = (
        name
        for question in questions
        for name, value in question.other_fields
        if name not in ("", "image_id", "scene_id") and value not in (question.id, question.image_filename)
    )
    return tuple(dict.fromkeys(names))
