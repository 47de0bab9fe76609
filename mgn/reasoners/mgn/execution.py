"""Running programs on scenes: through the matcher with soft grounding, and else by the interpreter."""

from collections.abc import Sequence

from executor.interpreter import Execution, run
from executor.scene import LIKELY, SceneError
from executor.soft.executor import SoftExecution, by_size, check_scene, is_soft
from mgn.reasoners.mgn.matcher import SoftMatcher, SoftMatching
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.errors import InputError, UnimplementedError
from programs.program import Program


def run_programs(
    matcher: SoftMatcher | None, programs: Sequence[Program], scenes: Sequence[PreparedScene]
) -> list[Execution | InputError]:
    """Each program on its scene. What stops one from running comes back in its place."""
    outcomes: dict[int, Execution | InputError] = {}
    for index, (program, prepared) in enumerate(zip(programs, scenes, strict=True)):
        try:
            if matcher is None or not is_soft(program):
                outcomes[index] = run(program, prepared.scene)
            else:
                check_scene(program, prepared.scene)
        except (SceneError, UnimplementedError) as error:
            outcomes[index] = error
    for part in by_size({index: one.scene for index, one in enumerate(scenes) if index not in outcomes}):
        assert matcher is not None
        graphs = [QuestionGraph(programs[index]) for index in part]
        matching = matcher(graphs, [scenes[index].target_for(programs[index]) for index in part])
        executions = matching.run(matcher.settings.least_support).executions
        _note_matches(executions, matching)
        for index, execution in zip(part, executions, strict=True):
            execution.scene = scenes[index].scene  # of a photograph, the graph that people can read
        outcomes |= zip(part, executions, strict=True)
    return [outcomes[index] for index in range(len(programs))]


def _note_matches(executions: Sequence[SoftExecution], matching: SoftMatching) -> None:
    """Which label a filter's word was taken for, on the object that its mention fits best."""
    fitting = ((matching.refined.amax(1) > LIKELY) | (matching.plan.sum(1) > LIKELY)).tolist()
    filters = [
        (row, number, argument)
        for row, query in enumerate(matching.queries)
        for number, mention in enumerate(query.mentions.all, matching.starts[row])
        if fitting[number]
        for argument in mention.kept
    ]
    rows, mentions, arguments = matching.scenes.indices(filters).view(-1, 3).T
    its_own = matching.scenes.owners[rows] == matching.refined.argmax(1)[mentions, None]  # [filters, labels]
    best = (matching.evidence.labels[rows, arguments] * its_own).argmax(1).tolist()
    for (row, _, argument), place in zip(filters, best, strict=True):
        word = matching.queries[row].arguments.labels[argument].word
        label = matching.scenes.scenes[row].labels[place].value
        if word != label:
            executions[row].matches[word] = label
