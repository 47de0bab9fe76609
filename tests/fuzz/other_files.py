"""Other systems' predictions, and captions."""

import json

import mgn
from tests.fuzz.oracle import attempt

_QUESTIONS = [mgn.Question("How many?", n, n, answer=str(n), other_fields=(("id", f"q{n}"),)) for n in (0, 1)]
_READERS = {
    **dict.fromkeys(
        ("answers.csv", "answers.jsonl", "answers.txt"), lambda path: mgn.read_predictions(path, _QUESTIONS)
    ),
    "captions.json": mgn.read_caption_pairs,
}
FORMS = list(_READERS)
WORDS = [
    *["question_index", "question_id", "id", "answer", "prediction", "program", "confidence", "question"],
    *["imageId", "questionId", "NaN", "90%", "1. ", "image_filename", "true", "sep=;"],
]


def seeds(scratch):
    texts = [
        ("answers.csv", "id,answer,prediction,confidence\nq1,1,one,0.5\nq0,0,2,0.25\n"),
        ("answers.jsonl", '{"answer": 0, "program": "count(scene)"}\n{"answer": "1", "confidence": NaN}\n'),
        ("answers.jsonl", '{"q0": "Zero.", "q1": {"prediction": true, "confidence": "90%"}}'),
        ("answers.jsonl", '["0", 1]'),
        ("answers.txt", '1. "zero"\n2. 1\n'),
        ("captions.json", json.dumps([{"imageId": "1", "true": "black cat", "false": "white cat"}])),
    ]
    return [(form, text.encode()) for form, text in texts]


def check(form, content, scratch):
    (scratch / form).write_bytes(content)
    return attempt(_READERS[form], scratch / form) is not None
