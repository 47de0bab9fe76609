import pickle

import numpy as np
import pytest
import torch

import mgn
from programs.catalogue import Function

SCENES = list(mgn.make_scenes(40).values())


@mgn.function(inputs=("set",), output="object")
def leftmost(scene, objects):
    objects.sort(key=lambda index: len(scene.relationships["left"][index]))
    return np.int64(objects[0]) if objects else None


@mgn.function(inputs=("integer", "integer", "integer"), output="integer")
def digits(scene, hundreds, tens, ones):
    return -(100 * hundreds + 10 * tens + ones)


@mgn.function(inputs=(), output="set")
def even(scene):
    return reversed(range(0, len(scene.objects), 2))


WORLD = mgn.CLEVR.with_functions(leftmost, digits, even)


def count(scene, value):
    return sum(value in item.attributes.values() for item in scene.objects)


def leftmost_cube_color(scene):
    cubes = [index for index, item in enumerate(scene.objects) if item.attributes["shape"] == "cube"]
    cubes.sort(key=lambda index: len(scene.relationships["left"][index]))
    return scene.objects[cubes[0]].attributes["color"] if cubes else None


CASES = {
    "query_color(leftmost(filter_shape[cube](scene)))": leftmost_cube_color,
    "digits(count(filter[cube](scene)), count(filter[red](scene)), count(scene))": lambda scene: str(
        -100 * count(scene, "cube") - 10 * count(scene, "red") - len(scene.objects)
    ),
    "less_than(count(even), count(filter[metal](scene)))": lambda scene: (
        "yes" if len(scene.objects[::2]) < count(scene, "metal") else "no"
    ),
    "count(filter[red](scene))": lambda scene: str(count(scene, "red")),
}


def test_they_run_in_the_interpreter_and_among_compiled_programs():
    programs, scenes = zip(*((program, scene) for scene in SCENES for program in CASES), strict=True)
    expected = [CASES[program](scene) for program, scene in zip(programs, scenes, strict=True)]
    assert [mgn.execute(*pair, WORLD).answer for pair in zip(programs, scenes, strict=True)] == expected

    tokens = np.zeros((len(programs), 12), int)
    for row, program in zip(tokens, programs, strict=True):
        ids = [WORLD.catalogue.ids[token] for token in mgn.parse_program(program, WORLD).to_tokens()]
        row[: len(ids)] = ids
    for given in (programs, tokens):
        batch = mgn.pack(given, scenes, WORLD)
        assert batch.run().answers == expected and len(batch.interpreted) == 3 * len(SCENES)


def test_nothing_global_changes_and_the_function_stays_a_function():
    with pytest.raises(mgn.ProgramError, match="even takes \\(integer"):  # the built-in one
        mgn.execute("even", SCENES[0])
    assert WORLD.catalogue.tokens[: len(mgn.CLEVR.catalogue.tokens)] == mgn.CLEVR.catalogue.tokens
    assert digits(None, 1, 2, 3) == -123
    assert mgn.execute("even", SCENES[0], pickle.loads(pickle.dumps(WORLD))).values[0][:2] == [0, 2]


def test_a_parsed_program_keeps_its_code_in_both_engines():
    @mgn.function(inputs=(), output="set")
    def even(scene):
        return []

    program, later = mgn.parse_program("count(even)", WORLD), WORLD.with_functions(even)
    assert mgn.execute("count(even)", SCENES[0], later).answer == "0"
    assert (
        mgn.pack([program], SCENES[:1], later).run().answers
        == [mgn.execute(program, SCENES[0]).answer]
        != ["0"]
    )


def test_the_trace_keeps_its_values_and_names_the_step_that_failed():
    scene = SCENES[0]
    assert mgn.execute("leftmost(scene)", scene, WORLD).values[0] == list(range(len(scene.objects)))
    failed = mgn.execute("leftmost(filter[cube](filter[sphere](scene)))", scene, WORLD)
    assert failed.error == "step 3 (leftmost) has no value for no objects"
    assert mgn.compare(failed, mgn.execute("count(even)", scene, WORLD)).parting is not None


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("object", 99),
        ("object", -1),
        ("object", True),
        ("set", [0, 99]),
        ("set", [True, False]),
        ("set", torch.tensor([True, False])),
        ("set", 0),
        ("integer", 1.5),
        ("boolean", "no"),
        ("color", 3),
    ],
)
def test_a_result_of_another_type_is_an_error(output, result):
    @mgn.function(inputs=(), output=output)
    def wrong(scene):
        return result

    with pytest.raises(mgn.InputError, match="the function wrong returned"):
        mgn.pack(["wrong"], SCENES[:1], mgn.CLEVR.with_functions(wrong)).run()


def test_a_functions_own_exception_reaches_the_caller():
    @mgn.function(inputs="set", output="integer")
    def mass(scene, objects):
        return {}["mass"]

    with pytest.raises(KeyError, match="mass"):
        mgn.pack(["mass(scene)"], SCENES[:1], mgn.CLEVR.with_functions(mass)).run()


def test_what_cannot_be_a_function_is_refused():
    def named(name, inputs):
        def code(scene):
            return 0

        code.__name__ = name
        return mgn.function(inputs, "integer")(code)

    for code, message in (
        (count, "count has no types"),
        (named("count", ["set"]), "already has"),
        (named("query_color", ["set"]), "already has"),
        (named("digits", ["set"]), "already has"),
        (named("<lambda>", ["set"]), "lower-case word"),
        (named("mass", ["objects"]), "'objects' is not a type"),
    ):
        with pytest.raises(mgn.InputError, match=message):
            WORLD.with_functions(code)


def test_an_operation_that_nothing_implements_is_an_error():
    steps = mgn.parse_program("count(scene)").steps
    program = mgn.Program((steps[0], Function("halve", "halve", "halve", ("set",), "set"), steps[1]))
    with pytest.raises(mgn.InputError, match="nothing implements the function halve"):
        mgn.execute(program, SCENES[0])
    with pytest.raises(mgn.InputError, match="nothing implements"):
        mgn.pack([program], SCENES[:1]).run()
