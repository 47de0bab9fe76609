import random
from itertools import dropwhile, takewhile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from executor.engine.batch import SceneTable
from executor.engine.masks import MASK_BITS
from executor.scene import Scene
from programs.catalogue import END, PAD, START
from programs.notation import from_tokens
from programs.program import MAX_DEPTH
from tests.executor.samples import ROW, ZOO, random_program, random_scene, scene_of

CATALOGUE = mgn.CLEVR.catalogue
SIZES = [*range(12), 31, 32, 33, MASK_BITS - 1, MASK_BITS, MASK_BITS + 1, MASK_BITS + 2, 129, 200]


@pytest.fixture(scope="module")
def table():
    rng = random.Random(0)
    return SceneTable(random_scene(rng, size) for size in SIZES)


def ids(tokens):
    return [CATALOGUE.ids[token] for token in tokens]


def padded(rows):
    width = max(map(len, rows))
    return np.array([row + [PAD] * (width - len(row)) for row in rows], np.int64)


def interpret(row, scene):
    """The answer to a row of token ids, by way of the notation's reader and the interpreter."""
    row = list(dropwhile(PAD.__eq__, row))
    row = [i for i in takewhile(END.__ne__, row[row[:1] == [START] :]) if i != PAD]
    try:
        program = from_tokens([CATALOGUE.tokens[i] if 0 <= i < len(CATALOGUE.tokens) else "?" for i in row])
    except mgn.ProgramError:
        return None
    return mgn.execute(program, scene).answer


@pytest.mark.parametrize("world", [mgn.CLEVR, ZOO], ids=["clevr", "zoo"])
def test_agrees_with_the_interpreter_on_well_typed_programs(world):
    rng = random.Random(1)
    scenes = [scene for size in SIZES for scene in [random_scene(rng, size, world)] * 200]
    programs = [random_program(rng, world) for _ in scenes]
    expected = [mgn.execute(*pair).answer for pair in zip(programs, scenes, strict=True)]
    batch = mgn.pack(programs, scenes, world)
    results = batch.run()
    assert results.answers == expected
    assert results.failed.tolist() == [answer is None for answer in expected]

    tokens = padded([[world.catalogue.ids[token] for token in program.to_tokens()] for program in programs])
    assert mgn.pack(tokens, scenes, world).run().answers == expected

    # The sample means something only if the compiled loop saw failures, and every operation succeed.
    compiled = [index for index in range(len(programs)) if index not in batch.interpreted]
    answered = {step.operation for i in compiled if expected[i] for step in programs[i].steps}
    assert answered == {function.operation for function in world.catalogue.functions if function.kernel}
    assert results.failed[compiled].any()


def test_agrees_with_the_interpreter_on_damaged_programs(table):
    rng = random.Random(2)
    rows = []
    for _ in range(4000):
        row = [START] * rng.randint(0, 1) + ids(random_program(rng).to_tokens()) + [END] * rng.randint(0, 1)
        for _ in range(rng.randint(0, 2)):
            at = rng.randrange(len(row) + 1)
            new = rng.choice([[], [PAD, PAD], [rng.randint(-2, len(CATALOGUE.tokens) + 1)]])
            row[at : at + rng.randint(0, 1)] = new
        rows.append(row)
    scene_rows = [rng.randrange(len(SIZES)) for _ in rows]
    expected = [interpret(row, table.scenes[at]) for row, at in zip(rows, scene_rows, strict=True)]
    assert table.run_tokens(padded(rows), scene_rows).answers == expected
    assert 0.2 < expected.count(None) / len(rows) < 0.8


TOKEN = st.integers(-1, len(CATALOGUE.tokens)) | st.sampled_from([PAD, *ids(["scene", "count", "unique"])])


@given(st.lists(st.tuples(st.lists(TOKEN, max_size=6), st.integers(0, len(SIZES) - 1)), min_size=1))
def test_agrees_with_the_interpreter_on_any_tokens(table, samples):
    rows, scene_rows = zip(*samples, strict=True)
    expected = [interpret(row, table.scenes[at]) for row, at in samples]
    assert table.run_tokens(padded(rows), scene_rows).answers == expected


def test_special_tokens():
    count, scene = ids(["count", "scene"])
    cases = [
        ([PAD, START, count, PAD, PAD, scene, END, 999], "5"),
        ([count, scene], "5"),
        ([START, START, count, scene], None),
        ([count, START, scene], None),
        ([count, END, scene], None),
        ([count, scene, scene], None),
        ([], None),
    ]
    rows, expected = zip(*cases, strict=True)
    results = SceneTable([ROW]).run_tokens(padded(rows).astype(np.int16), [0] * len(rows))
    assert results.answers == list(expected)


def test_long_programs_meet_the_notations_limits():
    def chain(length):
        return ["filter_color[red]"] * length + ["scene"]

    wide = ["count", *["union"] * 9, *chain(98) * 10]
    programs = [
        ["count", *chain(MAX_DEPTH - 2)],
        ["count", *chain(MAX_DEPTH - 1)],
        wide,
        [*wide[:-1], *chain(1)],
    ]
    assert mgn.pack(padded(list(map(ids, programs))), [ROW] * 4).run().answers == ["2", None, "2", None]


def test_codes_compare_with_encoded_answers():
    programs = ["count(scene)", "exist(scene)", "unique(scene)", "filter_color[red](scene)"]
    batch = mgn.pack(programs, [ROW] * 4)
    right = batch.table.encode_answers(["5", "yes", None, "{#1, #4}"])
    wrong = batch.table.encode_answers(["yes", "1", "teapot", "{#1}"])
    codes = batch.run().codes
    assert codes[2] == -1
    assert (codes == right).tolist() == [True, True, False, True]
    assert not (codes == wrong).any()


def test_any_notation_and_a_bad_program_fails_alone():
    program = mgn.parse_program("count(filter_color[red](scene))")
    programs = [program, str(program), "count(", program.to_tokens(), None, program.to_json()]
    assert mgn.pack(programs, [ROW] * 6).run().answers == ["2", "2", None, "2", None, "2"]


def test_another_worlds_programs_need_not_name_it():
    zoo = scene_of(["plain cat", "striped cat", "striped horse"], world=ZOO)
    programs = [mgn.parse_program(text, ZOO) for text in ("count(filter_animal[cat](scene))", "count(scene)")]
    assert mgn.pack([*programs, programs[0]], [zoo, zoo, ROW]).run().answers == ["2", "3", None]


def test_scenes_outside_the_world():
    pink = scene_of(["huge pink metal cube", "huge pink metal sphere", "small teal metal cylinder"])
    cube = "unique(filter_shape[cube](scene))"
    programs = [f"query_color({cube})", f"query_shape(unique(same_color({cube})))"]
    assert mgn.pack(programs, [pink] * 2).run().answers == ["pink", "sphere"]
    programs = ["count(scene)", "count(relate[left](unique(filter_color[green](scene))))"]
    assert mgn.pack(programs, [Scene(ROW.objects, {})] * 2).run().answers == ["5", None]


def test_an_empty_batch():
    assert mgn.pack([], []).run().answers == []


@pytest.mark.parametrize(
    ("tokens", "rows", "message"),
    [
        ([[3]], [1], "from 0 to 0"),
        ([[3]], [-1], "from 0 to 0"),
        ([[3]], [0, 0], "each program needs one scene"),
        ([3], [0], "tokens are integers"),
        ([[3.0]], [0], "tokens are integers"),
    ],
)
def test_arrays_of_the_wrong_form(tokens, rows, message):
    with pytest.raises(mgn.InputError, match=message):
        SceneTable([ROW]).run_tokens(np.array(tokens), np.array(rows))
