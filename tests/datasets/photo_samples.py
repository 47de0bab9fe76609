"""Small files in the layouts of GQA, GQA-SGL, VQAv2 and the published region features."""

import base64
import json

import numpy as np

GQA = {
    "07": {"question": "What is he kicking?", "imageId": "n1", "answer": "ball"},
    "7": {"question": "Is it big or tiny?", "imageId": "2354786", "answer": "tiny"},
    "201": {"question": "What is it?", "imageId": "n1", "answer": "block"},
}
GQA["07"]["types"] = GQA["201"]["types"] = {"structural": "query", "semantic": "rel", "detailed": "relO"}
GQA["7"]["types"] = {"structural": "choose", "semantic": "attr", "detailed": "sizeChoose"}

VOTES = {
    90: ["ball"] * 4 + ["a ball"] + ["Frisbee"] * 3 + ["disc"] * 2,
    91: ["2"] * 8 + ["three", "none"],
    120: ["yes"] * 10,
}


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def write_sgl(folder):
    """Two tests that share an id, as the real ones do."""
    for name, text, answer in (("choose_attr", "Wood or metal?", "metal"), ("verify_attr", "Wood?", "no")):
        record = {"img_id": "n1", "label": {answer: 1.0}, "question_id": "5", "sent": text}
        write_json(folder / f"test_{name}_base.json", [record])
    return folder


def write_vqa(folder, split="val2014"):
    """The questions' file, and beside it the annotations, in another order."""
    questions = [{"image_id": id // 10, "question": f"What is {id}?", "question_id": id} for id in VOTES]
    annotations = [
        {
            "question_id": id,
            "answer_type": kind,
            "question_type": "what is",
            "answers": [{"answer": vote, "answer_id": number} for number, vote in enumerate(votes, 1)],
        }
        for (id, votes), kind in zip(VOTES.items(), ("other", "number", "yes/no"), strict=True)
    ]
    write_json(folder / f"v2_mscoco_{split}_annotations.json", {"info": {}, "annotations": annotations[::-1]})
    document = {"info": {}, "data_subtype": split, "questions": questions}
    return write_json(folder / f"v2_OpenEnded_mscoco_{split}_questions.json", document)


def tsv_line(name, boxes, features, size=(200, 100), labels=()):
    arrays = [base64.b64encode(np.float32(array).tobytes()).decode() for array in (boxes, features)]
    return "\t".join(map(str, [name, *size, *labels, len(boxes), *arrays])) + "\n"
