"""Takes one step in each stage of each model: python every_model.py FOLDER DEVICES

Each process saves its gradients, and the validation figures, as FOLDER/<rank>.pt.
"""

import os
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import networkx as nx
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

import mgn
from mgn.training.captions.recipe import train_checker
from programs.generator.decoding import beam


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
        settings = (
            one_step("matcher", "programs") | widths | {"model.generator.dropout": 0, "answers.steps": 0}
        )
        return validation(mgn.train(questions, scenes, folder / "mgn", settings=settings, **data, **options))

    def reinforce(**options):
        options |= data | {
            "init": "clevr",
            "settings": one_step("answers", "grounding") | {"programs.steps": 0},
        }
        # Each process would draw its own programs, so here they are searched instead.
        with patch("mgn.training.mgn.reinforce.sample", beam):
            return validation(mgn.train(questions, scenes, folder / "tuned", **options))

    def parser(**options):
        settings = one_step("finder", "describer") | {"pictures": 3}
        return mgn.train_parser(folder / "parser", settings=settings, init="parser-a", **options)

    def checker(**options):
        settings = one_step("captions") | {"scenes": 11}
        return {
            "captions": train_checker(folder / "checker", settings=settings, **options).config.training[
                "validation"
            ]
        }

    def matcher(**options):
        graphs = [nx.path_graph(size) for size in range(2, 7)]
        torch.manual_seed(int(os.environ.get("LOCAL_RANK", 0)))  # the first process's weights must win
        model = mgn.Matcher(mgn.GIN(mgn.graph_pairs(graphs, graphs).width, 8))
        same = [{node: node for node in graph} for graph in graphs]
        return {
            "matcher": {
                "loss": mgn.fit_matcher(model, graphs, graphs, same, steps=1, learning_rate=1e-20, **options)
            }
        }

    def deal(name, changes, **options):
        settings = one_step("all") | {"easiest.steps": 0, "short.steps": 0, "model.encoders.width": 16}
        model = mgn.train_deal(
            questions, scenes, folder / name, settings=settings | changes, **data, **options
        )
        return validation(model)

    return {
        "mgn": network,
        "reinforce": reinforce,
        "parser": parser,
        "checker": checker,
        "matcher": matcher,
        "deal": partial(deal, "deal", {"alpha": 0, "beta": 0}),
        "deal with its losses": partial(deal, "whole", {}),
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


if __name__ == "__main__":
    results = steps(Path(sys.argv[1]), devices=int(sys.argv[2]))
    torch.save(results, Path(sys.argv[1], f"{os.environ.get('LOCAL_RANK', 0)}.pt"))
    torch.distributed.barrier()
