import json
import subprocess
import sys
from dataclasses import replace

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

import mgn
from mgn.cli.shell import ProgramCompleter
from tests.executor.samples import ROW, scene_of

COUNT_RED = "count(filter_color[red](scene))"
THE_RED_THING = "query_size(unique(filter_color[red](scene)))"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = scene_of(["large red metal cube"])
    mgn.write_scenes("scenes.json", [replace(other, image_index=7), replace(ROW, image_index=3)])
    mgn.write_scenes("one.json", [ROW])
    descriptions = [str(item).replace("small red", "small brown") for item in ROW.objects]
    mgn.write_scenes("parsed.json", [replace(scene_of(descriptions), image_index=3, parsed=True)])
    questions = [
        {"question_index": 5, "image_index": 3, "question": "How many \x1b[2Jred?", "program": COUNT_RED},
        {"question_index": 2, "image_index": 3, "question": "How big?", "program": THE_RED_THING},
        {"question_index": 2, "image_index": 7, "question": "How big?", "program": THE_RED_THING},
        {"question_index": 9, "image_index": 7, "question": "Why?"},
    ]
    (tmp_path / "questions.json").write_text(json.dumps(questions))
    (tmp_path / "words.json").write_text(json.dumps(questions[-1:]))
    return tmp_path


FILE = ("exec", "--questions", "questions.json", "--scenes", "scenes.json")


def test_one_program(cli, files):
    assert cli("exec", COUNT_RED, "one.json").stdout == "2\n"
    assert cli("exec", COUNT_RED, "scenes.json", "--image-index", 7).stdout == "1\n"
    steps = json.loads(cli("exec", COUNT_RED, "one.json", "--json").stdout)["steps"]
    assert steps[1] == {"function": "filter_color[red]", "inputs": [0], "value": [1, 4]}


def test_a_failed_program_exits_1_in_every_view(cli, files):
    cause = mgn.execute(THE_RED_THING, ROW).error
    plain, traced, as_json = (
        cli("exec", THE_RED_THING, "one.json", *view) for view in ([], ["--trace"], ["--json"])
    )
    assert (plain.exit_code, traced.exit_code, as_json.exit_code) == (1, 1, 1)
    assert (plain.stdout, plain.stderr) == ("", f"Error: {cause}\n")
    assert traced.stdout.endswith(f"Failed: {cause}\n")
    assert json.loads(as_json.stdout)["error"] == cause


def test_another_world(cli, files):
    (files / "world.json").write_text('{"attributes": {"animal": ["cat", "dog"]}}')
    (files / "zoo.json").write_text('{"objects": [{"animal": "cat"}, {"animal": "dog"}]}')
    assert (
        cli("exec", "count(filter_animal[dog](scene))", "zoo.json", "--world", "world.json").stdout == "1\n"
    )


def test_comparisons(cli, files):
    result = cli("exec", COUNT_RED, "one.json", "--against-program", "count(scene)", "--json")
    assert json.loads(result.stdout)["parting"] == [1, 0]
    result = cli("exec", COUNT_RED, "scenes.json", "--image-index", 3, "--against-scene", "parsed.json")
    assert "#1 small red rubber cube        #1 small brown rubber cube      color\n" in result.stdout
    assert "The runs part at step 1 (filter_color[red]): only gold has #1" in result.stdout
    result = cli("exec", COUNT_RED, "one.json", "--against-scene", "scenes.json", "--against-index", 7)
    assert result.stdout.count("missing\n") == 4


def test_a_files_programs(cli, files):
    result = cli(*FILE, "--out", "out.jsonl")
    assert (result.exit_code, result.stdout) == (0, "4 questions, 2 without an answer; wrote out.jsonl\n")
    assert [json.loads(line) for line in (files / "out.jsonl").read_text().splitlines()] == [
        {"question_index": 5, "answer": "2", "program": COUNT_RED, "error": None},
        {
            "question_index": 2,
            "answer": None,
            "program": THE_RED_THING,
            "error": mgn.execute(THE_RED_THING, ROW).error,
        },
        {"question_index": 2, "answer": "large", "program": THE_RED_THING, "error": None},
        {"question_index": 9, "answer": None, "program": None, "error": "the question has no program"},
    ]


def test_most_programs_may_fail_unless_only_an_index_names_their_scenes(cli, files):
    own, other = (mgn.make_scenes(8, split=split) for split in ("train", "val"))
    named = mgn.make_questions(own)
    mgn.write_scenes("own.json", own)
    mgn.write_scenes("other.json", other)
    mgn.write_scenes("edited.json", mgn.make_scenes(8, seed=1))
    mgn.write_questions("named.json", named)
    mgn.write_questions("q.h5", [replace(question, split=None) for question in named])
    (files / "q_vocab.json").rename("words")

    def run(questions, scenes, out="out.jsonl"):
        return cli(
            "exec", "--questions", questions, "--scenes", scenes, "--out", out, "--vocabulary", "words"
        )

    assert "is it another split's file?" in run("q.h5", "other.json").stderr
    assert not (files / "out.jsonl").exists()
    assert run("q.h5", "own.json").stdout.startswith("80 questions, 0 without")
    assert int(run("named.json", "edited.json").stdout.split()[2]) > 40
    assert "would replace an input" in run("q.h5", "own.json", out="words").stderr


def test_the_output_replaces_no_file_of_a_scene_folder_and_no_world(cli, files):
    mgn.write_scenes("folder/all.json", mgn.read_scenes("scenes.json"))
    (files / "world.json").write_text(json.dumps({"attributes": mgn.CLEVR.attributes}))
    for out in ("folder/all.json", "world.json"):
        assert (
            "would replace an input"
            in cli(*FILE[:-1], "folder", "--world", "world.json", "--out", out).stderr
        )


def test_a_record_beside_a_models_program(cli, files, monkeypatch):
    class CountsEverything:
        def predict(self, examples):
            return [mgn.Prediction("5", mgn.parse_program("count(scene)")) for _ in examples]

    monkeypatch.setitem(vars(mgn), "load", lambda name, device: CountsEverything())
    shown = cli(*FILE, "--index", 5).stdout
    assert shown.startswith('Question 5: "How many \\u001b[2Jred?"\nModel\'s answer: "5"\n')
    assert "step 1 (filter_color[red]) of gold and step 0 (scene) of model: only model has 3 objects" in shown
    assert cli(*FILE, "--index", 9).stdout.endswith("Answer: 1\n")


def test_a_record_without_a_model(cli, files):
    reviews = json.loads(cli(*FILE, "--index", 2, "--no-model", "--json").stdout)
    assert [review["answer"] for review in reviews] == [None, "large"]
    assert "only gold has #1" in cli(*FILE, "--index", 5, "--against-scene", "parsed.json").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("exec", "cuont(scene)", "one.json"), "did you mean 'count'?"),
        (("exec", COUNT_RED, "absent.json"), "absent.json"),
        (("exec", COUNT_RED, "scenes.json"), "--image-index"),
        (("exec", COUNT_RED, "one.json", "--against-program", ""), "--against-program: column 1"),
        ((*FILE, "--index", 4), "no question has the index 4; its indices run from 2 to 9"),
        ((*FILE, "--out", "scenes.json"), "would replace an input"),
        (
            ("exec", "--questions", "words.json", "--scenes", "scenes.json", "--out", "out.jsonl"),
            "no programs",
        ),
    ],
)
def test_bad_input(cli, files, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert not (files / "out.jsonl").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("exec",),
        ("exec", COUNT_RED),
        FILE,
        (*FILE, "--out", "out.jsonl", "--trace"),
        ("exec", COUNT_RED, "one.json", "--out", "out.jsonl"),
        ("exec", COUNT_RED, "one.json", "--against-index", 1),
        ("exec", COUNT_RED, "one.json", "--against-program", COUNT_RED, "--against-scene", "one.json"),
    ],
)
def test_a_wrong_call(cli, files, arguments):
    assert cli(*arguments).exit_code == 2


def run_mgn(*arguments, typed=""):
    command = [sys.executable, "-X", "importtime", "-m", "mgn", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", check=True)


def test_one_program_loads_no_heavy_library(files):
    result = run_mgn("exec", COUNT_RED, "one.json", "--trace")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "executor.interpreter" in imported
    assert not imported & {"torch", "spacy", "numba", "numpy"}


def test_the_interactive_mode_outlives_errors(files):
    typed = [":compare", "cuont(scene)", COUNT_RED, "", "count(scene)", ":compare", ":quit", "exist(scene)"]
    result = run_mgn("exec", "--interactive", "one.json", typed="\n".join(typed))
    assert "run two programs first" in result.stderr
    assert "did you mean 'count'?" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("The runs part at step 1 (filter_color[red]) of first")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("cou", ["count("]),
        ("query_color(ne", ["nearest("]),
        ("count(ne", ["near("]),
        ("count(filter_size", ["filter_size[large](", "filter_size[small]("]),
        ("less_than(count(scene), c", ["count("]),
        ("count(scene)", []),
        ("cuont(s", []),
        (":s", [":scene"]),
    ],
)
def test_completion_offers_what_has_the_right_type(typed, offered):
    completions = ProgramCompleter(mgn.CLEVR).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == offered
