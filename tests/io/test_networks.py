"""Networks as people, spreadsheets, collections and editors save them."""

import csv
import io
import json
import warnings

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from mgn.io.networks import edge_lists, limits


@pytest.fixture
def read(tmp_path):
    """Any warning is an error, unless the test expects it."""

    def read(content, name="a.txt", **options):
        (tmp_path / name).write_text(content, "utf-8")
        return mgn.read_network(tmp_path / name, **options)

    with warnings.catch_warnings(action="error", category=UserWarning):
        yield read


def edges(graph, *keys):
    """As sorted text: "a>b" or "a-b", and then the attributes that are asked for."""
    return sorted(
        " ".join(
            [f"{u}>{v}" if graph.is_directed() else "-".join(sorted((str(u), str(v))))]
            + [str(held.get(key)) for key in keys]
        )
        for u, v, held in graph.edges(data=True)
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Friends\n\nsource,target\nx,y\n", "x-y"),
        ("Friends\tJune\nsource\ttarget\n4\t5\n5\t6\n", "4-5, 5-6"),
        ("sep=;\nsource;target\nx;y\n", "x-y"),
        ("```csv\nsource,target\nx,y\n```\n", "x-y"),
        ("source,target\nx,y\nsource,target\ny,z\n", "x-y, y-z"),
        ("source,target\n#2 Ward,Lab\n#East Wing,Lab\n# seen once, in May\n", "#2 Ward-Lab, #East Wing-Lab"),
        ('source,target,note\nx,y,"one\n# two, three"\ny,z,four\n', "x-y, y-z"),
        ("source,target\n1,2.0\n2,3.0\n3,1.0\n", "1-2, 1-3, 2-3"),
        ("1.5 2.0\n2.0 3\n", "1.5-2.0, 2.0-3"),
        ("kinase,substrate\nK1,S1\nK2,S1\n", "K1-S1, K2-S1"),
        ("Smith, J.\tDoe, A.\nDoe, A.\tLee, K.\n", "Doe, A.-Lee, K., Doe, A.-Smith, J."),
        ("New York,San Diego\nSan Diego,Santa Fe\n", "New York-San Diego, San Diego-Santa Fe"),
        ("s t\nu v\nw x\n", "s-t, u-v, w-x"),
        ("x -> y\ny -> z\n", "x>y, y>z"),
        ("x -- y\ny -- z\n", "x-y, y-z"),
        ("tail,relation,head\nx,owns,y\n", "y>x"),
        ("thing,relation,other\nx,owns,y\n", "x>y"),
        ("to,from\nx,y\n", "y>x"),
        ('"from" "to"\n"1" "x" "y"\n"2" "y" "z"\n', "x>y, y>z"),
        ("Source,Target,Type\nx,y,Directed\ny,z,Undirected\n", "x>y, y>z, z>y"),
        ("# Directed graph: a.txt\n# FromNodeId\tToNodeId\n4\t5\n5\t4\n5\t6\n", "4>5, 5>4, 5>6"),
        ("# Undirected graph: a.txt\n# FromNodeId\tToNodeId\n4\t5\n", "4-5"),
        ("% asym unweighted\n% 1 2 2\n2 1\n", "2>1"),
        ("% sym positive\n1 2\n1 2\n", "1-2, 1-2"),
        ("% bip unweighted\n1 1\n2 1\n", "left 1-right 1, left 2-right 1"),
        ("% sym posweighted\n1\t2\t3 1e9\n2\t3\t4 1e9\n", "1-2, 2-3"),
        ("1 2\t5\n2 3\t6\n", "1-2, 2-3"),
        ("1\t2\n2 3\n", "1-2, 2-3"),
        ("source_name,source_id,target_id,target_name\nx,1,2,y\ny,2,3,z\n", "x-y, y-z"),
        ("origin,destination,flights\nJFK,LAX,5\nLAX,JFK,7\n", "JFK>LAX, LAX>JFK"),
        ("date,sender,recipient\n2001-01-01,ann,bob\n", "ann>bob"),
        ("user,film,stars\nann,Up,5\nbob,Up,4\n", "Up-ann, Up-bob"),
    ],
)
def test_edge_lists(read, content, expected):
    assert ", ".join(edges(read(content))) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("head,relation,tail\nx,owns,y\nx,likes,y\n", ["x>y likes None", "x>y owns None"]),
        ("x\towns\ty\ny\tlikes\tz\n", ["x>y owns None", "y>z likes None"]),
        ("cat,on,sofa\ncup,on,table\n", ["cat>sofa on None", "cup>table on None"]),
        ("x y owns\ny z likes\n", ["x-y owns None", "y-z likes None"]),
        ("x y # seen once\ny z\n", ["x-y None None", "y-z None None"]),
        ("protein1 protein2 combined_score\nx y 900\n", ["x-y None 900.0"]),
        ("source,target,year,p_value\nx,y,1999,0.1\n", ["x-y None None"]),
        ("x y {'weight': 1}\nx y {'weight': np.float64(5.5)}\n", ["x-y None 1", "x-y None 5.5"]),
        ("0 1 5\n1 2 3\n2 0 4\n", ["0-1 None 5.0", "0-2 None 4.0", "1-2 None 3.0"]),
    ],
)
def test_labels_and_weights(read, content, expected):
    assert edges(read(content), "label", "weight") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Santa Fe Reno\nReno Boise\n", "names seem to hold spaces"),
        ("Santa Fe Reno\nReno Las Vegas\nLas Vegas Boise\n", "all three columns"),
        (",ann,bob\n,bob,cy\n", "first column is empty"),
        ("(4, 5)\n(5, 6)\n", "in brackets"),
        ("cat,on,sofa\n", "second or the third column"),
        ('source,target\nx,"y\ny,z\n', "line 2: a quoted cell does not end"),
        (",x,x,y\nx,0,1,0\ny,1,0,0\n", "names the node 'x' twice"),
        (",x,y,z\nx,0,1,0\ny,1,0,n/a\nz,0,1,0\n", "looks like a matrix, but line 3: 'n/a' is not a number"),
        ("0,1,0,0\n1,0,?,0\n0,1,0,1\n0,0,1,0\n", "looks like a matrix, but line 2"),
        (",x,y\nx,0,1\ny,1,0\nTotal,1,1\n", "'Total' may be a node or the matrix's sums"),
        (',x,y\nx,0,"1,200"\ny,1,0\n', "may mark thousands"),
        ("source,weight\nx,2\ny,3\n", "unclear which column holds the target node"),
        ("% sym dynamic\n1 2 +1 5\n2 3 -1 6\n", "add and remove edges over time"),
        (
            '{"nodes": [{"id": "1"}, {"id": "2"}, {"id": "3"}], "links": [{"source": 1, "target": 2}]}',
            "ids or positions",
        ),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n1 2 3\n", "entry 1 2 comes twice"),
        ("x y {'weight': }\n", "line 1: .* is not a dictionary"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(read, content, cause):
    with pytest.raises(mgn.InputError, match=rf"a\.txt: .*{cause}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "said", "count"),
    [
        ("parent,child\nann,bob\nbob,cy\n", "line 1, parent child, is read as an edge", 3),
        ("Friends\n1,2\n2,3\n", "line 1, 'Friends', is taken for a title", 2),
        ("ann bob\nBob cy\n", "'bob' and 'Bob' are read as two nodes", 2),
        ("1 2\n2 3\n1 2\n", "1 row.* repeat an edge.* line 3", 2),
        ("1 2\n2 1\n2 3\n", "only some edges are listed both ways", 2),
    ],
)
def test_a_doubt_is_named(read, content, said, count):
    with pytest.warns(UserWarning, match=rf"a\.txt: {said}"):
        assert read(content).number_of_edges() == count


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",x,y,z\nx,0,2,0\ny,2,0,1\nz,0,1,0\n", "x-y 2.0, y-z 1.0"),
        ("Distances\nname;z;y;x\nx;;2,5;\ny;1;;2,5\nz;;1;\n", "x-y 2.5, y-z 1.0"),
        ("Links,,2020\n,x,y,z\nx,0,2,0\ny,2,0,1\nz,0,1,0\n", "x-y 2.0, y-z 1.0"),
        ("x,y,z\n0,2,0\n2,0,1\n0,1,0\n", "x-y 2.0, y-z 1.0"),
        ("x,0,2,0\ny,2,0,1\nz,0,1,0\n", "x-y 2.0, y-z 1.0"),
        ('"x" "y" "z"\n"x" 0 2 0\n"y" 2 0 1\n"z" 0 1 0\n', "x-y 2.0, y-z 1.0"),
        ("0,2,0\n0,0,1\n0,0,0\n", "0>1 2.0, 1>2 1.0"),
        ("0,1,2\n0,2,0\n2,0,1\n0,1,0\n", "0-1 2.0, 1-2 1.0"),
        (",0,1,2\n0,0,2,0\n1,2,0,1\n2,0,1,0\n", "0-1 2.0, 1-2 1.0"),
        ('"","V1","V2","V3"\n"1",0,2,0\n"2",2,0,1\n"3",0,1,0\n', "1-2 2.0, 2-3 1.0"),
        (",X7,a.b,c\n7,0,2,0\na b,2,0,1\nc,0,1,0\n", "7-a b 2.0, a b-c 1.0"),
        ("x,y,z,\n0,2,0,x\n2,0,1,y\n0,1,0,z\n", "x-y 2.0, y-z 1.0"),
        (",,x,y,z\n,x,0,2,0\n,y,2,0,1\n,z,0,1,0\n", "x-y 2.0, y-z 1.0"),
        (",x,y,,z\nx,0,2,,0\ny,2,0,,1\nz,0,1,,0\n", "x-y 2.0, y-z 1.0"),
        (",x,y,z\nx,False,True,False\ny,True,False,True\nz,False,True,False\n", "x-y 1.0, y-z 1.0"),
        (",p,q\nann,3,0\nbob,0,1\ncy,1,0\n", "ann-p 3.0, bob-q 1.0, cy-p 1.0"),
        (",p,q\nann,0,1\nbob,1,0\n", "ann-q 1.0, bob-p 1.0"),
        (
            "1,0,0\n0,1,0\n0,0,1\n1,0,0\n",
            "column 0-row 0 1.0, column 0-row 3 1.0, column 1-row 1 1.0, column 2-row 2 1.0",
        ),
    ],
)
def test_matrices(read, content, expected):
    assert ", ".join(edges(read(content), "weight")) == expected


def test_a_matrixs_column_of_remarks_is_named_and_left_out(read):
    with pytest.warns(UserWarning, match="read as a matrix; not used: 'note'"):
        graph = read(",x,y,z,note\nx,0,2,0,checked\ny,2,0,1,\nz,0,1,0,new\n")
    assert edges(graph, "weight") == ["x-y 2.0", "y-z 1.0"] and len(graph) == 3


def test_the_columns_that_share_names_hold_the_nodes(read):
    with pytest.warns(UserWarning, match="'exporter' and 'importer' share names"):
        graph = read("year,exporter,importer,value\n2001,US,CN,5\n2001,CN,DE,7\n")
    assert edges(graph, "weight") == ["CN-DE 7.0", "CN-US 5.0"]


def test_konects_sizes_count_the_nodes_without_edges(read):
    assert sorted(read("% sym unweighted\n% 1 3 3\n1 3\n")) == ["1", "2", "3"]
    assert sorted(read("% sym unweighted\n% 1 2 2\n5 9\n")) == ["5", "9"]
    sides = dict(read("% bip unweighted\n% 1 1 2\n1 2\n").nodes(data="bipartite"))
    assert sides == {"left 1": 0, "right 1": 1, "right 2": 1}


NAMES = st.from_regex(r"[A-Z][a-z]{3,6}([ ,;'-] ?[A-Z][a-z]{1,4})?", fullmatch=True)


@given(st.lists(NAMES, min_size=3, max_size=8, unique=True), st.sampled_from(",;\t|"), st.booleans())
def test_what_the_csv_module_writes_is_read(tmp_path_factory, names, separator, as_matrix):
    graph = nx.path_graph(names)
    nx.set_edge_attributes(graph, {edge: 1.5 + place for place, edge in enumerate(graph.edges)}, "weight")
    if as_matrix:
        rows = [
            ["", *names],
            *([name, *row] for name, row in zip(names, nx.to_numpy_array(graph), strict=True)),
        ]
    else:
        rows = [["source", "target", "weight"], *graph.edges(data="weight")]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    (path := tmp_path_factory.getbasetemp() / "written.csv").write_text(text.getvalue())
    assert edges(mgn.read_network(path), "weight") == edges(graph, "weight")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pattern symmetric\n% 3 3 2\n2 1\n3 2\n", ["1-2 1.0", "2-3 1.0"]),
        ("pattern symmetric\n% 2 3 3\n3 3 2\n2 1\n3 2\n", ["1-2 1.0", "2-3 1.0"]),
        ("pattern symmetric\n3 3 2\n2 1 7\n3 2 0.5\n", ["1-2 7.0", "2-3 0.5"]),
        ("real symmetric\n3 3 3\n2 1 7\n1 2 7\n3 2 7\n", ["1-2 7.0", "2-3 7.0"]),
        ("Integer General\n3 3 1\n2 1 0.5\n", ["2>1 0.5"]),
    ],
)
def test_matrix_market_as_collections_write_it(read, body, expected):
    assert edges(read(f"%MatrixMarket matrix coordinate {body}", "a.mtx"), "weight") == expected


def test_graphml_with_defaults_nesting_and_mixed_directions(read):
    graph = read(
        """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="k" for="node" attr.name="label"><default>C</default></key>
        <key id="weight" attr.type="double"><default>1.5</default></key>
        <graph edgedefault="undirected">
          <node id="a"><data key="k">O</data></node>
          <node id="box" yfiles.foldertype="folder"><graph edgedefault="directed">
            <node id="b"/><node id="c"/><edge source="b" target="c"><data key="weight">4</data></edge>
          </graph></node>
          <edge source="a" target="b"/>
        </graph></graphml>""",
        "a.graphml",
    )
    assert edges(graph, "weight") == ["a>b 1.5", "b>a 1.5", "b>c 4.0"]
    assert dict(graph.nodes(data="label")) == {"a": "O", "box": "C", "b": "C", "c": "C"}


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("<graph/><graph/>", "holds 2 graphs"),
        ('<graph><node id="a"/><node id="a"/></graph>', "two nodes have the id 'a'"),
        ('<graph><node id="a"/><edge source="a"/></graph>', "lacks its source or its target"),
        ("<graph><hyperedge/></graph>", "hyperedges"),
    ],
)
def test_graphml_that_would_lose_something_is_refused(read, inside, cause):
    with pytest.raises(mgn.InputError, match=cause):
        read(f"<graphml>{inside}</graphml>", "a.graphml")


@pytest.mark.parametrize(
    "namespace",
    [
        "www.gephi.org/gexf/1.1draft",
        "www.gexf.net/1.1draft",
        "www.gexf.net/1.3",
        "gexf.net/1.3",
        "gexf.net/1.2",
    ],
)
def test_gexf_of_each_version(read, namespace):
    graph = read(
        f"""<gexf xmlns="http://{namespace}"><graph mode="dynamic">
        <attributes class="node"><attribute id="0" title="kind" type="char">
        <default>C</default></attribute></attributes>
        <nodes><node id="a" start="2001"><attvalues><attvalue for="0" value="O"/></attvalues></node>
        <node id="b"/></nodes>
        <edges><edge id="0" source="a" target="b" type="directed" weight="2"/></edges></graph></gexf>""",
        "a.gexf",
    )
    assert edges(graph, "weight") == ["a>b 2.0"] and dict(graph.nodes(data="kind")) == {"a": "O", "b": "C"}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("name", ["named", "a.txt"])
@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".gml", lambda graph: "\n".join(nx.generate_gml(graph))),
        (".graphml", lambda graph: "\n".join(nx.generate_graphml(graph))),
        (".gexf", lambda graph: "\n".join(nx.generate_gexf(graph))),
        (".json", lambda graph: json.dumps(nx.node_link_data(graph))),
        (".json", lambda graph: json.dumps(nx.node_link_data(graph)).replace('"edges"', '"links"')),
        (".cyjs", lambda graph: json.dumps(nx.cytoscape_data(graph))),
    ],
)
def test_what_networkx_writes_is_read_under_any_name(read, kind, name, suffix, write):
    graph = kind([("x", "y", {"weight": 2.5}), ("y", "z", {"weight": 1.0}), ("x", "y", {"weight": 4.0})])
    graph.add_node("alone")
    found = read(write(graph), name.replace("named", f"a{suffix}"))
    assert (
        type(found) is kind and set(found) == set(graph) and edges(found, "weight") == edges(graph, "weight")
    )


@pytest.mark.parametrize(
    ("ids", "link", "expected"),
    [
        (["x", "y"], {"source": 0, "target": 1}, "x-y"),
        (["1", "2"], {"source": 1, "target": 2}, "1-2"),
        ([1, 2], {"from": 2, "to": 1}, "2>1"),
    ],
)
def test_a_links_ends_are_ids_or_positions(read, ids, link, expected):
    content = json.dumps({"nodes": [{"id": name} for name in ids], "edges": [link]})
    assert edges(read(content, "a.json")) == [expected]


def test_d3s_links_and_gmls_values(read):
    d3 = {"nodes": [{"name": "x"}, {"name": "y"}], "links": [{"source": 1, "target": 0, "value": 3}]}
    assert edges(read(json.dumps(d3), "a.json"), "weight") == ["0-1 3"]
    gml = (
        'Creator "me"\ngraph\n[ node [ id 0 ] node [ id 1 ] '
        + "edge [ source 0 target 1 value 3 ] " * 2
        + "]"
    )
    assert edges(read(gml, "a.gml"), "weight") == ["0-1 3", "0-1 3"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "".join(f"{n} {n + 1}\n" for n in range(10)) + "broken\n"),
        ("a.txt", "% sym unweighted\n% 1 11 11\nbroken\n"),
        ("a.graphml", "<graphml>" + '<node id="broken"' * 11),
        ("a.gml", "graph [" + "node [" * 11),
        ("a.json", json.dumps({"nodes": ["broken"] * 11, "links": []})),
    ],
    ids=["txt", "konect", "graphml", "gml", "json"],
)
def test_a_graph_past_the_limit_is_refused_before_the_rest_is_read(read, monkeypatch, name, content):
    for module in (limits, edge_lists):
        monkeypatch.setattr(module, "MOST_NODES", 10)
    with pytest.raises(mgn.InputError, match="11 nodes or more, and at most 10"):
        read(content, name)


@pytest.mark.parametrize("separator", [" ", "\t", ", "])
def test_a_long_edge_list_is_refused_by_its_different_edges(read, monkeypatch, separator):
    monkeypatch.setattr(edge_lists, "MOST_NODES", 0)
    monkeypatch.setattr(limits, "MOST_EDGES", 5)
    both_ways = [f"{u}{separator}{v}\n" for u, v in nx.path_graph(5).to_directed().edges]
    header = f"# a path\nsource{separator}target\n"
    assert read(header + "".join(both_ways)).number_of_edges() == 4
    with pytest.raises(mgn.InputError, match="8 edges or more"):
        read(header + "".join(both_ways) + "broken\n", directed=True)
    with pytest.raises(mgn.InputError, match="6 edges or more"):
        read("".join(f"{n}{separator}{n + 1}\n" for n in range(6)) + "broken\n")
