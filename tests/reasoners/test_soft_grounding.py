"""A model of the default preset answers through Φ."""

from dataclasses import replace

import pytest
import torch

import mgn
from mgn.matching.consensus import Links, consensus
from mgn.reasoners.mgn.matcher import SoftMatcher

SCENES = mgn.make_scenes(25, split="val")
QUESTIONS = mgn.make_questions(SCENES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """No training question has the word "cyan"."""
    folder, scenes = tmp_path_factory.mktemp("soft"), mgn.make_scenes(150)
    questions = [question for question in mgn.make_questions(scenes) if "cyan" not in question.question]
    settings = {"matcher.steps": 150, "programs.steps": 220, "programs.batch_size": 32, "answers.steps": 1}
    settings |= {"programs.learning_rate": 0.01, "recombination": 0, "noise": 0, "model.grounding": "soft"}
    mgn.train(questions, scenes, folder, settings=settings, progress=False)
    return folder


def with_settings(model, **changes):
    other = mgn.MGN(replace(model.config, settings=replace(model.config.settings, **changes)))
    other.network.load_state_dict(model.network.state_dict())
    return other


def test_consensus_follows_a_chain_of_links_one_round_at_a_time():
    scores = torch.tensor([[1.0, 1, 1, 1], [1, 1, 1, 1], [0, 0, 0, 0.2]])
    left_of = torch.eye(4).roll(1, 1).triu()  # i is left of i + 1
    links = Links(torch.tensor([0, 1]), torch.tensor([1, 2]), torch.stack([left_of, left_of]))
    single = torch.tensor([False, False, True])
    once, twice = (consensus(scores, links, single, rounds) for rounds in (1, 2))
    torch.testing.assert_close(once[:2], torch.tensor([[1.0, 1, 1, 0], [0, 0, 1, 0]]))
    torch.testing.assert_close(twice[:2], torch.tensor([[0.0, 1, 0, 0], [0, 0, 1, 0]]))


def test_it_finds_every_kind_of_mention_and_needs_consensus_for_relations(folder):
    model = mgn.load(folder)
    result = mgn.evaluate(model, QUESTIONS, SCENES)
    assert result.accuracy.value > 0.9 and len(result.grounding) == 4
    assert min(kind.value for kind in result.grounding.values()) > 0.85
    assert (
        mgn.evaluate(with_settings(model, consensus_rounds=0), QUESTIONS, SCENES)
        .grounding["one relation"]
        .value
        < 0.5
    )


def test_the_answers_fall_if_the_matcher_is_untrained_or_its_columns_are_shuffled(folder, monkeypatch):
    torch.manual_seed(0)
    model = mgn.load(folder)
    model.network.matcher = mgn.MGN(model.config).network.matcher
    assert mgn.evaluate(model, QUESTIONS, SCENES).accuracy.value < 0.6

    products = SoftMatcher._products
    monkeypatch.setattr(
        SoftMatcher, "_products", lambda self, said, seen: products(self, said, seen).roll(1, 2)
    )
    assert mgn.evaluate(mgn.load(folder), QUESTIONS, SCENES).accuracy.value < 0.6


def test_it_refuses_what_the_interpreter_refuses(folder):
    examples = [
        mgn.Example(question.question, SCENES[(question.image_index + 1) % 25]) for question in QUESTIONS
    ]
    predictions = with_settings(mgn.load(folder), beam=1).predict(examples)
    predictions = [prediction for prediction in predictions if prediction.program]
    exact = [mgn.execute(prediction.program, prediction.execution.scene) for prediction in predictions]
    assert [(p.answer, p.execution.error) for p in predictions] == [(run.answer, run.error) for run in exact]
    assert all(p.error.endswith(p.execution.error) for p in predictions if p.answer is None)
    assert 50 < sum(run.answer is None for run in exact) < 240


def test_the_matcher_learns_from_answers_alone(folder, tmp_path):
    torch.manual_seed(0)
    model = mgn.load(folder)
    model.network.matcher = mgn.MGN(model.config).network.matcher
    model.save(tmp_path / "start")
    scenes = mgn.make_scenes(150, max_objects=4)
    asked = [replace(one, program=None) for one in mgn.make_questions(scenes, templates=["zero_hop"])]
    settings = {"answers.steps": 0, "grounding.steps": 250, "grounding.learning_rate": 0.01}
    tuned = mgn.train(
        asked, scenes, tmp_path / "tuned", init=tmp_path / "start", settings=settings, progress=False
    )
    unseen = mgn.make_questions(SCENES, templates=["zero_hop"])
    before, after = (mgn.evaluate(one, unseen, SCENES).accuracy.value for one in (model, tuned))
    assert before < 0.4 and after > 0.8


def test_a_scene_made_in_python_with_a_foreign_word_fails_alone(folder):
    scene = SCENES[0]
    pink = replace(scene.objects[0], attributes={**scene.objects[0].attributes, "color": "pink"})
    odd = replace(scene, objects=(pink, *scene.objects[1:]))
    bad, good = mgn.load(folder).predict(
        [mgn.Example("How many things are there?", one) for one in (odd, scene)]
    )
    assert "'pink'" in bad.error and good.answer == str(len(scene.objects))
    assert good.confidence == pytest.approx(1, abs=0.2)


def test_it_knows_a_value_that_no_training_question_had(folder):
    examples = [mgn.Example("How many cyan things are there?", scene) for scene in SCENES.values()]
    answers = [prediction.answer for prediction in mgn.load(folder).predict(examples)]
    assert answers == [str(scene.columns["color"].count("cyan")) for scene in SCENES.values()]


def test_ground_and_explain_show_its_plan(folder):
    model = mgn.load(folder)
    question = next(one for one in QUESTIONS if one.family.startswith("one_hop"))
    scene = SCENES.for_question(question)
    text, graph, found = mgn.ground(scene, question.question, model)
    single = [
        reference
        for reference in model.ask(scene, question.question).references
        if len(reference.objects) == 1
    ]
    owners = {text.nodes[row].span: graph.nodes[found.plan[row].argmax()].owner for row in text.objects}
    assert single and all(owners[reference.span] == reference.objects[0] for reference in single)
    assert mgn.explain(scene, question.question, model).html.count("<svg") == 4


@pytest.mark.parametrize("fusion", [True, False])
def test_the_scene_reaches_the_generator_only_through_fusion(folder, fusion):
    model = mgn.load(folder)
    assert model.config.settings.fusion
    model = (
        model
        if fusion
        else mgn.MGN(replace(model.config, settings=replace(model.config.settings, fusion=False)))
    )
    network, phrases = (
        model.network,
        model.text_parser.parse("How many cubes are left of the red ball?").phrases,
    )
    inputs = network([phrases] * 3, [network.prepare(SCENES[index]) for index in (0, 0, 1)])
    first, again, other = network.generator.encode(inputs).states
    torch.testing.assert_close(first, again)
    assert torch.allclose(first, other, atol=1e-4) != fusion
    if fusion:
        torch.testing.assert_close(inputs.joint, inputs.nodes.sum(1))  # equation 3
