import bz2
import gzip
import json
import lzma
import random
import struct
import sys
from dataclasses import replace

import h5py
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from mgn.datasets.clevr.conversion import convert_questions, write_questions
from mgn.datasets.questions import iter_questions, read_questions
from mgn.datasets.records import Question
from mgn.synthesis.dataset import make_closure_tests, make_questions, make_scenes
from programs.errors import InputError

NODES = [
    {"function": "scene", "inputs": [], "value_inputs": []},
    {"function": "filter_color", "inputs": [0], "value_inputs": ["red"]},
    {"function": "count", "inputs": [1], "value_inputs": []},
]
RECORDS = [
    {"image_filename": "CLEVR_val_000004.png", "question": "How many red, shiny things?", "answer": "1"},
    {"image_filename": "CLEVR_val_000009.png", "question": "There is a cube; is it red?", "answer": "yes"},
]
CLEAN = [
    Question("How many red, shiny things?", 0, 4, "CLEVR_val_000004.png", "val", "1"),
    Question("There is a cube; is it red?", 1, 9, "CLEVR_val_000009.png", "val", "yes"),
]
WRAPPED = json.dumps({"info": {}, "questions": RECORDS}, indent=1)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def table(separator=",", first="1", second="yes"):
    rows = [
        ("image_filename", "question", "answer"),
        ("CLEVR_val_000004.png", '"How many red, shiny things?"', first),
        ("CLEVR_val_000009.png", '"There is a cube; is it red?"', second),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_questions(tmp_path / name)

    return read


@pytest.fixture(scope="module")
def made():
    return make_questions(make_scenes(12))


FORMS = {
    "release.json": WRAPPED,
    "one_line.json": json.dumps({"questions": RECORDS}),
    "bare.json": json.dumps(RECORDS),
    "list.jsonl": json.dumps(RECORDS),
    "bom.json": WRAPPED.encode("utf-8-sig"),
    "wide.json": WRAPPED.encode("utf-16"),
    "packed.json.gz": gzip.compress(WRAPPED.encode()),
    "unpacked_by_a_browser.json.gz": WRAPPED,
    "packed_but_not_named_so.json": gzip.compress(WRAPPED.encode()),
    "in_two_parts.jsonl.gz": b"".join(gzip.compress(line.encode()) for line in LINES.splitlines(True)),
    "packed.csv.bz2": bz2.compress(table().encode("utf-8-sig")),
    "packed.json.xz": lzma.compress(WRAPPED.encode()),
    "wide_without_a_bom.csv": table().encode("utf-16-le"),
    "capitals.json": WRAPPED.replace('"answer"', '"Answer"').replace('"questions"', '"Questions"'),
    "typed.json": WRAPPED.replace('"1"', "1").replace('"yes"', "true"),
    "lines.jsonl": LINES,
    "lines.json": "\n" + LINES.replace("\n", "\r\n\r\n"),
    "lines.jsonl.gz": gzip.compress(LINES.encode("utf-16")),
    "plain.csv": table(),
    "tabs.tsv": table("\t").replace('"', ""),
    "excel.txt": table("\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons.csv": "sep=;\n" + table(";", "1,0", "TRUE"),
    "spaces.csv": table(", ", "1.0", "Yes.").replace("a cube", "a\xa0cube"),
    "title.csv": "Questions\n,,\n\n"
    + table().replace("image_filename,question", "Image Filename,QUESTION")
    + ",,\n",
    "titled_headless.csv": "Our set,,\n" + table(first="One").partition("\n")[2],
    "headless.csv": table().partition("\n")[2],
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_clean_one(read, name):
    assert read(name, FORMS[name]) == CLEAN


FAULTS = {
    "empty.json": ("", "empty"),
    "none.json": ('{"questions": []}', "no questions"),
    "cut.json": (WRAPPED[:-20], "truncated"),
    "cut.json.gz": (gzip.compress(WRAPPED.encode())[:-12], "cut short"),
    "damaged.json.gz": (gzip.compress(b"")[:10] + b"\xff" * 40, "compressed file is damaged"),
    "checksum.json.gz": (gzip.compress(WRAPPED.encode())[:-8] + bytes(8), "compressed file is damaged"),
    "damaged.json.bz2": (bz2.compress(b"{}")[:4] + b"\xff" * 40, "compressed file is damaged"),
    "damaged.json.xz": (lzma.compress(b"{}")[:6] + b"\xff" * 40, "compressed file is damaged"),
    "damaged.json.zst": (b"\x28\xb5\x2f\xfd" + b"\xff" * 40, "compressed file is damaged"),
    "latin.csv": (table().replace("cube", "cubé").encode("latin-1"), "UTF-8"),
    "line.jsonl": (LINES + "{oops\n", "line 3"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "scenes.json": ('{"scenes": [{"objects": []}]}', "no 'question'"),
    "index.json": ([{"question": "?", "image_index": "seven"}], "record 0.*image_index"),
    "function.json": ([{"program": [{"function": "count"}]}], "record 0: program: .*count takes"),
    "long.json": ([{"program": NODES * 400}], "1 to 1000 steps"),
    "comma.csv": (table().replace('"', ""), "line 2: has 4 cells"),
    "run_on.csv": (table() + "a.png,There is a cube, is it red?\n", "line 4: the question runs on"),
    "quote.csv": (table() + 'a.png,"Is it open?,yes\nb.png,And this?,no\n', "line 4.*quotes"),
    "twice.csv": ("question,answer,Answer\nWhat?,1,2\n", "'answer' occurs twice"),
    "columns.csv": ("picture,text\n1,What?\n", "column 'question'"),
    "unknown.csv": ("image_filename,answer,text\na.png,yes,Is it red?\n", "column 'question'"),
    "thousands.csv": ("image_index;question\n1.000;What?\n", "line 2.*thousands"),
    "text.h5": ("not HDF", "vocabulary"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_the_file_and_the_cause(read, name):
    content, cause = FAULTS[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(name, content)


def test_true_and_one_stay_apart(read):
    answers = [True, 1, 1.0, False, 0, "Ball", "METALLIC", None, 1.5, "Grey"]
    found = read("q.json", [{"question": "?", "answer": answer} for answer in answers])
    assert [q.answer for q in found] == ["yes", "1", "1", "no", "0", "sphere", "metal", None, "1.5", "gray"]


def test_each_notation_of_a_program(read):
    generator = [
        {"type": n["function"], "inputs": n["inputs"], "value_inputs": n["value_inputs"], "_output": [7]}
        for n in NODES
    ]
    engine = [
        {"type": "scene", "inputs": []},
        {"type": "filter_color", "inputs": [0], "side_inputs": ["red"]},
        NODES[2],
    ]
    forms = [
        NODES,
        generator,
        engine,
        "count(filter_color[red](scene))",
        ["count", "filter_color[red]", "scene"],
    ]
    found = read("q.json", [{"question": "?", "program": program} for program in forms * 2])
    assert {str(question.program) for question in found} == {"count(filter_color[red](scene))"}


def test_programs_put_together_from_known_nodes_are_still_checked(read):
    def compare(first, second, inputs):
        counts = [{"function": name, "inputs": [index]} for name, index in ((first, 1), (second, 0))]
        return {"program": [*NODES[:2], *counts, {"function": "less_than", "inputs": inputs}]}

    records = [compare("count", "count", [2, 3]), compare("count", "count", [3, 2])] * 2
    assert [q.program for q in read("q.json", records)] == [mgn.parse_program(r["program"]) for r in records]
    exists = {"program": [*NODES[:2], {"function": "exist", "inputs": [1]}]}
    with pytest.raises(InputError, match=r"record 5: program: node 2: exist gives the type boolean"):
        read("q.json", [*records, exists, compare("exist", "count", [2, 3])])


def test_closure_is_test_only_by_template_or_by_file_name(read):
    record = RECORDS[0] | {
        "template_filename": "/home/x/templates/chain_loc_sim.json",
        "question_family_index": 2,
    }
    assert [(q.family, q.test_only) for q in read("renamed.json", [record])] == [("embed_spa_mat/2", True)]
    assert read("or_mat_test.json", RECORDS)[0].test_only
    assert not read("other.json", [record | {"template_filename": "one_hop.json"}])[0].test_only


def test_lines_are_read_as_they_are_asked_for(tmp_path):
    (tmp_path / "q.jsonl").write_text(LINES + "broken\n")
    assert next(iter_questions(tmp_path / "q.jsonl")) == CLEAN[0]


@pytest.mark.parametrize("name", ["q.json", "q.jsonl", "q.json.gz", "q.h5"])
def test_what_is_written_reads_back(tmp_path, made, name):
    questions = [
        *made,
        *make_closure_tests(make_scenes(3))["or_mat"],
        replace(made[0], answer=None, program=None),
    ]
    write_questions(tmp_path / name, questions)
    found = read_questions(tmp_path / name)
    if name.endswith("h5"):  # which has no place for names, or for a closing mark
        assert len({q.family for q in found}) == len({q.family for q in questions})
        questions, found = (
            [replace(q, question=q.question[:-1], image_filename=None, family=None) for q in some]
            for some in (questions, found)
        )
    assert found == questions


def test_h5_in_postfix_order_with_only_some_datasets(tmp_path, made):
    write_questions(tmp_path / "q.h5", made)
    ids = json.loads((tmp_path / "q_vocab.json").read_text())["program_token_to_idx"]
    with h5py.File(tmp_path / "q.h5", "r+") as file:
        for row, question in enumerate(made):
            file["programs"][row, 1 : len(question.program) + 1] = [
                ids[s.token] for s in question.program.steps
            ]
        del file["answers"], file["orig_idxs"]
    found = read_questions(tmp_path / "q.h5")
    assert [(q.question_index, q.program, q.answer) for q in found] == [
        (q.question_index, q.program, None) for q in made
    ]


def test_h5_answers_may_be_numbered_from_zero(tmp_path):
    write_questions(tmp_path / "q.h5", CLEAN)
    vocabulary = json.loads((tmp_path / "q_vocab.json").read_text())
    (tmp_path / "q_vocab.json").write_text(
        json.dumps(vocabulary | {"answer_token_to_idx": {"1": 0, "yes": 2}})
    )
    with h5py.File(tmp_path / "q.h5", "r+") as file:
        file["answers"][:] = [0, 2]
    assert [q.answer for q in read_questions(tmp_path / "q.h5")] == ["1", "yes"]


def test_an_index_too_large_for_h5(tmp_path):
    with pytest.raises(InputError, match="too large for h5"):
        write_questions(tmp_path / "q.h5", [Question("Why?", 2**70)])


def test_h5_keeps_the_ids_of_a_given_vocabulary_and_refuses_a_wrong_one(tmp_path, made):
    write_questions(tmp_path / "train.h5", made[:3])
    write_questions(tmp_path / "val.h5", made[3:], vocabulary=tmp_path / "train_vocab.json")
    train, val = (json.loads((tmp_path / f"{name}_vocab.json").read_text()) for name in ("train", "val"))
    assert all(train[kind].items() < val[kind].items() for kind in train)
    with pytest.raises(InputError, match=r"val.h5: row \d+: the vocabulary has no token"):
        read_questions(tmp_path / "val.h5", vocabulary=tmp_path / "train_vocab.json")
    (tmp_path / "val.h5").write_bytes((tmp_path / "val.h5").read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        read_questions(tmp_path / "val.h5")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_an_h5_file_on_which_hdf5_takes_all_memory_is_refused(tmp_path):
    write_questions(path := tmp_path / "q.h5", CLEAN)
    content = bytearray(path.read_bytes())
    # The heap of names has a list of free blocks. Its first block is made to lead to itself.
    free, start = struct.unpack_from("<QQ", content, content.index(b"HEAP") + 16)
    struct.pack_into("<Q", content, start + free, free)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"q\.h5: is damaged"):
        read_questions(path)


def test_a_long_compressed_h5_file_is_read_whole_or_in_part(tmp_path):
    write_questions(tmp_path / "q.h5", CLEAN * 1500)
    with h5py.File(tmp_path / "q.h5") as plain, h5py.File(tmp_path / "z.h5", "w", libver="latest") as packed:
        for name, dataset in plain.items():
            packed.create_dataset(name, data=dataset, compression="gzip")
    assert [question.answer for question in read_questions(tmp_path / "z.h5")] == ["1", "yes"] * 1500
    questions = iter_questions(tmp_path / "z.h5")
    assert next(questions).answer == "1"
    questions.close()


def test_a_failed_conversion_changes_nothing(tmp_path):
    source, out = tmp_path / "q.jsonl", tmp_path / "out.json"
    source.write_text(LINES + "broken\n")
    out.write_text("before")
    for target, cause in ((out, "line 3"), (source, "replace an input")):
        with pytest.raises(InputError, match=cause):
            convert_questions(source, target)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "q.jsonl": LINES + "broken\n",
        "out.json": "before",
    }


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=6))
def test_damage_gives_questions_or_our_own_error(tmp_path_factory, name, start, length, patch):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:start] + patch + content[start + length :])
    try:
        assert read_questions(path)
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("scene_file", ["clevr/CLEVR_val_scenes.json", "peers/nsvqa_scenes.json"])
@pytest.mark.parametrize("name", ["generator_raw_questions.json", "nsvqa_questions.h5"])
def test_peers_files_give_the_answers_of_the_release_form(data, name, scene_file):
    with gzip.open(data / "clevr/val_regenerated.json.gz") as file:
        release = {
            (r["image_index"], r["question"].rstrip(" ?")): r["answer"] for r in json.load(file)["questions"]
        }
    scenes, questions = mgn.read_scenes(data / scene_file), read_questions(data / "peers" / name)
    random.Random(0).shuffle(questions)
    assert len(questions) == 180
    for question in questions:
        expected = release[question.image_index, question.question.rstrip(" ?")]
        assert (
            mgn.execute(question.program, scenes.for_question(question)).answer == question.answer == expected
        )
