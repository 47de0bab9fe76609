"""Networks in each format, and tables of seeds."""

import json
import warnings

import networkx as nx

import mgn
from mgn.io.networks.files import read_pairs
from mgn.io.networks.match_inputs import describe_network, named_nodes, with_display_names
from tests.fuzz.oracle import attempt

FORMS = ["a.csv", "a.mtx", "a.graphml", "a.gexf", "a.gml", "a.json", "seeds.csv"]
WORDS = [
    *[
        "source",
        "target",
        "from",
        "to",
        "head",
        "tail",
        "relation",
        "value",
        "weight",
        "label",
        "Type",
        "Directed",
    ],
    *[
        "#",
        "%",
        "% bip positive",
        "# Directed graph",
        "{'weight': 2}",
        "1,200",
        "NaN",
        "NA",
        "->",
        "2.0",
        "V1",
    ],
    *[
        "symmetric",
        "pattern",
        "array",
        "integer",
        "nodes",
        "links",
        "edges",
        "elements",
        "data",
        "id",
        "key",
        "name",
    ],
    *[
        "directed",
        "mutual",
        "multigraph",
        "<default>",
        "<graph>",
        "</graph>",
        'for="all"',
        "x",
        "y",
        *',;\t|"\r\n',
    ],
]


def seeds(scratch):
    graph = nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c", {"weight": 1.0, "label": "on"})])
    nx.set_node_attributes(graph, {"a": "C", "b": "O"}, "kind")
    graph.graph["node_default"] = {"kind": "N"}
    nested = '<node id="g"><graph edgedefault="directed"><node id="h"/>'
    nested += '<edge source="h" target="a"/></graph></node>'
    graphml = "\n".join(nx.generate_graphml(graph))
    texts = [
        ("a.csv", "Title\n\nId,Source,Target,Value,Type\n0,a,b,2.5,Directed\n1,b,c,1,Undirected\n"),
        ("a.csv", "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n"),
        ("a.csv", "% bip positive\n1 1 2\n2 1 1\n"),
        ("a.csv", "ann\tlikes\tbob\nbob\tknows\tcy\n"),
        ("a.csv", "a -> b\nb -> c\n"),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,2.5\nc,0,2.5,0\n"),
        ("a.csv", ";p;q\nann;1;0\nbob;0,5;1\ncy;1;1\n"),
        ("a.csv", "0 1 0\n0 0 1\n1 0 0\n"),
        ("a.csv", "\n".join(nx.generate_edgelist(graph))),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 2.5\n2 3 1\n"),
        ("a.mtx", "%MatrixMarket matrix coordinate pattern symmetric\n% 3 3 2\n2 1\n3 2\n"),
        ("a.graphml", graphml),
        ("a.graphml", graphml.replace("</graph>", f"{nested}</graph>")),
        ("a.gexf", "\n".join(nx.generate_gexf(graph))),
        ("a.gml", "\n".join(nx.generate_gml(graph))),
        ("a.json", json.dumps(nx.node_link_data(graph))),
        ("a.json", json.dumps(nx.cytoscape_data(graph))),
        ("seeds.csv", "source,target,confidence\na,b,1\nb,c,0.5\n"),
    ]
    return [(form, text.encode()) for form, text in texts]


def check(form, content, scratch):
    (scratch / form).write_bytes(content)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = attempt(read_pairs if form == "seeds.csv" else mgn.read_network, scratch / form)
    if isinstance(found, nx.Graph):
        shown = with_display_names(found)
        assert (len(shown), shown.number_of_edges()) == (len(found), found.number_of_edges())
        assert describe_network(shown, "label", "weight") and len(named_nodes(shown)) >= min(len(shown), 1)
    return found is not None
