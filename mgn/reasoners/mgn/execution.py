"""Running programs on scenes: through the matcher with soft grounding, and otherwise by the interpreter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from executor.interpreter import Execution, run
from executor.scene import LIKELY, SceneError
from executor.soft.executor import SoftExecution, check_scene, is_soft
from mgn.reasoners.mgn.matcher import SoftMatcher, SoftMatching
from mgn.reasoners.mgn.question_graph import Pins, QuestionGraph
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.errors import InputError, UnimplementedError
from programs.operations import SET
from programs.program import Program


def run_programs(
    matcher: SoftMatcher | None,
    programs: Sequence[Program],
    scenes: Sequence[PreparedScene],
    pins: Sequence[Pins] = (),
) -> list[Execution | InputError]:
    """Run each program on its scene with its ``pins``. One that cannot run gives its error instead."""
    pins = pins or [{}] * len(programs)
    outcomes: dict[int, Execution | InputError] = {}
    for index, (program, prepared) in enumerate(zip(programs, scenes, strict=True)):
        try:
            if matcher is None or not is_soft(program):
                outcomes[index] = run(_pinned(program, pins[index]), prepared.scene)
            else:
                check_scene(program, prepared.scene)
                prepared.expect(program)
        except (SceneError, UnimplementedError) as error:
            outcomes[index] = error
    soft = [index for index in range(len(programs)) if index not in outcomes]
    if matcher is not None and soft:
        some = [programs[index] for index in soft], [scenes[index] for index in soft]
        outcomes |= zip(soft, _run_softly(matcher, *some, [pins[index] for index in soft]), strict=True)
    return [outcomes[index] for index in range(len(programs))]


def _run_softly(
    matcher: SoftMatcher, programs: Sequence[Program], scenes: Sequence[PreparedScene], pins: Sequence[Pins]
) -> list[SoftExecution]:
    distinct = {id(program): program for program in programs}  # one program may come with many pins
    graphs = {key: QuestionGraph(program) for key, program in distinct.items()}
    queries = [graphs[id(program)].pinned(own) for program, own in zip(programs, pins, strict=True)]
    targets = [scene.target_for(program) for scene, program in zip(scenes, programs, strict=True)]
    found: dict[int, SoftExecution] = {}
    for rows, matching in matcher.in_batches(queries, targets):
        executions = matching.run(matcher.settings.least_support).executions
        _note_matches(executions, matching)
        _note_unmatched(executions, matching, matcher.settings.least_support)
        for row, execution in zip(rows, executions, strict=True):
            execution.scene = scenes[row].scene  # for a photograph, this is the graph that users see
            found[row] = execution
    return [found[row] for row in range(len(programs))]


def _pinned(program: Program, pins: Pins) -> Program:
    """Return a program for the interpreter in which each pinned step outputs its pinned objects."""
    steps = list(program.steps)
    for index, objects in pins.items():
        value = list(objects) if steps[index].output == SET else objects[0]
        steps[index] = replace(steps[index], meaning=lambda *_, value=value: value)
    return Program(tuple(steps)) if pins else program


def _note_unmatched(
    executions: Sequence[SoftExecution], matching: SoftMatching, least_support: float
) -> None:
    """Record the words that fit nothing in the scene. The evidence is padded, so it may have more rows."""
    no_label = (matching.evidence.labels.amax(2) <= least_support).tolist()
    no_edge = (matching.evidence.relations.amax((2, 3)) <= least_support).tolist()
    for row, (execution, query) in enumerate(zip(executions, matching.queries, strict=True)):
        labels = compress(query.arguments.labels, no_label[row])
        execution.unmatched = {one.place for one in labels if one.role == "filter"}
        execution.absent_relations = list(compress(query.arguments.relations, no_edge[row]))


def _note_matches(executions: Sequence[SoftExecution], matching: SoftMatching) -> None:
    """Record the label that each filter's word matched, on the object that fits its mention best."""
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
