"""Where the CPU time of MGN's training steps goes: python benchmarks/training_step.py

The shipped model, with the default preset's batches, on generated questions.
"""

import json
import time
from collections import defaultdict
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import torch

import mgn
from mgn.training.mgn import correspondence
from mgn.training.mgn.annotation import RuleAnnotator
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import Imitation
from mgn.training.mgn.preparation import parse_questions
from mgn.training.mgn.presets import make_recipe

STEPS = 12

torch.set_num_threads(1)
scenes = mgn.make_scenes(200)
questions = mgn.make_questions(scenes, 2)
annotate = RuleAnnotator(mgn.CLEVR, parse_questions(questions))
dataset = TrainingSet([annotate(one, scenes.for_question(one)) for one in questions], mgn.CLEVR)
network, recipe = mgn.load("clevr-exact").network, make_recipe("exact")
dataset.batch(dataset.examples, network)


def milliseconds(objective, batch_size, parts):
    """Of a whole step, and of the methods in ``parts``."""
    spent, rng = defaultdict(float), np.random.default_rng(0)

    def timed(name, function):
        def call(*arguments, **options):
            started = time.process_time()
            result = function(*arguments, **options)
            spent[name] += time.process_time() - started
            return result

        return call

    def step():
        loss = objective(rng.permutation(objective.size)[:batch_size])["loss"]
        timed("backward", loss.backward)()

    torch.manual_seed(0)
    objective.train()(np.arange(objective.size))  # as after the first pass over the data
    spent.clear()
    with ExitStack() as stack:
        for name, (owner, method) in parts.items():
            stack.enter_context(patch.object(owner, method, timed(name, getattr(owner, method))))
        for _ in range(STEPS):
            timed("step", step)()
    return {name: round(1000 * seconds / STEPS, 1) for name, seconds in spent.items()}


shared = {"matcher": (network.grounding, "forward")}
figures = {
    "matcher": milliseconds(
        correspondence.Correspondence(network, dataset, dataset), recipe.matcher.batch_size, shared
    )
}
imitation = Imitation(network, dataset, dataset, recipe.recombination, recipe.noise)
own = {
    "recombination": (imitation, "recombine"),
    "encoder": (network.generator, "encode"),
    "decoder": (network.generator, "log_likelihood"),
}
figures["programs"] = milliseconds(imitation, recipe.programs.batch_size, shared | own)
print(json.dumps(figures, indent=1))
