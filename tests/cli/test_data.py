"""``mgn data``, ``predict`` and ``eval``, on a made release."""

import json
from dataclasses import replace

import pytest

import mgn
from mgn.datasets.clevr.conversion import write_questions
from mgn.reasoners.interface import Prediction
from tests.evaluation.oracle import Oracle


@pytest.fixture(scope="module")
def release(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    assert cli("data", "make", "--out", folder, "--train", 4, "--val", 4).exit_code == 0
    return folder


@pytest.fixture
def questions(release, monkeypatch):
    """The val questions, of which the model that the commands load fails the second."""
    questions = mgn.read_questions(release / "questions/CLEVR_val_questions.json")
    failure = Prediction(None, error="not understood", unknown_words=("pink",))
    oracle = Oracle(questions, {questions[1].question: failure})
    monkeypatch.setitem(vars(mgn), "load", lambda *_: oracle)
    return questions


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_predict_then_score_the_file(cli, release, questions, tmp_path):
    result = cli("predict", "--data", release, "--out", tmp_path / "p.jsonl")
    assert (result.exit_code, result.stdout.partition(";")[0]) == (0, "40 questions, 1 without an answer")
    first, second, *_ = lines(tmp_path / "p.jsonl")
    assert first == {
        "question_index": 0,
        "answer": questions[0].answer,
        "program": str(questions[0].program),
        "error": None,
        "confidence": 0.9,
    }
    assert second == {
        "question_index": 1,
        "answer": None,
        "program": None,
        "error": "not understood",
        "unknown_words": ["pink"],
    }
    scored = json.loads(
        cli("eval", "--data", release, "--predictions", tmp_path / "p.jsonl", "--json").stdout
    )
    direct = json.loads(cli("eval", "--data", release, "--json").stdout)
    assert (direct["accuracy"], direct["source"]) == (39 / 40, "gold scenes")
    assert scored == direct | {"source": "predictions"}


def test_eval_prints_a_summary_and_writes_the_wrong_cases(cli, release, questions, tmp_path):
    result = cli("eval", "--data", release, "--mistakes", tmp_path / "wrong.jsonl")
    assert "40 generated questions, from gold scenes; 1 got no answer." in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Accuracy: 97.50% (39 of 40")
    (wrong,) = lines(tmp_path / "wrong.jsonl")
    assert (wrong["cause"], wrong["question"]) == ("words not understood", questions[1].question)


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("--scenes", "scenes/CLEVR_train_scenes.json", "split 'train'"),
        ("--scenes", "missing.json", "No such file"),
        ("--questions", "scenes/CLEVR_val_scenes.json", "no 'question'"),
        ("--out", "questions/CLEVR_val_questions.json", "replace an input"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, release, questions, tmp_path, option, name, cause):
    result = cli("predict", "--data", release, "--out", tmp_path / "p.jsonl", option, release / name)
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "call",
    [
        "predict --questions q --out p",
        "predict --scenes s --out p",
        "eval --questions q --scenes s --split val",
        "eval --questions q --predictions p --model m",
        "data convert --out o.json",
        "data check",
    ],
)
def test_wrong_calls(cli, call):
    assert cli(*call.split()).exit_code == 2


def test_convert_to_h5_and_back(cli, release, questions, tmp_path):
    source = release / "questions/CLEVR_val_questions.json"
    for out in (tmp_path / "q.h5", tmp_path / "q.jsonl"):
        assert cli("data", "convert", "--questions", source, "--out", out).stdout.startswith("40 questions")
        source = out
    assert [(q.program, q.answer) for q in mgn.read_questions(source)] == [
        (q.program, q.answer) for q in questions
    ]
    assert cli("data", "convert", "--scenes", release / "scenes", "--out", tmp_path / "s.h5").exit_code == 1


def test_the_output_replaces_no_file_of_a_scene_folder(cli, release, questions, tmp_path):
    mgn.write_scenes(tmp_path / "s.json", mgn.read_scenes(release / "scenes/CLEVR_val_scenes.json"))
    result = cli("predict", "--data", release, "--scenes", tmp_path, "--out", tmp_path / "s.json")
    assert "would replace an input" in result.stderr


def test_a_test_split_without_its_images_can_be_checked(cli, questions, tmp_path):
    write_questions(tmp_path / "questions/CLEVR_test_questions.json", questions)
    assert cli("data", "check", "--data", tmp_path, "--split", "test").exit_code == 0


def test_check_finds_each_planted_fault(cli, release, questions, tmp_path):
    assert cli("data", "check", "--data", release).stdout.endswith("No faults.\n")
    first = questions[0]
    planted = [
        replace(first, answer="77"),
        replace(first, image_filename="CLEVR_val_000099.png"),
        replace(first, question="Is there a flamingo?"),
        replace(first, question="cube " * 500),
        replace(first, question=""),
    ]
    write_questions(tmp_path / "q.jsonl", questions + planted)
    result = cli("data", "check", "--data", release, "--questions", tmp_path / "q.jsonl", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert (report["counts"]["questions"], report["unknown_words"]["flamingo"]) == (45, 1)
    assert {kind: fault["count"] for kind, fault in report["faults"].items()} == {
        "stored answers that their programs do not give": 1,
        "questions without a scene": 1,
        "questions that cannot be read": 2,
    }
