import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import mgn
from mgn.experiments.cogent.features import ATTRIBUTES, labelled
from mgn.experiments.cogent.slots import find_objects, separation, slots_of
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.settings import DEALConfig, DEALSettings, RegionSpec
from mgn.reasoners.deal.words import split_words
from mgn.training.deal.concepts import find_attributes
from mgn.training.deal.examples import DEALExample, as_tensors
from mgn.training.deal.grounded import GroundedLosses
from mgn.training.deal.objective import DEALObjective
from mgn.training.deal.presets import DEALRecipe

SCENES = mgn.make_scenes(200, palette="A", max_objects=4)
QUESTIONS = mgn.make_questions(SCENES, 20, templates=["zero_hop"])
GROUPS = [sorted(mgn.CLEVR.attributes[name]) for name in ATTRIBUTES]
CONCEPTS = [(name, value) for name, group in zip(ATTRIBUTES, GROUPS, strict=True) for value in group]


def example(question, scene):
    """With no positions, so that a concept's slot is the same vector in every region."""
    regions = labelled(scene)
    return DEALExample(question, mgn.Regions(regions.features, 0 * regions.positions), 1)


EXAMPLES = [example(one, SCENES.for_question(one)) for one in QUESTIONS]


@pytest.fixture
def model():
    torch.manual_seed(0)
    sizes = replace(DEALSettings().encoders, width=16, concepts=4, vision_layers=0, given_concepts=True)
    words = tuple(sorted({word for one in QUESTIONS for word in split_words(one.question)}))
    answers = tuple(sorted({one.answer for one in QUESTIONS}))
    return DEAL(DEALConfig(mgn.CLEVR, DEALSettings(sizes), RegionSpec("regions", 32, 4), words, answers))


def true_concepts(examples):
    concepts = torch.zeros(len(examples), 4, len(CONCEPTS))
    for row, one in enumerate(examples):
        for index, item in enumerate(SCENES.for_question(one.question).objects):
            concepts[row, index] = torch.tensor([item.attributes[name] == value for name, value in CONCEPTS])
    return concepts


def test_the_answers_alone_give_clevrs_attributes():
    assert find_attributes(replace(one, program=None) for one in QUESTIONS) == GROUPS


def test_a_given_slot_follows_its_own_attribute_alone(model):
    scene = SCENES[0]
    other = {"metal": "rubber", "rubber": "metal"}
    changed = [
        replace(item, attributes=item.attributes | {"material": other[item.attributes["material"]]})
        for item in scene.objects
    ]
    objects = find_objects([(scene, labelled(one)) for one in (scene, replace(scene, objects=changed))], 4)
    before, after = np.split(slots_of(model, objects), 2)
    assert (abs(before - after).max((0, 2)) > 1e-4).tolist() == [False, False, False, True]


def test_an_exchange_gives_the_features_and_the_answer_of_the_scene_so_changed(model):
    examples, losses = EXAMPLES[::37], GroundedLosses(model, GROUPS)
    batch, credits = as_tensors(model, examples)
    torch.manual_seed(1)
    rows, pairs = losses.draw_pairs(batch.words, credits)
    torch.manual_seed(1)
    found, answers = losses.exchanged(
        model.network, true_concepts(examples), batch, model.network(batch), credits
    )

    expected = []
    for row, pair in zip(rows.tolist(), pairs.tolist(), strict=True):
        (_, first), (_, second) = (CONCEPTS[index] for index in pair)
        trade = {first: second, second: first}
        question = examples[row].question
        text, program = (
            re.sub(r"\w+", lambda word, trade=trade: trade.get(word[0], word[0]), str(one))
            for one in (question.question, question.program)
        )
        scene = SCENES.for_question(question)
        objects = [
            replace(item, attributes={name: trade.get(old, old) for name, old in item.attributes.items()})
            for item in scene.objects
        ]
        scene = replace(scene, objects=tuple(objects))
        answer = mgn.execute(mgn.parse_program(program), scene).answer
        expected.append(example(mgn.Question(text, answer=answer), scene))
    wanted_batch, wanted_answers = as_tensors(model, expected)
    wanted = model.network(wanted_batch).both
    assert len(rows) > 80 and not torch.equal(answers, credits[rows])
    torch.testing.assert_close(answers, wanted_answers)
    torch.testing.assert_close(found.vectors[found.mask], wanted.vectors[wanted.mask])


def test_naming_is_the_log_of_the_share_of_regions_that_have_the_answer(model):
    examples, shares = EXAMPLES[::101], []
    for one in examples:
        objects = SCENES.for_question(one.question).objects
        if having := sum(one.question.answer in item.attributes.values() for item in objects):
            shares.append(having / len(objects))
    loss = GroundedLosses(model, GROUPS).naming(true_concepts(examples), *as_tensors(model, examples))
    assert loss.item() == pytest.approx(-np.log(shares).mean(), abs=1e-3)


@pytest.mark.parametrize(("alpha", "term", "reaches"), [(1, "naming", True), (0, "probe", False)])
def test_only_the_disentangling_loss_lets_the_classifier_shape_the_slots(model, alpha, term, reaches):
    objective = DEALObjective(model, DEALRecipe(losses="grounded", alpha=alpha, beta=1), EXAMPLES, EXAMPLES)
    objective(np.arange(40))[term].backward()
    assert (model.network.embed_regions.features[0].weight.grad is not None) == reaches
    assert objective.grounded.classifier.weight.grad.any()


def test_a_batch_that_names_no_concept_has_only_finite_terms(model):
    bare = example(mgn.Question("How many things are there?", answer="3"), SCENES[0])
    objective = DEALObjective(model, DEALRecipe(losses="grounded"), [bare, *EXAMPLES], EXAMPLES)
    terms = objective(np.arange(1))
    assert terms["naming"] == terms["equivariance"] == 0 and terms["loss"].isfinite()


def test_questions_that_show_no_attribute_are_refused(model):
    counting = [one for one in EXAMPLES if one.question.answer.isdigit()]
    with pytest.raises(mgn.InputError, match="losses=published"):
        DEALObjective(model, DEALRecipe(losses="grounded"), counting, counting)


def test_the_grounded_disentangling_loss_separates_the_slots(tmp_path):
    mgn.write_regions(tmp_path / "store", ((one.image_filename, labelled(one)) for one in SCENES.values()))
    sizes = {"width": 16, "inner_width": 16, "cross_layers": 1, "vision_layers": 0, "concepts": 4}
    settings = {f"model.encoders.{name}": size for name, size in sizes.items()}
    settings |= {"easiest.steps": 0, "short.steps": 0, "all.steps": 150, "all.learning_rate": 0.01}
    settings |= {"all.keep_last": True, "losses": "grounded", "beta": 0}
    objects, found = find_objects([(one, labelled(one)) for one in SCENES.values()], 4), []
    for alpha in (0, 1):
        store, out = mgn.RegionStore(tmp_path / "store"), tmp_path / str(alpha)
        mgn.train_deal(QUESTIONS, store, out, settings=settings | {"alpha": alpha}, progress=False)
        found.append(separation(slots_of(mgn.load(out), objects), objects.attributes))
    assert found[0] < 0.2 and found[1] > 0.35
