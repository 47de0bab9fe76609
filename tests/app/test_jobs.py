from mgn.app.jobs import Jobs
from mgn.experiments.demo import GRAPH, PICTURE


def test_an_upload_gets_the_users_own_model_only_if_it_fits_its_world(tmp_path):
    jobs = Jobs(["clevr-exact"], "cpu", tmp_path)
    (room := tmp_path / "room.json").write_bytes(GRAPH.read_bytes())
    (shapes := tmp_path / "shapes.json").write_bytes(jobs.samples["100 scenes to search"].source.read_bytes())
    chosen = [jobs.subject_for(source).model for source in (shapes, room, PICTURE)]
    assert chosen == ["clevr-exact", "everyday", "everyday"]
