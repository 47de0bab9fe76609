import gzip
import json

import networkx as nx
import pytest
from scipy.io import mmwrite

import mgn

# No two nodes are alike.
EDGES = [("1", "2", 2.5), ("2", "3", 1.0), ("3", "4", 4.0), ("2", "5", 3.0)]
GRAPH = nx.Graph((u, v, {"weight": weight}) for u, v, weight in EDGES)


def lines(separator, end="\n"):
    return "".join(separator.join(map(str, edge)) + end for edge in EDGES)


@pytest.fixture
def target(tmp_path):
    nx.write_gexf(nx.relabel_nodes(GRAPH, lambda name: str(6 - int(name))), tmp_path / "b.gexf")
    return tmp_path / "b.gexf"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.graphml", nx.write_graphml),
        ("a.GEXF", nx.write_gexf),
        ("a.graphml.gz", nx.write_graphml),
        ("a.edges", nx.write_edgelist),
        ("a.txt", nx.write_weighted_edgelist),
        ("a.mtx", lambda graph, path: mmwrite(path, nx.to_scipy_sparse_array(graph))),
        ("a.mtx", lambda graph, path: mmwrite(path, nx.to_numpy_array(graph))),
        ("a.json", lambda graph, path: mgn.write_graph(path, graph)),
    ],
)
def test_formats(cli, tmp_path, target, name, write):
    write(GRAPH, tmp_path / name)
    result = json.loads(cli("align", tmp_path / name, target, "--json").stdout)
    assert result["exact"] and [int(a) + int(b) for a, b in result["assignment"]] == [6] * 5


@pytest.mark.parametrize(
    "content",
    [
        ("# a comment\n% another\n\n" + lines("\t")).encode(),
        ("Source,Target,Weight\r\n" + lines(",", "\r\n") + ",,\r\n").encode("utf-8-sig"),
        ("gene;partner;weight\n" + lines(";").replace(".", ",")).encode("utf-16"),
        lines("  ", " \r").replace(".", ",").encode(),
        ("Id,Source,Target,Weight\n" + "".join(f"9,{u},{v},{w}\n" for u, v, w in EDGES)).encode(),
        (",a,b,weight\n" + "".join(f"{i},{u},{v},{w}\n" for i, (u, v, w) in enumerate(EDGES))).encode(),
        ("weight,target,source\n" + "".join(f"{w},{v},{u}\n" for u, v, w in EDGES)).encode(),
        "\n".join(nx.generate_edgelist(GRAPH, ",")).encode(),
        gzip.compress((lines(", ") + '"2","1",2.5').encode(), mtime=0),  # its bytes name the test
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    graph = mgn.read_network(tmp_path / "a.csv")
    assert nx.utils.edges_equal(graph.edges(data="weight"), GRAPH.edges(data="weight"))


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("Gene A,Gene B\nTP53,MDM2\n", [("TP53", "MDM2")]),
        ("protein1 protein2\nTP53 MDM2\n", [("TP53", "MDM2")]),
        ("# tags\n#ai,#ml\n#ml,data\n", [("#ai", "#ml"), ("#ml", "data")]),
        ("#source,target\na,b\n", [("a", "b")]),
        ("#tail head\na b\n", [("a", "b")]),
        ("Source,Target,Type\na,b,Directed\nb,a,Directed\n", [("a", "b"), ("b", "a")]),
        ("source target time\na b 1\na b 2\n", [("a", "b")]),
    ],
)
def test_headers_and_comments_are_told_from_edges(tmp_path, content, edges):
    (tmp_path / "a.csv").write_text(content)
    assert list(mgn.read_network(tmp_path / "a.csv").edges) == edges


def test_seeds_and_outputs(cli, tmp_path):
    ring, seeds, out = (tmp_path / name for name in ("ring.txt", "seeds.csv", "out.csv"))
    ring.write_text("a b\nb c\nc d\nd a\n")
    seeds.write_text("source,target\na,c\n")
    result = cli(
        "align", ring, ring, "--directed", "--seeds", seeds, "--out", out, "--draw", tmp_path / "m.svg"
    )
    assert "4 pairs keep 4 edges; score 1.000, exact" in result.stderr
    assert out.read_text() == "source,target,confidence\na,c,1.0\nb,d,1.0\nc,a,1.0\nd,b,1.0\n"
    assert "4 edges in both" in (tmp_path / "m.svg").read_text()
    assert "would replace an input" in cli("align", ring, ring, "--out", ring).stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "", "holds no pair"),
        ("a.txt", "1 2\n3\n", "line 2: expected two nodes"),
        ("a.txt", "1 2 3\n2 1 4\n", "line 2: the edge 2 1 came before"),
        ("a.txt", "1 2 3\n2 3 x\n", "line 2: the weight 'x' is no number"),
        ("a.txt", "1 2 nan\n", "the weight 'nan' is no number"),
        ("a.csv", '1,2,"1,200"\n', "may mark thousands"),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix"),
        ("a.csv", "0,1,0,0,1\n" * 5, "adjacency matrix"),
        ("a.csv", "1;2;2,5\n2;3;1.200\n", "line 2: the sign in 1.200"),
        ("a.csv", "source,target\n", "holds no pair"),
        ("a.sif", "a pp b\n", "files are not read"),
        ("a.txt", "<graphml/>", "is no edge list"),
        ("a.graphml", "<graphml", "is not GraphML"),
        ("a.gexf", "<gexf/>", "is not GEXF"),
        ("a.mtx", "1 2", "cannot be read as Matrix Market"),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 0\n", "this is 2 × 3"),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n900000 900000 0\n", "at most 500,000"),
    ],
)
def test_bad_files(cli, tmp_path, target, name, content, cause):
    (tmp_path / name).write_text(content)
    result = cli("align", tmp_path / name, target)
    assert result.exit_code == 1 and name in result.stderr and cause in result.stderr


def test_a_matrix_whose_last_line_trails_off(tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3 ")
    assert list(mgn.read_network(tmp_path / "a.mtx").edges(data="weight")) == [(1, 2, 3)]
