"""Sketches of programs in which one label is said once, and meant twice."""

import pytest

import mgn
from parsers.text.stretches import Stretch, phrases_of
from parsers.text.words import Word
from programs.sketch import BLANK, align, program_of

WORLD = mgn.read_world("gqa")
WHITE_CATS_OR_DOGS = (
    "or(exist(filter[white](filter_name[cats](scene))), exist(filter[white](filter_name[dogs](scene))))"
)


def phrases(text):
    kinds = {"white": "label", "cats": "name", "dogs": "name"}
    words = text.split()
    stretches = [Stretch(place, place + 1, kinds[word]) for place, word in enumerate(words) if word in kinds]
    return phrases_of([Word(word, (0, 0)) for word in words], stretches, WORLD)


@pytest.mark.parametrize("text", ["are there white cats or dogs", "are there cats or dogs that are white"])
def test_a_shared_label_is_pointed_at_and_not_spelt_out(text):
    said, program = phrases(text), mgn.parse_program(WHITE_CATS_OR_DOGS, WORLD)
    sketch = align(program, said, WORLD, reuse=True)
    assert {item.value for item in sketch if not isinstance(item, int)} <= {"", BLANK}
    written, _ = program_of(sketch, said, WORLD)
    assert sorted(step.token for step in written.steps) == sorted(step.token for step in program.steps)


def test_a_mention_without_labels_has_none_to_share():
    program = mgn.parse_program(WHITE_CATS_OR_DOGS, WORLD)
    sketch = align(program, phrases("are there white cats or dogs"), WORLD, reuse=True)
    written, _ = program_of(sketch, phrases("are there cats or dogs"), WORLD)
    assert str(written) == "or(exist(filter_name[cats](scene)), exist(filter_name[dogs](scene)))"
