"""The explanation page's panels for the text graph, the scene graph and their correspondence.

Each has a drawing, and a text version for screens that are too narrow for the drawing.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from executor.closing import world_of
from executor.debug.deciding import has_candidates
from executor.scene import Scene
from mgn.reasoners.interface import Prediction, Reasoner, worlds_of
from mgn.reports.graphs import Meanings, draw_correspondence, draw_graph, heat_rows, node_name, relation_name
from parsers.graphs.graph import OBJECT, Edge, Graph
from parsers.graphs.scene_graph import scene_graph
from programs.errors import InputError
from programs.terms import relation_names

_MOST_ARROWS = 8


def graph_panels(model: Reasoner, question: str, scene: Scene, prediction: Prediction) -> dict[str, Any]:
    scene = _without_setting(scene)
    graph = scene_graph(scene)
    text = model.text_parser.parse(question) if hasattr(model, "text_parser") else None
    panels: dict[str, Any] = {"text_graph": None, "correspondence": None}
    relations = []
    if text is not None and text.nodes:
        by_span = {reference.span: reference.objects for reference in prediction.references}
        mentions = (text.nodes[index] for index in text.objects)
        meanings = {
            node.owner: [item for item in by_span[node.span] if item < len(scene.objects)]
            for node in mentions
            if node.span in by_span
        }
        panels["text_graph"] = _graph(text, meanings, _relations(text), len(text.edges))
        names = relation_names(world_of(scene, worlds_of(model)))
        asked = {
            (edge.kind, names.get(edge.label, edge.label), graph.objects[subject], graph.objects[reference])
            for edge in _relations(text)
            for subject in meanings.get(text.nodes[edge.source].owner, ())
            for reference in meanings.get(text.nodes[edge.target].owner, ())
        }
        relations = [edge for edge in graph.edges if (edge.kind, edge.label, *edge[:2]) in asked]
        # A photograph's program is matched to its own candidate labels, not to the plain graph.
        if hasattr(model, "match") and not has_candidates(scene):
            with suppress(InputError):  # raised by a model that was trained without a matcher
                plan = model.match(text, graph).plan[0, :, : len(graph.nodes)].tolist()
                panels["correspondence"] = _correspondence(plan, text, graph)
    itself = {index: (index,) for index in range(len(scene.objects))}
    return panels | {
        "scene_graph": _graph(graph, itself, relations, _MOST_ARROWS),
        "relations": len(_relations(graph)),
    }


def _without_setting(scene: Scene) -> Scene:
    """Drop the setting. Scene readers put it last and give it no edges, so objects keep their indices."""
    last = len(scene.objects) - 1
    if scene.setting != last or any(
        last in (edge.subject, edge.reference) for edge in scene.edges_that(bool)
    ):
        return scene
    relationships = {name: related[:last] for name, related in scene.relationships.items()}
    return replace(scene, objects=scene.objects[:last], relationships=relationships)


def _relations(graph: Graph) -> list[Edge]:
    return [edge for edge in graph.edges if edge.kind != "attribute"]


def _graph(graph: Graph, meanings: Meanings, relations: Sequence[Edge], most: int) -> dict[str, Any]:
    members: dict[int, list[str]] = {}
    for node in graph.nodes:
        members.setdefault(node.owner, []).append(
            node.text if node.kind == OBJECT and node.span else node_name(node)
        )
    said = [
        (
            members[graph.nodes[edge.source].owner][0],
            relation_name(edge),
            members[graph.nodes[edge.target].owner][0],
        )
        for edge in relations
    ]
    return {
        "drawing": draw_graph(graph, meanings, relations[:most]),
        "rows": [(names, meanings.get(owner)) for owner, names in members.items()],
        "drawn": said[:most],
        "undrawn": said[most:],
    }


def _correspondence(plan: Sequence[Sequence[float]], text: Graph, scene: Graph) -> dict[str, Any]:
    names = [
        f"#{node.owner}" if node.kind == OBJECT else f"#{node.owner} {node.label}" for node in scene.nodes
    ]
    return {
        "drawing": draw_correspondence(plan, text, scene),
        "rows": heat_rows(plan, text, scene),
        "columns": [*names, "unmatched"],
    }
