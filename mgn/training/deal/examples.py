"""DEAL's training examples: word ids, regions, and the credit for each answer."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore
from mgn.datasets.regions import Regions, object_facts
from mgn.datasets.scenes import Scenes
from mgn.io.output import PathLike
from mgn.perception.detectors import Detector
from mgn.reasoners.deal.lexicon import SharedLexicon
from mgn.reasoners.deal.network import DEALBatch
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.settings import scene_reader
from mgn.reasoners.deal.words import split_words
from mgn.training.engine.progress import progress_bar
from programs.errors import InputError
from programs.world import World

Pictures = Scenes | RegionStore | PathLike  # the path is a folder of images

VALIDATION_SIZE = 2000
_MOST_FACTS = 1500


@dataclass(frozen=True, slots=True)
class DEALExample:
    """A question with the regions of its picture."""

    question: Question
    regions: Regions  # one object for all questions on a picture
    length: int  # in words


def source_of(pictures: Pictures) -> Scenes | RegionStore | ImageFolder:
    return pictures if isinstance(pictures, Scenes | RegionStore) else ImageFolder(pictures)


def common_facts(questions: Sequence[Question], scenes: Scenes) -> tuple[str, ...]:
    """Return the most common `object_facts` in the questions' scenes."""
    distinct = {id(scene): scene for scene in map(scenes.for_question, questions)}.values()
    counts = Counter(fact for scene in distinct for facts in object_facts(scene) for fact in sorted(facts))
    return tuple(sorted(fact for fact, _ in counts.most_common(_MOST_FACTS)))


def make_examples(
    questions: Sequence[Question],
    pictures: Pictures,
    world: World,
    detector: Detector | None,
    progress: bool,
    facts: Sequence[str] = (),
    lexicon: SharedLexicon | None = None,
) -> list[DEALExample]:
    """Pair each question with its regions. ``detector`` finds those of images in a folder.

    For ``facts`` and ``lexicon``, see `scene_reader`.
    """
    source, read_scene = source_of(pictures), scene_reader(world, facts, lexicon)
    known: dict[object, Regions] = {}
    examples = []
    for question in progress_bar(questions, "regions", progress, leave=False):
        if not question.credits:
            raise InputError(f"{question.label} has no answer to learn from")
        key = question.split, question.image_index, question.image_filename
        if key not in known:
            found = source.for_question(question)
            if isinstance(found, Path):
                assert detector is not None
                found = detector.regions(found)
            known[key] = found if isinstance(found, Regions) else read_scene(found)
        examples.append(DEALExample(question, known[key], len(split_words(question.question))))
    return examples


def by_picture(examples: Sequence[DEALExample]) -> list[list[DEALExample]]:
    pictures = defaultdict(list)
    for example in examples:
        pictures[id(example.regions)].append(example)
    return list(pictures.values())


def hold_out(examples: Sequence[DEALExample]) -> tuple[list[DEALExample], list[DEALExample]]:
    """Split the examples for training and validation, holding out a tenth of the pictures (at most 300)."""
    pictures = by_picture(examples)
    if len(pictures) < 2:
        raise InputError("training needs questions on at least two pictures, or a validation set of its own")
    random.Random(0).shuffle(pictures)
    count = min(max(len(pictures) // 10, 1), 300)
    training, held = (
        [example for some in part for example in some] for part in (pictures[count:], pictures[:count])
    )
    return training, held


def grouped(examples: Sequence[DEALExample], size: int) -> list[list[DEALExample]]:
    """Form groups of up to ``size`` examples that share a picture and have similar lengths."""
    ordered = [sorted(some, key=lambda example: example.length) for some in by_picture(examples)]
    return [some[start : start + size] for some in ordered for start in range(0, len(some), size)]


def as_tensors(model: DEAL, examples: Sequence[DEALExample]) -> tuple[DEALBatch, Tensor]:
    """Return the examples as a batch, and each answer's credit [examples, answers]."""
    readings = [model.network.read(example.question.question) for example in examples]
    batch = model.network.batch_of(readings, [example.regions for example in examples])
    columns = {answer: column for column, answer in enumerate(batch.answers)}
    credits = np.zeros((len(examples), len(columns)), np.float32)
    for row, example in zip(credits, examples, strict=True):
        for answer, credit in example.question.credits.items():
            if answer in columns:
                row[columns[answer]] = credit
    return batch, torch.as_tensor(credits, device=batch.words.device)
