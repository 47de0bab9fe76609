import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from programs.clevr import CLEVR
from programs.errors import ProgramError
from programs.notation import parse_program
from programs.program import MAX_DEPTH
from tests.executor.samples import ZOO, random_program

TEXT = "less_than(count(filter_color[red](scene)), count(scene))"


def node(function, *inputs, value=None):
    return {"function": function, "inputs": list(inputs), "value_inputs": [value] if value else []}


def test_the_three_notations():
    tokens = ["less_than", "count", "filter_color[red]", "scene", "count", "scene"]
    nodes = [
        node("scene"),
        node("filter_color", 0, value="red"),
        node("count", 1),
        node("scene"),
        node("count", 3),
        node("less_than", 2, 4),
    ]
    for given_as in (TEXT, tokens, nodes, json.dumps(tokens), json.dumps(nodes)):
        program = parse_program(given_as)
        assert (str(program), program.to_tokens(), program.to_json()) == (TEXT, tokens, nodes)


@pytest.mark.parametrize("world", [CLEVR, ZOO], ids=["clevr", "zoo"])
def test_notations_convert_without_loss(world):
    rng = random.Random(0)
    for _ in range(300):
        program = random_program(rng, world)
        for written in (str(program), program.to_tokens(), program.to_json()):
            assert parse_program(written, world) == program


def test_text_as_people_type_it():
    typed = " Less_Than (\n count( filter_color [ 'Red' ] (scene()) ),count(SCENE))\n"
    assert str(parse_program(typed)) == TEXT


def test_the_engines_spelling_shared_nodes_and_unused_ones():
    nodes = [
        {"type": "scene", "inputs": []},
        {"type": "scene", "inputs": [], "_output": [0, 1]},
        {"type": "filter_color", "inputs": [1], "side_inputs": ["red"]},
        {"type": "count", "inputs": [2]},
        {"type": "count", "inputs": [1]},
        {"type": "less_than", "inputs": [3, 4]},
    ]
    assert str(parse_program(nodes)) == TEXT


@pytest.mark.parametrize(
    ("program", "position", "message", "valid"),
    [
        ("", 0, "column 1: a function is missing: found the end", "count"),
        ("cuont(scene)", 0, "unknown function 'cuont' (did you mean 'count'?)", "count"),
        ("count(filter_colour[red](scene))", 6, "did you mean 'filter_color'?", "union"),
        ("filter_color[grey](scene)", 0, "has no value 'grey' (did you mean 'gray'?)", "red"),
        ("filter_shape[ball](scene)", 0, "did you mean 'filter_shape[sphere]'?", "cube"),
        ("filter_color[cube](scene)", 0, "did you mean 'filter_shape[cube]'?", "red"),
        ("relate(unique(scene))", 0, "relate needs a value, as in relate[left]", "behind"),
        ("count[red](scene)", 0, "count takes no value", "count"),
        ("query_color(scene)", 12, "scene gives the type set, but object is needed", "unique"),
        ("union(scene)", 11, "union takes (set, set), but found ')'", "','"),
        ("count(scene", 11, "but found the end", "')'"),
        ("count(scene))", 12, "the program is complete", "the end"),
        (["count"], 1, "token 1: a function is missing", "scene"),
        (["count", "scene", "scene"], 2, "the program is complete", "the end"),
        (["count", "count", "scene"], 1, "gives the type integer, but set is needed", "scene"),
        ([node("scene"), node("query_size", 0)], 0, "node 0: scene gives the type set", "unique"),
    ],
)
def test_an_error_points_at_its_place_and_lists_what_is_valid(program, position, message, valid):
    with pytest.raises(ProgramError, match=re.escape(message)) as caught:
        parse_program(program)
    assert caught.value.position == position
    assert valid in caught.value.expected


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (7, "not int"),
        ('[{"function": ', "broken JSON"),
        ([node("count", 0)], "input 0 is not an earlier node"),
        ([node("scene"), node("count", 0, 0)], "but has 2 inputs"),
        ([node("scene"), node("unique", 0), node("count", 0)], "node 1: no later node uses its result"),
        ([node("scene"), "count"], "node 1: a node needs"),
        ([node("scene"), *(node("union", i, i) for i in range(40))], "more than 1000 steps"),
        ("filter_size[small](" * 5000, f"{MAX_DEPTH} deep"),
        ("[" * 100_000, "nested too deep"),
        ("scene[" + " " * 100_000, "the program is complete"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_programs(program, message):
    with pytest.raises(ProgramError, match=message):
        parse_program(program)


PIECES = st.sampled_from([*'()[]{}",1é \n\x00\u2028', "scene", "count(", "union(", "filter_color[red]("])


@given(st.lists(PIECES, max_size=12).map("".join))
def test_any_text_is_a_program_or_a_one_line_error(text):
    try:
        program = parse_program(text)
    except ProgramError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert parse_program(str(program)) == program
