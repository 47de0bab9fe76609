import pytest

from programs.clevr import CLEVR
from programs.errors import ProgramError
from programs.notation import parse_program
from programs.program import MAX_DEPTH, Program


def program_of(*tokens):
    return Program(tuple(CLEVR.catalogue.by_token[token] for token in tokens))


def test_the_tree_of_steps_in_running_order():
    program = program_of("scene", "filter_size[small]", "scene", "union", "count")
    assert str(program) == "count(union(filter_size[small](scene), scene))"
    assert program.inputs == [(), (0,), (), (1, 2), (3,)]
    assert list(program.prefix_order()) == [4, 3, 1, 0, 2]
    assert (len(program), program.depth) == (5, 4)


@pytest.mark.parametrize(
    ("template", "same"),
    [
        ("count(intersect({}, {}))", True),
        ("count(union(intersect(scene, {}), intersect({}, scene)))", True),
        ("equal_integer(count({}), count({}))", True),
        ("less_than(count({}), count({}))", False),
        ("count(union(filter_size[small]({}), {}))", False),
    ],
)
def test_only_the_inputs_of_symmetric_functions_may_be_swapped(template, same):
    sets = ("filter_color[red](scene)", "filter_shape[cube](scene)")
    first, second = (parse_program(template.format(*order)) for order in (sets, sets[::-1]))
    assert first != second
    assert first.equals_in_any_order(second) == same


def test_programs_are_immutable_values():
    program = program_of("scene", "count")
    assert {program: 1}[parse_program("count(scene)")] == 1
    assert program != program_of("scene", "exist")
    with pytest.raises(AttributeError):
        program.steps = ()


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([], "gives 0"),
        (["scene", "scene"], "gives 2"),
        (["count"], "step 0: count takes"),
        (["scene", "query_color"], "step 1: query_color takes"),
        (["scene", *["filter_size[small]"] * MAX_DEPTH], "nested more than"),
    ],
)
def test_an_ill_formed_program_cannot_be_made(tokens, message):
    with pytest.raises(ProgramError, match=message):
        program_of(*tokens)
