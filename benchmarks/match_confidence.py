"""Fit the confidence model of `mgn.match` on generated graphs, and measure it on families that were held out.

    python benchmarks/match_confidence.py FOLDER

It writes the shipped weights, and prints the measures as JSON. FOLDER keeps each matched pair, so that a
stopped run goes on; empty it after a change to the solver. It takes about 30 minutes of one core.
"""

import json
import math
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from graph_families import PAIRS
from match_measures import calibration

from mgn.io.output import atomic_path
from mgn.matching.alignment import confidence
from mgn.matching.alignment.batches import batch_of
from mgn.matching.alignment.problem import PATTERN_NODES
from mgn.matching.alignment.solver import solve
from mgn.matching.conversion import Keys
from mgn.matching.graphs import task_of
from mgn.matching.lists import paired

SIZES = [((8, 40), 120), ((40, 400), 80), ((400, 1500), 24), ((1500, 6000), 1)]  # nodes; pairs of each family
FOLDS, MEMBERS, WIDTH, STEPS = 4, 6, 24, 5000
NODES_A_PAIR = 400  # that are trained on


def matched(family, sizes, number):
    """The features and the truth of each pair of nodes in one match. Nothing, if the match is exact."""
    rng = random.Random(f"confidence {family} {sizes} {number}")
    pair = PAIRS[family](rng, round(math.exp(rng.uniform(*np.log(sizes)))))
    task, seen = task_of(*paired(pair.source, pair.target, Keys())[0], **pair.options), {}

    def record(features, choices):
        seen.update(features=features, choices=choices)
        return confidence.Chances(*np.zeros((3, len(choices))))

    image, _, chances = solve(batch_of([task.graphs]), task.seeds, task.prior, predict=record)
    rows = np.flatnonzero((image >= 0) & (chances.right == 0))  # neither seeds nor parts of an exact match
    if not len(rows):
        return {}
    ours, theirs = (
        [graph.names[node] for node in nodes]
        for graph, nodes in zip(task.graphs, (rows, image[rows]), strict=True)
    )
    # Nodes keep their names in both graphs.
    smaller = ours if len(pair.source) <= len(pair.target) else theirs
    return {
        "right": np.array([pair.truth.get(a) == b for a, b in zip(ours, theirs, strict=True)]),
        "partnered": np.array([node in pair.truth for node in smaller]),
        **{name: values[rows] for name, values in seen.items()},
    }


def collected(folder):
    """The matches of each family."""
    folder.mkdir(parents=True, exist_ok=True)
    matches = {family: [] for family in PAIRS}
    for sizes, count in SIZES:
        for number, family in ((number, family) for number in range(count) for family in PAIRS):
            if not (path := folder / f"{family}-{sizes[0]}-{number}.npz").exists():
                with atomic_path(path) as temporary, temporary.open("wb") as file:
                    np.savez(file, **matched(family, sizes, number))
            if one := dict(np.load(path)):
                matches[family].append(one)
    return matches


def fitted(matches):
    """The layers of one network that averages several small ones. A match weighs as the root of its pairs."""
    rng = np.random.default_rng(0)
    picks = [rng.permutation(len(one["right"]))[:NODES_A_PAIR] for one in matches]
    features, choices, right, partnered = (
        torch.tensor(
            np.concatenate([one[name][pick] for one, pick in zip(matches, picks, strict=True)])
        ).float()
        for name in ("features", "choices", "right", "partnered")
    )
    weights = np.concatenate([np.full(len(pick), len(pick) ** -0.5) for pick in picks])
    mean, spread = features.mean(0), features.std(0).clamp(min=0.1)
    inputs, members = (features - mean) / spread, []
    for seed in range(MEMBERS):
        torch.manual_seed(seed)
        layers = [torch.nn.Linear(*shape) for shape in ((len(mean), WIDTH), (WIDTH, WIDTH), (WIDTH, 2))]
        network = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Tanh(), layers[2])
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
        for rows in torch.from_numpy(rng.choice(len(inputs), (STEPS, 512), p=weights / weights.sum())):
            blurred = inputs[rows] + 0.15 * torch.randn(
                len(rows), len(mean)
            )  # or it would know each graph again
            has_partner, if_partnered = network(blurred).sigmoid().T
            loss = torch.nn.functional.binary_cross_entropy(has_partner, partnered[rows])
            loss += torch.nn.functional.binary_cross_entropy(
                has_partner * if_partnered / choices[rows], right[rows]
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        members.append([(layer.weight.detach().T, layer.bias.detach()) for layer in layers])

    (first, first_bias), (second, second_bias), (last, last_bias) = (
        zip(*depth, strict=True) for depth in zip(*members, strict=True)
    )
    first = torch.hstack(first) / spread[:, None]
    merged = [
        (first, torch.cat(first_bias) - mean @ first),
        (torch.block_diag(*second), torch.cat(second_bias)),
        (torch.vstack(last) / MEMBERS, sum(last_bias) / MEMBERS),
    ]
    return [torch.vstack(layer).double().numpy().round(4) for layer in merged]


def outcome(one, layers):
    """As `match_measures.outcome`, but of the pairs that a default match would give."""
    chances = confidence.predicted(one["features"], one["choices"], layers)
    matched = np.ones(len(one["right"]), bool)  # the score only chooses the warning's words
    kept, warning = confidence.judged(matched, ~matched, chances, len(matched) > PATTERN_NODES, score=0)
    right = one["right"][kept]
    return chances.right[kept], right, right.sum() / max(one["partnered"].sum(), 1), warning is not None


def held_out(matches):
    """The outcomes of each family's matches, under a model that was fitted without that family."""
    outcomes = {}
    for fold in range(FOLDS):
        unseen = list(matches)[fold::FOLDS]
        layers = fitted([one for family in matches if family not in unseen for one in matches[family]])
        outcomes |= {family: [outcome(one, layers) for one in matches[family]] for family in unseen}
    return outcomes


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    matches = collected(Path(sys.argv[1]))
    layers = fitted([one for family in matches.values() for one in family])
    with atomic_path(confidence.WEIGHTS) as temporary:
        temporary.write_text(
            json.dumps({"layers": [layer.tolist() for layer in layers]}, separators=",:") + "\n"
        )
    outcomes = held_out(matches)
    everything = [one for family in outcomes.values() for one in family]
    groups = {
        "all": everything,
        "up to 100 pairs": [one for one in everything if len(one[0]) <= 100],
        "over 100 pairs": [one for one in everything if len(one[0]) > 100],
    }
    for name, group in (groups | outcomes).items():
        print(json.dumps({"held out": name, **calibration(group)}))
