import json

import pytest

import mgn
from mgn.evaluation.answering import Answered
from mgn.evaluation.predictions import write_predictions
from mgn.reasoners.interface import Prediction
from programs.errors import InputError
from tests.datasets.photo_samples import GQA, write_json, write_sgl, write_vqa


def score(cli, questions, predictions):
    result = cli("eval", "--questions", questions, "--predictions", predictions, "--json")
    assert result.exit_code == 0, result.stderr
    figures = json.loads(result.stdout)
    return figures, {name: (row["right"], row["total"]) for name, row in figures["by_type"].items()}


def test_vqa_gets_its_soft_accuracy(cli, tmp_path):
    answers = [{"question_id": id, "answer": a} for id, a in ((120, "no"), (91, "Three"), (90, "a frisbee"))]
    figures, types = score(cli, write_vqa(tmp_path), write_json(tmp_path / "results.json", answers))
    assert types == {"number": (0.3, 1), "other": (0.9, 1), "yes/no": (0, 1)}
    assert figures["accuracy"] == pytest.approx(0.4) and figures["causes"] == {"wrong answer": 1}
    # The roots of (0.4 - p)² = 1.96² p (1 - p) / 3.
    assert figures["interval"] == pytest.approx([0.0848, 0.8275], abs=1e-4)


def test_gqa_is_scored_to_the_letter_and_its_ids_are_text(cli, tmp_path):
    answers = [{"questionId": "7", "prediction": "small"}, {"questionId": "07", "prediction": "ball"}]
    figures, types = score(
        cli, write_json(tmp_path / "q.json", GQA), write_json(tmp_path / "a.json", answers)
    )
    assert types == {"choose": (0, 1), "query": (1, 2)}
    assert (figures["dataset"], figures["unanswered"]) == ("GQA", 1)


def predicted(folder, questions, answers):
    path = folder / "predictions.jsonl"
    write_predictions(path, map(Answered, mgn.read_questions(questions), map(Prediction, answers)))
    return path


def test_our_predictions_are_handed_in_under_the_files_own_ids(cli, tmp_path):
    out, answers = tmp_path / "out.json", ["ball", "big", None]
    for questions, fields, ids in (
        (write_json(tmp_path / "q.json", GQA), ("questionId", "prediction"), ["07", "7", "201"]),
        (write_vqa(tmp_path), ("question_id", "answer"), [90, 91, 120]),
    ):
        ours = predicted(tmp_path, questions, answers)
        cli("data", "submission", "--questions", questions, "--predictions", ours, "--out", out)
        expected = [{fields[0]: id, fields[1]: a or ""} for id, a in zip(ids, answers, strict=True)]
        assert json.loads(out.read_text()) == expected
        assert score(cli, questions, out) == score(cli, questions, ours)


def test_gqa_sgls_repeated_ids_are_joined_in_order_or_not_at_all(cli, tmp_path):
    folder = write_sgl(tmp_path)
    _, types = score(cli, folder, predicted(tmp_path, folder, ["metal", "yes"]))
    assert types == {"choose": (1, 1), "verify": (0, 1)}
    theirs = write_json(tmp_path / "a.json", [{"questionId": "5", "prediction": a} for a in ("no", "metal")])
    with pytest.raises(InputError, match="score one file at a time"):
        mgn.read_predictions(theirs, mgn.read_questions(folder))


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"questionId": "9", "prediction": "no"}], "none of its question_id values"),
        ([{"questionId": "7", "prediction": "no"}] * 2, "the question_id 7 has 2 prediction"),
        ([{"prediction": "no"}], "needs a questionId"),
        ([{"questionId": "7", "guess": "no"}], "holds no 'answer' among"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(tmp_path, records, message):
    questions = mgn.read_questions(write_json(tmp_path / "q.json", GQA))
    with pytest.raises(InputError, match=message):
        mgn.read_predictions(write_json(tmp_path / "a.json", records), questions)
