"""Matching a text to a scene, with a model's matcher or with none."""

from typing import NamedTuple

from executor.closing import closed_scene, world_of
from mgn.datasets.given_scenes import SceneLike, as_scene
from mgn.matching.graphs import decide, match
from mgn.matching.result import Match
from mgn.reasoners.interface import Reasoner, worlds_of
from mgn.reasoners.paper.caption_claims import refuse_classes
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import scene_graph
from parsers.text.lexicon import TextError
from parsers.text.parser import TextParser
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World


class Grounding(NamedTuple):
    """The graphs of a text and a scene, and the match between them."""

    text: Graph
    scene: Graph
    match: Match  # its nodes are indices into the two graphs


def ground(scene: SceneLike, text: str, model: Reasoner | None = None, world: World = CLEVR) -> Grounding:
    """Match the objects that ``text`` mentions to those of ``scene``.

    Without a ``model``, the untrained `match` is applied to the graphs of ``world``.
    """
    parser = getattr(model, "text_parser", None) or TextParser(world)
    worlds = worlds_of(model) if model else (world,)
    scene = as_scene(scene, worlds)
    world = world_of(scene, worlds)
    graph, target = parser.parse(text), scene_graph(closed_scene(scene, world))
    if not graph.nodes:
        raise TextError("the text names no object, so there is nothing to match")
    refuse_classes(graph, world)
    if model is None:
        return Grounding(graph, target, match(graph, target))
    if not hasattr(model, "match"):
        raise InputError("this model has no matcher; choose another, or match untrained")
    names = range(len(graph.nodes)), range(len(target.nodes))
    # Two mentions may refer to the same object.
    return Grounding(graph, target, decide(model.match(graph, target), 0, *names, capacity=len(graph.nodes)))
