"""Augment data by asking existing questions about other scenes, where their programs give new answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from executor.engine.batch import SceneTable
from executor.engine.kernels import FAILED
from executor.interpreter import run
from executor.scene import Scene
from mgn.datasets.records import Question
from programs.world import World

_CHUNK = 500  # the number of questions whose answers on every scene are in memory at once
_CANDIDATES = 20  # candidate scenes for each scene that is sampled
_BALANCE = 0.8  # 1 would make all of a question's answers equally frequent, however rare some are
_IDLE = 0.15  # the weight of a scene on which the question's relations do not affect the answer
_FAILURES = 3  # candidate failing scenes for each one that is sampled


def ask_again(
    questions: Sequence[Question],
    scenes: Sequence[Scene],
    times: int,
    world: World,
    rng: np.random.Generator,
    ill_posed: float = 0.0,
) -> Iterator[tuple[Question, int]]:
    """Pair each question with ``times`` scenes, and yield it with its new answer and the scene's index.

    Each question's answers are nearly balanced, so that its wording reveals little. If few scenes can answer
    a question they are repeated, and if none can the question is left out.

    Args:
        ill_posed: the fraction of scenes on which the program should fail, so that the answer is None.
    """
    table = SceneTable(scenes, world)
    unrelated = SceneTable(map(_all_related, scenes), world)
    for start in range(0, len(questions), _CHUNK):
        chunk = questions[start : start + _CHUNK]
        for question, codes in zip(chunk, _answers(table, chunk), strict=True):
            rows = np.flatnonzero(codes != FAILED)
            if not len(rows):
                continue
            failing = np.flatnonzero(codes == FAILED)
            failures = rng.binomial(times, ill_posed) if ill_posed and len(failing) else 0
            if failures:
                unanswered = replace(question, answer=None)
                yield from ((unanswered, row) for row in _failures(question, scenes, failing, failures, rng))
            rows = rng.choice(rows, min(len(rows), _CANDIDATES * times), replace=False)
            found = codes[rows]
            idle = _answers_of_one(unrelated, question, rows) == found
            drawn = rng.choice(len(rows), times - failures, p=_chances(found, np.where(idle, _IDLE, 1.0)))
            distinct = np.unique(found[drawn])
            answered = {
                code: replace(question, answer=answer)
                for code, answer in zip(distinct.tolist(), table.decode_answers(distinct), strict=True)
            }
            for code, row in zip(found[drawn].tolist(), rows[drawn].tolist(), strict=True):
                yield answered[code], row


def _failures(
    question: Question, scenes: Sequence[Scene], failing: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Sample ``count`` of the ``failing`` rows, nearly balanced over the causes of failure.

    A cause is the step that fails, and whether it found no object or too many. Without balancing, most scenes
    would simply lack the first object that the question names.
    """
    assert question.program is not None
    rows = rng.choice(failing, _FAILURES * count)
    runs = [run(question.program, scenes[row]).values for row in rows]
    causes = np.array([2 * len(values) + bool(values[-1]) for values in runs])
    return list(rng.choice(rows, count, replace=False, p=_chances(causes, np.ones(len(rows)))).tolist())


def _answers(table: SceneTable, questions: Sequence[Question]) -> np.ndarray:
    """Run every question on every scene, and return the answer codes, [questions, scenes]."""
    batch = table.pack_programs([one.program for one in questions], np.zeros(len(questions), np.uint32))
    codes = np.empty((len(table.scenes), len(questions)), np.int16)
    for row in range(len(codes)):
        batch.scene_rows[:] = row
        codes[row] = batch.run().codes
    return codes.T.copy()


def _answers_of_one(table: SceneTable, question: Question, rows: np.ndarray) -> np.ndarray:
    assert question.program is not None
    ids = [table.world.catalogue.tokens.index(token) for token in question.program.to_tokens()]
    return table.run_tokens(np.tile(ids, (len(rows), 1)), rows).codes


def _chances(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return sampling probabilities that nearly balance the answers. ``weights`` apply within an answer."""
    chances = weights / np.bincount(codes, weights)[codes] * np.bincount(codes)[codes] ** (1 - _BALANCE)
    return chances / chances.sum()


def _all_related(scene: Scene) -> Scene:
    """Return the scene with every pair of objects in every relation."""
    objects = range(len(scene.objects))
    others = [[other for other in objects if other != index] for index in objects]
    return replace(scene, relationships=dict.fromkeys(scene.relationships, others))
