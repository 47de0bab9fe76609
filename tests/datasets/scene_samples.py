"""One scene in many layouts: a red cup, top left, on a desk, bottom right, in a picture of 640 × 480."""

SIZE = {"width": 640, "height": 480}
CUP, DESK = {"x": 64, "y": 48, "w": 64, "h": 96}, {"x": 160, "y": 240, "w": 480, "h": 120}
ON = {"name": "on", "object": "8"}


def gqa(cup=(), desk=(), without=(), **whole):
    objects = {
        "7": {"name": "cup", **CUP, "attributes": ["red"], "relations": [ON]},
        "8": {"name": "desk", **DESK, "attributes": [], "relations": []},
    }
    objects = {key: {n: held for n, held in own.items() if n not in without} for key, own in objects.items()}
    objects["7"] |= dict(cup)
    objects["8"] |= dict(desk)
    return {"4": {**SIZE, "objects": objects, **whole}}


def boxed(cup, desk):
    return gqa(cup, desk, without=["x", "y", "w", "h"])


def listed(graph):
    return graph | {"objects": [{"id": key, **fields} for key, fields in graph["objects"].items()]}


_CUP, _DESK = (
    {"object_id": 7, "names": ["cup"], **CUP},
    {"object_id": 8, "names": ["desk"], "synsets": ["n.01"], **DESK},
)
_RED = {"attributes": ["red"]}
_VG_ON = {"relationship_id": 1, "predicate": "ON", "synsets": ["along.r.01"]}
_BY_ID = [_VG_ON | {"subject_id": 7, "object_id": 8}]

LAYOUTS = {
    "GQA": gqa(),
    "no id": gqa()["4"],
    "capitals": gqa({"Attributes": ["Red"]}, without=["attributes"]),
    "null": gqa(desk={"relations": None, "attributes": None}),
    "a field for colour": gqa({"color": "red"}, without=["attributes"]),
    "named attributes": gqa({"attributes": {"color": "red"}}),
    "one attribute": gqa({"attributes": "red"}),
    "padded names": gqa({"name": "cup\0\0"}, {"name": "desk  "}),
    "a flag": gqa({"red": True, "blue": False}, without=["attributes"]),
    "keyed relations": gqa({"relations": {"31": ON}}, {"relations": {}}),
    "relations by word": gqa({"relations": {"on": [8]}}),
    "relations by name": gqa({"relations": [{"name": "on", "object": "desk"}]}),
    "relationships": gqa({"relationships": [{"predicate": "on", "target": 8}]}, without=["relations"]),
    "one list": gqa(
        without=["relations"], relationships=[{"subject": "7", "predicate": "on", "object": "8"}]
    ),
    "triples": gqa(without=["relations"], triples=[[7, "on", 8]]),
    "listed objects": {"4": listed(gqa()["4"])},
    "listed scenes": [listed(gqa()["4"]) | {"image_id": 4}],
    "width": gqa({"width": 64, "height": 96}, {"width": 480, "height": 120}, without=["w", "h"]),
    "shares": gqa({"x": 0.1, "y": 0.1, "w": 0.1, "h": 0.2}, {"x": 0.25, "y": 0.5, "w": 0.75, "h": 0.25}),
    "COCO's bbox": boxed({"bbox": [64, 48, 64, 96]}, {"bbox": [160, 240, 480, 120]}),
    "bbox of corners": boxed({"bbox": [64, 48, 128, 144]}, {"bbox": [160, 240, 640, 360]}),
    "nested box": boxed({"bbox": CUP}, {"boundingBox": {"xmin": 160, "ymin": 240, "xmax": 640, "ymax": 360}}),
    "left and top": boxed({"left": 64, "top": 48, "w": 64, "h": 96}, {"bbox_xywh": [160, 240, 480, 120]}),
    "centres": boxed(
        {"x_center": 96, "y_center": 96, "w": 64, "h": 96},
        {"cx": 400, "cy": 300, "width": 480, "height": 120},
    ),
    "box under another name": boxed(
        {"position": CUP}, {"box2d": {"x1": 160, "y1": 240, "x2": 640, "y2": 360}}
    ),
    "edges between ids": [
        listed(gqa(without=["relations"])["4"])
        | {"image_id": 4, "edges": [{"source": "7", "target": "8", "label": "on"}]}
    ],
    "our own": {
        "image_index": 4,
        **SIZE,
        "objects": [
            {"id": 7, "name": "cup", "color": "red", "box": [64, 48, 128, 144]},
            {"id": "8", "name": "desk", "box": [160, 240, 640, 360]},
        ],
        "edges": [[0, "on", 1]],
    },
    "Visual Genome": [{"image_id": 4, "objects": [_CUP | _RED, _DESK], "relationships": _BY_ID}],
    "with attributes.json": [
        {
            "image_id": 4,
            "objects": [_CUP, _DESK],
            "relationships": _BY_ID,
            "attributes": [{"attribute": _CUP | _RED}],
        }
    ],
    "relationships.json": [
        {"image_id": 4, "relationships": [_VG_ON | {"subject": _CUP | _RED, "object": _DESK}]}
    ],
}

DETECTED_WORDS = {
    "idx_to_files": ["photos/office.jpg"],
    "ind_to_classes": ["__background__", "cup", "desk"],
    "ind_to_predicates": ["__background__", "near", "on"],
}
DETECTIONS = {
    "0": {
        "bbox": [[64, 48, 128, 144], [160, 240, 640, 360]],
        "bbox_labels": [1, 2],
        "bbox_scores": [0.9, 0.7],
        "rel_pairs": [[0, 1], [1, 0]],
        "rel_labels": [2, 1],
        "rel_scores": [0.6, 0.02],
        "rel_all_scores": [[0.1, 0.3, 0.6], [0.97, 0.02, 0.01]],
    }
}
