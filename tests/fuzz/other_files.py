"""Networks, other systems' predictions, GQA's scene graphs and captions."""

import json
import warnings
from importlib.resources import files

import networkx as nx

import mgn
from tests.fuzz.oracle import attempt

_QUESTIONS = [mgn.Question("How many?", n, n, answer=str(n), other_fields=(("id", f"q{n}"),)) for n in (0, 1)]
_READERS = {
    **dict.fromkeys(("edges.csv", "edges.mtx", "edges.graphml", "edges.gexf"), mgn.read_network),
    **dict.fromkeys(("answers.csv", "answers.jsonl"), lambda path: mgn.read_predictions(path, _QUESTIONS)),
    "graphs.json": mgn.read_scenes,
    "captions.json": mgn.read_caption_pairs,
}
FORMS = list(_READERS)
WORDS = [
    *["source", "target", "weight", "label", "Type", "Directed", "#", "%", "{'weight': 2}", "1,200", "NaN"],
    *["question_index", "question_id", "id", "answer", "prediction", "program", "confidence", "question"],
    *["objects", "relations", "attributes", "name", "weather", "imageId", "symmetric", "pattern", "array"],
]


def seeds(scratch):
    graph = nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c", {"weight": 1.0})])
    texts = [
        ("edges.csv", "Id,Source,Target,Weight\n0,a,b,2.5\n1,b,c,1\n"),
        ("edges.csv", "# a comment\n1 2\n2 3\n"),
        ("edges.csv", "\n".join(nx.generate_edgelist(graph))),
        ("edges.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 2.5\n2 3 1\n"),
        ("edges.graphml", "\n".join(nx.generate_graphml(graph))),
        ("edges.gexf", "\n".join(nx.generate_gexf(graph))),
        ("answers.csv", "id,answer,prediction,confidence\nq1,1,one,0.5\nq0,0,2,0.25\n"),
        ("answers.jsonl", '{"answer": 0, "program": "count(scene)"}\n{"answer": "1", "confidence": NaN}\n'),
        ("graphs.json", (files("mgn.experiments") / "living_room.json").read_text()),
        ("captions.json", json.dumps([{"imageId": "1", "true": "black cat", "false": "white cat"}])),
    ]
    return [(form, text.encode()) for form, text in texts]


def check(form, content, scratch):
    (scratch / form).write_bytes(content)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # networkx's, of odd GraphML
        return attempt(_READERS[form], scratch / form) is not None
