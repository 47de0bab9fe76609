import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import mgn
from mgn.training.deal.examples import grouped, hold_out, make_examples
from mgn.training.deal.objective import DEALObjective
from mgn.training.deal.presets import PRESETS, DEALRecipe
from mgn.training.engine.muon import Muon, orthogonalised

SCENES = mgn.make_scenes(12)
QUESTIONS = [replace(question, program=None) for question in mgn.make_questions(SCENES, 6)]
TINY = {
    "model.encoders.width": 16,
    "model.encoders.cross_layers": 2,
    "easiest.steps": 0,
    "short.steps": 2,
    "all.steps": 2,
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return mgn.train_deal(QUESTIONS, SCENES, tmp_path_factory.mktemp("deal"), settings=TINY, progress=False)


@pytest.fixture(scope="module")
def examples():
    return make_examples(QUESTIONS, SCENES, mgn.CLEVR, None, progress=False)


def test_equation_17(model, examples):
    terms = DEALObjective(model, DEALRecipe(alpha=0.5, beta=3.0), examples, examples)(np.arange(4))
    assert all(term > 0 for term in terms.values())
    expected = (
        terms["answers"] + 0.5 * (terms["reconstruction"] + terms["intervention"]) + 3 * terms["equivariance"]
    )
    torch.testing.assert_close(terms["loss"], expected)


@pytest.mark.parametrize(
    ("term", "reached"),
    [
        ("answers", {"vision", "language", "cross"}),
        ("reconstruction", {"vision", "language"}),
        ("intervention", {"vision", "language"}),
        ("equivariance", {"vision", "language", "cross"}),
    ],
)
def test_each_term_reaches_its_encoders(model, examples, term, reached):
    model.network.zero_grad()
    DEALObjective(model, DEALRecipe(), examples, examples)(np.arange(4))[term].backward()
    weights = model.network.encoders.named_parameters()
    assert {
        name.split(".")[0] for name, value in weights if value.grad is not None and value.grad.any()
    } == reached


def test_it_learns_what_only_the_scene_tells(tmp_path):
    scenes = mgn.make_scenes(200, min_objects=1, max_objects=1)
    questions = [
        mgn.Question("What color is it?", index, index, answer=scene.objects[0].attributes["color"])
        for index, scene in scenes.items()
    ]
    settings = TINY | {"short.steps": 0, "all.steps": 100, "all.learning_rate": 0.01, "eta": 1}
    model = mgn.train_deal(questions, scenes, tmp_path, settings=settings, progress=False)
    assert model.config.provenance[0]["validation"]["all"]["score"] > 0.9


def test_groups_and_held_out_questions_keep_to_their_pictures(examples):
    groups = grouped(examples, 4)
    assert sum(map(len, groups)) == len(examples)
    assert all(len({example.question.image_index for example in group}) == 1 for group in groups)
    training, held = ({example.question.image_index for example in part} for part in hold_out(examples))
    assert held and not training & held


def test_training_refuses_what_it_cannot_use(tmp_path):
    for change, cause in (({"test_only": True}, "generalisation test"), ({"answer": None}, "no answer")):
        with pytest.raises(mgn.InputError, match=cause):
            mgn.train_deal([*QUESTIONS, replace(QUESTIONS[0], **change)], SCENES, tmp_path, settings=TINY)


def test_tuning_adds_words_and_answers_and_keeps_what_was_learned(model, tmp_path):
    model.save(tmp_path / "start")
    questions = [replace(question, question="Wie viele?", answer="zwei") for question in QUESTIONS]
    settings = {"easiest.steps": 0, "short.steps": 0, "all.steps": 0}
    tuned = mgn.train_deal(questions, SCENES, tmp_path / "tuned", init=tmp_path / "start", settings=settings)
    assert tuned.config.vocabulary[-2:] == ("viele", "wie") and tuned.config.answers[-1] == "zwei"
    before, after = (one.weigh(mgn.Example("How many cubes?", SCENES[0])).answers for one in (model, tuned))
    best = max(before, key=before.get)
    assert after[best] == pytest.approx(before[best])


def test_the_commands_train_tune_and_score(cli, tmp_path):
    mgn.write_questions(tmp_path / "q.json", QUESTIONS)
    mgn.write_scenes(tmp_path / "s.json", SCENES.values())
    files = ["--questions", tmp_path / "q.json", "--scenes", tmp_path / "s.json"]
    settings = [f"--set={name}={value}" for name, value in TINY.items()]
    assert cli("train", "deal", *files, *settings, "--out", tmp_path / "m").exit_code == 0
    assert (
        cli(
            "train", "deal", *files, *settings[2:], "--init", tmp_path / "m", "--out", tmp_path / "n"
        ).exit_code
        == 0
    )
    assert len(mgn.load(tmp_path / "n").config.provenance) == 2
    assert json.loads(cli("eval", *files, "--model", tmp_path / "n", "--json").stdout)["unanswered"] == 0


def test_the_paper_preset_has_the_papers_sizes():
    recipe = PRESETS["paper"]
    sizes = recipe.model.encoders
    assert (sizes.width, sizes.language_layers, sizes.vision_layers, sizes.cross_layers) == (768, 9, 5, 5)
    assert (recipe.model.words, recipe.model.regions, sizes.concepts) == (47, 12, 5)
    assert (recipe.alpha, recipe.beta, recipe.eta, recipe.all.learning_rate) == (0.03, 0.1, 4, 1e-5)


@pytest.mark.parametrize("shape", [(6, 12), (12, 6)])
def test_muon_steps_as_torchs_does(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(shape)) for _ in range(2))
    # torch matches AdamW's steps by a factor of 0.2, and we by 0.4.
    optimizers = (
        Muon([ours], [], 0.1, 0.0),
        torch.optim.Muon([theirs], 0.2, 0.0, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0.05)
    assert (torch.linalg.svdvals(orthogonalised(torch.randn(3, *shape))) - 1).abs().max() < 0.35


def test_muon_steps_with_a_closure_as_it_does_without():
    def trained(with_closure):
        torch.manual_seed(0)
        layer = torch.nn.Linear(4, 3)
        optimizer, losses = Muon([layer.weight], [layer.bias], 0.1, 0.0), []

        def closure():
            optimizer.zero_grad()
            loss = layer(torch.randn(5, 4)).square().mean()
            loss.backward()
            return loss

        for _ in range(3):
            losses.append(optimizer.step(closure) if with_closure else closure())
            assert with_closure or optimizer.step() is None
        return losses, layer.state_dict()

    torch.testing.assert_close(trained(True), trained(False), atol=0, rtol=0)


def test_it_learns_from_open_scenes_and_warns_of_what_it_never_read(tmp_path):
    names, world = ("cat", "dog", "cow"), mgn.read_world("gqa")
    scenes = mgn.Scenes(
        mgn.Scene((mgn.SceneObject({"name": names[index % 3]}, labels=[]),), image_index=index)
        for index in range(60)
    )
    questions = [mgn.Question("What is it?", index, index, answer=names[index % 3]) for index in scenes]
    settings = TINY | {"short.steps": 0, "all.steps": 40, "all.learning_rate": 0.01, "eta": 1}
    mgn.train_deal(questions, scenes, tmp_path, world=world, settings=settings, progress=False)
    model = mgn.load(tmp_path)
    assert tuple(model.ask(scenes[index], "what is it").answer for index in range(3)) == names
    assert model.ask(scenes[0], "WHAT is it").warning is None
    assert "does not know 'not'" in model.ask(scenes[0], "What is it not?").warning
    for text, part in (
        ("Is it?", "begins with 'is'"),
        ("What it?", "has 'what it'"),
        ("What is?", "ends with 'is'"),
    ):
        assert part in model.ask(scenes[0], text).warning
