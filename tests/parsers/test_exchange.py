import json
from dataclasses import replace

import networkx as nx
import pytest
from torch_geometric.data import Batch

import mgn
from mgn.io.graphs import graph_from_json, graph_to_json, read_graph, write_graph
from parsers.graphs.clevr_parser import from_clevr_parser, to_clevr_parser
from parsers.graphs.exchange import from_networkx, to_networkx
from parsers.graphs.graph import Node
from parsers.graphs.pyg import from_pyg, to_pyg
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser
from tests.executor.samples import ROW

QUESTION = "Are the shiny things left of the big ball the same size as the purpel cube?"


@pytest.fixture(scope="module")
def graphs():
    parser = TextParser()
    return [parser.parse(QUESTION), parser.parse("Why?"), scene_graph(ROW)]


def test_networkx_pyg_and_files_lose_nothing(graphs, tmp_path):
    for graph in graphs:
        assert from_networkx(to_networkx(graph)) == graph
        assert from_pyg(to_pyg(graph)) == graph
        write_graph(tmp_path / "graph.json.gz", to_networkx(graph))
        assert from_networkx(read_graph(tmp_path / "graph.json.gz")) == graph


def test_pyg_graphs_batch_and_match_with_networkx_ones(graphs):
    batch = Batch.from_data_list([to_pyg(graph) for graph in graphs])
    assert batch.x.shape == (sum(len(graph.nodes) for graph in graphs), 16)
    assert batch.edge_attr.sum() == sum(len(graph.edges) for graph in graphs)
    image = mgn.match(to_pyg(graphs[2]), to_networkx(graphs[2])).assignment
    assert image == {index: index for index in range(25)}


def test_pyg_takes_the_labels_that_an_open_world_lists(graphs):
    world, scene = replace(mgn.CLEVR, open=True), graphs[2]
    assert to_pyg(scene, world).x.equal(to_pyg(scene).x)
    with pytest.raises(mgn.InputError, match="the world has no 'color' 'pink'"):
        to_pyg(replace(scene, nodes=(*scene.nodes, Node("color", "pink", 0))), world)


def test_clevr_parsers_schema(graphs):
    graph = to_clevr_parser(graphs[0])
    assert list(graph) == ["obj", "<M>", "<S>", "obj2", "<Z2>", "<S2>", "obj3", "<C3>", "<S3>"]
    assert graph.nodes["obj"] == {"label": "CLEVR_OBJS", "val": "shiny things"}
    assert graph.nodes["<S>"] == {"label": "shape", "val": "things"}
    assert graph["obj"]["<M>"][0] == {"material": "shiny"}
    assert graph["obj"]["obj2"][0] == {"spatial_re": "left"}
    assert graph["obj2"]["obj3"][0] == {"matching_re": "size"}
    scene = to_clevr_parser(graphs[2])
    assert scene.number_of_edges() == 20
    assert scene.nodes["obj2"]["pos"] == (0, 1, 0)
    assert [node[:3] for node in from_clevr_parser(scene).nodes] == [node[:3] for node in graphs[2].nodes]


def test_every_graph_of_the_real_library_writes_back_the_same(data):
    samples = json.loads((data / "peers/clevr_parser_graphs.json").read_text())
    records = [
        sample[key]
        for sample in samples["questions"] + samples["scenes"]
        for key in ("graph", "graph_undirected")
        if sample.get(key)
    ]
    assert len(records) == 75
    for record in records:
        graph = graph_from_json(record)
        assert graph_to_json(to_clevr_parser(from_clevr_parser(graph), graph.is_directed())) == record


@pytest.mark.parametrize(
    ("held", "cause"),
    [
        ({"label": "color"}, "needs a 'label' and a 'val'"),
        ({"label": "color", "val": "pink"}, "'pink' is not a color"),
        ({"label": "taste", "val": "sweet"}, "'taste' is none of size"),
        ({"label": "CLEVR_OBJ", "val": "ball"}, "needs 'spatial_re' or 'matching_re'"),
        ({"label": "CLEVR_OBJ", "val": "ball", "pos": [1]}, "three numbers"),
    ],
)
def test_a_bad_clevr_parser_graph_names_its_node(held, cause):
    graph = nx.MultiDiGraph([("obj", "other")])
    nx.set_node_attributes(graph, {"obj": {"label": "CLEVR_OBJ", "val": "thing"}, "other": held})
    with pytest.raises(mgn.InputError, match=cause):
        from_clevr_parser(graph)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"type": "Tree"}, "not a graph"),
        ({"nodes": [{"id": 0}, {"id": 0}]}, "two nodes have the id 0"),
        ({"edges": [{"source": 0, "target": 5}]}, "edge 0 ends at 5"),
        ({"edges": [{"source": 0, "target": 0}] * 2}, "listed twice"),
        ({}, "node 0 has no 'kind'"),
    ],
)
def test_a_bad_graph_file_names_its_cause(tmp_path, changes, cause):
    path = tmp_path / "graph.json"
    path.write_text(json.dumps({"type": "Graph", "nodes": [{"id": 0}], "edges": []} | changes))
    with pytest.raises(mgn.InputError, match=cause):
        from_networkx(read_graph(path))


def test_what_we_write_can_be_read_back(tmp_path):
    theirs = mgn.to_clevr_parser(mgn.TextParser().parse("a red cuube"))
    assert [node.label for node in mgn.from_clevr_parser(theirs).nodes] == ["object", "red", "cube"]
    grid = nx.grid_2d_graph(2, 2)
    mgn.write_graph(tmp_path / "grid.json", grid)
    assert nx.utils.graphs_equal(mgn.read_graph(tmp_path / "grid.json"), grid)
