"""Other systems' files, whose columns have other names."""

import json

import pytest

QUESTIONS = "image,question,answer\na.png,How many?,1\na.png,What color?,blue\na.png,Is there one?,no\n"


def with_ids(name, ids):
    return "".join(f"{key},{line}\n" for key, line in zip([name, *ids], QUESTIONS.splitlines(), strict=True))


@pytest.fixture
def score(cli, tmp_path):
    def run(predictions, *options, questions=QUESTIONS):
        path = tmp_path / ("p.jsonl" if predictions.startswith("{") else "p.csv")
        path.write_text(predictions)
        (tmp_path / "q.csv").write_text(questions)
        result = cli("eval", "--questions", tmp_path / "q.csv", "--predictions", path, "--json", *options)
        return json.loads(result.stdout)["right"] if result.exit_code == 0 else None, result.stderr

    return run


@pytest.mark.parametrize(
    ("predictions", "right", "said"),
    [
        (
            "question_index,answer,model_prediction\n0,1,4\n1,blue,red\n2,no,yes",
            0,
            "'model_prediction', joined on",
        ),
        ("answer,output\n1,4\nblue,red\nno,yes", None, "--answer-column"),
        ("answer,response\n1,I see four\nblue,It is red\nno,Yes it is", None, "--answer-column"),
        ("pred,prediction\n1,4\nblue,red\nno,yes", None, "--answer-column"),
        ("question_index,output\n0,1\n1,blue\n2,no", None, "--answer-column"),
        ("answer,predicted_label\n1,4\nblue,red\nno,yes", 0, "'predicted_label'"),
        ("answer,model_label\n1,4\nblue,red\nno,yes", None, "--answer-column"),
        ("answer,program_output\n1,4\nblue,red\nno,yes", None, "--answer-column"),
        (
            "\n".join(json.dumps({"answer": a, "output": {"text": "red"}}) for a in (1, "blue", "no")),
            None,
            "--answer-column",
        ),
        ("answer,model,ms,ok\n1,film,212,True\nblue,film,187,True\nno,film,95,True", 3, "'answer'"),
        ("answer,ok\n1,True\nred,False\nno,True", 2, "'answer'"),
        ("doc_id,answer\n2,no\n0,1\n1,blue", 3, "joined on 'doc_id'"),
        ("answer,gold\n4,1\nblue,blue\nno,no", 2, "'answer', joined in order"),
        ("answer,seconds\n1,0.5\nblue,0.25\nno,0.75", 3, "'answer'"),
        ("qid,answer\n2,no\n0,1\n1,blue", 3, "joined on 'qid'"),
        (",answer\n0,1\n1,blue\n2,no", 3, "joined in order"),
        ("id,answer\n17,no\n15,1\n16,blue", None, "--id-column"),
        (
            '{"answer": "1", "confidence": NaN}\n{"answer": NaN}\n{"answer": "no", "error": "NaN"}',
            2,
            "in order",
        ),
    ],
)
def test_it_scores_the_right_column_or_asks(score, predictions, right, said):
    found, message = score(predictions)
    assert found == right and said in message


@pytest.mark.parametrize(
    ("ours", "theirs"), [("question_id", "question_id"), ("id", "question_id"), ("case", "case")]
)
def test_the_questions_own_ids_are_joined_on(score, ours, theirs):
    assert score(f"{theirs},prediction\n0,no\n1,blue\n2,1", questions=with_ids(ours, "210"))[0] == 3
    assert score(f"{theirs},prediction\nc,no\na,1", questions=with_ids(ours, "abc"))[0] == 2


def test_the_row_numbers_that_pandas_writes_are_no_ids(score):
    numbered = zip(["", 0, 1, 2], with_ids("qid", "210").splitlines(), strict=True)
    questions = "".join(f"{number},{line}\n" for number, line in numbered)
    for name in ("id", "question_id"):
        assert score(f",{name},prediction\n0,1,blue\n1,0,no\n2,2,1", questions=questions)[0] == 3


def test_ids_that_may_only_number_the_rows_are_in_doubt(score):
    assert "--id-column" in score("id,answer\n0,no\n1,blue\n2,1", questions=with_ids("qid", "210"))[1]


def test_options_settle_a_doubt(score):
    table = "id,answer,Our Output\n17,1,1\n15,blue,red\n16,no,yes"
    assert score(table, "--answer-column", "our output", "--id-column", "")[0] == 1
    assert "has no column 'x'" in score(table, "--id-column", "x")[1]


def test_gqas_predictions_follow_the_same_rules(cli, tmp_path):
    (tmp_path / "q.json").write_text(
        json.dumps({"7": {"imageId": "1", "question": "Is it?", "answer": "no"}})
    )
    (tmp_path / "p.json").write_text(json.dumps([{"questionId": "7", "answer": "no", "pred": "yes"}]))
    result = cli("eval", "--questions", tmp_path / "q.json", "--predictions", tmp_path / "p.json", "--json")
    assert json.loads(result.stdout)["right"] == 0
