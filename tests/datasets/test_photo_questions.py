import gzip
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from mgn.datasets.clevr.conversion import convert_questions
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Origin, Question
from mgn.datasets.votes import credit_by_votes, normalise
from programs.errors import InputError
from tests.datasets.photo_samples import GQA, write_json, write_sgl, write_vqa


def test_gqa_keeps_its_ids_and_its_spelling(tmp_path):
    questions = mgn.read_questions(write_json(tmp_path / "any.json", GQA))
    assert [q.credits for q in questions] == [{"ball": 1}, {"tiny": 1}, {"block": 1}]
    assert [q.origin.question_id for q in questions] == ["07", "7", "201"]
    assert questions[1] == Question(
        "Is it big or tiny?",
        7,
        image_filename="2354786.jpg",
        answer="tiny",
        family="attr",
        origin=Origin("GQA", "7", "choose"),
    )
    packed = tmp_path / "questions.gz"
    packed.write_bytes(gzip.compress(json.dumps(GQA, indent=2).encode("utf-16")))
    assert mgn.read_questions(packed) == questions


def test_a_test_split_has_no_credits(tmp_path):
    gqa = write_json(tmp_path / "test.json", {"1": {"isBalanced": True, "question": "Who?", "imageId": "n1"}})
    vqa = write_vqa(tmp_path, "test-dev2015")
    (tmp_path / "v2_mscoco_test-dev2015_annotations.json").unlink()
    first, second, *_ = *mgn.read_questions(gqa), *mgn.read_questions(vqa)
    assert first.credits == second.credits == {} and not second.credit("yes") and not first.credit(None)
    assert second.image_filename == "COCO_test2015_000000000009.jpg"


def test_gqa_sgl_is_test_only_and_loses_nothing_to_a_repeated_id(tmp_path):
    questions = mgn.read_questions(write_sgl(tmp_path))
    assert [(q.answer, q.origin.type, q.test_only) for q in questions] == [
        ("metal", "choose", True),
        ("no", "verify", True),
    ]


def test_vqa_is_joined_to_its_annotations_by_id(tmp_path):
    path = write_vqa(tmp_path)
    questions = mgn.read_questions(path)
    # With n of ten agreeing, n ways to leave one out see n - 1 and the others n: (n(n-1) + (10-n)n) / 30.
    assert [q.credits for q in questions] == [
        {"ball": 1.0, "frisbee": 0.9, "disc": 0.6},
        {"2": 1.0, "3": 0.3, "0": 0.3},
        {"yes": 1.0},
    ]
    assert [(q.question_index, q.answer) for q in questions] == [(90, "ball"), (91, "2"), (120, "yes")]
    moved = (tmp_path / "v2_mscoco_val2014_annotations.json").rename(tmp_path / "elsewhere.json")
    assert mgn.read_questions(path, annotations=moved) == questions


@pytest.mark.parametrize(
    ("answer", "normal"),
    [
        ("The Two Dogs.", "2 dogs"),
        ("t-shirt", "t shirt"),
        ("red, white", "red white"),
        ("1,000", "1000"),
        ("3.5 m.p.h.", "3.5 mph"),
        ("dont know", "don't know"),
        ("10:30", "10:30"),
        ("its", "its"),
    ],
)
def test_the_official_normalisation(answer, normal):
    assert normalise(answer) == normal


def test_unanimous_answers_are_matched_to_the_letter():
    assert credit_by_votes("two", ["2"] * 10) == 0
    assert credit_by_votes("two", ["2"] * 9 + ["3"]) == 1


@given(st.lists(st.sampled_from("xyz"), min_size=2, max_size=10))
def test_credit_is_the_mean_over_leaving_one_out(votes):
    rounds = [min(1, (votes[:out] + votes[out + 1 :]).count("x") / 3) for out in range(len(votes))]
    assert credit_by_votes("x", votes) == pytest.approx(sum(rounds) / len(rounds))


@pytest.mark.parametrize("name", ["val2014/COCO_val2014_000000000009.jpg", "000000000009.jpg", "9.png"])
def test_cocos_images_are_found_by_their_id(tmp_path, name):
    (tmp_path / "val2014").mkdir()
    (tmp_path / name).touch()
    assert ImageFolder(tmp_path).for_question(mgn.read_questions(write_vqa(tmp_path))[0]) == tmp_path / name


def test_wrong_files_are_named(tmp_path):
    vqa, gqa = write_vqa(tmp_path), write_json(tmp_path / "gqa.json", GQA)
    other = write_json(tmp_path / "other.json", {"annotations": []})
    broken = write_json(tmp_path / "broken.json", GQA | {"8": {"imageId": "n1"}})
    for arguments, message in [
        ([tmp_path / "v2_mscoco_val2014_annotations.json"], "name the file of its questions"),
        ([vqa, mgn.CLEVR, None, other], "other.json has no answers to question 90"),
        ([gqa, mgn.CLEVR, None, other], "takes no annotations"),
        ([broken], "broken.json: question '8': .*`question`"),
        ([tmp_path], "is a folder, and not GQA-SGL's"),
    ]:
        with pytest.raises(InputError, match=message):
            mgn.read_questions(*arguments)
    with pytest.raises(InputError, match="CLEVR's formats cannot hold"):
        convert_questions(gqa, tmp_path / "out.json")


def test_the_real_samples(data):
    sgl = mgn.read_questions(data / "gqa_sgl")
    assert Counter(q.origin.type for q in sgl) == {"choose": 50, "logical": 50, "query": 50, "verify": 50}
    assert len({q.origin.question_id for q in sgl}) == 150
    gqa = mgn.read_questions(data / "gqa/questions.json")[0]
    assert (gqa.answer, ImageFolder(data / "gqa").for_question(gqa).name) == ("picture", "n578564.jpg")
    vqa = mgn.read_questions(data / "vqav2/questions.json")[0]
    assert vqa.credits == {"net": 1.0, "netting": 0.3, "mesh": 0.3, "pitcher": 0.3, "orange": 0.3}
