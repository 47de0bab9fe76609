from PIL import Image

import mgn
from mgn.app.jobs import Jobs
from mgn.experiments.demo import GRAPH, PICTURE


def test_an_upload_gets_the_users_own_model_only_if_it_fits_its_world(tmp_path):
    jobs = Jobs(["clevr-exact"], "cpu", tmp_path)
    (room := tmp_path / "room.json").write_bytes(GRAPH.read_bytes())
    (shapes := tmp_path / "shapes.json").write_bytes(jobs.samples["100 scenes to search"].source.read_bytes())
    chosen = [jobs.subject_for(source).model for source in (shapes, room, PICTURE)]
    assert chosen == ["clevr-exact", "everyday", "everyday"]


def test_an_empty_first_scene_does_not_decide_the_model(tmp_path):
    (rooms := tmp_path / "rooms.json").write_text('[{"objects": []}, {"objects": ["cat", "sofa"]}]')
    assert Jobs(["clevr-exact"], "cpu", tmp_path).subject_for(rooms).model == "everyday"


def test_an_open_model_is_not_chosen_for_clevr_nor_a_closed_one_for_a_photograph(tmp_path):
    (room := tmp_path / "room.json").write_bytes(GRAPH.read_bytes())
    (render := tmp_path / "render.png").write_bytes(PICTURE.read_bytes())
    mgn.write_scenes(shapes := tmp_path / "shapes.json", mgn.make_scenes(2))
    Image.effect_noise((80, 60), 90).save(photo := tmp_path / "photo.jpg")
    for models in (["gqa", "clevr-exact"], ["clevr-exact", "gqa"]):
        jobs = Jobs(models, "cpu", tmp_path)
        chosen = [jobs.subject_for(source).model for source in (room, photo, shapes, render)]
        assert chosen == ["gqa", "gqa", "clevr-exact", "clevr-exact"]
