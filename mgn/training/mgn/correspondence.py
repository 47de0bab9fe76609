"""The matcher's stage under exact grounding, in which it learns which objects each mention refers to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from executor.interpreter import run
from mgn.matching.matcher import Matching
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.training.engine.loop import Objective
from mgn.training.matching import matching_loss
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from parsers.graphs.graph import OBJECT, Graph
from parsers.text.linker import text_graph
from programs.notation import from_tokens
from programs.sketch import mention_anchors, write_out

_BATCH = 256


class Referent(NamedTuple):
    """The objects that one mention refers to."""

    mention: int
    objects: list[int]
    single: bool  # the program takes it through `unique`
    by_attributes: bool  # no relation narrows it down


def referents(example: TrainingExample, dataset: TrainingSet) -> Iterator[Referent]:
    """Find the objects that each mention refers to, by running the example's program."""
    assert example.scene is not None
    sketch = example.sketch or ()
    tokens, places = write_out(sketch, example.phrases, dataset.world)
    program = from_tokens(tokens, dataset.world)
    values, steps = run(program, example.scene).values, list(program.prefix_order())
    mentions = mention_anchors(example.phrases)
    for mention, anchor in enumerate(mentions):
        if anchor in places and (step := steps[places[anchor]]) < len(values):
            single = places[anchor] > 0 and tokens[places[anchor] - 1] == "unique" and len(values[step]) == 1
            yield Referent(mention, values[step], single, str(sketch[sketch.index(anchor) + 1]) == "scene")


def _match(
    network: MGNNetwork, dataset: TrainingSet, examples: Sequence[TrainingExample]
) -> tuple[list[Graph], Matching]:
    assert network.grounding is not None
    phrases, scenes = dataset.batch(examples, network)
    texts = list(map(text_graph, phrases))
    return texts, network.grounding(texts, [scene.indexed for scene in scenes])


@torch.no_grad()
def matching_accuracy(
    network: MGNNetwork, dataset: TrainingSet, examples: Sequence[TrainingExample]
) -> dict[str, float]:
    """Measure how often a mention's best match is its object, over mentions that name exactly one."""
    hits: dict[str, list[bool]] = defaultdict(list)
    nodes_per_object = 1 + len(dataset.world.attributes)
    for start in range(0, len(examples), _BATCH):
        batch = examples[start : start + _BATCH]
        texts, matching = _match(network, dataset, batch)
        chosen = torch.cat([matching.plan, matching.unmatched[:, :, None]], dim=2).argmax(dim=2).tolist()
        for example, text, row in zip(batch, texts, chosen, strict=True):
            for referent in referents(example, dataset):
                if referent.single:
                    hit = row[text.objects[referent.mention]] == referent.objects[0] * nodes_per_object
                    hits["by_attributes" if referent.by_attributes else "by_relation"].append(hit)
    every = [hit for group in hits.values() for hit in group]
    figures = {"score": sum(every) / max(len(every), 1)}
    for name, group in sorted(hits.items()):
        figures |= {name: sum(group) / len(group), f"{name}_mentions": len(group)}
    return figures


class Correspondence(Objective):
    """The negative log-likelihood of each mention's objects, and of their attribute nodes."""

    def __init__(self, network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet) -> None:
        super().__init__()
        assert network.grounding is not None
        # The generator takes no part in this stage, so the checkpoint is valid for any generator.
        self.grounding = network.grounding
        self.match = partial(_match, network, dataset)
        self.dataset = dataset
        # Validation questions without programs give no labels.
        judge = validation if validation.with_programs else dataset
        self.measure = partial(matching_accuracy, network, judge, judge.with_programs[:VALIDATION_SIZE])
        self.size = len(dataset.with_programs)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        examples = [self.dataset.with_programs[index] for index in indices]
        texts, matching = self.match(examples)
        # In a scene's graph, each object is followed by its attributes in the world's order.
        offsets = {kind: offset for offset, kind in enumerate((OBJECT, *self.dataset.world.attributes))}
        gold = np.zeros(matching.plan.shape, dtype=bool)
        labelled = np.zeros(matching.unmatched.shape, dtype=bool)
        for row, (example, text) in enumerate(zip(examples, texts, strict=True)):
            meant = {referent.mention: referent.objects for referent in referents(example, self.dataset)}
            for index, node in enumerate(text.nodes):
                labelled[row, index] = node.owner in meant
                for item in meant.get(node.owner, ()):
                    gold[row, index, item * len(offsets) + offsets[node.kind]] = True
        return {"loss": matching_loss(matching, gold, labelled)}

    def validate(self) -> Mapping[str, float]:
        return self.measure()
