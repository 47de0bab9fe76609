import json
import random
from dataclasses import replace

import pytest
from scipy.stats import binomtest

import mgn
from mgn.datasets.records import Question
from mgn.evaluation import answering
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import predict
from mgn.evaluation.predictions import read_predictions, write_predictions
from mgn.evaluation.scoring import evaluate, evaluate_parser, question_type
from mgn.reasoners.interface import Prediction
from mgn.reports.accuracy import format_evaluation
from mgn.synthesis.dataset import make_questions, make_scenes
from programs.errors import InputError
from tests.evaluation.oracle import KnownParser, Oracle

SCENES = make_scenes(8, split="val")
QUESTIONS = make_questions(SCENES)
THREE = [
    Question(text, index, index, f"{index}.png") for text, index in (("One?", 5), ("Two?", 2), ("Three?", 9))
]


@pytest.mark.parametrize(("right", "total"), [(0, 7), (3, 10), (1194, 1206), (50, 50)])
def test_the_interval_is_wilsons(right, total):
    assert Accuracy(right, total).interval == pytest.approx(
        binomtest(right, total).proportion_ci(method="wilson")
    )


def test_each_wrong_case_gets_its_cause_and_none_is_dropped():
    always = mgn.parse_program("exist(scene)")
    wrong = {
        "words not understood": Prediction("9", confidence=0.3, unknown_words=("pink",)),
        "program failed": Prediction(None, mgn.parse_program("query_color(unique(scene))"), "not unique"),
        "wrong program": Prediction("yes", always, confidence=0.2),
        "no answer": Prediction(None, error="no idea"),
        "wrong answer": Prediction("9", confidence=0.3),
    }
    victims = [question for question in QUESTIONS[1:] if question.answer != "yes"][:5]
    oracle = Oracle(QUESTIONS, {q.question: p for q, p in zip(victims, wrong.values(), strict=True)})
    result = evaluate(oracle, [replace(QUESTIONS[0], answer="77"), *QUESTIONS[1:]], SCENES)
    assert [mistake.cause for mistake in result.mistakes] == ["wrong label", *wrong]
    assert (result.accuracy, result.programs, result.unanswered) == (Accuracy(74, 80), Accuracy(75, 80), 2)
    for groups in (result.by_type, result.by_family, result.by_length):
        assert sum(groups.values(), Accuracy()) == result.accuracy
    assert result.by_confidence == {0.2: Accuracy(74, 78), 0.3: Accuracy(74, 77), 0.9: Accuracy(74, 75)}


@pytest.mark.parametrize(
    ("program", "answer", "kind"),
    [
        ("count(scene)", "3", "count"),
        ("equal_integer(count(scene), count(scene))", "yes", "compare numbers"),
        ("equal_size(query_size(unique(scene)), query_size(unique(scene)))", "yes", "compare attribute"),
        ("query_size(unique(scene))", "small", "query attribute"),
        (None, "cube", "shape"),
        (None, "3", "number"),
    ],
)
def test_question_types(program, answer, kind):
    assert question_type(Question("?", answer=answer, program=program and mgn.parse_program(program))) == kind


def test_a_shuffled_subset_in_small_chunks_gets_the_same_answers(monkeypatch):
    monkeypatch.setattr(answering, "CHUNK", 8)
    subset, oracle = random.Random(0).sample(QUESTIONS, 20), Oracle(QUESTIONS)
    answers = [(item.question, item.prediction.answer) for item in predict(oracle, iter(subset), SCENES)]
    assert answers == [(question, question.answer) for question in subset]
    assert oracle.batches == [8, 8, 4]


def test_other_scenes_under_the_same_names_are_refused():
    with pytest.raises(InputError, match="not the questions' scenes"):
        evaluate(Oracle(QUESTIONS), QUESTIONS, make_scenes(8, seed=1, split="val"))


def test_questions_without_answers_are_refused():
    with pytest.raises(InputError, match="1 of 81 questions have no answer"):
        evaluate(Oracle(QUESTIONS), [*QUESTIONS, replace(QUESTIONS[0], answer=None)], SCENES)


def test_from_pixels_a_misread_or_unreadable_image_is_a_wrong_scene(tmp_path):
    for scene in SCENES.values():
        (tmp_path / scene.image_filename).touch()
    blank = replace(SCENES[1], objects=(), relationships=dict.fromkeys(SCENES[1].relationships, ()))
    parser = KnownParser([blank, *list(SCENES.values())[2:]])
    result = evaluate(Oracle(QUESTIONS), QUESTIONS, SCENES, tmp_path, parser=parser)
    assert result.source == "pixels" and list(result.causes) == ["wrong scene"]
    assert {mistake.answered.question.image_index for mistake in result.mistakes} == {0, 1}
    assert result.mistakes[0].answered.prediction.error == "damaged"
    sizes = [len(scene.objects) for scene in SCENES.values()]
    assert (result.parser.precision, result.parser.recall) == (1, sum(sizes[2:]) / sum(sizes))
    assert evaluate_parser(parser, SCENES, tmp_path) == result.parser
    (tmp_path / SCENES[7].image_filename).unlink()
    with pytest.raises(InputError, match="has no image for question 70"):
        evaluate(Oracle(QUESTIONS), QUESTIONS, SCENES, tmp_path, parser=parser)


@pytest.mark.parametrize("name", ["p.jsonl", "p.txt"])
def test_written_predictions_read_back(tmp_path, name):
    oracle = Oracle(
        QUESTIONS,
        {
            QUESTIONS[3].question: Prediction(
                None, error="no", unknown_words=("x",), warning="!", corrections=(("rde", "red"),)
            )
        },
    )
    answers = list(predict(oracle, QUESTIONS, SCENES))
    assert write_predictions(tmp_path / name, answers) == (80, 1)
    expected = [
        item.prediction if name == "p.jsonl" else Prediction(item.prediction.answer) for item in answers
    ]
    assert read_predictions(tmp_path / name, QUESTIONS) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", "Question Index;Answer;Confidence\n2;3,0;0,5\n9;Ball;NaN\n5;TRUE;1\n77;red;1\n"),
        ("p.csv", "answer,prediction\nno,yes\n4,3\ncube,sphere\n"),
        ("p.csv", "answer,Pred\nno,yes\n4,3\ncube,sphere\n"),
        ("p.txt", "question_index\tanswer\n9\tsphere\n2\t3\n5\tyes\n"),
        ("p.txt", "yes\r\n3\r\nsphere\r\n\r\n"),
        (
            "p.json",
            json.dumps(
                [
                    {"question_id": i, "answer": a, "program": "oops("}
                    for i, a in ((9, "sphere"), (2, 3), (5, True))
                ]
            ),
        ),
    ],
)
def test_other_systems_files(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [prediction.answer for prediction in read_predictions(tmp_path / name, THREE)] == [
        "yes",
        "3",
        "sphere",
    ]


@pytest.mark.parametrize("separator", ["\t", ",", " ", ": "])
def test_numbered_lines_are_not_taken_for_answers(tmp_path, separator):
    (tmp_path / "p.txt").write_text("5,yes\n2,3\n9,sphere\n".replace(",", separator))
    with pytest.raises(InputError, match="header reads question_index,answer"):
        read_predictions(tmp_path / "p.txt", THREE)


def test_swapped_inputs_count_in_the_second_figure_alone(tmp_path):
    stored, swapped = (
        "count(union(scene, filter_color[red](scene)))",
        "count(union(filter_color[red](scene), scene))",
    )
    records = [
        {"answer": "1", "program": stored, "predicted_program": program}
        for program in (stored, swapped, "count(scene)", None)
    ]
    (tmp_path / "p.json").write_text(json.dumps(records))
    questions = [Question("?", answer="1", program=mgn.parse_program(stored))] * 4
    result = evaluate(read_predictions(tmp_path / "p.json", questions), questions)
    assert (result.programs, result.programs_in_any_order) == (Accuracy(1, 4), Accuracy(2, 4))
    assert "Exact but for the order of two inputs: 50.00%" in format_evaluation(result)


def test_scenes_without_relations_are_named():
    bare = mgn.Scenes([replace(scene, relationships={}) for scene in SCENES.values()], "bare.json")
    with pytest.raises(InputError, match=r"bare.json: question \d+ .*the scene does not have"):
        evaluate(Oracle(QUESTIONS), QUESTIONS, bare)


def test_a_missing_prediction_counts_as_wrong(tmp_path):
    (tmp_path / "p.jsonl").write_text(json.dumps({"question_index": 4, "answer": QUESTIONS[4].answer}))
    result = evaluate(read_predictions(tmp_path / "p.jsonl", QUESTIONS), QUESTIONS)
    assert (result.accuracy, result.causes) == (Accuracy(1, 80), {"no answer": 79})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("answer\nyes\nno\n", "2 answers for 3 questions"),
        ("question_index,answer\n5,yes\n5,no\n", "question_index 5 has 2 prediction"),
        ("question_index,answer\n0,yes\n", "none of its question_index"),
        ("question_index,question,answer\n5,Two?,yes\n", "about another question"),
        ("question_index,answer\n6,yes\n3,no\n10,no\n", "counts from 3, but the questions' from 2"),
        ("answer,prediction\nyes,\n3,\nsphere,\n", "no 'prediction'"),
        ("image_filename,answer\n5.png,yes\n9.png,3\n2.png,red\n", "another image: '9.png'"),
        ("image_index,answer\n5,yes\n9,3\n2,red\n", "another image: 9"),
        ('{"question_index": 5, "guess": "yes"}', "no 'answer'"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(tmp_path, content, cause):
    (tmp_path / "p.csv").write_text(content)
    with pytest.raises(InputError, match=f"p.csv: .*{cause}"):
        read_predictions(tmp_path / "p.csv", THREE)
