"""Graph files, read as our own schema, as clevr-parser's, and as anyone's graph to be matched."""

import json

import networkx as nx

from mgn.io.graphs import graph_to_json, read_graph, write_graph
from mgn.matching.graphs import match
from parsers.graphs.clevr_parser import from_clevr_parser, to_clevr_parser
from parsers.graphs.exchange import from_networkx, to_networkx
from parsers.graphs.graph import Edge, Node
from parsers.graphs.pyg import from_pyg, to_pyg
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser
from programs.clevr import CLEVR
from tests.executor.samples import scene_of
from tests.fuzz.oracle import attempt

FORMS = ["mgn", "clevr-parser", "to match", "to write"]
WORDS = [
    *Node._fields,
    *Edge._fields,
    *CLEVR.attributes,
    *["Graph", "DiGraph", "MultiGraph", "MultiDiGraph", "id", "key", "attrs", "x", "edge_attr", "val", "pos"],
    *["CLEVR_OBJ", "CLEVR_OBJS", "obj", "obj2", "<C>", "spatial_re", "matching_re", "object", "attribute"],
    *["spatial", "matching", "mention", "word", "red", "cubes", "thing", "left", "self", "u_of_edge"],
]


def seeds(scratch):
    text = TextParser().parse("red things left of a cuube?")
    scene = scene_graph(scene_of(["large blue metal sphere", "small blue rubber cube"]))
    weighted = nx.DiGraph(
        [(0, 1, {"edge_attr": [0.5], "label": "a"}), (1, 1, {"edge_attr": [2.0], "label": 1})]
    )
    nx.set_node_attributes(weighted, {0: {"x": [0.5, 1.0], "label": "a"}, 1: {"x": [2.0, 0.1], "label": "a"}})
    graphs = {
        "mgn": map(to_networkx, (text, scene)),
        "clevr-parser": [to_clevr_parser(text), to_clevr_parser(text, False), to_clevr_parser(scene)],
        "to match": [weighted, nx.grid_2d_graph(2, 2), nx.MultiGraph([(0, 1), (0, 1), (1, 2)])],
        "to write": [nx.MultiDiGraph(weighted, name="weighted")],
    }
    for form, some in graphs.items():
        yield from ((form, json.dumps(graph_to_json(graph)).encode()) for graph in some)


def check(form, content, scratch):
    path = scratch / "graph.json"
    path.write_bytes(content)
    graph = attempt(read_graph, path)
    if graph is None:
        return False
    if form == "to match":
        return _check_match(graph)
    if form == "to write":
        write_graph(path, graph)
        assert nx.utils.graphs_equal(read_graph(path), graph)
        return True
    ours = attempt(from_networkx if form == "mgn" else from_clevr_parser, graph)
    if ours is None:
        return False
    assert from_networkx(to_networkx(ours)) == ours
    if (data := attempt(to_pyg, ours)) is not None:
        assert from_pyg(data) == ours
    attempt(to_clevr_parser, ours)
    return True


def _check_match(graph):
    attempt(match, graph, nx.empty_graph(1))
    result = attempt(match, graph, graph)
    if result is None:
        return False
    assert len(set(result.assignment.values())) == len(graph)
    assert result.plan.isfinite().all() and result.joint.isfinite().all()
    return True
