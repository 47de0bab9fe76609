"""A question, whatever file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass

from programs.program import Program


@dataclass(frozen=True, slots=True)
class Question:
    """``question_index`` is the file's own, or else the record's position. It need not be unique."""

    question: str
    question_index: int = 0
    image_index: int | None = None
    image_filename: str | None = None
    split: str | None = None
    answer: str | None = None
    program: Program | None = None
    family: str | None = None  # tells apart families of different template files
    test_only: bool = False  # from a generalisation test: training refuses it
    generated: bool = False  # worded by our own grammar

    @property
    def credits(self) -> Mapping[str, float]:
        """What each acceptable answer earns, from 0 to 1. Empty if the question has no labels."""
        return {} if self.answer is None else {self.answer: 1.0}

    @property
    def label(self) -> str:
        """The question as messages name it: ``question 7 (CLEVR_val_000000.png)``."""
        image = self.image_filename or (
            "no image named" if self.image_index is None else f"image {self.image_index}"
        )
        return f"question {self.question_index} ({image})"

    @property
    def template_and_index(self) -> tuple[str | None, int | None]:
        """The parts of a family such as ``three_hop/72``, ``three_hop`` or ``72``."""
        template, _, index = (self.family or "").rpartition("/")
        return (template or None, int(index)) if index.isdecimal() else (self.family, None)
