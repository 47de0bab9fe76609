"""Stage 1: the matcher learns which objects the mentions mean."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.interpreter import run
from mgn.concepts.encoders import Encoders
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.outline import anchors, write_out
from mgn.training.loop import Objective
from mgn.training.matching import matching_loss
from mgn.training.mgn.lessons import VALIDATION_SIZE, Course, Lesson
from parsers.graph import OBJECT
from programs.notation import from_tokens

_BATCH = 256


class Referent(NamedTuple):
    mention: int
    objects: list[int]
    single: bool  # the program takes it through `unique`
    by_attributes: bool  # no relation narrows it down


def referents(lesson: Lesson, course: Course) -> Iterator[Referent]:
    """What each mention means, from running the lesson's program."""
    outline = lesson.outline or ()
    tokens, places = write_out(outline, lesson.phrases, course.world)
    program = from_tokens(tokens, course.world)
    values, steps = run(program, course.scenes[lesson.scene]).values, list(program.prefix_order())
    mentions = [anchor for anchor, phrase in enumerate(anchors(lesson.phrases)) if phrase.kind == "mention"]
    for mention, anchor in enumerate(mentions):
        if anchor in places and (step := steps[places[anchor]]) < len(values):
            single = places[anchor] > 0 and tokens[places[anchor] - 1] == "unique" and len(values[step]) == 1
            yield Referent(mention, values[step], single, str(outline[outline.index(anchor) + 1]) == "scene")


@torch.no_grad()
def matching_accuracy(network: MGNNetwork, course: Course, lessons: Sequence[Lesson]) -> dict[str, float]:
    """How often the largest entry in a mention's row is its object, over the mentions that name one."""
    assert network.grounding is not None
    hits: dict[str, list[bool]] = defaultdict(list)
    nodes_per_object = 1 + len(course.world.attributes)
    for start in range(0, len(lessons), _BATCH):
        batch = lessons[start : start + _BATCH]
        texts, scenes = course.graphs(batch, network)
        matching = network.grounding(texts, scenes)
        chosen = torch.cat([matching.plan, matching.unmatched[:, :, None]], dim=2).argmax(dim=2).tolist()
        for lesson, text, row in zip(batch, texts, chosen, strict=True):
            for referent in referents(lesson, course):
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

    def __init__(self, network: MGNNetwork, course: Course, validation: Course) -> None:
        super().__init__()
        assert network.grounding is not None
        # The generator is no part of this stage, so its checkpoint serves any generator.
        self.grounding = network.grounding
        self.graphs = partial(course.graphs, network=network)
        self.course = course
        # Validation questions without programs give no labels.
        judge = validation if validation.with_programs else course
        self.measure = partial(matching_accuracy, network, judge, judge.with_programs[:VALIDATION_SIZE])
        self.size = len(course.with_programs)

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Those of DEAL's encoders. A graph network has none, and so learns by AdamW alone."""
        return [
            weight
            for part in self.modules()
            if isinstance(part, Encoders)
            for name, weight in part.named_parameters()
            if name.endswith(".weight") and weight.dim() == 2
        ]

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        lessons = [self.course.with_programs[index] for index in indices]
        texts, scenes = self.graphs(lessons)
        matching = self.grounding(texts, scenes)
        # In a scene's graph, each object is followed by its attributes in the world's order.
        offsets = {kind: offset for offset, kind in enumerate((OBJECT, *self.course.world.attributes))}
        gold = np.zeros(matching.plan.shape, dtype=bool)
        labelled = np.zeros(matching.unmatched.shape, dtype=bool)
        for row, (lesson, text) in enumerate(zip(lessons, texts, strict=True)):
            meant = {referent.mention: referent.objects for referent in referents(lesson, self.course)}
            for index, node in enumerate(text.nodes):
                labelled[row, index] = node.owner in meant
                for item in meant.get(node.owner, ()):
                    gold[row, index, item * len(offsets) + offsets[node.kind]] = True
        return {"loss": matching_loss(matching, gold, labelled)}

    def validate(self) -> Mapping[str, float]:
        return self.measure()
