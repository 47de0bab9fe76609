"""Reading questions, answering them, and MGN's training steps."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from executor.interpreter import run
from mgn.experiments.timing import Row, rate
from mgn.formats.model_folder import find_model
from mgn.formats.questions import read_questions
from mgn.formats.scenes import read_scenes
from mgn.reasoners.interface import Example
from mgn.reasoners.loading import DEFAULT_MODEL
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.synthesis.dataset import make_questions, make_scenes
from mgn.training.loop import Objective
from mgn.training.mgn.generation import Imitation, Reinforce
from mgn.training.mgn.lessons import Course
from mgn.training.mgn.preparation import parse_questions
from mgn.training.mgn.presets import make_recipe
from programs.catalogue import END
from programs.errors import ProgramError
from programs.generator.decoding import sample
from programs.notation import from_tokens

BATCH, SAMPLES = 64, 16


def rows(data: Path | None, quick: bool) -> Iterator[Row]:
    count = BATCH if quick else 2048
    if data is None:
        scenes = make_scenes(count // 8)
        questions = make_questions(scenes, per_scene=8)
    else:
        scenes = read_scenes(data / "clevr/CLEVR_val_scenes.json")
        questions = read_questions(data / "clevr/val_regenerated.json.gz")[:count]
    model = MGN.load(find_model(DEFAULT_MODEL))
    examples = [Example(question.question, scenes.for_question(question)) for question in questions]
    parse = model.text_parser.parse
    yield Row("question to graph", rate(lambda: [parse(e.question) for e in examples], count), "questions/s")
    yield Row("predict, parsing included", rate(lambda: model.predict(examples), count), "questions/s")

    course = Course(questions, scenes, parse_questions(questions), model.world)
    settings = make_recipe("paper", {"model.features": "learned"}).model
    paper = MGNNetwork(MGNConfig(model.world, settings, model.config.vocabulary)).eval()
    ours, theirs = (rate(_decoding(network, course), BATCH) for network in (model.network, paper))
    yield Row("graphs to program", ours, "questions/s", "paper preset", theirs)
    ours, theirs = (rate(_step(Imitation(n, course, course, 0.0, 0.0)), 1) for n in (model.network, paper))
    yield Row("training on programs, batch 64", ours, "steps/s", "paper preset", theirs)
    yield from _reinforce(Reinforce(model.network, course, course, SAMPLES), course)


def _step(objective: Objective) -> Callable[[], object]:
    return lambda: objective.train()(np.arange(BATCH))["loss"].backward()


def _decoding(network: MGNNetwork, course: Course) -> Callable[[], object]:
    """Greedy decoding for as many steps as the gold programs take, so that weights do not matter."""
    lessons, generator = course.with_programs[:BATCH], network.generator
    texts, scenes = course.graphs(lessons, network)
    gold = network.actions([lesson.outline or () for lesson in lessons], texts)

    @torch.no_grad()
    def decode() -> None:
        encoded = generator.encode(network(texts, scenes))
        progress, memory = generator.constraints.start(encoded.inputs, 1), generator.first_memory(encoded, 1)
        for actions in gold.split(1, dim=1):
            _, memory = generator.step(encoded, actions, progress, memory)
            progress = generator.constraints.advance(progress, actions, encoded.inputs)

    return decode


def _reinforce(objective: Reinforce, course: Course) -> Iterator[Row]:
    """The ratio to the whole step is the inverse of the rewards' share in it."""
    network, lessons = objective.network, course.with_answers[:BATCH]
    step = rate(_step(objective), 1)
    drawn = sample(
        network.generator, network.generator.encode(network(*course.graphs(lessons, network))), SAMPLES
    )
    names = course.world.catalogue.tokens

    def interpret() -> Iterator[bool]:
        for lesson, programs in zip(lessons, drawn.tokens.tolist(), strict=True):
            for tokens in programs:
                with suppress(ProgramError):
                    program = from_tokens([names[token] for token in tokens if token > END])
                    yield run(program, course.scenes[lesson.scene]).answer == lesson.answer

    whole = "whole REINFORCE step"
    yield Row(f"{whole}, 64 × 16", step, "steps/s")
    yield Row(
        "its rewards", rate(lambda: objective.rewards(drawn, np.arange(BATCH)), 1), "steps/s", whole, step
    )
    yield Row("its rewards, by the interpreter", rate(lambda: list(interpret()), 1), "steps/s", whole, step)
