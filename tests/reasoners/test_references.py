import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mgn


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
        if one.question.startswith("How many") and " or " not in one.question  # which counts two phrases
    ]
    assert counting
    predictions = model.predict([mgn.Example(one.question, scenes[one.image_index]) for one in counting])
    for question, prediction in zip(counting, predictions, strict=True):
        first = min(prediction.references, key=lambda reference: reference.span)
        assert str(len(first.objects)) == prediction.answer, question.question
