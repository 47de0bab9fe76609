"""CLEVR-Humans' training questions, with programs that a language model labelled without the scenes.

Each line of ``humans_labels.tsv.gz`` has the image's name, a hash of the question, whether the program is
exact, and the program in prefix tokens. The file does not contain the questions themselves.
"""

import hashlib
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.io.decoding import open_text
from mgn.training.mgn.annotation import Annotator
from mgn.training.mgn.corpora import Split
from mgn.training.mgn.corpora.clevr import BACKDROPS
from mgn.training.mgn.corpora.graph_words import GraphVocabulary
from mgn.training.mgn.corpora.questions import find_scene
from mgn.training.mgn.corpora.refilling import perhaps_refilled
from mgn.training.mgn.examples import TrainingExample
from programs.notation import from_tokens
from programs.program import Program

LABELS = Path(__file__).with_name("humans_labels.tsv.gz")
_SET_APART = 1000  # two thirds of the images below this index are held out
_REFILLED = 0.3
# The labels ignore "on the table". Learning to do so would be wrong for real scenes, which have tables.
_ON_BACKDROP = re.compile(rf"\bon (\w+ ){{1,3}}({'|'.join(BACKDROPS)})\b")

Part = Literal["test", "calibration", "training"]
_PARTS: tuple[Part, ...] = ("test", "calibration", "training")


class ProgramLabel(NamedTuple):
    """The model-labelled program of one question."""

    program: Program
    exact: bool  # false if the program only comes close, or is `unsayable`


def part_of(question: Question) -> Part:
    index = question.image_index
    return _PARTS[index % 3] if index is not None and index < _SET_APART else "training"


def key_of(question: Question) -> tuple[str, str]:
    text = " ".join(question.question.lower().split())
    return question.image_filename or "", hashlib.sha256(text.encode()).hexdigest()[:8]


def find_labels(questions: Sequence[Question]) -> list[ProgramLabel | None]:
    with open_text(LABELS) as text:
        rows = {
            (image, digest): rest for image, digest, *rest in (line.rstrip().split("\t") for line in text)
        }
    found = (rows.get(key_of(question)) for question in questions)
    return [ProgramLabel(from_tokens(row[1].split()), row[0] == "exact") if row else None for row in found]


@dataclass(frozen=True)
class HumansCorpus:
    """The corpus of CLEVR-Humans' questions.

    A question without its scene teaches only through its program label, and gets a random scene for h_st.

    Args:
        repeats: how many copies of a labelled question to use. A common wording gets fewer.
        vocabulary: the real graphs' words, with which some of the repeats are refilled.
    """

    questions: Sequence[Question]
    scenes: Scenes
    repeats: int
    vocabulary: GraphVocabulary | None

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        learned = [question for question in self.questions if part_of(question) == "training"]
        labelled = [
            replace(annotate(replace(question, program=label.program), None), exact=label.exact)
            for question, label in zip(learned, find_labels(learned), strict=True)
            if label and not _ON_BACKDROP.search(question.question.lower())
        ]
        labelled = [example for example in labelled if example.sketch]
        counts, scenes = Counter(map(_wording, labelled)), list(self.scenes.values())
        training = []
        for example in labelled:
            own = TrainingExample(
                example.phrases, rng.choice(scenes), sketch=example.sketch, exact=example.exact
            )
            for copy in range(int(self.repeats / math.sqrt(counts[_wording(example)]) + rng.random())):
                training.append(perhaps_refilled(own, self.vocabulary, _REFILLED * bool(copy), rng))

        def answered(part: Part) -> list[TrainingExample]:
            found = ((one, find_scene(one, self.scenes)) for one in self.questions if part_of(one) == part)
            return [annotate(question, scene) for question, scene in found if scene]

        return Split(training + answered("training") * 4, answered("calibration"))


def _wording(example: TrainingExample) -> tuple[str, ...]:
    return tuple(phrase.words[0] if phrase.kind == "word" else phrase.kind for phrase in example.phrases)
