"""Files from beyond CLEVR: open scenes, Super-CLEVR's, and programs with functions that the world lacks."""

import json

import pytest

import mgn
from mgn import Label, SceneEdge

STREET = {
    "objects": [
        {
            "Name": "Bus",
            "labels": ["double decker"],
            "color": {"red": 0.9, "orange": "0.1"},
            "id": 7,
            "centre": {"x": 0.6, "y": 0.9},
        },
        {"attributes": ["wet", "gray"], "name": "road", "box": [0, 0, 9, 9], "parts": {"lane": {"n": 2}}},
    ],
    "edges": [[0, "on", 1], {"subject": 1, "label": "Under", "reference": 0, "probability": 0.7}],
    "relationships": {"near": [[1], [0]]},
}


def saved(folder, content, name="scenes.json"):
    (folder / name).write_text(json.dumps(content))
    return folder / name


def test_an_open_scene_is_read_and_written_whole(tmp_path):
    scene = mgn.read_scenes(saved(tmp_path, STREET), mgn.OPEN)[0]
    bus, road = scene.objects
    assert bus.attributes == {"name": "bus"} and road.box == (0, 0, 9, 9)
    assert bus.labels == (Label("double decker"), Label("red", 0.9, "color"), Label("orange", 0.1, "color"))
    assert road.labels == (Label("wet"), Label("gray"))
    assert scene.edges == (SceneEdge(0, "on", 1), SceneEdge(1, "under", 0, 0.7))
    assert scene.related("near", 0) == [1]
    mgn.write_scenes(tmp_path / "again.jsonl", [scene])
    assert mgn.read_scenes(tmp_path / "again.jsonl", mgn.OPEN)[0] == scene


def test_the_command_line_takes_a_world_by_name_or_from_the_scenes(tmp_path, cli):
    call = "exec", "query_name(unique(relate[on](unique(filter[wet](scene)))))", saved(tmp_path, STREET)
    assert cli(*call, "--world", "open").stdout == cli(*call).stdout == "bus\n"
    assert "super-clevr, open" in cli(*call, "--world", "clevr").stderr
    world = saved(tmp_path, {"open": True, "classes": {"vehicle": ["bus"]}}, "world.json")
    assert cli("exec", "count(filter[vehicle](scene))", call[2], "--world", world).stdout == "1\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objects": [{"labels": [1]}]}, "object 0: 'labels' takes words"),
        ({"objects": [{"labels": {"red": 90}}]}, "object 0: 'labels': a probability"),
        ({"objects": [{"color": {"red": "90%"}}]}, "object 0: 'color' takes words"),
        ({"objects": [{"color": ["red", 3]}]}, "object 0: 'color' takes words"),
        ({"edges": [[0, "on", 2]]}, "must join two objects"),
        ({"edges": [[0, 1, "on"]]}, "edge 0: .*subject, label, reference"),
        ({"edges": [{"source": 0, "label": "on", "target": 1}]}, "edge 0: .*subject, label, reference"),
        ({"edges": {"on": []}}, "must be a list"),
    ],
)
def test_a_fault_in_an_open_scene_is_placed(change, message, tmp_path):
    with pytest.raises(mgn.InputError, match=message):
        mgn.read_scenes(saved(tmp_path, STREET | change), mgn.OPEN)


def test_nested_pixel_coordinates_are_read(tmp_path):
    van = {"size": "small", "color": "red", "material": "metal", "shape": "minivan"}
    path = saved(tmp_path, {"objects": [van | {"pixel_coords": [[300, 200, 11.0], [640, 480]]}]})
    assert mgn.read_scenes(path, mgn.SUPER_CLEVR)[0].objects[0].pixel_coords == (300, 200, 11)


def test_super_clevrs_own_files_give_its_own_answers(data):
    scenes, questions = (data / f"peers/superclevr_demo_{part}.json.gz" for part in ("scenes", "questions"))
    closed, open_ = (mgn.read_scenes(scenes, world) for world in (mgn.SUPER_CLEVR, mgn.OPEN))
    assert [s.columns for s in closed.values()] == [s.columns for s in open_.values()]
    asked = mgn.read_questions(questions, mgn.SUPER_CLEVR)
    check = mgn.check_data(asked, closed, world=mgn.SUPER_CLEVR)
    assert not check.faults and check.counts["questions"] == 238
    program = (
        "equal_integer(count(filter[gray](filter[bicycle](scene))), "
        "count(filter[cyan](filter[metal](filter[minivan](scene)))))"
    )
    assert "gray bicycles the same as the number of cyan metallic minivans" in asked[0].question
    assert mgn.execute(program, closed.for_question(asked[0]), mgn.SUPER_CLEVR).answer == asked[0].answer


@pytest.fixture
def fork(tmp_path):
    """Three questions, of which the second and third have programs from a fork of CLEVR."""
    scene = mgn.make_scenes(1)[0]
    mgn.write_scenes(tmp_path / "scenes.json", [scene])
    programs = ["count(scene)", ["count", "at_wall", "scene"], "count(filter_color[pink](scene))"]
    common = {"image_index": 0, "question": "How many things are there?", "answer": len(scene.objects)}
    questions = saved(tmp_path, [common | {"program": program} for program in programs], "questions.json")
    return "--questions", questions, "--scenes", tmp_path / "scenes.json"


def test_an_unknown_function_stops_only_what_needs_its_program(fork, cli, tmp_path):
    assert cli("predict", *fork, "--out", tmp_path / "predicted.jsonl").exit_code == 0
    result = cli("eval", *fork, "--mistakes", tmp_path / "mistakes.jsonl")
    assert result.exit_code == 0 and "100.0" in result.stdout

    assert cli("exec", *fork, "--out", tmp_path / "run.jsonl").exit_code == 0
    first, second, third = map(json.loads, (tmp_path / "run.jsonl").read_text().splitlines())
    assert first["answer"] and "'at_wall'" in second["error"] and "'pink'" in third["error"]

    for call in (
        ("data", "check", *fork),
        ("train", *fork, "--out", tmp_path / "model"),
        ("data", "convert", *fork[:2], "--out", tmp_path / "converted.json"),
    ):
        result = cli(*call)
        assert result.exit_code == 1 and "unknown function 'at_wall'" in result.output
    assert not (tmp_path / "converted.json").exists()


def test_an_unknown_function_in_an_h5_file_stops_nothing_either(tmp_path):
    @mgn.function(inputs=("set",), output="set")
    def at_wall(scene, objects):
        return objects

    world = mgn.CLEVR.with_functions(at_wall)
    program = mgn.parse_program("count(at_wall(scene))", world)
    mgn.write_questions(tmp_path / "fork.h5", [mgn.Question("How many?", image_index=0, program=program)])
    assert mgn.read_questions(tmp_path / "fork.h5", world)[0].program == program
    assert "'at_wall'" in mgn.read_questions(tmp_path / "fork.h5")[0].program_error
