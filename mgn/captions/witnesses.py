"""Finding the objects that decided a model's answer, using its matcher's evidence."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import torch

from executor.debug.consistency import consistent
from executor.debug.deciding import Decision, decision_of, has_candidates
from executor.interpreter import Execution
from executor.scene import Scene
from executor.soft.executor import SoftExecution
from mgn.reasoners.mgn.matcher import SoftMatcher, SoftMatching
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.operations import OBJECT, SET
from programs.phrase import NAME


def witnesses(matcher: SoftMatcher | None, execution: Execution, scene: PreparedScene) -> set[int]:
    """The objects that make a caption true or false: of three sofas, the one that the dog is on."""
    return set(model_decision(matcher, execution, scene).all_objects)


@torch.inference_mode()
def model_decision(matcher: SoftMatcher | None, execution: Execution, scene: PreparedScene) -> Decision:
    if matcher is None or not isinstance(execution, SoftExecution):
        return decision_of(execution)
    return decision_of(execution, _MatcherStrength(matcher, execution, scene))


def with_found_names(scene: Scene, execution: Execution, objects: Collection[int]) -> Scene:
    """Rename a photograph's ``objects`` to the names by which the program found them.

    The plain graph's names are first guesses, which scoring against a program's words often overrules.
    """
    if not has_candidates(scene):
        return scene
    names: dict[int, str] = {}
    steps, values = execution.program.steps, consistent(execution).values
    for index, (step, value) in enumerate(zip(steps, values, strict=False)):
        if step.operation == "filter" and step.attribute == NAME:
            names |= dict.fromkeys(value, step.value)
        elif step.token in ("describe[name]", "query_name"):
            named = values[index - 1]
            names |= dict.fromkeys([named] if steps[index - 1].output == OBJECT else named, value)
    renamed = (
        replace(item, attributes={**item.attributes, NAME: names[index]})
        if index in objects and index in names and NAME in item.attributes
        else item
        for index, item in enumerate(scene.objects)
    )
    return replace(scene, objects=tuple(renamed))


class _MatcherStrength:
    """A `Strength` from the matcher's evidence. The matcher runs only when that is first needed."""

    def __init__(self, matcher: SoftMatcher, execution: Execution, scene: PreparedScene) -> None:
        self.matcher, self.execution, self.scene = matcher, execution, scene

    @cached_property
    def matching(self) -> SoftMatching:
        program = self.execution.program
        return self.matcher([QuestionGraph(program)], [self.scene.target_for(program)])

    def __call__(self, index: int, item: int, wanted: Collection[int]) -> float | None:
        step, matching = self.execution.program.steps[index], self.matching
        argument, evidence = matching.queries[0].arguments.first[index], matching.evidence
        if item >= matching.scenes.size:  # a photograph's faint objects may have been left out
            return 0.0
        if step.operation in ("subjects", "objects"):
            related = evidence.relations[0, argument]  # [subjects, references]
            return float((related.T if step.operation == "subjects" else related)[item, list(wanted)].max())
        if step.operation not in ("filter", "describe", "choose"):
            return None
        word = None if step.output == SET else self.execution.values[index]
        if step.operation == "choose":
            argument += [option.word for option in step.options].index(str(word))
        arrays = matching.scenes.scenes[0]
        labels = [
            place
            for place in (arrays.owners == item).nonzero()[0].tolist()
            if step.operation != "describe" or arrays.labels[place].value == word
        ]
        return max(evidence.labels[0, argument, labels].tolist(), default=0.0)
