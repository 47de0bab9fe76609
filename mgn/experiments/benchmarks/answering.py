"""Benchmarks of question parsing, answering, and MGN's training steps."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from mgn.datasets.clevr.scenes import read_scenes
from mgn.datasets.questions import read_questions
from mgn.experiments.timing import Timing, rate
from mgn.io.model_folder import find_model
from mgn.perception.example import Example
from mgn.reasoners.loading import DEFAULT_MODEL
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.synthesis.dataset import make_questions, make_scenes
from mgn.training.engine.loop import Objective
from mgn.training.mgn.annotation import RuleAnnotator
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import Imitation
from mgn.training.mgn.preparation import parse_questions
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.reinforce import Reinforce
from programs.generator.decoding import sample

BATCH, SAMPLES = 64, 16


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    count = BATCH if quick else 2048
    if data is None:
        scenes = make_scenes(count // 8)
        questions = make_questions(scenes, per_scene=8)
    else:
        scenes = read_scenes(data / "clevr/CLEVR_val_scenes.json")
        questions = read_questions(data / "clevr/val_regenerated.json.gz")[:count]
    model = MGN.load(find_model(DEFAULT_MODEL))
    asked = [Example(question.question, scenes.for_question(question)) for question in questions]
    parse = model.text_parser.parse
    yield Timing("question to graph", rate(lambda: [parse(e.question) for e in asked], count), "questions/s")
    yield Timing("predict, parsing included", rate(lambda: model.predict(asked), count), "questions/s")

    model = MGN.load(find_model("clevr-exact"))  # as in the paper's preset, its generator reads the matching
    annotate = RuleAnnotator(model.world, parse_questions(questions))
    dataset = TrainingSet([annotate(one, scenes.for_question(one)) for one in questions], model.world)
    settings = make_recipe("paper", {"model.features": "learned"}).model
    paper = MGNNetwork(MGNConfig(model.world, settings, model.config.vocabulary)).eval()
    ours, theirs = (rate(_decoding(network, dataset), BATCH) for network in (model.network, paper))
    yield Timing("graphs to program", ours, "questions/s", "paper preset", theirs)
    ours, theirs = (rate(_step(Imitation(n, dataset, dataset, 0.0, 0.0)), 1) for n in (model.network, paper))
    yield Timing("training on programs, batch 64", ours, "steps/s", "paper preset", theirs)
    yield from _reinforce(Reinforce(model.network, dataset, dataset, SAMPLES))


def _step(objective: Objective) -> Callable[[], object]:
    return lambda: objective.train()(np.arange(BATCH))["loss"].backward()


def _decoding(network: MGNNetwork, dataset: TrainingSet) -> Callable[[], object]:
    """Greedy decoding for as many steps as the gold programs take, so that weights do not matter."""
    examples, generator = dataset.with_programs[:BATCH], network.generator
    texts, scenes = dataset.batch(examples, network)
    gold = network.inputs.actions([example.sketch or () for example in examples], texts, network.device)

    @torch.no_grad()
    def decode() -> None:
        encoded = generator.encode(network(texts, scenes))
        progress, memory = generator.constraints.start(encoded.inputs, 1), generator.first_memory(encoded, 1)
        for actions in gold.split(1, dim=1):
            _, memory = generator.step(encoded, actions, progress, memory)
            progress = generator.constraints.advance(progress, actions, encoded.inputs)

    return decode


def _reinforce(objective: Reinforce) -> Iterator[Timing]:
    """Time a REINFORCE step and its rewards, whose ratio is the inverse of the rewards' share of the step."""
    network, texts = objective.network, objective.texts[:BATCH]
    inputs = network([one.phrases for one in texts], [one.scenes[0] for one in texts])
    drawn = sample(network.generator, network.generator.encode(inputs), SAMPLES)

    def afresh(work: Callable[[], object]) -> float:
        """Time ``work`` with the reward cache cleared each time, since the same batch is repeated."""

        def once() -> None:
            objective.remembered.clear()
            work()

        return rate(once, 1)

    step, whole = afresh(_step(objective)), "whole REINFORCE step"
    yield Timing(f"{whole}, 64 × 16", step, "steps/s")
    yield Timing(
        "its rewards", afresh(lambda: objective.rewards(drawn.actions, texts)), "steps/s", whole, step
    )
