"""The soft matcher's Φ, laid out by the nodes of a text's graph and of a scene's."""

import re

import torch

from executor.scene import LIKELY, Scene
from mgn.matching.encoders import NodeVectors
from mgn.matching.matcher import Matching
from mgn.reasoners.mgn.label_graphs import Query
from mgn.reasoners.mgn.search import Reading
from mgn.reasoners.mgn.soft_matcher import SoftMatcher, Target
from parsers.graphs.graph import OBJECT, Graph
from programs.notation import from_tokens
from programs.sketch import anchors, tokens_of
from programs.world import World

_QUESTION = re.compile(r".*\?|\W*(what|which|who|where|how|is|are|do|does)\b", re.IGNORECASE | re.DOTALL)
_MOST_LINKS = 12  # that describe one mention

Place = tuple[Query, int]  # a program, and one of its mentions


def node_matching(
    matcher: SoftMatcher, reading: Reading, text: Graph, scene: Scene, world: World
) -> Matching:
    """As a batch of one. A mention's row is spread over its objects, and that of one of its words over their
    labels. A question's mentions are linked by its program; those of any other text, by the text's graph."""
    asked = _in_program(reading, text) if _QUESTION.match(text.text) else {}
    places = [asked.get(owner) or _in_graph(text, owner, world) for owner in range(len(text.objects))]
    target = Target(scene)
    matching, arrays = matcher([query for query, _ in places], [target] * len(places)), target.arrays
    count, device = len(scene.objects), matching.plan.device

    # In a scene's graph, each object is followed by the labels that hold.
    holding = torch.as_tensor(arrays.probabilities > LIKELY, device=device).nonzero()[:, 0]
    owners = torch.as_tensor(arrays.owners, device=device)[holding]
    order = torch.cat([torch.arange(count, device=device), owners]).argsort(stable=True)
    seen = torch.cat([matching.target.things[0, :count], matching.target.words[0, holding]])[order]

    said = seen.new_zeros(len(text.nodes), seen.shape[1])
    plan = seen.new_zeros(len(text.nodes), len(order))
    for row, node in enumerate(text.nodes):
        (query, number), pair = places[node.owner], node.owner
        mention = query.mentions.all[number]
        chances = matching.refined if mention.single is None else matching.plan
        objects = chances[matching.starts[pair] + number, :count]
        objects = objects / objects.sum().clamp(min=1)
        own = [argument for argument in mention.kept if query.graph.words[argument] == node.label]
        if node.kind == OBJECT:
            said[row], plan[row, :count] = matching.source.things[pair, number], objects
        elif own:
            fits = matching.evidence.labels[pair, own[0], holding]
            totals = fits.new_zeros(count).index_add(0, owners, fits).clamp(min=1e-12)
            said[row] = matching.source.words[pair, own[0]]
            plan[row, count:] = fits * (objects / totals)[owners]
    masks = [side.new_ones(1, len(side), dtype=torch.bool) for side in (said, seen)]
    vectors = NodeVectors(said[None], masks[0], seen[None], masks[1])
    return Matching(vectors, plan[None, :, order], (1 - plan.sum(1)).clamp(min=0)[None])


def _in_program(reading: Reading, text: Graph) -> dict[int, Place]:
    """Each of the text's mentions that the program has."""
    if reading.program is None:
        return {}
    query, steps = Query(reading.program), list(reading.program.prefix_order())
    mentions = [anchor for anchor, phrase in enumerate(anchors(text.phrases)) if phrase.kind == "mention"]
    return {
        owner: (query, query.mentions.of_step[steps[reading.places[anchor]]])
        for owner, anchor in enumerate(mentions)
        if anchor in reading.places
    }


def _in_graph(text: Graph, owner: int, world: World) -> Place:
    """The program that asks whether there is such a thing, with the relations that it is the subject of."""
    mentions = [phrase for phrase in text.phrases if phrase.kind == "mention"]
    relations = {phrase.span: phrase for phrase in text.phrases if phrase.kind in ("spatial", "matching")}
    unused = [edge for edge in text.edges if edge.span in relations][:_MOST_LINKS]

    def described(mention: int) -> list[str]:
        links = [edge for edge in unused if text.nodes[edge.source].owner == mention]
        unused[:] = [edge for edge in unused if edge not in links]
        tokens = [*tokens_of(mentions[mention], world), *["intersect"] * (len(links) - 1)]
        for edge in links:
            assert edge.span is not None
            tokens += [*tokens_of(relations[edge.span], world), "the" if world.open else "unique"]
            tokens += described(text.nodes[edge.target].owner)
        return tokens if links else [*tokens, "scene"]

    # Taken for granted, a word may mean the nearest label that a real graph has.
    query = Query(from_tokens(["exist", *["the"] * world.open, *described(owner)], world))
    return query, query.mentions.of_step[-1]
