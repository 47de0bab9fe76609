"""DEAL on scene graphs, with the general MGN's word vectors."""

import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import mgn
from mgn.reasoners.deal.reasoner import DEAL
from mgn.training.deal import recipe
from tests.synthesis.test_refilling import ROOMS, WORLD, room, wording

LIVING_ROOM = Path(mgn.__file__).parent / "experiments/living_room.json"
SCENES = mgn.Scenes(ROOMS)
ANSWERED = [
    mgn.Question(f"What color is the {item.attributes['name']}?", index, index, answer=item.labels[0].value)
    for index, scene in SCENES.items()
    for item in scene.objects[:1]
]
WORDINGS = [
    wording("What is on the shelf?", "describe[name](the(subjects[on](the(filter_name[shelf](scene)))))"),
    wording("What color is the hat?", "describe[color](the(filter_name[hat](scene)))"),
]
TINY = {"model.encoders.width": 32, "model.encoders.cross_layers": 2, "model.encoders.language_layers": 1}
TINY |= {"fresh_scenes": 5, "fresh_questions": 3000, "made_questions": 0, "ill_posed": 0.2, "answers": 1}
TINY |= {"all.steps": 200, "all.batch_size": 6, "all.learning_rate": 0.005}


def train(out, questions=ANSWERED + WORDINGS, **changes):
    return mgn.train_deal(
        questions, SCENES, out, world=WORLD, preset="gqa", settings=TINY | changes, progress=False
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    train(folder := tmp_path_factory.mktemp("deal-graphs"))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return mgn.load(folder)


def test_it_copies_the_other_end_of_an_edge_and_declines_what_is_absent(model):
    for seed in range(100, 110):
        scene = room(random.Random(seed))
        names = [item.attributes["name"] for item in scene.objects]
        assert [model.ask(scene, f"What is on the {name}?").answer for name in names[2:]] == names[:2]
        absent = model.ask(scene, f"What color is the {min({'cat', 'dog', 'cow'} - set(names))}?")
        assert absent.answer is None and "does not find" in absent.error


def test_padding_and_the_order_of_objects_change_nothing(model):
    scene, question = ROOMS[0], "What color is the " + ROOMS[0].objects[0].attributes["name"]
    turned = mgn.Scene(scene.objects[::-1], edges=((3, "on", 1), (2, "on", 0)))
    larger = mgn.Example("Is the cat to the right of the young woman black?", mgn.load_scene(LIVING_ROOM))
    alone, beside = model.ask(scene, question), model.predict([mgn.Example(question, turned), larger])[0]
    assert beside.answer == alone.answer and beside.confidence == pytest.approx(alone.confidence, abs=1e-5)


def test_odd_scenes_get_finite_figures_and_stored_regions_are_refused(model):
    nameless = mgn.Scene((mgn.SceneObject(labels=["red"]), mgn.SceneObject(labels=[])))
    for scene in (mgn.Scene(()), nameless, mgn.make_scenes(1)[0]):
        assert all(
            0 <= chance <= 1 for chance in model.weigh(mgn.Example("What is red?", scene)).answers.values()
        )
    regions = mgn.Regions(torch.ones(2, model.config.region_spec.features).numpy(), torch.ones(2, 4).numpy())
    with pytest.raises(mgn.InputError, match="reads scene graphs"):
        model.predict([mgn.Example("What is red?", regions=regions)])


def test_without_regions_the_graph_does_not_matter(model):
    blind = DEAL(replace(model.config, settings=replace(model.config.settings, regions=0)))
    first, second = (
        blind.weigh(mgn.Example("What is on the table?", scene))
        for scene in (ROOMS[0], mgn.load_scene(LIVING_ROOM))
    )
    assert first.answers == pytest.approx(second.answers)


def test_the_vectors_are_not_stored_again_and_other_ones_are_refused(folder, model, tmp_path):
    assert (folder / "weights.safetensors").stat().st_size < model.network.lexicon.vectors.table.numel()
    config = json.loads((folder / "config.json").read_text("utf-8"))
    for change, cause in (
        ({"vectors_sha256": "0" * 64}, "have changed"),
        ({"settings": config["settings"] | {"lexicon": "clevr"}}, "has no word vectors"),
        ({"settings": config["settings"] | {"lexicon": str(folder)}}, "not a shipped model"),
    ):
        model.save(tmp_path)
        (tmp_path / "config.json").write_text(json.dumps(config | change), "utf-8")
        with pytest.raises(mgn.InputError, match=cause):
            mgn.load(tmp_path)


def test_no_fresh_question_is_about_a_held_out_graph(tmp_path, monkeypatch):
    stages = []
    monkeypatch.setattr(recipe, "DEALObjective", lambda model, recipe, *parts: stages.append(parts))
    monkeypatch.setattr(recipe, "fit", lambda *given: {})
    train(tmp_path)
    training, held = ({example.regions.labels for example in part} for part in stages[0])
    rooms = Counter(tuple(tuple(str(item).split()) for item in scene.objects) for scene in ROOMS)
    without_twin = {labels for labels in held if rooms[labels] == 1}
    assert len(without_twin) > 3 and len(training) > 50 and not training & without_twin


def test_a_finished_run_resumes_to_the_same_model_and_can_be_tuned(folder, model, tmp_path):
    assert train(folder).ask(ROOMS[0], "What is on the bed?") == model.ask(ROOMS[0], "What is on the bed?")
    with pytest.raises(mgn.InputError, match="other settings, data or seed"):
        train(folder, ANSWERED + WORDINGS[:1])
    settings = {"fresh_scenes": 0, "ill_posed": 0, "alpha": 0.03, "all.steps": 2}
    tuned = mgn.train_deal(ANSWERED, SCENES, tmp_path, init=folder, preset="gqa", settings=settings)
    assert len(tuned.config.provenance) == 2 and tuned.config.vectors_sha256 == model.config.vectors_sha256


def test_the_preset_refuses_a_closed_world_and_equivariance(tmp_path):
    scenes = mgn.make_scenes(4)
    with pytest.raises(mgn.InputError, match="open world"):
        mgn.train_deal(mgn.make_questions(scenes), scenes, tmp_path, preset="gqa")
    with pytest.raises(mgn.InputError, match="beta=0"):
        train(tmp_path, beta=0.1)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the woman holding?", "mug"),
        ("What color is the sweater that the woman is wearing?", "red"),
        ("Which animal is lying on the sofa?", "cat"),
        ("Is the laptop on the couch?", "no"),
        ("Is the laptop on the table?", "yes"),
        ("What color is the bicycle?", None),
    ],
)
def test_the_shipped_model_answers_about_the_living_room(question, answer):
    assert mgn.load("deal-gqa").ask(LIVING_ROOM, question).answer == answer


def test_the_shipped_model_answers_with_a_label_that_no_training_graph_has():
    assert (
        mgn.load("deal-gqa")
        .ask([("axolotl", "in", "tank"), ("lamp", "on", "desk")], "What is in the tank?")
        .answer
        == "axolotl"
    )


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How many dogs are there?", "never learned"),
        ("Are there no dogs?", "never learned"),
        ("Is the cat to the left of the laptop?", "only stated edges"),
        ("Is the couch under the cat?", "only stated edges"),
        ("Are the cat and the mug the same color?", "unsure"),
    ],
)
def test_the_shipped_model_warns_of_what_it_cannot_do(question, reason):
    model = mgn.load("deal-gqa")
    assert reason in model.ask(LIVING_ROOM, question).warning
    assert model.ask(LIVING_ROOM, "What color is the cat?").warning is None
