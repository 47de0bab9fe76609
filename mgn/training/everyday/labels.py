"""Programs for CLEVR-Humans' training questions. A language model labelled them, without seeing the scenes.

``labels.tsv.gz`` has the image's name, a hash of the question, how well the program says it, and the program
in prefix tokens. It holds no question.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mgn.datasets.records import Question
from mgn.io.decoding import open_text
from programs.notation import from_tokens
from programs.program import Program

LABELS = Path(__file__).with_name("labels.tsv.gz")
_SET_APART = 1000  # two thirds of the images below this index are not learned from

Part = Literal["test", "calibration", "training"]
_PARTS: tuple[Part, ...] = ("test", "calibration", "training")


class Label(NamedTuple):
    program: Program
    exact: bool  # false if the program only comes close, or is `unsayable`


def part_of(question: Question) -> Part:
    index = question.image_index
    return _PARTS[index % 3] if index is not None and index < _SET_APART else "training"


def key_of(question: Question) -> tuple[str, str]:
    text = " ".join(question.question.lower().split())
    return question.image_filename or "", hashlib.sha256(text.encode()).hexdigest()[:8]


def find_labels(questions: Sequence[Question]) -> list[Label | None]:
    with open_text(LABELS) as text:
        rows = {
            (image, digest): rest for image, digest, *rest in (line.rstrip().split("\t") for line in text)
        }
    found = (rows.get(key_of(question)) for question in questions)
    return [Label(from_tokens(row[1].split()), row[0] == "exact") if row else None for row in found]
