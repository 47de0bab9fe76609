import pytest

import mgn
from tests.executor.samples import ROW


def test_an_object_is_named_as_traces_print_it():
    assert mgn.execute("query_color(#2)", ROW).answer == ROW.objects[2].attributes["color"]
    assert mgn.execute("count(relate[left](#2))", ROW).answer == "2"
    assert mgn.execute("count(#2)", ROW).answer == "1"
    program = mgn.parse_program("count(union(#0, same_color(#3)))")
    assert mgn.parse_program(str(program)) == program


def test_an_object_that_is_not_there_fails_its_step():
    execution = mgn.execute("query_color(#5)", ROW)
    assert execution.answer is None and "the scene has 5" in execution.error


@pytest.mark.parametrize("text", ["query_color(#)", "query_color(#-1)", "equal_integer(#1, #2)"])
def test_other_uses_are_refused(text):
    with pytest.raises(mgn.InputError):
        mgn.parse_program(text)
