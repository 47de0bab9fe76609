import json
import subprocess
import sys

import pytest

import mgn
from mgn.experiments.demo import PICTURE


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    path = tmp_path_factory.mktemp("ask") / "scenes.json"
    mgn.write_scenes(path, mgn.make_scenes(3).values())
    return path


def test_the_demo_answers_from_pixels(cli):
    result = json.loads(cli("demo", "--json").stdout)
    assert len(result["objects"]) == 7
    assert [line["answer"] for line in result["answers"]] == ["2", "blue", "cube", "no"]
    assert "count(filter_shape[cube](relate[right](" in cli("demo").stdout


def test_the_demo_copies_its_samples_and_overwrites_no_other_file(cli, tmp_path):
    folder = tmp_path / "new"
    assert cli("demo", "--copy-to", folder).exit_code == 0
    assert (folder / "demo.png").read_bytes() == PICTURE.read_bytes()
    files = json.loads(cli("demo", "--copy-to", folder, "--json").stdout)["files"]
    assert files == [str(path) for path in sorted(folder.iterdir())]

    (folder / "demo.png").unlink()
    (folder / "living_room.json").write_text("mine")
    refused = cli("demo", "--copy-to", folder)
    assert refused.exit_code == 1 and "living_room.json: a different file" in refused.stderr
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]


def test_ask_prints_the_answer_the_program_and_the_objects(cli, scenes):
    scene = mgn.read_scenes(scenes)[1]
    large = [index for index, item in enumerate(scene.objects) if item.attributes["size"] == "large"]
    arguments = "ask", scenes, "How many big thnigs are there?", "--image-index", 1
    result = json.loads(cli(*arguments, "--json").stdout)
    assert (result["answer"], result["program"]) == (str(len(large)), "count(filter_size[large](scene))")
    assert result["references"] == [{"text": "big thnigs", "span": [9, 19], "objects": large}]
    printed = cli(*arguments).stdout
    assert scene.describe(large[0]) in printed and "'thnigs' as 'things'" in printed


def test_several_questions_are_answered_in_one_call_and_one_may_fail(cli, scenes):
    shapes = mgn.read_scenes(scenes)[1].columns["shape"]
    questions = ["How many cubes are there?", "What color is the thing?", "How many things are there?"]
    arguments = "ask", scenes, *questions, "--image-index", 1
    result = json.loads(cli(*arguments, "--json").stdout)
    assert [line["question"] for line in result] == questions
    assert [line["answer"] for line in result] == [str(shapes.count("cube")), None, str(len(shapes))]
    assert f"question {questions[2]}\nanswer   {len(shapes)} " in cli(*arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "missing.json", "Is there a cube?"], "missing.json: No such file"),
        (["ask", "{broken}", "Is there a cube?"], "broken.json"),
        (["ask", "{scenes}", " ", "--image-index", "0"], "the text has no words"),
        (["ask", "{scenes}", "Is there a cube?", "--image-index", "9"], "no scene with the image index 9"),
        (["ask", "{scenes}", "Is there a cube?", "--model", "nothing"], "nor a shipped model"),
        (["ask", "{scenes}", "Is there a cube?", "--device", "abacus"], "no device 'abacus'"),
        (["exec", "cuont(scene)", "{scenes}", "--image-index", "0"], "unknown function 'cuont'"),
        (["train", "--questions", "missing.json", "--scenes", "{scenes}", "--out", "m"], "missing.json"),
        (["train", "--show-settings", "--set", "noize=0"], "did you mean 'noise'"),
    ],
)
def test_bad_input_gives_one_line_that_names_the_cause(cli, scenes, tmp_path, arguments, cause):
    (tmp_path / "broken.json").write_text('{"scenes": [{')
    result = cli(*(argument.format(scenes=scenes, broken=tmp_path / "broken.json") for argument in arguments))
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_wrong_call_exits_2(cli):
    assert [cli(*call).exit_code for call in (["ask"], ["train", "--seed", 1], ["nothing"])] == [2, 2, 2]


def test_asking_does_not_wait_for_the_batch_engine(scenes):
    call = ["ask", str(scenes), "Is there a cube?", "--image-index", "0"]
    code = (
        f"import sys; from mgn.cli.main import main; main({call}, standalone_mode=False);"
        "assert 'executor.engine.kernels' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from mgn.cli.main import main; main(['--help'], standalone_mode=False);"
        "assert not {'torch', 'spacy', 'numba', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_default_model_loads_no_library_that_it_does_not_use():
    code = (
        "import sys, mgn; scene = [('cat', 'on', 'sofa')]; mgn.load().ask(scene, 'Is there a cat?');"
        "mgn.CaptionChecker.load().check(scene, 'a cat'); mgn.search('a cat', {1: scene});"
        "print(*{'torch_geometric', 'spacy', 'numba', 'transformers', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout.split() == []


@pytest.mark.parametrize("name", mgn.__all__)
def test_public_names_load(name):
    assert getattr(getattr(mgn, name), "__name__", name) == name
