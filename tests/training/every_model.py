"""Takes one step in each stage of each model. On each node: torchrun ... -m tests.training.every_model ROOT

A node works in ROOT/<rank>, as if it had a disk of its own, and saves its results as ROOT/<rank>.pt.
"""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import networkx as nx
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

import mgn
from mgn.training.captions.recipe import train_checker
from mgn.training.mgn.tagging import Tagging
from tests.training.test_loop import SCHEDULE, Line, trained


def one_step(*stages):
    """Unclipped, on a batch that two cannot halve, and too short to move the next stage's start."""
    schedule = {"steps": 1, "batch_size": 5, "learning_rate": 1e-20, "max_gradient_norm": 1e9}
    return {f"{stage}.{name}": value for stage in stages for name, value in schedule.items()}


def validation(model):
    return model.config.provenance[-1]["validation"]


def trainings(folder):
    scenes = mgn.make_scenes(9)
    questions = mgn.make_questions(scenes, 7)
    data = {"validation": (questions[:21], scenes)}

    def network(**options):
        widths = {f"model.generator.{part}_width": 16 for part in ("word", "encoder", "decoder")}
        settings = one_step("matcher", "programs") | widths | {"answers.steps": 0}
        # The generator takes 32 texts at a time, which leaves a group that is too small to split.
        settings["programs.batch_size"] = 33
        return validation(mgn.train(questions, scenes, folder / "mgn", settings=settings, **data, **options))

    def reinforce(**options):
        # The model must err, or all samples would earn the same. So it is asked in reversed words.
        asked = [replace(one, question=" ".join(one.question.split()[::-1])) for one in questions[:20]]
        settings = one_step("answers", "grounding") | {"programs.steps": 0}
        options |= data | {"init": "clevr", "settings": settings}
        return validation(mgn.train(asked, scenes, folder / "tuned", **options))

    def tagger(progress, **options):
        model = mgn.load("everyday").network.tagger
        texts = [graph.phrases for graph in model.parse_all([one.question for one in questions[:9]])]
        schedule = mgn.Schedule(1, 5, 1e-20, max_gradient_norm=1e9)
        with mgn.open_run(folder / "tagger", schedule, progress=progress, **options) as run:
            return {"tagger": mgn.fit(Tagging(model, texts, texts), schedule, run, "tagger")}

    def parser(**options):
        settings = one_step("finder", "describer") | {"pictures": 3}
        return mgn.train_parser(folder.parent / "shared", settings=settings, init="parser-a", **options)

    def checker(**options):
        settings = one_step("captions") | {"scenes": 11}
        return {
            "captions": train_checker(folder / "checker", settings=settings, **options).config.training[
                "validation"
            ]
        }

    def matcher(**options):
        graphs = [nx.path_graph(size) for size in range(2, 7)]
        torch.manual_seed(int(os.environ.get("RANK", 0)))  # the first process's weights must win
        model = mgn.Matcher(mgn.GIN(mgn.graph_pairs(graphs, graphs).width, 8))
        same = [{node: node for node in graph} for graph in graphs]
        return {
            "matcher": {
                "loss": mgn.fit_matcher(model, graphs, graphs, same, steps=1, learning_rate=1e-20, **options)
            }
        }

    def deal(name, changes, asked=questions, **options):
        settings = one_step("all") | {"easiest.steps": 0, "short.steps": 0, "model.encoders.width": 16}
        # An untrained classifier is sure of no concept, and so no concepts would be exchanged.
        with patch("mgn.training.deal.grounded._SURE", 0.0):
            settings |= changes
            return validation(
                mgn.train_deal(asked, scenes, folder / name, settings=settings, **data, **options)
            )

    # The grounded losses find their concepts in a question that has different answers.
    simple = [
        replace(one, question="Is it red or blue?", answer=("red", "blue")[number % 2], program=None)
        for number, one in enumerate(questions)
    ]
    return {
        "mgn": network,
        "reinforce": reinforce,
        "tagger": tagger,
        "parser": parser,
        "checker": checker,
        "matcher": matcher,
        "deal": partial(deal, "deal", {"alpha": 0, "beta": 0}),
        "published": partial(deal, "published", {}),
        "grounded": partial(deal, "grounded", {"losses": "grounded", "alpha": 1, "beta": 1}, simple),
    }


def steps(folder, **options):
    """For each model, the gradients [stage][parameter] and the validation figures [stage][name]."""
    gradients, results = [], {}

    def note(optimizer, *_):
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        gradients.append([None if each.grad is None else each.grad.clone() for each in parameters])

    with register_optimizer_step_pre_hook(note):
        for name, train in trainings(folder).items():
            figures = train(progress=False, **options)
            results[name], gradients = (gradients, figures), []
    return results


def slopes(folder):
    """What a run learns that is stopped and resumed, and one whose batches are too small to split."""
    with suppress(KeyboardInterrupt):
        trained(Line(die_after=25, noise=0), folder / "resumed")
    resumed = trained(Line(noise=0), folder / "resumed")
    single = trained(Line(), folder / "single", replace(SCHEDULE, batch_size=1))
    return [resumed.calls, resumed.slope.item(), single.slope.item()]


def refusals(folder):
    """The errors for nodes that were given different settings, or that need a shared folder."""
    with pytest.raises(mgn.InputError) as different:
        trained(Line(), folder / "different", mgn.Schedule(int(folder.name)))
    with pytest.raises(mgn.InputError) as unshared:
        mgn.train_parser(folder / "parser", progress=False)
    return [str(different.value), str(unshared.value)]


if __name__ == "__main__":
    own = Path(sys.argv[1], os.environ["RANK"])
    torch.save({"steps": steps(own), "slopes": slopes(own), "refusals": refusals(own)}, f"{own}.pt")
