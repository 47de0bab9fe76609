import gzip
import json
import subprocess
import sys

import networkx as nx
import pytest
from scipy.io import mmwrite

import mgn

# No two nodes are alike.
EDGES = [("1", "2", 2.5), ("2", "3", 1.0), ("3", "4", 4.0), ("2", "5", 3.0)]
GRAPH = nx.Graph((u, v, {"weight": weight}) for u, v, weight in EDGES)
# BLAST's identity and bit score. The short alignments are the more identical.
HITS = [("a0", "b3", 40.0, 900), ("a1", "b2", 40.0, 800), ("a0", "b0", 99.0, 30), ("a1", "b1", 99.0, 30)]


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
        ("a.txt", "1 2 3\n2 3 x\n", "line 2: the weight 'x' is not a number"),
        ("a.txt", "1 2 nan\n", "the weight 'nan' is not a number"),
        ("a.csv", '1,2,"1,200"\n', "may mark thousands"),
        ("a.csv", "1;2;2,5\n2;3;1.200\n", "line 2: the separator in 1.200"),
        ("a.csv", "source,target\n", "holds no pair"),
        ("a.sif", "a pp b\n", "files are not read"),
        ("a.txt", "<graphml/>", "holds 0 graphs"),
        ("a.graphml", "<graphml", "is not GraphML"),
        ("a.gexf", "<gexf", "is not GEXF"),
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


def aligned(cli, tmp_path, first, second, *options):
    for name, content in (("a.csv", first), ("b.csv", second)):
        (tmp_path / name).write_text(content)
    result = cli("align", tmp_path / "a.csv", tmp_path / "b.csv", "--json", *options)
    return json.loads(result.stdout), result.stderr


def test_a_chain_is_no_fork_unless_direction_is_switched_off(cli, tmp_path):
    files = "from,to\nx,y\ny,z\n", "from,to\nY,X\nY,Z\n"
    assert not aligned(cli, tmp_path, *files)[0]["exact"]
    assert aligned(cli, tmp_path, *files, "--undirected")[0]["exact"]


def test_it_uses_a_value_as_the_weight_and_names_the_columns_that_it_does_not_use(cli, tmp_path):
    first, second = (
        "source,target,value,year\nx,y,2,1999\ny,z,7,2004\n",
        "source,target,value\nZ,Y,7\nY,X,2\n",
    )
    result, said = aligned(cli, tmp_path, first, second)
    assert dict(result["assignment"]) == {"x": "X", "y": "Y", "z": "Z"} and result["confidence"] == [1, 1, 1]
    assert "a.csv: 3 nodes, 2 edges, weighted; not used: 'year'\n" in said
    assert "b.csv: 3 nodes, 2 edges, weighted\n" in said


def test_rows_show_the_names_of_nodes_that_an_editor_numbered(cli, tmp_path):
    chain = nx.DiGraph([("70", "72"), ("72", "75")])
    nx.set_node_attributes(chain, {"70": "RAF", "72": "MEK", "75": "ERK"}, "name")
    nx.write_graphml(chain, tmp_path / "a.graphml")
    nodes = (
        f'<node id="n{n}"><data key="g"><y:ShapeNode>'
        f"<y:NodeLabel>{name}</y:NodeLabel></y:ShapeNode></data></node>"
        for n, name in enumerate(("erk", "raf", "mek"))
    )
    (tmp_path / "b.graphml").write_text(
        '<graphml xmlns:y="http://www.yworks.com/xml/graphml"><key id="g" yfiles.type="nodegraphics"/>'
        f'<graph edgedefault="directed">{"".join(nodes)}<edge source="n1" target="n2"/>'
        '<edge source="n2" target="n0"/></graph></graphml>'
    )
    (tmp_path / "seeds.csv").write_text("source,target\n70,raf\n")
    result = cli("align", tmp_path / "a.graphml", tmp_path / "b.graphml", "--seeds", tmp_path / "seeds.csv")
    assert result.stdout.splitlines()[1:] == ["RAF\traf\t1.0", "MEK\tmek\t1.0", "ERK\terk\t1.0"]


@pytest.mark.parametrize("out", ["pairs.csv", "pairs.tsv", "pairs.json"])
def test_the_pairs_that_it_writes_serve_as_seeds(cli, tmp_path, out):
    names = [
        "two\nlines",
        "a\tb",
        " padded ",
        "#tag",
        "# no remark",
        "%x",
        "a;b",
        "+1+1",
        "'=x",
        'say "a"',
        "é",
    ]
    mgn.write_graph(ring := tmp_path / "ring.json", nx.cycle_graph(names))
    first = cli("align", ring, ring, "--out", tmp_path / out, "--json")
    again = cli("align", ring, ring, "--seeds", tmp_path / out, "--json")
    assert json.loads(again.stdout)["assignment"] == json.loads(first.stdout)["assignment"]
    assert out == "pairs.json" or "11 pairs; not used: 'confidence'" in again.stderr


@pytest.fixture
def rings(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("".join(f"{name}{i} {name}{(i + 1) % 6}\n" for i in range(6)))
    return tmp_path / "a.txt", tmp_path / "b.txt"


def test_it_says_when_a_match_is_not_to_be_trusted(cli, rings):
    result = cli("align", *rings, "--json")
    assert "About 1 of them should be right; 0 have a confidence of 0.9" in result.stderr
    assert (
        f"Warning: {json.loads(result.stdout)['warning']}" in result.stderr and "many ways" in result.stderr
    )


@pytest.mark.parametrize(
    "content",
    [
        "a0\tb3\t90\na1\tb2\t80\na0\tb0\t5\na1\tb1\t5\n",
        "query;subject;bitscore\r\na0;b3;9,5\r\na1;b2;8,5\r\na0;b0;0,5\r\na1;b1;0,5\r\n",
        "source,target,evalue,score\na0,b3,1e-9,90\na1,b2,1e-8,80\na0,b0,1,5\na1,b1,1,5\n",
        "source,target\na0,b3\na1,b2\n",
        ",b0,b1,b2,b3\na0,1,0,0,9\na1,0,1,8,0\n",
        "Similarities\nprotein,b0,b1,b2,b3,remarks\na0,1,NA,,9,checked\na1,0,1,8\n",
        '"b0" "b1" "b2" "b3"\n"a0" 1 0 0 9\n"a1" 0 1 8 0\n',
        ",b0,b1,b2,b3\na0,-2,-9,-9,0\na1,-9,-2,0,-9\n",  # negative distances, of which 0 is the best
        ",source,target,bits\n0,a0,b3,90\n1,a1,b2,80\n2,a0,b0,5\n3,a1,b1,5\n",
        "a0 b3 1\na0 b3 90\na0 b3 2\na1 b2 80\na1 b2 1\na0 b0 9\na1 b1 9\n",  # the best row of a pair counts
        "qseqid,sseqid,E-value\na0,b3,0.0\na1,b2,1e-90\na0,b0,0.5\na1,b1,2\n",
        "".join(f"{a}\t{b}\t{same}\t200\t3\t0\t1\t200\t1\t200\t1e-9\t{bits}\n" for a, b, same, bits in HITS),
        "# BLASTP 2.16.0+\n# Fields: query id, subject id, % identity, bit score\n# 4 hits found\n"
        + "".join("\t".join(map(str, hit)) + "\n" for hit in HITS),
    ],
)
def test_a_prior_chooses_among_equal_matches(cli, tmp_path, rings, content):
    (tmp_path / "prior.csv").write_text(content)
    result = json.loads(cli("align", *rings, "--prior", tmp_path / "prior.csv", "--json").stdout)
    assert dict(result["assignment"]) == {f"a{i}": f"b{(3 - i) % 6}" for i in range(6)}


@pytest.mark.parametrize(("corner", "rows"), [("", 4), ("", 6), ("node", 4)])
def test_a_prior_may_be_a_matrix_of_numbered_nodes(cli, tmp_path, corner, rows):
    nx.write_edgelist(nx.cycle_graph(6), tmp_path / "ring.txt", data=False)
    body = [[i, *(0.9 if j == (i + 2) % 6 else 0.1 for j in range(6))] for i in range(rows)]
    table = "".join(",".join(map(str, row)) + "\n" for row in ([corner, *range(6)], *body))
    (tmp_path / "prior.csv").write_text(table)
    result = cli("align", *[tmp_path / "ring.txt"] * 2, "--prior", tmp_path / "prior.csv", "--json")
    assert dict(json.loads(result.stdout)["assignment"]) == {str(i): str((i + 2) % 6) for i in range(6)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a0,b3,1e-30\na1,b2,0.002\n", "column 3 may hold e-values"),
        ("source,target,log_evalue\na0,b3,9\n", "may be a logarithm already"),
        ("source,target,distance\na0,b3,2\n", "a low distance means similar nodes"),
        ("source,target,identity,bits\na0,b3,97,300\n", "may be identity or bits"),
        ("a0,b3,97,300\na1,b2,90,200\n", "may be column 3 or column 4"),
        ("source,target,bits\na0,b3,3\na1,b2,\n", "line 3: the bits of a1 and b2 is missing"),
        (",b0,b1\na0,1,2\na1,high,3\n", "line 3: the entry of a1 and b0 is 'high'"),
        (",b0,b1\na0,1,2\na0,2,3\n", "names the node 'a0' twice"),
        ('{"a0": "b3"}', "is not a table"),
        ("b3 a0 7\nb2 a1 8\n", "source node first"),
    ],
)
def test_a_prior_that_could_be_misread_is_refused(cli, tmp_path, rings, content, cause):
    (tmp_path / "prior.csv").write_text(content)
    result = cli("align", *rings, "--prior", tmp_path / "prior.csv")
    assert result.exit_code == 1 and cause in result.stderr


def test_complete_matches_the_nodes_that_have_no_partner(cli, tmp_path):
    graph = nx.gnm_random_graph(200, 2000, 0)
    paths = tmp_path / "a.edges", tmp_path / "b.edges"
    for path, nodes in zip(paths, (range(180), range(20, 200)), strict=True):
        nx.write_edgelist(graph.subgraph(nodes), path, data=False)
    partial, complete = (cli("align", *paths, *flags) for flags in ((), ("--complete",)))
    assert "20 source and 20 target nodes seem to have no partner" in partial.stderr
    assert [len(result.stdout.splitlines()) for result in (partial, complete)] == [161, 181]


def test_small_files_import_no_large_library_that_they_do_not_need(tmp_path):
    (tmp_path / "a.txt").write_text("a b\nb c\nc d\nb d\n")
    (tmp_path / "b.csv").write_text("1,2\n2,3\n3,4\n4,1\n")
    call = [sys.executable, "-X", "importtime", "-m", "mgn", "align", tmp_path / "a.txt", tmp_path / "b.csv"]
    log = subprocess.run(call, check=True, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "4 pairs keep 3 edges" in log and "numba" in imported
    assert not imported & {"torch", "torch_geometric", "scipy.optimize", "clevercsv", "joblib", "matplotlib"}
