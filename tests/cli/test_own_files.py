"""Seeds and scenes in the layouts that people write by hand."""

import json

import pytest

import mgn

LAB = {"monday": [["flask 1", "on", "tray"], ["flask 2", "on", "tray"]], "friday": [["flask", "in", "sink"]]}
RECORDS = [
    {"image_id": name, "subject": subject, "relation": relation, "object": other}
    for name, triples in LAB.items()
    for subject, relation, other in triples
]


@pytest.fixture
def align(cli, tmp_path):
    (tmp_path / "a.csv").write_text("source,target\nann,bob\nbob,cy2\ncy2,dee3\ndee3,ann\n")
    (tmp_path / "b.csv").write_text("source,target\np,q\nq,r2\nr2,s3\ns3,p\n")

    def run(seeds):
        (tmp_path / "seeds.csv").write_text(seeds)
        return cli("align", tmp_path / "a.csv", tmp_path / "b.csv", "--seeds", tmp_path / "seeds.csv")

    return run


@pytest.mark.parametrize(
    ("seeds", "count"),
    [
        ("employee,handle\nann,q\nbob,p\n", 2),
        ("employee,handle,note\nann,q,sure\nbob,p,likely\n", 2),
        ("ann,q\ncy2,s3\ndee3,r2\n", 3),  # The first row is a seed, although it looks like a header.
    ],
)
def test_the_nodes_show_whether_seeds_have_a_header(align, seeds, count):
    result = align(seeds)
    assert f"seeds.csv: {count} pairs" in result.stderr
    assert "ann\tq\t" in result.stdout and "bob\tp\t" in result.stdout


@pytest.mark.parametrize(
    ("seeds", "advice"),
    [("q,ann\np,bob\n", "target node first"), ("Ann,q\nbob,p\n", "did you mean 'ann'?")],
)
def test_wrong_seeds_are_refused_with_advice(align, seeds, advice):
    result = align(seeds)
    assert result.exit_code == 1 and advice in result.stderr


@pytest.mark.parametrize("content", [LAB, RECORDS], ids=["mapping", "records"])
def test_json_triples_keep_their_scenes_apart(tmp_path, content):
    (tmp_path / "scenes.json").write_text(json.dumps(content))
    scenes = mgn.read_scenes(tmp_path / "scenes.json")
    assert [len(scenes[name].objects) for name in LAB] == [3, 2]


def test_a_bad_triple_is_reported_with_its_scene(tmp_path):
    (tmp_path / "scenes.json").write_text(json.dumps(LAB | {"sunday": [["dog", "on", "dog"]]}))
    with pytest.raises(mgn.InputError, match="scene 'sunday'"):
        mgn.read_scenes(tmp_path / "scenes.json")


def test_a_new_model_for_triples_gets_the_settings_for_scene_graphs(cli, tmp_path):
    (tmp_path / "scenes.csv").write_text("subject,relation,object\nflask,on,tray\n")
    shown = cli("train", "--scenes", tmp_path / "scenes.csv", "--show-settings").stdout
    assert shown == cli("train", "--world", "gqa", "--show-settings").stdout
    assert shown != cli("train", "--show-settings").stdout


def test_scene_names_that_differ_only_in_letter_case_get_a_warning(tmp_path):
    (tmp_path / "scenes.csv").write_text("scene,subject,relation,object\nMon,cup,on,tray\nmon,jar,on,tray\n")
    with pytest.warns(UserWarning, match="'Mon' and 'mon' are read as different scenes"):
        assert len(mgn.read_scenes(tmp_path / "scenes.csv")) == 2


def test_the_data_check_claims_nothing_about_words_that_it_did_not_look_up(cli, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(LAB))
    (tmp_path / "q.csv").write_text("image_id,question,answer\nmonday,How many erlenmeyers are there?,2\n")
    result = cli("data", "check", "--questions", tmp_path / "q.csv", "--scenes", tmp_path / "s.json")
    assert result.exit_code == 0 and "Unknown words" not in result.stdout


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        ([{"relation": "on", "object": "mat"}], "triple 0: has no subject"),
        ([{"subject": None, "relation": "on"}, {"subject": "cat"}], "triple 0: has no subject"),
        ([{}, {}, {"subject": "cat"}], "triple 0: has no subject"),
        ([[None, "on", "mat"]], "triple 0: has no subject"),
        ([[], ["cat", "on", "mat"]], r"triple 0: must be \(subject, relation, object\)"),
        ([["cat", "on", "mat"], {"subject": "cat", "relation": "on"}], "triple 1: has no object"),
        ({"hall": [{"relation": "on", "object": "mat"}]}, "scene 'hall': triple 0: has no subject"),
    ],
)
def test_a_faulty_triple_is_named_even_if_it_is_the_first(tmp_path, triples, message):
    (tmp_path / "triples.json").write_text(json.dumps(triples))
    with pytest.raises(mgn.InputError, match=message):
        mgn.read_scenes(tmp_path / "triples.json")
