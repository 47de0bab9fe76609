import json

import pytest
from PIL import Image

from mgn.datasets.clevr.scenes import read_scenes
from mgn.evaluation.parsing import score_scenes
from mgn.perception.parsed_folder import parse_images
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.folder import render_images


@pytest.fixture
def gold(tmp_path):
    return render_images(list(make_scenes(4, visible=True).values())[1:], tmp_path / "images")


def test_a_folder_with_a_broken_file(cli, tmp_path, gold):
    images, out, drawn = tmp_path / "images", tmp_path / "scenes.json", tmp_path / "drawn"
    broken = images / gold[0].image_filename
    broken.write_bytes(broken.read_bytes()[:9000])
    (images / "notes.txt").write_text("no image")
    result = cli("parse", "images", images, "--out", out, "--draw", drawn)

    assert result.exit_code == 0
    assert "in 2 images; 1 left out" in result.stdout
    assert f"{broken}: is damaged" in result.stderr
    scenes = read_scenes(out)
    assert list(scenes) == [2, 3]
    assert all(scene.parsed for scene in scenes.values())
    assert score_scenes(scenes.values(), gold[1:]).f1 > 0.9
    assert sorted(path.name for path in drawn.iterdir()) == [scene.image_filename for scene in gold[1:]]
    assert list(tmp_path.glob("scenes*")) == [out]


def test_other_names_are_numbered_and_a_photograph_gets_one_line(cli, tmp_path, gold):
    images, out = tmp_path / "images", tmp_path / "scenes.jsonl"
    Image.new("RGB", (300, 200), "green").save(images / "lawn.jpg")
    Image.new("RGB", (300, 200), "green").save(images / "lawn.png")
    result = cli("parse", "images", images, "--out", out, "--json")
    assert list(read_scenes(out)) == [1, 2, 3, 4]
    assert "could not tell it from lawn.jpg" in json.loads(result.stdout)["failures"][0]
    (warning,) = [line for line in result.stderr.splitlines() if not line.startswith("Left out")]
    assert "lawn.jpg does not look like a CLEVR scene" in warning


def test_a_stopped_run_goes_on_but_parses_a_changed_image_again(tmp_path, gold):
    images, out, journal = tmp_path / "images", tmp_path / "scenes.json", tmp_path / "scenes.json.partial"

    def stop(path, scene):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parse_images(images, out, each=stop)
    assert not out.exists()
    lines = journal.read_bytes()
    journal.write_bytes(lines[:-20])
    assert parse_images(images, out).resumed == 2
    assert score_scenes(read_scenes(out).values(), gold).f1 > 0.9

    journal.write_bytes(lines)
    (images / gold[1].image_filename).write_bytes((images / gold[0].image_filename).read_bytes())
    assert parse_images(images, out).resumed == 1
    assert score_scenes([read_scenes(out)[2]], gold[:1]).f1 > 0.9


def test_nothing_to_parse_is_an_error(cli, tmp_path):
    out = tmp_path / "out/scenes.json"
    assert "holds no images" in cli("parse", "images", tmp_path, "--out", out).stderr
    (tmp_path / "a.png").write_text("no image")
    result = cli("parse", "images", tmp_path, "--out", out)
    assert (result.exit_code, out.exists()) == (1, False)
    assert "a.png: is damaged" in result.stderr
    assert cli("parse", "images", tmp_path, "--out", out, "--draw", tmp_path).exit_code == 2
    assert cli("parse", "images", tmp_path, "--out", tmp_path / "a.png").exit_code == 1
    assert (tmp_path / "a.png").read_text() == "no image"
