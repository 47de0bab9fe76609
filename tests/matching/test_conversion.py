"""One graph gives one result, in whatever form it comes."""

import re
import warnings
from xml.etree import ElementTree

import networkx as nx
import pytest
import torch
from scipy import sparse
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData

import mgn
from tests.matching.samples import recovered, shuffled

# Only the directions and the weights together tell its nodes apart.
RING = nx.DiGraph((node, (node + 1) % 6, {"weight": 1.0 + 2 * (node == 0)}) for node in range(6))
MATRIX = nx.to_numpy_array(RING)
ARCS, WEIGHTS = torch.tensor(list(RING.edges)).T, torch.tensor([3.0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    "form",
    [
        MATRIX,
        MATRIX.astype(int),
        torch.tensor(MATRIX),
        torch.tensor(MATRIX).to_sparse(),
        sparse.csr_matrix(MATRIX),
        sparse.lil_array(MATRIX),
        Data(edge_index=ARCS, edge_weight=WEIGHTS, num_nodes=6),
        Data(edge_index=EdgeIndex(ARCS.contiguous()), edge_weight=WEIGHTS, num_nodes=6),
        Data(adj=torch.tensor(MATRIX), num_nodes=6),
        Data(adj=torch.tensor(MATRIX).to_sparse_csr(), num_nodes=6),
        Data(adj_t=torch.tensor(MATRIX.T).to_sparse(), num_nodes=6),
        Data(adj_t=torch.tensor(MATRIX.T).to_sparse_csr(), num_nodes=6),
    ],
)
def test_forms(form):
    result = mgn.match(form, shuffled(RING))
    assert recovered(result) == 1 and result.exact


def test_attributes_are_chosen_by_name():
    graph = nx.Graph([(0, 1, {"cost": 2}), (1, 2, {"cost": 5})])
    nx.set_node_attributes(graph, {0: "a", 1: "b", 2: "b"}, "kind")
    for keys in ({"weight": "cost"}, {"node_label": "kind"}):
        assert mgn.match(graph, shuffled(graph), **keys).confidence == {0: 1, 1: 1, 2: 1}
    assert mgn.match(graph, shuffled(graph)).confidence == {0: 0.5, 1: 1, 2: 0.5}
    with pytest.raises(mgn.InputError, match="no node of a graph has the attribute 'knid'"):
        mgn.match(graph, graph, node_label="knid")


@pytest.mark.parametrize("weight", ["heavy", -3, float("nan"), [1, 2], None, 10**400, 1j])
@pytest.mark.parametrize("both", [False, True])
def test_no_weight_is_refused(weight, both):
    odd = nx.Graph([(0, 1, {"weight": weight}), (1, 2), (1, 3), (3, 4)])
    with warnings.catch_warnings(action="ignore"):
        assert mgn.match(odd, odd if both else nx.Graph(odd.edges)).edges_kept == 4


@pytest.mark.parametrize("other", ["another name", None])
def test_labels_that_are_not_shared_are_ignored(other):
    source, target = RING.copy(), shuffled(RING)
    nx.set_node_attributes(source, "a name", "label")
    nx.set_node_attributes(target, other, "label")
    with pytest.warns(UserWarning, match="share no node label"):
        assert recovered(mgn.match(source, target)) == 1


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (HeteroData(), "to_homogeneous"),
        (MATRIX[:3], "must be square"),
        (MATRIX * float("nan"), "no NaN"),
        (sparse.coo_array((10**9, 10**9)), "at most 500,000"),
        (Data(num_nodes=10**9), "at most 500,000"),
    ],
)
def test_refusals(graph, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.match(graph, RING)


def test_a_smaller_graph_is_drawn_with_larger_names():
    def font_size(count):
        graph = nx.path_graph(["first", *range(count - 1)])
        drawn = ElementTree.fromstring(mgn.match(graph, graph).draw())
        style = next(element for element in drawn.iter() if element.text == "first").get("style")
        return float(re.search(r"([\d.]+)px", style)[1])

    assert font_size(4) > font_size(20) >= 10 > font_size(60)


def test_a_drawing_keeps_names_as_text():
    names = ["<b>&", "$x^$", "a\x00b"]
    drawn = ElementTree.fromstring(mgn.match(nx.cycle_graph(names), nx.path_graph(4))._repr_svg_())
    texts = {element.text for element in drawn.iter("{http://www.w3.org/2000/svg}text")}
    assert texts >= {"<b>&", "$x^$", "ab", "Source: 2 edges in both, 1 (dashed) only here"}
    assert mgn.match(nx.path_graph(500), nx.path_graph(500))._repr_svg_() is None
    assert "Target: 0 edges" in mgn.match(nx.Graph(), nx.Graph()).draw()


def test_labels_that_are_names_do_not_leave_nearly_all_nodes_unmatched():
    source = nx.gnm_random_graph(30, 80, seed=0)
    target = shuffled(source)
    nx.set_node_attributes(source, {node: f"Person {node}" for node in source}, "label")
    nx.set_node_attributes(target, {node: f"user {n}" for n, node in enumerate(target)}, "label")
    target.nodes[next(iter(target))]["label"] = "Person 7"
    with pytest.warns(UserWarning, match="taken for names"):
        assert recovered(mgn.match(source, target)) == 1


def test_a_drawings_coordinates_are_no_features_but_a_lone_x_is():
    tree = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (2, 6)])
    drawn, mirrored = tree.copy(), tree.copy()
    for node in tree:
        drawn.nodes[node].update(x=10.0 * node, y=0)
        mirrored.nodes[node].update(x=60.0 - 10 * node, y=0)
    with pytest.warns(UserWarning, match="look like a layout"):
        assert mgn.match(drawn, mirrored).assignment == {node: node for node in tree}
    pair, swapped = nx.path_graph(2), nx.path_graph(2)
    nx.set_node_attributes(pair, {0: 1.0, 1: 5.0}, "x")
    nx.set_node_attributes(swapped, {0: 5.0, 1: 1.0}, "x")
    assert mgn.match(pair, swapped).assignment == {0: 1, 1: 0}


PATH = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def test_pygs_edge_types_are_labels():
    first, second = (
        Data(edge_index=PATH, edge_type=torch.tensor(types), num_nodes=3)
        for types in ([4, 4, 9, 9], [9, 9, 4, 4])
    )
    assert mgn.match(first, second).assignment == {0: 2, 1: 1, 2: 0}


@pytest.mark.parametrize("pairs", [2, 4])
def test_the_labels_of_a_link_split_are_not_the_edges(pairs):
    split = Data(
        edge_index=PATH, edge_label_index=PATH[:, :pairs], edge_label=torch.arange(pairs), num_nodes=3
    )
    assert mgn.match(split, split).edges_kept == 2


@pytest.mark.parametrize("form", [torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr, torch.Tensor.bfloat16])
def test_features_of_any_layout_and_precision(form):
    first, second = (Data(x=form(x), edge_index=PATH) for x in (torch.eye(3), torch.eye(3).flip(0)))
    assert mgn.match(first, second).assignment == {0: 2, 1: 1, 2: 0}
