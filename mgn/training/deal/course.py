"""Questions as DEAL trains on them: word ids, regions, and what each answer earns."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mgn.formats.image_folder import ImageFolder
from mgn.formats.output import PathLike
from mgn.formats.records import Question
from mgn.formats.region_store import RegionStore
from mgn.formats.regions import Regions
from mgn.formats.scenes import Scenes
from mgn.reasoners.deal.network import Batch
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.words import split_words
from mgn.reasoners.detectors import scene_regions
from mgn.reasoners.interface import Detector
from programs.errors import InputError
from programs.world import World

Pictures = Scenes | RegionStore | PathLike  # the path is a folder of images

VALIDATION_SIZE = 2000


@dataclass(frozen=True, slots=True)
class Lesson:
    question: Question
    regions: Regions  # one object for all questions on a picture
    length: int  # in words


def make_lessons(
    questions: Sequence[Question], pictures: Pictures, world: World, detector: Detector | None, progress: bool
) -> list[Lesson]:
    """``detector`` looks at a folder's images."""
    source = pictures if isinstance(pictures, Scenes | RegionStore) else ImageFolder(pictures)
    known: dict[object, Regions] = {}
    lessons = []
    for question in tqdm(questions, "regions", leave=False, disable=not progress or None, mininterval=1):
        if not question.credits:
            raise InputError(f"{question.label} has no answer to learn from")
        key = question.split, question.image_index, question.image_filename
        if key not in known:
            found = source.for_question(question)
            if isinstance(found, Path):
                assert detector is not None
                found = detector.regions(found)
            known[key] = found if isinstance(found, Regions) else scene_regions(found, world)
        lessons.append(Lesson(question, known[key], len(split_words(question.question))))
    return lessons


def by_picture(lessons: Sequence[Lesson]) -> list[list[Lesson]]:
    pictures = defaultdict(list)
    for lesson in lessons:
        pictures[id(lesson.regions)].append(lesson)
    return list(pictures.values())


def hold_out(lessons: Sequence[Lesson]) -> tuple[list[Lesson], list[Lesson]]:
    """Training and validation lessons. A tenth of the pictures is held out, or a few hundred."""
    pictures = by_picture(lessons)
    if len(pictures) < 2:
        raise InputError("training needs questions on at least two pictures, or a validation set of its own")
    random.Random(0).shuffle(pictures)
    count = min(max(len(pictures) // 10, 1), 300)
    training, held = (
        [lesson for some in part for lesson in some] for part in (pictures[count:], pictures[:count])
    )
    return training, held


def grouped(lessons: Sequence[Lesson], size: int) -> list[list[Lesson]]:
    """Up to ``size`` lessons on one picture, of like length."""
    ordered = [sorted(some, key=lambda lesson: lesson.length) for some in by_picture(lessons)]
    return [some[start : start + size] for some in ordered for start in range(0, len(some), size)]


def as_tensors(model: DEAL, lessons: Sequence[Lesson]) -> tuple[Batch, Tensor]:
    """A batch, and each answer's credit [lessons, answers]."""
    network, columns = model.network, model.answer_ids
    credits = np.zeros((len(lessons), len(columns)), np.float32)
    for row, lesson in zip(credits, lessons, strict=True):
        for answer, credit in lesson.question.credits.items():
            if answer in columns:
                row[columns[answer]] = credit
    words = [network.read(lesson.question.question).ids for lesson in lessons]
    batch = network.batch(words, [lesson.regions for lesson in lessons])
    return batch, torch.as_tensor(credits, device=batch.words.device)
