"""The objects that make a caption true: of three sofas, the one that the dog is on."""

import torch

from executor.interpreter import Execution
from executor.scene import LIKELY
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.operations import OBJECT, SET


def witnesses(matcher: SoftMatcher, execution: Execution, scene: PreparedScene) -> set[int]:
    """From the last step down, each step keeps those of its objects that its consumer used."""
    program, query = execution.program, QuestionGraph(execution.program)
    matching = matcher([query], [scene.target_for(program)])
    found: set[int] = set()
    used: dict[int, torch.Tensor] = {}  # a step → [n], its objects that matter
    for index in reversed(range(len(execution.values))):
        step, sources = program.steps[index], program.inputs[index]
        is_needed = index == len(program) - 1 or index in used
        if not is_needed or step.operation == "not":
            continue
        wanted = torch.ones_like(matching.scenes.objects[0])
        if step.output in (SET, OBJECT):
            value = execution.values[index]
            wanted = used[index] & matching.scenes.among([value if step.output == SET else [value]])[0]
            found.update(wanted.nonzero()[:, 0].tolist() if sources else ())
        # [objects given, objects taken], for a step that leads from some objects to others
        leads = None
        if step.operation in ("subjects", "relate", "objects"):
            leads = matching.evidence.relations[0, query.arguments.first[index]]
        elif step.operation in ("belonging_to", "owners_of"):
            leads = matching.scenes.ownership[0]
        if leads is not None:
            leads = leads.T if step.operation in ("objects", "owners_of") else leads
            wanted = (leads[wanted] > LIKELY).any(0)
        used |= dict.fromkeys(sources[:1] if step.operation == "without" else sources, wanted)
    return found
