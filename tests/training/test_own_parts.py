"""MGN with a caller's encoder, and with a caller's functions."""

import json
from functools import partial

import pytest
import torch
from torch_geometric.nn import GAT

import mgn

SCENES = mgn.make_scenes(40)
QUESTIONS = mgn.make_questions(SCENES)
BRIEF = {"matcher.steps": 30, "programs.steps": 2, "answers.steps": 1}


def gat(features, width, act="relu"):
    return GAT(features, width, 2, edge_dim=features, act=act)


@pytest.fixture(scope="module")
def with_gat(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gat")
    return mgn.train(QUESTIONS, SCENES, folder, settings=BRIEF, encoder=gat, progress=False), folder


def test_a_gat_learns_to_match_and_loads_to_the_same_confidence(with_gat):
    model, folder = with_gat
    log = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    before, after = (entry["validation"]["score"] for entry in log if entry["stage"] == "matcher")
    assert after > before

    examples = [mgn.Example(question.question, SCENES[0]) for question in QUESTIONS[:20]]
    loaded = mgn.load(folder, encoder=gat)
    assert loaded.predict(examples) == model.predict(examples)
    network = loaded.network.grounding.matcher.encoder.network
    assert isinstance(network, GAT)
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)
    assert loaded.predict(examples) != model.predict(examples)


def test_it_is_tuned_with_its_encoder(with_gat, tmp_path):
    settings = {"programs.steps": 1, "answers.steps": 0}
    mgn.train(QUESTIONS, SCENES, tmp_path, init=with_gat[1], settings=settings, encoder=gat, progress=False)
    assert len(mgn.load(tmp_path, encoder=gat).config.provenance) == 2


def test_a_missing_or_other_encoder_is_named(with_gat, tmp_path):
    folder = with_gat[1]
    for call, message in (
        (lambda: mgn.load(folder), "an encoder of your own"),
        (
            lambda: mgn.load(folder, encoder=lambda f, w: GAT(f, w, 3, edge_dim=f)),
            "not the encoder that it was",
        ),
        (
            lambda: mgn.train(QUESTIONS, SCENES, folder, settings=BRIEF, encoder=partial(gat, act="tanh")),
            "other settings",
        ),
        (lambda: mgn.load("clevr", encoder=gat), "takes no encoder"),
        (lambda: mgn.load("deal", encoder=gat), "takes no encoder"),
        (
            lambda: mgn.train(QUESTIONS, SCENES, tmp_path, settings={"model.encoder": "gcn"}, encoder=gat),
            "either",
        ),
    ):
        with pytest.raises(mgn.InputError, match=message):
            call()


@mgn.function(inputs=("set",), output="object")
def first(scene, objects):
    return min(objects, default=None)


@mgn.function(inputs=("integer", "integer", "integer"), output="integer")
def total(scene, *counts):
    return sum(counts)


WORLD = mgn.CLEVR.with_functions(first, total)
WORDINGS = {
    "What color is the first {}?": "query_color(first(filter_shape[{}](scene)))",
    "How many {}s are there?": "count(filter_shape[{}](scene))",
    "Add up the {}s, the red things and the big things.": (
        "total(count(filter[{}](scene)), count(filter[red](scene)), count(filter[large](scene)))"
    ),
}
OWN = [
    mgn.Question(
        text.format(shape), image_index=index, program=mgn.parse_program(program.format(shape), WORLD)
    )
    for index in SCENES
    for text, program in WORDINGS.items()
    for shape in ("cube", "sphere")
]


def test_a_model_learns_to_write_a_callers_functions(tmp_path):
    settings = {"matcher.steps": 2, "programs.steps": 60, "programs.batch_size": 16, "answers.steps": 1}
    mgn.train(OWN, SCENES, tmp_path, world=WORLD, settings=settings, progress=False)
    scene = next(scene for scene in SCENES.values() if "cylinder" in scene.columns["shape"])

    # In another order, the world gives the functions other ids than the model has.
    model = mgn.load(tmp_path, functions=[total, first])
    for text, program in WORDINGS.items():
        expected = mgn.execute(program.format("cylinder"), scene, WORLD)
        prediction = model.ask(scene, text.format("cylinder"))
        assert (prediction.program, prediction.answer) == (expected.program, expected.answer)
    tuned = mgn.train(
        OWN,
        SCENES,
        tmp_path / "tuned",
        init=tmp_path,
        world=mgn.CLEVR.with_functions(total, first),
        settings={"programs.steps": 0, "answers.steps": 1},
        progress=False,
    )
    assert tuned.config.provenance[-1]["validation"]["answers"]["accuracy"] == 1

    bare = mgn.load(tmp_path)
    assert bare.ask(scene, "How many cubes are there?").answer == str(scene.columns["shape"].count("cube"))
    assert "nothing implements the function first" in bare.ask(scene, "What color is the first cube?").error


def test_a_function_that_the_model_lacks_is_refused_before_training(tmp_path):
    for given in ({}, {"init": "clevr", "world": WORLD}):
        with pytest.raises(mgn.InputError, match="has no function first"):
            mgn.train(OWN, SCENES, tmp_path, **given)
