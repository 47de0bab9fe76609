"""MGN with DEAL's encoders in the GIN's place."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import mgn
from mgn.grounding import ground
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNSettings
from mgn.reasoners.paper.concept_inputs import LONGEST
from mgn.training.mgn.correspondence import Correspondence
from mgn.training.mgn.preparation import parse_questions
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.reinforce import Reinforce
from parsers.graphs.scene_graph import scene_graph
from parsers.text.linker import text_graph
from tests.executor.samples import ROW, scene_of
from tests.training.test_mgn import training_set

QUESTION = "How many big shiny balls are left of the green thing?"
SCENES = mgn.make_scenes(20)
QUESTIONS = mgn.make_questions(SCENES, 6)
TINY = {
    "model.encoder": "deal",
    "model.grounding": "exact",
    "model.deal.language_layers": 1,
    "model.deal.cross_layers": 1,
    "matcher.steps": 30,
    "matcher.batch_size": 8,
    "programs.steps": 2,
    "programs.batch_size": 8,
    "answers.steps": 1,
    "answers.batch_size": 4,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deal-encoder")
    mgn.train(QUESTIONS, SCENES, folder, settings=TINY, parsed=parse_questions(QUESTIONS), progress=False)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return mgn.load(folder)


@pytest.fixture(scope="module")
def dataset():
    return training_set(QUESTIONS, SCENES)


def test_it_trains_through_all_stages_and_learns_to_match(folder):
    log = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert {line["stage"] for line in log} == {"matcher", "programs", "answers"}
    before, after = (line["validation"]["score"] for line in log if line["stage"] == "matcher")
    assert after > before


def test_the_setting_brings_muon_unless_told_otherwise(model, dataset):
    assert make_recipe(settings={"model.encoder": "deal"}).matcher.muon
    assert not make_recipe(settings={"model.encoder": "deal", "matcher.muon": False}).matcher.muon
    assert {matrix.dim() for matrix in Correspondence(model.network, dataset, dataset).hidden_matrices()} == {
        2
    }
    assert not Correspondence(mgn.load("clevr-exact").network, dataset, dataset).hidden_matrices()


def test_a_node_spans_its_words_and_a_region_holds_its_object(model):
    inputs, text = model.network.grounding.features, model.text_parser.parse(QUESTION)
    batch = inputs.batch([text], [inputs.index(scene_graph(ROW))], "cpu")
    words = [list(inputs.words)[index - 1] for index in batch.words[0]]
    large, metal, sphere, green = (
        ("size", "large"),
        ("material", "metal"),
        ("shape", "sphere"),
        ("color", "green"),
    )
    assert [words[start:end] for start, end in batch.spans[0]] == [
        [large, metal, sphere, ("object", True)],
        [large],
        [metal],
        [sphere],
        [green, ("object", False)],
        [green],
    ]
    for item, features in zip(ROW.objects, batch.features[0], strict=True):
        assert [label for column, label in enumerate(inputs.world.values) if features[column]] == list(
            item.attributes.items()
        )
    # The objects stand in a row from the left.
    assert batch.positions[0, :, list(inputs.world.relations).index("left")].tolist() == [-2, -1, 0, 1, 2]


def test_neither_spans_nor_the_rest_of_the_batch_change_a_matching(model):
    grounding, text = model.network.grounding, model.text_parser.parse(QUESTION)
    alone = model.match(text, scene_graph(ROW))
    parsed = text_graph(parse_questions([mgn.Question(QUESTION)])[QUESTION])
    longer = model.text_parser.parse(
        "Is there a small red cube behind the ball that is left of the cylinder?"
    )
    crowded = scene_of(["small red metal cube"] * 8)
    both = grounding([parsed, longer], [model.network.prepare(scene).indexed for scene in (ROW, crowded)])
    _, rows, columns = alone.plan.shape
    torch.testing.assert_close(both.plan[0, :rows, :columns], alone.plan[0], atol=1e-4, rtol=0)
    torch.testing.assert_close(both.joint[0], alone.joint[0], atol=1e-3, rtol=0)


def test_reinforce_reaches_every_weight_of_the_encoders(model, dataset):
    shipped = mgn.load("clevr-exact")  # its generator earns rewards
    settings = replace(shipped.config.settings, encoder="deal", deal=model.config.settings.deal)
    network = MGN(replace(shipped.config, settings=settings)).network
    network.generator.load_state_dict(shipped.network.generator.state_dict())
    torch.manual_seed(0)
    objective = Reinforce(network, dataset, dataset, samples=8)
    objective.train()(np.arange(64))["loss"].backward()
    for name, parameter in network.grounding.named_parameters():
        assert parameter.grad.abs().sum() > 0, name


def test_tuning_adds_a_word_as_the_unknown_one(folder, model, tmp_path):
    examples = [mgn.Question("Zork cubes?", image_index=index, answer="3") for index in range(4)]
    tuned = mgn.train(examples, SCENES, tmp_path, init=folder, settings={"answers.steps": 0}, progress=False)
    assert tuned.config.vocabulary[-1] == "zork"
    before, after = (ground(ROW, "Zork cubes?", reasoner).match.plan for reasoner in (model, tuned))
    torch.testing.assert_close(after, before)


@pytest.mark.parametrize(
    ("question", "scene"),
    [("Why?", ROW), (QUESTION, scene_of([])), ("a " * LONGEST + "cube", ROW)],
    ids=["no mention", "no object", "a mention past the last word that is read"],
)
def test_odd_pairs_give_finite_vectors(model, question, scene):
    assert model.match(model.text_parser.parse(question), scene_graph(scene)).nodes.isfinite().all()


def test_match_and_explain_take_it(cli, folder, tmp_path):
    mgn.write_scenes(tmp_path / "scene.json", [SCENES[0]])
    arguments = tmp_path / "scene.json", QUESTION, "--model", folder
    plan = json.loads(cli("ground", *arguments, "--json").stdout)["plan"]
    assert np.shape(plan) == (6, 5 * len(SCENES[0].objects))
    assert cli("explain", *arguments, "--out", tmp_path / "page.html").exit_code == 0
    assert 'id="correspondence"' in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def soft_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft-deal-encoder")
    settings = TINY | {"model.grounding": "soft", "matcher.steps": 120, "matcher.validate_every": 120}
    mgn.train(QUESTIONS, SCENES, folder, settings=settings, parsed=parse_questions(QUESTIONS), progress=False)
    return folder


def test_with_soft_grounding_the_encoders_learn_what_a_programs_words_mean(soft_folder):
    model, scenes = mgn.load(soft_folder), mgn.make_scenes(10, seed=3)
    assert model.network.grounding is None
    questions = mgn.make_questions(scenes, 6, seed=3)

    def share_right(reasoner):
        return np.mean(
            [reasoner.run(one.program, scenes[one.image_index]).answer == one.answer for one in questions]
        )

    assert share_right(model) > 0.9 > 0.6 > share_right(MGN(model.config))


def test_a_soft_matching_uses_the_scene_as_context_and_not_the_rest_of_the_batch(soft_folder):
    network = mgn.load(soft_folder).network
    short, long = (
        QuestionGraph(one.program) for one in sorted(QUESTIONS, key=lambda one: len(one.program))[::119]
    )
    row, crowded = (network.prepare(scene).target for scene in (ROW, scene_of(["small red metal cube"] * 8)))
    alone, both = network.matcher([short], [row]), network.matcher([short, long], [row, crowded])
    _, words, labels = alone.label_scores.shape
    torch.testing.assert_close(both.label_scores[:1, :words, :labels], alone.label_scores, atol=1e-4, rtol=0)
    assert not torch.allclose(
        network.matcher([short], [crowded]).source.things, alone.source.things, atol=1e-3
    )


def test_an_older_model_that_names_soft_grounding_keeps_its_exact_one():
    assert make_recipe(settings={"model.encoder": "deal"}).model.is_soft
    assert not MGNSettings(encoder="deal", grounding="soft").is_soft
