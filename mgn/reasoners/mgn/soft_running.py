"""Running programs through the soft matcher, and showing what it matched."""

from collections.abc import Sequence

from executor.interpreter import Execution
from executor.scene import LIKELY, Scene
from executor.soft.executor import SoftExecution, by_size, check_scene, is_soft
from mgn.perception.photographs.scenes import PhotoScene
from mgn.reasoners.mgn.label_graphs import Query
from mgn.reasoners.mgn.search import interpret
from mgn.reasoners.mgn.soft_matcher import SoftMatcher, SoftMatching, Target
from programs.errors import InputError
from programs.program import Program
from programs.world import World


class SoftRunner:
    """A `Runner` for one batch of questions, whose scenes it prepares once."""

    def __init__(self, matcher: SoftMatcher, world: World) -> None:
        self.matcher, self.world = matcher, world
        self._targets: dict[int, Target] = {}

    def target(self, scene: Scene) -> Target:
        if id(scene) not in self._targets:
            self._targets[id(scene)] = target = Target(scene)
            self.matcher.words.check([*target.arrays.words, *target.arrays.relations])
        return self._targets[id(scene)]

    def target_for(self, program: Program, scene: Scene) -> Target:
        """A photograph is scored against the program's own words."""
        return (
            Target(*scene.prompted(program, self.world))
            if isinstance(scene, PhotoScene)
            else self.target(scene)
        )

    def __call__(self, programs: Sequence[Program], scenes: Sequence[Scene]) -> list[Execution | InputError]:
        outcomes: dict[int, Execution | InputError] = {}
        for index, (program, scene) in enumerate(zip(programs, scenes, strict=True)):
            try:
                check_scene(program, scene)
            except InputError as error:
                outcomes[index] = error
            if not is_soft(program):
                outcomes[index] = interpret([program], [scene])[0]
        for part in by_size({index: scene for index, scene in enumerate(scenes) if index not in outcomes}):
            matching = self.matcher(
                [Query(programs[i]) for i in part], [self.target_for(programs[i], scenes[i]) for i in part]
            )
            executions = matching.run(self.matcher.settings.least_support).executions
            _note_matches(executions, matching)
            for index, execution in zip(part, executions, strict=True):
                execution.scene = scenes[index]  # of a photograph, the graph that people can read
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
