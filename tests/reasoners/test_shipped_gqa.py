"""The shipped model for scene graphs, on a scene that it never saw."""

from importlib.resources import files

import pytest

import mgn

ROOM = mgn.read_scenes(files("mgn.experiments") / "living_room.json")["1"]


@pytest.fixture(scope="module")
def model():
    return mgn.load("gqa")


@pytest.mark.parametrize(
    ("question", "answer", "matches"),
    [
        ("What animal is on the sofa?", "cat", {"sofa": "couch", "animal": "cat"}),
        ("What color is the cup that the lady is holding?", "white", {"lady": "woman", "cup": "mug"}),
        ("Is the TV black?", "yes", {"tv": "television"}),
        ("Is there a sofa?", "yes", {"sofa": "couch"}),
        ("Is there a giraffe?", "no", {}),
    ],
)
def test_words_are_matched_to_labels_that_are_other_words(model, question, answer, matches):
    prediction = model.ask(ROOM, question)
    assert (prediction.answer, prediction.execution.matches) == (answer, matches)


def test_a_question_about_an_absent_thing_gets_no_answer(model):
    prediction = model.ask(ROOM, "What color is the airplane?")
    assert prediction.answer is None and prediction.error


@pytest.mark.parametrize(
    ("true", "false"), [("cat", "giraffe"), ("black cat", "purple cat"), ("cat on couch", "couch on cat")]
)
def test_a_true_caption_is_likelier_than_a_false_one(true, false):
    checker = mgn.CaptionChecker.load("gqa")
    verdict = checker.check(ROOM, true)
    assert verdict.truth and verdict.probability > checker.check(ROOM, false).probability + 0.1


@pytest.mark.parametrize(
    ("question", "warning"),
    [
        ("Is there no cat?", "leaves out 'no'"),
        ("Is the sweater not red?", "leaves out 'not'"),
        ("Is the couch larger than the mug?", "boxes are not measured"),
        ("How many cats are on the sofa?", "asks for a number"),
        ("Is there a cat that is not black?", None),
    ],
)
def test_what_the_program_does_not_say_is_flagged(model, question, warning):
    prediction = model.ask(ROOM, question)
    assert (
        warning in prediction.warning and prediction.confidence <= 0.1 if warning else not prediction.warning
    )


def test_a_captions_negation_is_named_as_left_out():
    assert mgn.CaptionChecker.load("gqa").check(ROOM, "no cat").unknown_words == ("no",)
