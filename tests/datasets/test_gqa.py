import json
from pathlib import Path

import pytest

import mgn

ROOM = Path(__file__).parents[2] / "mgn/experiments/living_room.json"
WORLD = mgn.read_world("gqa")


def steps(*written):
    """Each is "operation: argument", and takes the step before it unless it names others after an @."""
    records = []
    for index, text in enumerate(written):
        call, _, sources = text.partition(" @")
        operation, _, argument = call.partition(": ")
        inputs = [] if operation == "select" else list(map(int, sources.split())) or [index - 1]
        records.append({"operation": operation, "argument": argument, "dependencies": inputs})
    return {"semantic": records}


def read(folder, *records):
    path = folder / "questions.json"
    path.write_text(
        json.dumps({f"0{n}": {"question": "What?", "imageId": "1"} | one for n, one in enumerate(records)})
    )
    return mgn.read_questions(path, WORLD)


@pytest.mark.parametrize(
    ("record", "answer"),
    [
        (steps("select: couch (1)", "relate: animal,lying on,s (4)", "query: name"), "cat"),
        (steps("select: women (-)", "relate: _,holding,o (3)", "query: color"), "white"),
        (steps("select: furniture (1,5)", "filter color: not(gray)", "query: material"), "wood"),
        (steps("select: cat", "verify color: black ", "verify: sleeping @0", "and @1 2"), "yes"),
        (steps("select: cat", "verify rel: table,lying on,o (-)"), "no"),
        (steps("select: woman", "choose rel: cat,to the left of|to the right of,s (4)"), "right"),
        (steps("select: laptop", "choose hposition: left|right"), "right"),
        (steps("select: scene", "choose location: outdoors|indoors"), "indoors"),
        (steps("select: cat", "select: television", "different color @0 1"), "no"),
        (steps("select: cat", "select: television", "common @0 1"), "color"),
        (steps("select: cat", "relate: _,same color,_", "query: name"), "television"),
        (steps("select: dog (-)", "exist: ?", "select: mug", "exist: ?", "or @1 3"), "yes"),
        (steps("select: dog", "query: color"), None),
        ({"logicalForm": "query(name, $Y) and holding($X, $Y) and object(woman, $X)"}, "mug"),
        ({"logicalForm": "exists($Y) and right_of($Y, $X) and object(cat, $Y) and object(woman, $X)"}, "yes"),
        (
            {"logicalForm": "left_of($X, $Y) and object(woman, $Y) and is(not(red), $X) and object(cat, $X)"},
            "no",
        ),
        (
            {
                "logicalForm": "verify_color(red, $X) and object(mug, $X) "
                "or verify_color(white, $X) and object(mug, $X)"
            },
            "white",
        ),
    ],
)
def test_its_programs_give_its_answers(record, answer, tmp_path):
    (question,) = read(tmp_path, record)
    assert mgn.execute(question.program, mgn.read_scenes(ROOM)["1"]).answer == answer


def test_a_step_that_no_function_does_costs_only_its_program(tmp_path):
    (question,) = read(tmp_path, steps("select: man", "select: boy", "choose older @0 1"))
    assert question.program is None and "'choose older'" in question.program_error
    assert mgn.read_questions(tmp_path / "questions.json", mgn.CLEVR)[0].program_error is None


def test_factuals_triples_become_a_test_of_the_caption(tmp_path):
    path = tmp_path / "captions.csv"
    path.write_text(
        "image_id,region_id,caption,scene_graph\n"
        '1,2,a black cat\'s tail .,"( cat , is , black ) , ( cat , v:have , tail )"\n'
        '1,3,leg of a bird,"( bird , v:have , leg )"\n'
    )
    assert [str(one.program) for one in mgn.read_questions(path, WORLD)] == [
        "exist(filter[black](filter_name[cat](subjects[have](filter_name[tail](scene)))))",
        "exist(filter_name[leg](subjects[of](filter_name[bird](scene))))",
    ]


def test_factuals_table_may_be_saved_by_a_spreadsheet(tmp_path):
    (path := tmp_path / "captions.csv").write_text(
        "Captions\nScene Graph;Caption\n( cat , is , black );a black cat\n;\n"
    )
    assert [(one.question, str(one.program)) for one in mgn.read_questions(path, WORLD)] == [
        ("a black cat", "exist(filter[black](filter_name[cat](scene)))")
    ]


def test_a_pair_of_phrases_has_plain_spaces(tmp_path):
    (path := tmp_path / "pairs.json").write_text(
        '[{"imageId": "4", "true": "red\\u00a0cup", "false": " cup "}]'
    )
    assert [(pair.true, pair.false) for pair in mgn.read_caption_pairs(path)] == [("red cup", "cup")]


def test_commands_know_the_file_and_its_world(cli, tmp_path):
    assert cli("exec", "count(filter_name[furniture](scene))", ROOM).stdout == "2\n"
    read(tmp_path, steps("select: cat", "query: color") | {"answer": "black"})
    assert cli("data", "check", "--questions", tmp_path / "questions.json", "--scenes", ROOM).exit_code == 0
    assert json.loads(cli("ask", ROOM, "Is there a cat?", "--json").stdout)["answer"] == "yes"


@pytest.mark.parametrize(
    ("objects", "outcome"),
    [
        ({}, "0"),
        ({str(n): {"name": "cup"} for n in range(1000)}, "1000"),
        ({str(n): {"name": "cup"} for n in range(1001)}, "at most 1000 objects"),
        (
            {"1": {"name": "cup", "relations": [{"name": "on", "object": "9"}]}},
            "'9', which is not in the scene",
        ),
    ],
)
def test_an_odd_graph_gets_an_answer_or_its_cause(objects, outcome, cli, tmp_path):
    path = tmp_path / "graphs.json"
    path.write_text(json.dumps({"n7": {"width": 9, "height": 9, "objects": objects}}))
    assert outcome in cli("exec", "count(scene)", path).output


def test_the_real_programs_mostly_give_the_real_answers(data):
    scenes = mgn.read_scenes(data / "gqa_subset/train_sceneGraphs.json.gz")
    asked = [
        one for one in mgn.read_questions(data / "gqa_subset/train_on_graphs.json.gz", WORLD) if one.program
    ]
    right = sum(mgn.execute(one.program, scenes.for_question(one)).answer == one.answer for one in asked)
    assert len(asked) == 799 and right / len(asked) > 0.75
