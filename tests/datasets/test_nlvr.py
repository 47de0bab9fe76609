"""NLVR's files, which hold both the sentences and their scenes."""

import json

import pytest

import mgn


def item(x, y, size=20, shape="square", color="Black"):
    return {"x_loc": x, "y_loc": y, "size": size, "type": shape, "color": color}


TOWERS = [
    [item(40, 59, color="#0099ff"), item(40, 80), item(40, 38, color="Yellow")],  # not in their order
    [item(40, 80, color="Yellow")],
    [item(40, 80), item(40, 59)],
]
SCATTERED = [
    [item(90, 90, 10, "circle"), item(40, 80)],
    [item(0, 31, 30, "triangle", "Yellow"), item(1, 69, 30, "triangle", "#0099ff")],
    [item(40, 80)],
]
RECORDS = [
    {"sentence": "There is a blue block.", "label": "true", "identifier": "7-0", "structured_rep": TOWERS},
    {
        "sentence": "There is a blue circle.",
        "label": "false",
        "identifier": "8-3",
        "structured_rep": SCATTERED,
    },
]


def written(folder, records=RECORDS):
    """The official files are named .json, though they are JSON Lines."""
    (path := folder / "dev.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_each_sentence_finds_its_scene(tmp_path):
    questions, scenes = mgn.read_questions(written(tmp_path)), mgn.read_scenes(written(tmp_path))
    assert [(one.id, one.answer) for one in questions] == [("7-0", "yes"), ("8-3", "no")]
    assert [scenes.for_question(one).image_filename for one in questions] == ["7-0", "8-3"]


@pytest.mark.parametrize(
    ("row", "program", "answer"),
    [
        (0, "count(filter[tower](scene))", "3"),
        (0, "list[color](filter[top](filter[block](scene)))", "black, yellow"),
        (0, "list[color](filter[middle](scene))", "blue"),
        (0, "list[color](subjects[on](filter[blue](scene)))", "yellow"),
        (0, "count(subjects[above](filter[bottom](filter[block](scene))))", "3"),
        (0, "count(filter[black](filter[tower](scene)))", "1"),
        (0, "count(with_exactly(number[3], scene))", "1"),
        (1, "count(filter[tower](scene))", "0"),  # one box looks like one, but the picture is of no towers
        (1, "list[name](subjects[touching](filter[corner](scene)))", "circle"),
        (1, "list[color](subjects[touching](filter[left](scene)))", "yellow"),
        (1, "count(subjects[touching](filter[wall](scene)))", "4"),  # a gap of 1 is no touch
        (1, "count(filter[large](belonging_to(filter[box](scene))))", "2"),
    ],
)
def test_a_scene_has_what_its_coordinates_show(tmp_path, row, program, answer):
    scene = mgn.read_scenes(written(tmp_path))[RECORDS[row]["identifier"]]
    assert mgn.execute(program, scene).answer == answer


def test_the_commands_need_no_scene_file(cli, tmp_path):
    unlabelled = [{name: record[name] for name in record if name != "label"} for record in RECORDS]
    result = cli("predict", "--questions", written(tmp_path, unlabelled), "--out", tmp_path / "out.jsonl")
    assert result.exit_code == 0, result.output
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [(row["question_id"], row["answer"]) for row in rows] == [("7-0", "yes"), ("8-3", "no")]
    assert "100.0" in cli("eval", "--questions", written(tmp_path)).output


def test_a_second_file_is_not_joined_to_the_scenes_of_the_first(cli, tmp_path):
    files = "--questions", written(tmp_path), "--more-questions", written(tmp_path)
    result = cli("train", *files, "--init", "everyday", "--out", tmp_path / "model")
    assert result.exit_code == 2 and "holds scenes of its own" in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "maybe"}, "line 2: its label must be true or false"),
        ({"identifier": "7-0"}, "line 2: has the identifier '7-0', as line 1 does"),
        ({"sentence": ""}, "line 2: has no 'sentence'"),
        ({"structured_rep": [[item(-3, 0)]]}, "line 2: .*x_loc"),
        ({"structured_rep": None}, "line 2: has no 'structured_rep'"),
    ],
)
def test_a_faulty_record_is_named(tmp_path, change, message):
    path = written(tmp_path, [RECORDS[0], RECORDS[1] | change])
    with pytest.raises(mgn.InputError, match=message):
        mgn.read_questions(path), mgn.read_scenes(path)
