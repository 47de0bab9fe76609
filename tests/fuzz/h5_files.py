"""Question files in h5, and their vocabularies. Each input starts a process, so this target is slow."""

from functools import cache

from mgn.datasets.clevr.conversion import write_questions
from mgn.datasets.records import Question
from programs.clevr import CLEVR
from programs.notation import parse_program
from tests.fuzz.questions import check_file

FORMS = ["q.h5", "q_vocab.json"]
WORDS = [*CLEVR.catalogue.tokens, "<START>", "<END>", "<UNK>", "HEAP", "TREE", "SNOD"]


def seeds(scratch):
    return _files(scratch).items()


def check(form, content, scratch):
    for name, data in (_files(scratch) | {form: content}).items():
        (scratch / name).write_bytes(data)
    return check_file(scratch / "q.h5")


@cache
def _files(scratch):
    program = parse_program("count(union(filter_color[red](scene), relate[left](unique(scene))))")
    question = Question("How many are red, or left of it?", 0, 7, None, "val", "2", program, family="3")
    write_questions(scratch / "q.h5", [question] * 2)
    return {name: (scratch / name).read_bytes() for name in FORMS}
