"""The shipped `everyday` model, on what people type."""

import pytest

import mgn
from mgn.training.mgn.corpora.humans import part_of
from tests.executor.test_libraries import SCENE, scene_at

# From left to right: a large red metal cube, a small red rubber sphere, a large green metal cylinder in
# front of it, a small red rubber cylinder far back, a small blue rubber sphere.


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is there a yellow thing or a sphere?", "yes"),
        ("Is there a yellow thing or a purple sphere?", "no"),
        ("Are the cylinders large?", "no"),
        ("Are the spheres small?", "yes"),
        ("What color is the largest cylinder?", "green"),
        ("How many colors are there?", "3"),
        ("how many things arent red", "2"),
        ("Are both balls rubber?", "yes"),
        ("Is the cube the only metal thing?", "no"),
        ("Are there at least 3 red objects?", "yes"),
        ("Are there at most two red objects?", "no"),
        ("How many more red things than blue things are there?", "2"),
        ("What's the shape of the leftmost object?", "cube"),
        ("Where is the cube?", "left"),
        ("List the colors of the spheres.", "blue, red"),
        ("What is the most common color?", "red"),
        ("How many red, green and blue spheres are there?", "2"),
        ("how many non-blue spheres are there", "1"),
        ("If I add one cube, how many cubes will there be?", "2"),
        ("# of reds", "3"),
        ("How many spheres are on the table?", "2"),
        ("Is the cube red or blue?", "red"),
        ("Are there more cubes or spheres?", "sphere"),
        ("What do the cube and the small cylinder have in common?", "color"),
        ("whats the colour of the cueb", "red"),
    ],
)
def test_it_answers_without_a_warning(model, question, answer):
    prediction = model.ask(SCENE, question)
    assert (prediction.answer, prediction.warning) == (answer, None)


@pytest.mark.parametrize(
    ("question", "phrase"),
    [
        ("What color is the ball?", "'ball' is ambiguous"),
        ("Do the ball and the green cylinder have the same color?", "'ball' is ambiguous"),
        ("Do the cube and the yellow ball have the same size?", "nothing fits 'yellow ball'"),
        ("Is the yellow ball left of the cube?", "nothing fits 'yellow ball'"),
        ("Are all the yellow things small?", "nothing fits 'yellow things'"),
        ("What color are the spheres?", "'spheres' has no answer"),
        ("Why is the cube red?", "no program can ask this"),
        ("What is the most common shape?", "it is a tie"),
    ],
)
def test_a_question_without_an_answer_names_its_phrase(model, question, phrase):
    prediction = model.ask(SCENE, question)
    assert prediction.answer is None and prediction.error.startswith(phrase)


@pytest.mark.parametrize(
    ("question", "warning"),
    [
        ("How many iridescent cubes are there?", "has no 'iridescent'"),
        ("What color is the thing reflected in the cube?", "leaves out 'reflected'"),
        ("What color is the thing right of the cube?", "'thing right of the cube' does not fit exactly one"),
        ("Is there a dog?", "has no 'dog'"),
    ],
)
def test_it_warns(model, question, warning):
    assert warning in model.ask(SCENE, question).warning


def test_it_judges_distance(model):
    assert model.ask(SCENE, "What color is the thing farthest from the cube?").answer == "blue"


def test_two_questions_in_one_string_get_no_answer(model):
    assert model.ask(SCENE, "How many cubes are there? What color is the cube?").answer is None


def test_a_near_tie_lowers_the_confidence(model):
    def confidence(gap):
        scene = scene_at([("small red metal cube", (0, -2)), ("small blue metal cube", (gap, 2))])
        return model.ask(scene, "What color is the leftmost cube?").confidence

    assert confidence(0.02) < confidence(3) - 0.02


def test_a_callers_function_does_not_hide_one_that_the_model_learned():
    @mgn.function(inputs=("set",), output="set")
    def nearest(scene, objects):
        return objects

    assert (
        mgn.load(functions=[nearest]).ask(SCENE, "What is closest to the green cylinder?").answer == "sphere"
    )


def test_on_held_out_questions_that_people_typed(model, data):
    scenes = mgn.read_scenes(data / "clevr/CLEVR_train_scenes.json")
    questions = [
        one for one in mgn.read_questions(data / "clevr/humans_train.json.gz") if part_of(one) == "test"
    ]
    assert mgn.evaluate(model, questions, scenes).accuracy.value >= 0.8
