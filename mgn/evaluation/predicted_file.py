"""Answer a file of questions and write the predictions, in constant memory and resumably."""

import hashlib
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import msgspec
from tqdm import tqdm

from mgn._version import __version__
from mgn.datasets.clevr.scenes import read_scenes, scene_files
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.questions import iter_questions, question_files
from mgn.datasets.records import Question, unused_fields
from mgn.datasets.region_store import INDEX, ROWS, RegionStore
from mgn.evaluation.answering import (
    check_pairing,
    perception_for,
    predict,
    worlds_for,
)
from mgn.evaluation.predictions import prediction_record, write_prediction_records
from mgn.evaluation.scene_batches import answer_in_batches
from mgn.io.decoding import long_lived
from mgn.io.encoding import json_line
from mgn.io.folders import files_below
from mgn.io.journal import open_journal
from mgn.io.output import PathLike
from mgn.io.parallel.mapping import check_workers
from mgn.io.stamps import file_stamp
from mgn.perception.scene_parser import ParserLike
from mgn.reasoners.interface import Reasoner, check_reasoner, worlds_of
from programs.errors import InputError


@dataclass(frozen=True)
class PredictedFile:
    """The counts that `predict_file` reports about a run."""

    questions: int
    unanswered: int
    resumed: int  # questions that an earlier, interrupted run had already answered
    warned: int = 0  # answers that come with a warning
    unused: tuple[str, ...] = ()  # the fields of the question file that were ignored


def predict_file(
    reasoner: Reasoner,
    /,
    questions: PathLike,
    out: PathLike,
    *,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    regions: PathLike | None = None,
    vocabulary: PathLike | None = None,
    inputs: Iterable[PathLike | None] = (),
    progress: bool = False,
    parser: ParserLike = None,
    workers: int = 1,
) -> PredictedFile:
    """Answer the questions of a file, and write one prediction for each to ``out``.

    The reasoner sees ``regions`` if they are given, or else ``images``, or else ``scenes``. Predictions
    collect in ``<out>.partial`` until all are done, so repeating the call resumes an interrupted run.

    Args:
        parser: as for `predict`.
        vocabulary: the vocabulary of an h5 file, if it is not beside that file.
        inputs: other files that must not be overwritten.
        workers: how many processes share 5,000 or more questions about scenes. Under
            ``joblib.parallel_config(backend="dask")`` the cluster answers them instead, however few they are.
            In both cases the reasoner is pickled.
    """
    check_reasoner(reasoner)
    check_workers(workers)
    if not (scenes or images or regions):
        raise InputError("answering needs scenes, images or regions")
    about = [Path(regions, name) for name in (INDEX, ROWS)] if regions else []
    about += scene_files(scenes) if scenes else []
    store = RegionStore(regions) if regions else None
    images = None if regions else images
    worlds = worlds_of(reasoner)
    # With images, the scenes are needed only to choose among several worlds.
    needed = not regions and (not images or len(worlds) > 1)
    with ExitStack() as stack:
        given = (
            stack.enter_context(long_lived(partial(read_scenes, scenes, worlds)))
            if scenes and needed
            else None
        )
        known = None if images else given
        folder = ImageFolder(images) if images else None
        parser = perception_for(reasoner, parser, given).parser
        run = _digest(
            [__version__, _model_stamp(reasoner), parser.stamp if images else "", *map(file_stamp, about)]
        )

        image_stamp = lru_cache(maxsize=16)(file_stamp)  # the questions about one image are usually adjacent

        def stamp(numbered: tuple[int, Question]) -> str:
            _, question = numbered
            image = image_stamp(folder.for_question(question)) if folder else ""
            asked = question.question, question.label, question.image_index, question.split, question.id
            return f"{run} {asked!r} {image}"

        def answer_from_pictures(rest: Iterator[Question]) -> Iterator[dict[str, object]]:
            for prediction in predict(reasoner, rest, None, images, regions=store, parser=parser):
                bar.update()
                yield prediction_record(prediction)

        def answer(rest: Iterator[tuple[int, Question]]) -> Iterator[dict[str, object]]:
            if known is None:
                return answer_from_pictures(question for _, question in rest)
            records = answer_in_batches(reasoner, rest, total, known, workers, bar.update)
            return stack.enter_context(closing(records))

        kept = [*question_files(questions, vocabulary), *about, images, *inputs]
        journal = stack.enter_context(open_journal(out, dict, kept))
        copy = stack.enter_context(tempfile.TemporaryFile(dir=journal.path.parent))
        # A first pass finds a missing scene now, not after an hour.
        asked = iter_questions(questions, worlds_for(given, worlds), vocabulary)
        first = list(islice(asked, 1))
        total = check_pairing(_copying(chain(first, asked), copy), known, images, store)
        copy.seek(0)
        bar = tqdm(total=total, unit="question", leave=False, disable=not progress or None)
        copied = map(msgspec.json.Decoder(Question).decode, copy)
        resumed = journal.complete(enumerate(copied), stamp, answer, bar)
        copy.close()  # free its disk space for the output
        count, unanswered, warned = write_prediction_records(out, journal.results())
        return PredictedFile(count, unanswered, resumed, warned, unused_fields(first))


def _copying(questions: Iterable[Question], copy: IO[bytes]) -> Iterator[Question]:
    """Yield the questions and copy them to ``copy``, because a pipe can be read only once.

    The copy leaves out the programs, which are most of the cost of reading.
    """
    for question in questions:
        copy.write(json_line(question if question.program is None else replace(question, program=None)))
        yield question


def _model_stamp(reasoner: Reasoner) -> str:
    """Hash the files that the reasoner saves. One without ``save`` gets a random stamp, so never resumes."""
    with tempfile.TemporaryDirectory() as folder:
        if hasattr(reasoner, "save"):
            reasoner.save(folder)
        parts = [file_stamp(path) for path in files_below(Path(folder))]
    return " ".join(parts) or uuid.uuid4().hex


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
