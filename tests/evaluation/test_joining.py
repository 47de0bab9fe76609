"""Answers as people write them are scored, and never against another question."""

import csv
import json
from dataclasses import replace

import pytest

import mgn
from mgn.evaluation.answering import Answered
from mgn.evaluation.predictions import write_predictions
from tests.datasets.photo_samples import write_json, write_vqa
from tests.datasets.scene_samples import gqa
from tests.evaluation.oracle import Oracle

TABLE = "image,question,answer\na.png,How many?,4\na.png,Is there one?,no\nb.png,What color?,blue\n"
GQA = {
    "010": {"imageId": "4", "question": "Is it red?", "answer": "yes", "types": {"structural": "verify"}},
    "10": {"imageId": "4", "question": "Which side?", "answer": "left", "types": {"structural": "choose"}},
    "q3": {"imageId": "5", "question": "What is it?", "answer": "cup", "types": {"structural": "query"}},
}


@pytest.fixture
def score(cli, tmp_path):
    """The figures, or None; and what the command said."""

    def run(name, answers, questions=TABLE, *options):
        asked = tmp_path / ("q.csv" if isinstance(questions, str) else "q.json")
        for path, content in ((asked, questions), (tmp_path / name, answers)):
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        result = cli("eval", "--questions", asked, "--predictions", tmp_path / name, "--json", *options)
        return json.loads(result.stdout) if result.exit_code == 0 else None, result.stderr

    return run


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("p.txt", '"4"\n"No."\n“blue”.\n'),
        ("p.txt", "1. 4\n2. no\n3. blue\n"),
        ("p.txt", "answer\n4\nno\nblue\n"),
        ("p.json", {"2": "blue", "0": 4, "1": False}),
        ("p.json", {"2": {"answer": "blue"}, "0": {"answer": 4}, "1": {"answer": "no"}}),
        ("p.json", [4, False, "blue"]),
        ("p.csv", "question_index,answer,confidence\n0,4,90%\n1,no,high\n2,blue,0.5\n"),
    ],
)
def test_ordinary_files_of_right_answers_score_in_full(score, name, answers):
    assert score(name, answers)[0]["right"] == 3


def test_a_confidence_in_per_cent(score):
    figures, _ = score("p.csv", "answer,confidence\n4,90%\nno,5%\nblue,90%\n")
    assert [row["at_least"] for row in figures["by_confidence"]] == [0.05, 0.9]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ("question_id,answer\n1,4\n2,no\n", "may count from 1"),
        ("question_index,answer\n1,4\n2,no\n", "may count from 1"),
        ("question_id,answer\n2,no\n3,blue\n", "may count from 1"),
        ("question_id,answer\n1,4\n3,blue\n", "counts from 1, but the questions' from 0"),
    ],
)
def test_numbers_that_may_count_from_one_are_refused(score, answers, cause):
    figures, said = score("p.csv", answers)
    assert figures is None and cause in said


def test_such_numbers_are_taken_once_confirmed(score):
    assert (
        score("p.csv", "question_id,answer\n1,no\n2,blue\n", TABLE, "--id-column", "question_id")[0]["right"]
        == 2
    )
    assert score("p.csv", "question_id,question,answer\n1,Is there one?,no\n")[0]["right"] == 1


def test_columns_that_play_no_part_are_named(score):
    _, said = score(
        "p.csv", "prediction,ms\n4,10\nno,12\nblue,12\n", TABLE.replace("\n", ",x\n").replace("r,x", "r,by")
    )
    assert "q.csv: read as questions; not used: 'by'" in said and "in order; not used: 'ms'" in said


def test_gqa_forgives_spelling_and_has_binary_and_open_accuracies(score):
    figures, _ = score("p.json", {"010": True, "10": "Left.", "q3": "mug"}, GQA)
    assert {name: (row["right"], row["total"]) for name, row in figures["parts"].items()} == {
        "binary": (2, 2),
        "open": (0, 1),
    }


def test_vqa_forgives_letter_case_where_all_ten_agree(tmp_path):
    question = mgn.read_questions(write_vqa(tmp_path))[0]
    unanimous = replace(question, origin=replace(question.origin, votes=("yes",) * 10))
    assert [unanimous.credit(answer) for answer in ("Yes.", "no")] == [1, 0]


def test_questions_that_are_not_balanced_stand_apart(score):
    questions = GQA | {"q3": GQA["q3"] | {"isBalanced": False}}
    figures, _ = score("p.json", {"010": "yes", "10": "right", "q3": "cup"}, questions)
    assert (figures["right"], figures["total"], figures["parts"]["not balanced"]["right"]) == (1, 2, 1)


def test_a_folder_of_gqas_files_is_read_unless_an_id_repeats(tmp_path):
    for number, key in enumerate(GQA):
        write_json(tmp_path / f"train_all_questions_{number}.json", {key: GQA[key]})
    assert [question.id for question in mgn.read_questions(tmp_path)] == list(GQA)
    write_json(tmp_path / "train_balanced_questions.json", {"10": GQA["10"]})
    with pytest.raises(
        mgn.InputError, match=r"both train_all_questions_1\.json and .* have the question '10'"
    ):
        mgn.read_questions(tmp_path)
    (tmp_path / "twice.json").write_text(json.dumps(GQA).replace('"010"', '"10"'))
    with pytest.raises(mgn.InputError, match="two questions have the id '10'"):
        mgn.read_questions(tmp_path / "twice.json")


def test_questions_on_images_that_the_model_trained_on_stand_apart(cli, tmp_path):
    mgn.load("gqa").save(model := tmp_path / "model")
    (model / "trained_images.txt").write_text("4\n77\n")
    questions, scenes = (
        write_json(tmp_path / "q.json", GQA),
        write_json(tmp_path / "s.json", gqa() | {"5": gqa()["4"]}),
    )
    figures = json.loads(
        cli("eval", "--model", model, "--questions", questions, "--scenes", scenes, "--json").stdout
    )
    totals = [
        part["total"]
        for part in (figures, *map(figures["parts"].get, ("on training images", "on other images")))
    ]
    assert totals == [3, 2, 1]


@pytest.mark.parametrize("name", ["p.jsonl", "p.json", "p.csv", "p.tsv.gz", "p.txt"])
def test_what_we_write_keeps_the_ids_and_is_read_back(tmp_path, name):
    questions = mgn.read_questions(write_json(tmp_path / "q.json", GQA))
    answers = ["black, white", "left", None]
    write_predictions(tmp_path / name, map(Answered, questions, map(mgn.Prediction, answers)))
    assert [found.answer for found in mgn.read_predictions(tmp_path / name, questions)] == answers
    if name != "p.txt":
        assert [found.answer for found in mgn.read_predictions(tmp_path / name, questions[1::-1])] == answers[
            1::-1
        ]
    if name == "p.csv":
        assert [
            row["question_id"] for row in csv.DictReader((tmp_path / name).read_text().splitlines())
        ] == list(GQA)


def test_a_tables_ids_survive_conversion(cli, tmp_path):
    (tmp_path / "q.csv").write_text("id,image_id,question\nq7,hall,What?\n")
    cli("data", "convert", "--questions", tmp_path / "q.csv", "--out", tmp_path / "q.jsonl")
    assert [(one.id, one.image_filename) for one in mgn.read_questions(tmp_path / "q.jsonl")] == [
        ("q7", "hall")
    ]


def test_warnings_reach_the_user_of_a_text_file(tmp_path):
    answers = [
        Answered(mgn.Question("?"), mgn.Prediction("no", warning=doubt)) for doubt in (None, *["unsure"] * 12)
    ]
    with pytest.warns(UserWarning) as caught:
        write_predictions(tmp_path / "p.txt", answers)
    said = [str(warning.message) for warning in caught]
    assert said[0].endswith("p.txt: line 2: unsure") and "2 more answers have a warning" in said[-1]


def test_one_scene_never_serves_the_images_of_two_folders(tmp_path):
    scene = replace(mgn.make_scenes(1)[0], image_filename="1.png")
    questions = [
        mgn.Question("How many?", image_filename=f"{folder}/1.png", answer="3") for folder in ("day", "night")
    ]
    (tmp_path / "1.png").touch()
    for sources in ({"scenes": [scene]}, {"images": tmp_path}):
        with pytest.raises(mgn.InputError, match=r"one image for both day/1\.png and night/1\.png"):
            mgn.evaluate(Oracle(questions), questions, **sources)
    assert mgn.evaluate([mgn.Prediction("3")], questions[:1], [scene]).accuracy.right == 1


def test_a_forks_function_may_have_the_name_of_ours(tmp_path):
    program = "count(between(unique(scene), unique(scene)))"
    nodes = [("scene", []), ("unique", [0]), ("between", [1, 1]), ("count", [2])]
    forms = [program, [{"function": name, "inputs": inputs} for name, inputs in nodes]]
    path = write_json(tmp_path / "q.json", [{"question": "How many?", "program": form} for form in forms])
    assert all(one.program is None and one.program_error for one in mgn.read_questions(path))


def test_a_table_where_only_json_will_do_is_told_so(tmp_path):
    (tmp_path / "a.csv").write_text("imageId,true,false\n1,a red cup,a blue cup\n")
    with pytest.raises(mgn.InputError, match="give JSON"):
        mgn.read_caption_pairs(tmp_path / "a.csv")
