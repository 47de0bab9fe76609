import pytest
import spacy
import torch

import mgn
from parsers.graphs.features import FeatureTable, spacy_vectors
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser

SCENE = mgn.Scene(
    (
        mgn.SceneObject({"color": "red", "shape": "cube"}, position=(0, 0, 1)),
        mgn.SceneObject({"color": "red", "shape": "sphere"}, position=(2, 0, 1)),
    ),
    {"left": [[], [0]]},
)


def test_nodes_and_edges():
    graph = scene_graph(SCENE)
    assert [node.label for node in graph.nodes] == ["object", "red", "cube", "object", "red", "sphere"]
    assert [graph.nodes[index].position for index in graph.objects] == [(0, 0, 1), (2, 0, 1)]
    assert {edge[:4] for edge in graph.edges if edge.kind != "attribute"} == {
        (0, 3, "spatial", "left"),
        (0, 3, "matching", "color"),
        (3, 0, "matching", "color"),
    }


def test_text_and_scene_share_their_features():
    table = FeatureTable(mgn.CLEVR, 8)
    graphs = TextParser().parse("the ball left of the block"), scene_graph(SCENE)
    both = table([table.index(graph) for graph in graphs])
    assert both.batch.tolist() == [0] * 4 + [1] * 6
    assert torch.equal(both.x[1], both.x[9]) and torch.equal(both.x[3], both.x[6])
    assert not torch.equal(both.x[1], both.x[3])
    assert torch.equal(both.batch[both.edge_index[0]], both.batch[both.edge_index[1]])


def test_vectors_from_a_spacy_pipeline(tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("red", torch.tensor([1.0, 2.0]).numpy())
    nlp.to_disk(tmp_path)
    assert spacy_vectors(str(tmp_path), ["red", "blue"]).tolist() == [[1, 2], [0, 0]]
    with pytest.raises(mgn.InputError, match="is not installed"):
        spacy_vectors("no_such_pipeline", ["red"])
