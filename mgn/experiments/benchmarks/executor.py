"""Benchmarks of the interpreter, packing and the batch engine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from executor.engine.batch import pack
from executor.interpreter import run
from mgn.datasets.clevr.scenes import read_scenes
from mgn.datasets.questions import read_questions
from mgn.experiments.timing import Timing, rate
from mgn.synthesis.dataset import make_questions, make_scenes
from programs.clevr import CLEVR
from programs.notation import from_tokens

UNIT = "programs/s"
QUESTIONS, SAMPLES = 64, 16  # one REINFORCE step


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    if data is None:
        all_scenes = make_scenes(10 if quick else 150)
        questions = make_questions(all_scenes, per_scene=40)
    else:
        all_scenes = read_scenes(data / "clevr/CLEVR_train_scenes.json")
        questions = read_questions(data / "clevr/image_questions.json.gz")[: 400 if quick else None]
    pairs = [(q.program, all_scenes.for_question(q)) for q in questions if q.program is not None]
    programs, scenes = zip(*pairs, strict=True)
    count = len(pairs)

    interpreter = rate(lambda: [run(program, scene).answer for program, scene in pairs], count)
    batch = pack(programs, scenes)
    yield Timing("interpreter", interpreter, UNIT)
    yield Timing("packing", rate(lambda: pack(programs, scenes), count), UNIT, "interpreter", interpreter)
    yield Timing("packed run", rate(batch.run, count), UNIT, "interpreter", interpreter)
    yield Timing(
        "packed run with strings", rate(lambda: batch.run().answers, count), UNIT, "interpreter", interpreter
    )

    table, catalogue = batch.table, CLEVR.catalogue
    tokens = np.zeros((count, max(map(len, programs))), np.int64)
    for row, program in zip(tokens, programs, strict=True):
        row[: len(program)] = [catalogue.ids[token] for token in program.to_tokens()]

    # The CPU's branch predictor learns a small batch that is run repeatedly, but cannot learn this one.
    rng = np.random.default_rng(0)
    drawn = rng.integers(count, size=30 * count)
    shuffled = table.pack_tokens(tokens[drawn], batch.scene_rows[drawn])
    yield Timing(
        "packed run, 30 times as many, shuffled",
        rate(shuffled.run, len(drawn)),
        UNIT,
        "interpreter",
        interpreter,
    )

    drawn = rng.integers(count, size=QUESTIONS).repeat(SAMPLES)
    samples, scene_rows = tokens[drawn], batch.scene_rows[drawn]
    answers = table.run_tokens(samples, scene_rows).answers
    wanted = table.encode_answers(answers)

    def interpreted_rewards() -> list[bool]:
        parsed = (from_tokens([catalogue.tokens[i] for i in row if i]) for row in samples.tolist())
        return [
            run(program, table.scenes[at]).answer == answer
            for program, at, answer in zip(parsed, scene_rows, answers, strict=True)
        ]

    yield Timing(
        f"tokens to rewards, {QUESTIONS} x {SAMPLES}",
        rate(lambda: table.run_tokens(samples, scene_rows).codes == wanted, len(drawn)),
        UNIT,
        "token reader and interpreter",
        rate(interpreted_rewards, len(drawn)),
    )
