"""Running programs through the soft matcher, and showing what it matched."""

from collections.abc import Sequence

import torch

from executor.interpreter import Execution
from executor.scene import LIKELY, Scene
from executor.soft.executor import SoftExecution, by_size, check_scene, is_soft
from mgn.matching.encoders import NodeVectors
from mgn.matching.matcher import Matching
from mgn.reasoners.mgn.label_graphs import Query
from mgn.reasoners.mgn.search import Reading, interpret
from mgn.reasoners.mgn.soft_matcher import SoftMatcher, SoftMatching, Target
from parsers.graphs.graph import OBJECT, Graph
from programs.errors import InputError
from programs.program import Program
from programs.sketch import anchors


class SoftRunner:
    """A `Runner` for one batch of questions, whose scenes it prepares once."""

    def __init__(self, matcher: SoftMatcher) -> None:
        self.matcher = matcher
        self._targets: dict[int, Target] = {}

    def target(self, scene: Scene) -> Target:
        if id(scene) not in self._targets:
            self._targets[id(scene)] = target = Target(scene)
            self.matcher.words.check([*target.arrays.words, *target.arrays.relations])
        return self._targets[id(scene)]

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
                [Query(programs[i]) for i in part], [self.target(scenes[i]) for i in part]
            )
            executions = matching.run(self.matcher.settings.least_support).executions
            _note_matches(executions, matching)
            outcomes |= zip(part, executions, strict=True)
        return [outcomes[index] for index in range(len(programs))]


def _note_matches(executions: Sequence[SoftExecution], matching: SoftMatching) -> None:
    """Which label a filter's word was taken for, on the object that its mention fits best."""
    objects = matching.refined.argmax(1).tolist()
    fitting = ((matching.refined.amax(1) > LIKELY) | (matching.plan.sum(1) > LIKELY)).tolist()
    labels = matching.evidence.labels.cpu().numpy()
    for row, (execution, query) in enumerate(zip(executions, matching.queries, strict=True)):
        arrays = matching.scenes.scenes[row]
        for number, mention in enumerate(query.mentions.all, matching.starts[row]):
            for argument in mention.kept if fitting[number] else ():
                scores = labels[row, argument, : len(arrays.labels)] * (arrays.owners == objects[number])
                word, label = query.arguments.labels[argument].word, arrays.labels[scores.argmax()].value
                if word != label:
                    execution.matches[word] = label


def node_matching(matcher: SoftMatcher, reading: Reading, text: Graph, scene: Scene) -> Matching:
    """Φ between the nodes of the text's graph and those of the scene's, as a batch of one.

    A mention's row is spread over its objects, and that of one of its words over their labels. A mention
    that the program leaves out is unmatched.
    """
    if reading.program is None:
        raise InputError("the model cannot tell how the text's phrases belong together")
    query, target = Query(reading.program), Target(scene)
    matching, arrays = matcher([query], [target]), target.arrays
    count, device = len(scene.objects), matching.plan.device

    # In a scene's graph, each object is followed by the labels that hold.
    holding = torch.as_tensor(arrays.probabilities > LIKELY, device=device).nonzero()[:, 0]
    owners = torch.as_tensor(arrays.owners, device=device)[holding]
    order = torch.cat([torch.arange(count, device=device), owners]).argsort(stable=True)
    seen = torch.cat([matching.target.things[0, :count], matching.target.words[0, holding]])[order]

    said = seen.new_zeros(len(text.nodes), seen.shape[1])
    plan = seen.new_zeros(len(text.nodes), len(order))
    steps = list(reading.program.prefix_order())
    mentions = [anchor for anchor, phrase in enumerate(anchors(text.phrases)) if phrase.kind == "mention"]
    for row, node in enumerate(text.nodes):
        if mentions[node.owner] not in reading.places:
            continue
        number = query.mentions.of_step[steps[reading.places[mentions[node.owner]]]]
        mention = query.mentions.all[number]
        objects = (matching.refined if mention.single is None else matching.plan)[number, :count]
        objects = objects / objects.sum().clamp(min=1)
        own = [argument for argument in mention.kept if query.graph.words[argument] == node.label]
        if node.kind == OBJECT:
            said[row], plan[row, :count] = matching.source.things[0, number], objects
        elif own:
            fits = matching.evidence.labels[0, own[0], holding]
            totals = fits.new_zeros(count).index_add(0, owners, fits).clamp(min=1e-12)
            said[row], plan[row, count:] = matching.source.words[0, own[0]], fits * (objects / totals)[owners]
    masks = [side.new_ones(1, len(side), dtype=torch.bool) for side in (said, seen)]
    vectors = NodeVectors(said[None], masks[0], seen[None], masks[1])
    return Matching(vectors, plan[None, :, order], (1 - plan.sum(1)).clamp(min=0)[None])
