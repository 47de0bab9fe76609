"""A question's text through the text parser, and question files of every form but h5."""

import gzip
import json
from functools import cache

from mgn.datasets.questions import read_questions
from parsers.graphs.clevr_parser import to_clevr_parser
from parsers.graphs.exchange import from_networkx, to_networkx
from parsers.text.lexicon import EQUIVALENTS, FILLERS, GRAMMAR
from parsers.text.parser import TextParser
from programs.clevr import CLEVR
from programs.notation import parse_program
from tests.datasets.test_nlvr import RECORDS as NLVR_RECORDS
from tests.fuzz.oracle import as_typed, attempt

FORMS = ["text", "q.json", "q.jsonl", "q.csv", "q.json.gz"]

_TEXTS = [
    "How many small red or brown cubes are left of the shiny ball?",
    "Is the ball red?",
    "There is a big, blue one that is the same colour as the cube-shaped thing; what is it made of ?",
    "Are there more metalic cylinders behind the tiny block and in front of it than things?",
    "how big is the ｒｅｄ sphere which has the same material as anything else",
]
_PROGRAM = parse_program("count(union(filter_color[red](scene), relate[left](unique(scene))))")
_RECORD = {
    "question": _TEXTS[0],
    "question_index": 3,
    "image_index": 7,
    "image_filename": "CLEVR_val_000007.png",
    "split": "val",
    "answer": "2",
    "program": _PROGRAM.to_json(),
    "template_filename": "or_sim.json",
    "question_family_index": 1,
}
_OTHER_RECORDS = [
    {"Question": _TEXTS[1], "image": "CLEVR_new_000001", "answer": True, "program": _PROGRAM.to_tokens()},
    {"question": _TEXTS[2], "imageIndex": "4", "answer": 3.0, "program": str(_PROGRAM), "test_only": True},
]
_GQA = {"201307251": {"question": "Is it overcast?", "imageId": "n161313", "answer": "no"}}
_GQA_SGL = [{"img_id": "2354786", "sent": "Who is it?", "label": {"man": 1.0}, "question_id": "07333408"}]
_VQA = {"data_subtype": "val2014", "questions": [{"image_id": 42, "question": "Why?", "question_id": 420}]}

WORDS = [
    *sorted({*GRAMMAR, *EQUIVALENTS, *FILLERS, *CLEVR.aliases, *CLEVR.attributes, *CLEVR.catalogue.tokens}),
    *(value for values in CLEVR.attributes.values() for value in values),
    *_RECORD,
    *[
        "left of",
        "behind",
        "same size",
        "ones",
        "which",
        "questions",
        "info",
        "a.png",
        "1.000",
        *',;\t|"\r\n',
    ],
]


def seeds(scratch):
    records = [_RECORD, *_OTHER_RECORDS]
    release = json.dumps({"info": {"split": "val"}, "questions": records})
    yield from (("text", text.encode()) for text in _TEXTS)
    yield "q.json", release.encode()
    yield "q.json", release.encode("utf-16")
    yield "q.json.gz", gzip.compress(release.encode(), mtime=0)
    yield from (
        ("q.json", json.dumps(other).encode()) for other in (records, _GQA, _GQA_SGL, _VQA, NLVR_RECORDS)
    )
    yield "q.jsonl", "\n".join(map(json.dumps, records)).encode()
    yield "q.csv", f'image_filename,question,answer,program\na.png,"{_TEXTS[2]}",two,"{_PROGRAM}"\n'.encode()
    yield "q.csv", f"\ufeffTitle\r\n\r\nImage ID;Question;Answer\r\n12;{_TEXTS[1]};TRUE\r\n".encode()
    yield "q.csv", f"a.png\t{_TEXTS[0]}\t3\nb.jpg\t{_TEXTS[1]}\n".encode()


def check(form, content, scratch):
    if form == "text":
        return _check_text(as_typed(content))
    (scratch / form).write_bytes(content)
    return check_file(scratch / form)


def check_file(path):
    questions = attempt(read_questions, path)
    if questions is None:
        return False
    assert questions
    for question in questions:
        assert isinstance(question.question, str) and question.label and question.template_and_index
    return True


def _check_text(text):
    graph = attempt(_parser().parse, text)
    if graph is None:
        return False
    assert all(node.text and node.text == text[slice(*node.span)] for node in graph.nodes)
    assert all(max(edge.source, edge.target) < len(graph.nodes) for edge in graph.edges)
    starts = [phrase.span[0] for phrase in graph.phrases]
    assert starts == sorted(starts)
    assert from_networkx(to_networkx(graph)) == graph
    to_clevr_parser(graph)
    return True


@cache
def _parser():
    return TextParser()
