"""Scene graphs in each layout, and the files that stand beside them."""

import json
import warnings
from importlib.resources import files

import networkx as nx

import mgn
from tests.datasets import scene_samples
from tests.datasets.test_nlvr import RECORDS as NLVR_RECORDS
from tests.fuzz.oracle import attempt

FORMS = ["a.json", "a.csv", "a.graphml", "custom_prediction.json", "custom_data_info.json", "image_data.json"]
WORDS = [
    *[
        "objects",
        "relations",
        "relationships",
        "edges",
        "attributes",
        "name",
        "names",
        "label",
        "weather",
        "id",
    ],
    *["subject", "predicate", "object", "subject_id", "object_id", "image_id", "relationship_id", "score"],
    *[
        "x",
        "y",
        "w",
        "h",
        "width",
        "height",
        "box",
        "bbox",
        "xyxy",
        "image_size",
        "nodes",
        "links",
        "is",
        "on",
    ],
    *["to the left of", "merged_object_ids", "probability", "properties", "hposition", "scene", *',;\t"\n'],
]
_BESIDE = {
    "custom_prediction.json": scene_samples.DETECTIONS,
    "custom_data_info.json": scene_samples.DETECTED_WORDS,
    "image_data.json": [{"image_id": 4, "width": 640, "height": 480}],
    "a.json": scene_samples.LAYOUTS["Visual Genome"],
}


def seeds(scratch):
    graph = nx.DiGraph([("cup", "desk", {"label": "on"})])
    graph.add_node("cup", x=1, y=2, w=3, h=4, color="red")
    documents = [*scene_samples.LAYOUTS.values(), nx.node_link_data(graph), [["cup", "on", "desk"]]]
    texts = [
        ("a.json", (files("mgn.experiments") / "living_room.json").read_text()),
        *(("a.json", json.dumps(document)) for document in documents),
        *((name, json.dumps(document)) for name, document in _BESIDE.items()),
        ("a.csv", "image_id,subject,relation,object,score\n1,cup,on,desk,0.9\n2,cup,is,red,1\n"),
        ("a.json", "\n".join(map(json.dumps, NLVR_RECORDS))),
        ("a.csv", "cup\ton\tdesk\nlamp\n"),
        ("a.graphml", "\n".join(nx.generate_graphml(graph))),
    ]
    return [(form, text.encode()) for form, text in texts]


def check(form, content, scratch):
    folder = scratch / form.replace(".", "_")
    folder.mkdir(exist_ok=True)
    for name, document in _BESIDE.items() if not form.startswith("a.") else ():
        (folder / name).write_text(json.dumps(document))
    (folder / form).write_bytes(content)
    opened = {"custom_data_info.json": "custom_prediction.json", "image_data.json": "a.json"}.get(form, form)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        scenes = attempt(mgn.read_scenes, folder / opened)
        if scenes is None:
            return False
        for scene in scenes.values():
            assert scene.listing()
            attempt(mgn.execute, "count(scene)", scene)
    return True
