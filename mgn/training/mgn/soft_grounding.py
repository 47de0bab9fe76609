"""The soft matcher's two stages, which learn what words mean from programs and from answers alone."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from executor.closing import world_of
from executor.interpreter import run
from executor.scene import Scene
from executor.soft.arguments import Arguments
from executor.soft.evidence import exact_fits
from executor.soft.executor import by_size
from executor.soft.scenes import SceneBatch, padded
from mgn.reasoners.mgn.matcher import SoftMatcher, SoftMatching, Target
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import per_example
from programs.program import Program
from programs.world import World

_FLOOR = 1e-6
_CANDIDATE = 0.2  # how well an object must fit a mention under the gold word scores
_ILL_POSED = 8  # one question in this many


class GroundingExample(NamedTuple):
    """A program with its scene, for training the soft matcher.

    ``meant`` has the same steps as ``program``, with the scene's own words in place of the question's.
    """

    program: Program
    scene: Scene
    answer: str | None = None
    meant: Program | None = None
    text: str = ""


class Reword(Protocol):
    """Data augmentation that replaces the words of programs and scenes."""

    def __call__(self, example: GroundingExample, rng: random.Random) -> GroundingExample:
        """Return the example with other words in its program and scene, which may change its answer."""

    def implied(self, arguments: Sequence[Arguments], scenes: SceneBatch) -> tuple[Tensor, Tensor]:
        """Like `exact_fits`, but for the labels and relations that imply an argument without equalling it."""


class _SoftStage(Objective):
    """The base class of the soft matcher's objectives."""

    def __init__(
        self,
        matcher: SoftMatcher,
        worlds: Sequence[World],
        examples: Sequence[GroundingExample],
        validation: Sequence[GroundingExample],
        reword: Reword | None = None,
    ) -> None:
        super().__init__()
        self.matcher, self.worlds = matcher.requires_grad_(True), worlds
        self.examples, self.validation, self.reword = examples, validation, reword
        self.size = len(examples)
        self.lengths = np.array([len(example.scene.objects) // 4 for example in examples])
        self._scenes = {id(example.scene) for example in (*examples, *validation)}
        self._targets: dict[int, Target] = {}

    def target(self, scene: Scene) -> Target:
        """Return the scene as the matcher's target. It is cached, unless the scene is a reworded one."""
        if id(scene) in self._targets:
            return self._targets[id(scene)]
        target = Target(self.matcher.arrays_of(scene, world_of(scene, self.worlds)))
        if id(scene) in self._scenes:
            self._targets[id(scene)] = target
        return target

    def example(self, index: int) -> GroundingExample:
        """Return an example. Some get another scene, to teach that ``the`` fails if no object fits."""
        example = self.examples[index]
        meant, scene = example.meant or example.program, self.examples[index // 2].scene
        if index % _ILL_POSED == 0 and scene.is_open and any(step.operation == "the" for step in meant.steps):
            failed = run(meant, scene).failed_step
            if failed is not None and meant.steps[failed].operation == "the":
                return example._replace(scene=scene, answer=None)
        return example

    def match(self, examples: Sequence[GroundingExample]) -> SoftMatching:
        graphs = [QuestionGraph(one.program) for one in examples]
        return self.matcher(graphs, [self.target(one.scene) for one in examples])

    def batches(self, examples: Sequence[GroundingExample]) -> list[list[GroundingExample]]:
        parts = by_size(dict(enumerate(example.scene for example in examples)))
        return [[examples[index] for index in part] for part in parts]


class WordGrounding(_SoftStage):
    """The likelihood of each word's labels and relations, and of the objects of each single mention."""

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        examples = [self.example(index) for index in indices]
        if self.reword:
            seeds = per_example(torch.rand, len(examples)).tolist()
            examples = list(map(self.reword, examples, map(random.Random, seeds)))
        terms = self._terms(examples, self.match(examples))
        return terms | {"loss": terms["words"] + terms["mentions"]}

    def _terms(self, examples: Sequence[GroundingExample], matching: SoftMatching) -> dict[str, Tensor]:
        arguments = [Arguments(example.meant or example.program) for example in examples]
        scenes = matching.scenes
        labels, relations = exact_fits(arguments, scenes)
        if self.reword:
            implied_labels, implied_relations = self.reword.implied(arguments, scenes)
            labels, relations = labels.maximum(implied_labels), relations.maximum(implied_relations)
        sizes = [
            [(len(own.labels), len(one.labels)), (len(own.relations), len(one.relations))]
            for own, one in zip(arguments, scenes.scenes, strict=True)
        ]
        words = matching.plan.new_zeros(())
        for side, (scores, gold) in enumerate(
            ((matching.label_scores, labels), (matching.relation_scores, relations))
        ):
            real = padded([np.ones(size[side], np.float32) for size in sizes], scenes.device)
            words = words + nn.functional.binary_cross_entropy_with_logits(
                scores.float(), gold, real, reduction="sum"
            )

        rows, objects = self._meant_objects(matching, labels, relations)
        plan = matching.plan[rows]
        likelihood = torch.where(objects.any(1), (plan * objects).sum(1), 1 - plan.sum(1))
        mentions = -(likelihood.clamp(min=0) + _FLOOR).log().sum()
        return {"words": words / len(examples), "mentions": mentions / len(examples)}

    @torch.no_grad()
    def _meant_objects(
        self, matching: SoftMatching, labels: Tensor, relations: Tensor
    ) -> tuple[list[int], Tensor]:
        """Return the single mentions, up to each query's first without a match, and objects [rows, n]."""
        scores = labels.logit(_FLOOR), relations.logit(_FLOOR)
        _, refined, _, _ = self.matcher.ground(matching.queries, matching.scenes, *scores)
        objects = refined > _CANDIDATE
        found, failed, rows = objects.any(1).tolist(), set(), []
        for (query, _), mention in sorted(matching.evidence.single.items()):
            if query not in failed:
                rows.append(mention)
            if not found[mention]:
                failed.add(query)
        return rows, objects[rows]

    def validate(self) -> Mapping[str, float]:
        losses = [
            sum(self._terms(batch, self.match(batch)).values()) * len(batch)
            for batch in self.batches(self.validation)
        ]
        return {"score": -float(sum(losses)) / len(self.validation), **self.accuracy(self.validation)}

    @torch.no_grad()
    def accuracy(self, examples: Sequence[GroundingExample]) -> dict[str, float]:
        """Measure how often the plan's largest entry is right, over mentions that name one object."""
        hits: dict[str, list[bool]] = defaultdict(list)
        for batch in self.batches(examples):
            matching = self.match(batch)
            chosen = matching.plan.argmax(1).tolist()
            for row, (example, query) in enumerate(zip(batch, matching.queries, strict=True)):
                values = run(example.meant or example.program, example.scene).values
                for number, mention in enumerate(query.mentions.all, matching.starts[row]):
                    if mention.single is not None and mention.single < len(values):
                        objects = values[mention.single - 1]
                        if len(objects) == 1:
                            hits["by_relation" if mention.links else "by_attributes"].append(
                                chosen[number] in objects
                            )
        figures: dict[str, float] = {}
        for name, group in sorted(hits.items()):
            figures |= {name: sum(group) / len(group), f"{name}_mentions": len(group)}
        return figures


class AnswerGrounding(_SoftStage):
    """The likelihood of the answer, through the soft executor. No word or object is labelled."""

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        examples = [self.example(index) for index in indices]
        results = self.match(examples).run(0)
        answers = [example.answer for example in examples]
        posed = torch.tensor([answer is not None for answer in answers], device=results.values.device)
        likelihood = torch.where(posed, results.likelihood(answers), 1 - results.support.clamp(max=1))
        # The floor bounds what a wrong program or a wrong graph can do.
        return {"loss": -(likelihood + 1e-3).log().mean()}

    def validate(self) -> Mapping[str, float]:
        return dict.fromkeys(("score", "accuracy"), self.count_right(self.validation) / len(self.validation))

    def count_right(self, examples: Sequence[GroundingExample]) -> int:
        right = 0
        for batch in self.batches(examples):
            executions = self.match(batch).run(self.matcher.settings.least_support).executions
            right += sum(
                execution.answer == one.answer for execution, one in zip(executions, batch, strict=True)
            )
        return right
