"""The soft matcher's correspondence Φ, expressed between the nodes of a text graph and a scene graph."""

import torch

from executor.scene import LIKELY
from mgn.matching.encoders import NodeVectors
from mgn.matching.matcher import Matching
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.scenes import PreparedScene
from parsers.graphs.graph import OBJECT, Graph
from parsers.text.lexicon import TextError
from programs.sketch import mention_anchors


def node_matching(network: MGNNetwork, best: Hypothesis, text: Graph, scene: PreparedScene) -> Matching:
    """Match the nodes of one text and one scene, as a batch of one.

    A mention's row is spread over its objects, and a word's row over those objects' labels. Mentions are
    linked as in the program or, without an answer, as the linker guesses.
    """
    assert network.matcher is not None
    places, target = _places(network, best, text, scene), scene.target
    matching, arrays = network.matcher([graph for graph, _ in places], [target] * len(places)), target.arrays
    count, device = len(scene.scene.objects), matching.plan.device
    correspondence = matching.correspondence()

    # In a scene's graph, each object is followed by the labels that hold.
    holding = torch.as_tensor(arrays.probabilities[: arrays.stated_labels] > LIKELY, device=device).nonzero()[
        :, 0
    ]
    owners = torch.as_tensor(arrays.owners, device=device)[holding]
    order = torch.cat([torch.arange(count, device=device), owners]).argsort(stable=True)
    seen = torch.cat([matching.target.things[0, :count], matching.target.words[0, holding]])[order]

    said = seen.new_zeros(len(text.nodes), seen.shape[1])
    plan = seen.new_zeros(len(text.nodes), len(order))
    for row, node in enumerate(text.nodes):
        (query, number), pair = places[node.owner], node.owner
        mention = query.mentions.all[number]
        objects = correspondence[matching.starts[pair] + number, :count]
        values = {node.label, *(term.value for term in scene.translator.terms(node.label))}
        own = [argument for argument in mention.kept if query.graph.words[argument] in values]
        if node.kind == OBJECT or scene.translator.is_generic(node.label):  # "things" is no label
            said[row], plan[row, :count] = matching.source.things[pair, number], objects
        elif own:
            fits = matching.evidence.labels[pair, own[0], holding]
            totals = fits.new_zeros(count).index_add(0, owners, fits).clamp(min=1e-12)
            said[row] = matching.source.words[pair, own[0]]
            plan[row, count:] = fits * (objects / totals)[owners]
    masks = [side.new_ones(1, len(side), dtype=torch.bool) for side in (said, seen)]
    vectors = NodeVectors(said[None], masks[0], seen[None], masks[1])
    return Matching(vectors, plan[None, :, order], (1 - plan.sum(1)).clamp(min=0)[None])


def _places(
    network: MGNNetwork, best: Hypothesis, text: Graph, scene: PreparedScene
) -> list[tuple[QuestionGraph, int]]:
    """Return, for each of the text's mentions, a graph that contains it and its number in that graph."""
    mentions = mention_anchors(text.phrases)
    draft, numbers = network.draft(text.phrases, scene)
    if len(numbers) < len(mentions):
        raise TextError(f"a text to match has at most {len(numbers)} mentions, but this has {len(mentions)}")
    places = [(draft, number) for number in numbers]
    if best.program is not None and best.answer is not None:
        graph = QuestionGraph(best.program)
        for owner, anchor in enumerate(mentions):
            if anchor in best.steps:
                places[owner] = graph, graph.mentions.of_step[best.steps[anchor]]
    return places
