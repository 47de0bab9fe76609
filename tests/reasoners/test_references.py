import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mgn
from mgn.experiments.demo import PICTURE


@pytest.fixture(scope="module", params=["clevr", "clevr-exact", "everyday"])
def model(request):
    return mgn.load(request.param)


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_the_counted_phrase_has_as_many_objects_as_the_answer(model, seed):
    scenes = mgn.make_scenes(3, seed=seed, split="val")
    counting = [
        one
        for one in mgn.make_questions(scenes, 30, seed=seed)
        if one.question.startswith("How many") and " or " not in one.question  # which may count two phrases
    ]
    assert counting
    predictions = model.predict([mgn.Example(one.question, scenes[one.image_index]) for one in counting])
    for question, prediction in zip(counting, predictions, strict=True):
        first = min(prediction.references, key=lambda reference: reference.span)
        assert str(len(first.objects)) == prediction.answer, question.question


@pytest.mark.parametrize(
    ("question", "objects"),
    [
        ("How many of the things are not left of the red cylinder?", {6}),
        ("How many things are neither red nor blue?", {1, 4, 5}),
        ("How many things are either cubes or spheres?", {0, 1, 2, 5}),
        ("How many cubes or spheres are there?", {1, 5}),
        ("How many things are hidden?", {4}),
        ("How many objects have the most common shape?", {3, 4, 6}),
        ("Are any things not left of the red cylinder?", {6}),
    ],
)
def test_a_phrase_in_everyday_wording_means_what_passes_all_its_conditions(question, objects):
    assert set(mgn.load().ask(PICTURE, question).references[0].objects) == objects
