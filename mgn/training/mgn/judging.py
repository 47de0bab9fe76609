"""The last stage in an open world: the caption judge learns from real phrases what a graph leaves out."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from executor.scene import Scene
from executor.soft.executor import by_size
from mgn.datasets.gqa.caption_pairs import CaptionPair
from mgn.datasets.scenes import Scenes
from mgn.reasoners.mgn.caption_judge import SIGNS, CaptionJudge
from mgn.reasoners.mgn.caption_programs import caption_programs
from mgn.reasoners.mgn.label_graphs import Query
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.soft_running import SoftRunner
from mgn.training.engine.loop import Objective

_LOOKED_AT = 600  # graphs, for one that has a phrase's nouns
_RIVALS = 3
_RANKING = 3.0  # a false phrase mostly shows in its wording, so the rivals teach more about graphs
_NAMES = 0.15  # bare names made for each real pair
_REVERSED = 0.15  # likewise, relations with their two ends exchanged
_BATCH = 1024


class Judging(Objective):
    """A true phrase should be likely on its graph, and a false one unlikely; and the true one should be
    likelier there than on other graphs that have its nouns. Every tenth image chooses the checkpoint."""

    signs: Tensor  # [pairs, 3 + rivals, SIGNS]: true, false, and the true phrase on any graph and on rivals

    def __init__(self, network: MGNNetwork, pairs: Sequence[CaptionPair], scenes: Scenes, seed: int) -> None:
        super().__init__()
        assert network.judge is not None
        self.judge: CaptionJudge = network.judge.requires_grad_(True)
        rng = random.Random(seed)
        cases = _cases(pairs, scenes, rng) + _name_cases(int(len(pairs) * _NAMES), scenes, rng)
        cases += _reversed_cases(int(len(pairs) * _REVERSED), scenes, rng)
        signs = _signs(network.eval(), cases).view(-1, 3 + _RIVALS, SIGNS)
        self.register_buffer("signs", signs, persistent=False)
        held_images = set(sorted({pair.image_index for pair in pairs})[9::10])
        held = np.zeros(len(signs), bool)
        held[: len(pairs)] = [pair.image_index in held_images for pair in pairs]
        self.rows, self.held = np.flatnonzero(~held), np.flatnonzero(held if held.any() else ~held)
        self.size = len(self.rows)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        return {"loss": _loss(self.judge(self.signs[self.rows[indices]]))}

    def validate(self) -> Mapping[str, float]:
        odds = self.judge(self.signs[self.held])
        wins = (1 + (odds[:, :1] - odds).sign()).mean(0) / 2
        return {
            "score": -float(_loss(odds)),
            "over_false": float(wins[1]),
            "over_rival": float(wins[3:].mean()),
        }


def _loss(odds: Tensor) -> Tensor:
    true, false, unrelated, rivals = odds[:, :1], odds[:, 1:2], odds[:, 2:3], odds[:, 3:]
    truth = softplus(-true) + (softplus(false) + softplus(unrelated)) / 2
    return truth.mean() / 2 + _RANKING * softplus(rivals - true).mean()


def _cases(pairs: Sequence[CaptionPair], scenes: Scenes, rng: random.Random) -> list[tuple[str, Scene]]:
    graphs = list(scenes.values())
    nouns = [set(" ".join(item.attributes.get("name", "") for item in one.objects).split()) for one in graphs]
    cases = []
    for pair in pairs:
        own, words = scenes[pair.image_index], set(pair.true.lower().split())
        cases += [(pair.true, own), (pair.false, own), (pair.true, rng.choice(graphs))]
        for _ in range(_RIVALS):
            rows = rng.choices(range(len(graphs)), k=_LOOKED_AT)
            rival = max(rows, key=lambda row: (graphs[row] is not own, len(words & nouns[row])))
            cases.append((pair.true, graphs[rival]))
    return cases


def _name_cases(count: int, scenes: Scenes, rng: random.Random) -> list[tuple[str, Scene]]:
    """Real phrases are never one noun, and their nouns are nearly always in the picture. These teach that a
    thing which the graph lacks is unlikely."""
    graphs = list(scenes.values())
    names = [[item.attributes["name"] for item in one.objects if "name" in item.attributes] for one in graphs]
    named = [(name, row) for row, own in enumerate(names) for name in own]
    cases = []
    for _ in range(count if named else 0):
        (name, row), (other, _) = rng.choices(named, k=2)
        rivals = rng.choices(range(len(graphs)), k=1 + _RIVALS)
        if other not in names[row] and not any(name in names[rival] for rival in rivals):
            cases += [(name, graphs[row]), (other, graphs[row]), *((name, graphs[one]) for one in rivals)]
    return cases


def _reversed_cases(count: int, scenes: Scenes, rng: random.Random) -> list[tuple[str, Scene]]:
    """No real false phrase is a true one backwards. These are: of facts that no graph has the other way."""
    graphs, holders = list(scenes.values()), defaultdict(set)
    for row, scene in enumerate(graphs):
        names = [item.attributes.get("name", "") for item in scene.objects]
        for edge in scene.edges:
            holders[names[edge.subject], edge.label, names[edge.reference]].add(row)
    one_way = [fact for fact, rows in holders.items() if len(rows) > 2 and fact[::-1] not in holders]
    cases = []
    for fact in rng.choices(one_way, k=count) if one_way else ():
        own = graphs[rng.choice(sorted(holders[fact]))]
        rivals = rng.choices(range(len(graphs)), k=1 + _RIVALS)
        if holders[fact].isdisjoint(rivals):
            true, false = " ".join(fact), " ".join(fact[::-1])
            cases += [(true, own), (false, own), *((true, graphs[row]) for row in rivals)]
    return cases


@torch.no_grad()
def _signs(network: MGNNetwork, cases: Sequence[tuple[str, Scene]]) -> Tensor:
    assert network.tagger is not None and network.matcher is not None and network.vectors is not None
    assert network.judge is not None
    phrases = list(dict.fromkeys(phrase for phrase, _ in cases))
    queries: dict[str, Query] = {}
    for start in range(0, len(phrases), _BATCH):
        some = phrases[start : start + _BATCH]
        queries |= zip(
            some, map(Query, caption_programs(network, network.tagger.parse_all(some))), strict=True
        )
    target = SoftRunner(network.matcher, network.world).target
    signs: dict[int, Tensor] = {}
    for part in by_size(dict(enumerate(scene for _, scene in cases))):
        matching = network.matcher([queries[cases[i][0]] for i in part], [target(cases[i][1]) for i in part])
        captions = [cases[index][0] for index in part]
        signs |= zip(part, network.judge.signs(captions, matching, network.vectors), strict=True)
    return torch.stack([signs[index] for index in range(len(cases))])
