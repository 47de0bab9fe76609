"""Answering a stream of questions about scenes in batches, which workers can share.

A scene is costly to send to a worker and for a model to prepare, so the questions about it are answered
together, even if the file is shuffled.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation import answering
from mgn.evaluation.predictions import record_of
from mgn.io.parallel.mapping import parallel_map
from mgn.perception.example import Example
from mgn.reasoners.interface import Reasoner

MANY = 5_000  # With fewer questions, answering ends before another process could load the model.
_WINDOW = 16_384  # the questions that are regrouped at a time, and so about the most that a stop can lose
_SHARED_ENOUGH = 16  # With this many questions for each scene, regrouping more of them saves little.
_SMALLEST = 512
_TAPER = 4  # A batch takes at most one in this many of the remaining questions.

Record = dict[str, object]
_Row = tuple[str, Scene, int, str | None]  # a question's text, scene, index and id, which pickle quickly


def answer_in_batches(
    reasoner: Reasoner,
    numbered: Iterator[tuple[int, Question]],
    total: int,
    scenes: Scenes,
    workers: int,
    on_batch: Callable[[int], object],
) -> Generator[Record, None, None]:
    """Yield the record of each question's prediction, in the questions' order.

    Args:
        numbered: the last questions of a file that has ``total``, each with its position in the file.
        on_batch: is told the size of each finished batch, whose records may have to wait for earlier ones.
    """
    if (first := next(numbered, None)) is None:
        return
    due, _ = first  # the position of the next record to yield
    batches = _batches(chain([first], numbered), total - due, scenes)
    sent: deque[list[int]] = deque()  # the positions of each batch that has no results yet

    def tasks() -> Iterator[list[_Row]]:
        for batch in batches:
            sent.append([position for position, _ in batch])
            yield [row for _, row in batch]

    done: dict[int, Record] = {}
    with closing(parallel_map(partial(_answer, reasoner), tasks(), workers, total >= MANY)) as results:
        for records in results:
            positions = sent.popleft()
            on_batch(len(positions))
            done.update(zip(positions, records, strict=True))
            while due in done:
                yield done.pop(due)
                due += 1


def _batches(
    numbered: Iterator[tuple[int, Question]], remaining: int, scenes: Scenes
) -> Iterator[list[tuple[int, _Row]]]:
    """Split the ``remaining`` questions into batches that shrink, so that the workers finish together.

    They do not depend on the number of workers, because a confidence's last digits depend on its batch.
    """
    while by_scene := _next_window(numbered, scenes):
        rows = chain.from_iterable(by_scene)
        while batch := list(islice(rows, min(answering.CHUNK, max(remaining // _TAPER, _SMALLEST)))):
            remaining -= len(batch)
            yield batch


def _next_window(numbered: Iterator[tuple[int, Question]], scenes: Scenes) -> list[list[tuple[int, _Row]]]:
    """Read the next questions, and group them by their scene."""
    by_scene: dict[int, list[tuple[int, _Row]]] = defaultdict(list)
    for count, (position, question) in enumerate(islice(numbered, _WINDOW), 1):
        scene = scenes.for_question(question)
        row = question.question, scene, question.question_index, question.id
        by_scene[id(scene)].append((position, row))
        if count % answering.CHUNK == 0 and count >= _SHARED_ENOUGH * len(by_scene):
            break
    return list(by_scene.values())


def _answer(reasoner: Reasoner, rows: list[_Row]) -> list[Record]:
    predictions = answering.predictions_of(reasoner, [Example(text, scene) for text, scene, _, _ in rows])
    return [
        record_of(prediction, index, question_id)
        for prediction, (_, _, index, question_id) in zip(predictions, rows, strict=True)
    ]
