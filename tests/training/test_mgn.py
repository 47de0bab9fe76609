import json
import random
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

import mgn
from mgn.datasets.parsed_questions import write_parsed_questions
from mgn.synthesis.dataset import make_closure_tests, make_questions, make_scenes
from mgn.training.mgn.annotation import RuleAnnotator
from mgn.training.mgn.correspondence import referents
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import Imitation
from mgn.training.mgn.preparation import limit_programs, parse_questions
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.recombination import Recombination
from mgn.training.mgn.reinforce import Reinforce, leave_one_out
from programs.sketch import align, write_out

TINY = {
    "model.feature_width": 16,
    "model.generator.word_width": 16,
    "model.generator.encoder_width": 16,
    "model.generator.decoder_width": 32,
    "matcher.steps": 40,
    "programs.steps": 150,
    "programs.batch_size": 16,
    "programs.learning_rate": 0.02,
    "answers.steps": 2,
    "answers.batch_size": 8,
}
NO_STEPS = {"matcher.steps": 0, "programs.steps": 0, "answers.steps": 0}


@pytest.fixture(scope="module")
def scenes():
    return make_scenes(60)


@pytest.fixture(scope="module")
def questions(scenes):
    return make_questions(scenes, 15)


@pytest.fixture(scope="module")
def short(questions):
    return [question for question in questions if "unique" not in question.program.to_tokens()[2:]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, short, scenes):
    folder = tmp_path_factory.mktemp("tiny")
    mgn.train(short, scenes, folder, settings=TINY, progress=False)
    return folder


def training_set(questions, scenes):
    annotate = RuleAnnotator(mgn.CLEVR, parse_questions(questions))
    return TrainingSet([annotate(one, scenes.for_question(one)) for one in questions], mgn.CLEVR)


def asked(text, program):
    return mgn.Question(text, image_index=0, program=mgn.parse_program(program))


def test_a_tiny_model_goes_through_all_three_stages(folder, short, scenes):
    log = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    scores = {
        stage: [line["validation"]["score"] for line in log if line["stage"] == stage]
        for stage in ("matcher", "programs", "answers")
    }
    assert [len(stage) for stage in scores.values()] == [2, 2, 2]
    assert scores["matcher"][1] > scores["matcher"][0]
    assert mgn.evaluate(mgn.load(folder), short, scenes).accuracy.value > 0.7


def test_reinforce_reaches_the_gin(folder, questions, scenes):
    network = mgn.load(folder).network
    dataset = training_set(questions[:64], scenes)
    objective = Reinforce(network, dataset, dataset, samples=8)
    objective.train()(np.arange(objective.size))["loss"].backward()
    for name, parameter in network.grounding.named_parameters():
        assert parameter.grad.abs().sum() > 0, name


def test_tuning_on_answers_keeps_the_flag_on_what_no_program_can_say(scenes, tmp_path):
    examples = [mgn.Question("How many things are not red?", image_index=i, answer="3") for i in range(4)]
    tuned = mgn.train(examples, scenes, tmp_path, init="clevr", settings={"answers.steps": 1}, progress=False)
    assert "'not'" in tuned.ask(scenes[0], examples[0].question).warning


def test_a_run_that_is_stopped_within_a_stage_ends_with_the_same_weights(
    short, scenes, tmp_path, monkeypatch
):
    settings = TINY | {"matcher.steps": 2, "programs.steps": 6, "programs.validate_every": 2}

    def weights(name):
        mgn.train(short, scenes, tmp_path / name, settings=settings, progress=False)
        return (tmp_path / name / "weights.safetensors").read_bytes()

    steps, forward = count(), Imitation.forward

    def stopping(self, indices):
        if next(steps) == 3:
            raise KeyboardInterrupt
        return forward(self, indices)

    monkeypatch.setattr(Imitation, "forward", stopping)
    with pytest.raises(KeyboardInterrupt):
        weights("stopped")
    assert weights("stopped") == weights("whole")


def test_each_sample_has_its_own_advantage():
    advantages = leave_one_out(torch.tensor([[1.0, 0.0, 0.0], [1.0, 1.0, 1.0]]))
    assert advantages.tolist() == [[1.0, -0.5, -0.5], [0.0, 0.0, 0.0]]


def test_answers_alone_teach_a_new_word(short, scenes, tmp_path):
    def reworded(operation, text):
        found = [q for q in short if q.program.steps[-1].operation == "query"]
        programs = [mgn.parse_program([operation, *q.program.to_tokens()[2:]]) for q in found]
        filters = [" ".join(step.value for step in program.steps if step.value) for program in programs]
        return [
            replace(
                q,
                question=text.format(said),
                program=None,
                answer=mgn.execute(program, scenes[q.image_index]).answer,
            )
            for q, program, said in zip(found, programs, filters, strict=True)
        ]

    examples = reworded("count", "How many {} things are there?") + reworded("exist", "Zork {} things?")
    settings = {"answers.steps": 30, "answers.learning_rate": 0.002, "answers.batch_size": 16, "samples": 16}
    settings["grounding.steps"] = 20
    tuned = mgn.train(examples, scenes, tmp_path, init="clevr", settings=settings, progress=False)
    before, after = (
        mgn.evaluate(model, examples, scenes).accuracy.value for model in (mgn.load("clevr"), tuned)
    )
    assert before < 0.6 and after > 0.9
    assert "zork" in tuned.config.vocabulary and not mgn.load(tmp_path).zero_shot


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("default", {"model.encoder": "none"}),
        ("default", {"model.encoder": "gcn", "model.sinkhorn_iterations": 0}),
        ("paper", {"model.features": "learned"}),
    ],
)
def test_other_settings_train_save_and_answer(short, scenes, tmp_path, preset, settings):
    settings = TINY | dict.fromkeys(NO_STEPS, 1) | settings
    model = mgn.train(short[:40], scenes, tmp_path, preset=preset, settings=settings, progress=False)
    examples = [mgn.Example(question.question, scenes[question.image_index]) for question in short[:5]]
    assert mgn.load(tmp_path).predict(examples) == model.predict(examples)


def test_parsed_questions_train_without_spacy(short, scenes, tmp_path):
    from mgn.datasets.clevr.conversion import write_questions

    write_questions(tmp_path / "q.json", short[:20])
    mgn.write_scenes(tmp_path / "s.json", scenes.values())
    write_parsed_questions(tmp_path / "p.json", parse_questions(short[:20]), mgn.CLEVR)
    call = "import sys; sys.modules['spacy'] = None; from mgn.cli.main import main; main()"
    arguments = ["train", "--questions", "q.json", "--scenes", "s.json", "--parsed", "p.json", "--out", "m"]
    steps = [f"--set={stage}=1" for stage in NO_STEPS]
    subprocess.run([sys.executable, "-c", call, *arguments, *steps], cwd=tmp_path, check=True)
    assert "--parsed p.json" in mgn.load(tmp_path / "m").config.provenance[0]["command"]


def test_training_refuses_a_test_set(scenes, tmp_path):
    with pytest.raises(mgn.InputError, match="generalisation test"):
        mgn.train(make_closure_tests(list(scenes.values())[:5])["or_mat"], scenes, tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"program.steps": 1}, "did you mean 'programs.steps'"),
        ({"samples": "many"}, "samples"),
        ({"noise": 2}, "noise"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(mgn.InputError, match=message):
        make_recipe(settings=settings)


def test_few_programs_cover_the_families(questions):
    families = {question.family for question in questions}
    kept = [question for question in limit_programs(questions, len(families), seed=0) if question.program]
    assert sorted(question.family for question in kept) == sorted(families)


def test_outlines_mean_what_their_programs_mean(questions, scenes):
    for question, example in zip(questions, training_set(questions, scenes).examples, strict=True):
        assert not any(getattr(item, "value", "") for item in example.sketch), question.question
        tokens, _ = write_out(example.sketch, example.phrases, mgn.CLEVR)
        assert mgn.execute(tokens, scenes[question.image_index]).answer == question.answer


@pytest.mark.parametrize(
    ("text", "program", "sketch"),
    [
        (
            "There is a cube; how many cubes are left of it?",
            "count(filter_shape[cube](relate[left](unique(filter_shape[cube](scene)))))",
            "count 1 2 unique 0 scene",
        ),
        (
            "What size is the thing left of the thing and behind the ball?",
            "query_size(unique(intersect(relate[behind](unique(filter_shape[sphere](scene))), "
            "relate[left](unique(scene)))))",
            "query_size unique 0 intersect 1 unique 2 scene 3 unique 4 scene",
        ),
        ("How many are crimson?", "count(filter_color[red](scene))", "count filter_color[red] scene"),
    ],
)
def test_alignment(text, program, sketch):
    question = asked(text, program)
    assert " ".join(map(str, align(question.program, parse_questions([question])[text], mgn.CLEVR))) == sketch


def test_correspondence_labels_are_the_objects_at_each_unique(questions, scenes):
    dataset = training_set(questions[:200], scenes)
    for question, example in zip(questions, dataset.examples, strict=False):
        values = mgn.execute(question.program, scenes[question.image_index]).values
        expected = [
            value for step, value in zip(question.program.steps, values, strict=True) if step.name == "unique"
        ]
        assert sorted(r.objects[0] for r in referents(example, dataset) if r.single) == sorted(expected)


def varied(dataset, count):
    return Recombination(dataset)([dataset.examples[2]] * count, random.Random(0))


def test_recombination_makes_new_structures_and_keeps_words_and_program_in_step(scenes):
    same = "filter_shape[cube](same_color(unique(filter_shape[sphere](scene))))"
    examples = [
        asked("What size is the cube?", "query_size(unique(filter_shape[cube](scene)))"),
        asked("What size is the cube of the same color as the ball?", f"query_size(unique({same}))"),
        asked("How many cubes are there?", "count(filter_shape[cube](scene))"),
        asked("How many cubes have the same color as the ball?", f"count({same})"),
    ]
    dataset = training_set(examples, scenes)
    made = varied(dataset, 60)
    programs = {
        " ".join(word for phrase in example.phrases for word in phrase.words): write_out(
            example.sketch, example.phrases, mgn.CLEVR
        )[0]
        for example in made
    }
    assert (
        str(mgn.parse_program(programs["how many cubes of the same color as the ball is there"]))
        == f"count({same})"
    )
    assert all(text.count("same") == tokens.count("same_color") for text, tokens in programs.items())
    assert max(text.count("same") for text in programs) > 1
    # "cubes have the same color as the ball" is a clause, and must not be taken for a noun phrase.
    assert not any("has" in text for text in programs)


def test_a_frame_that_fronts_a_noun_phrase_is_learned_and_used_elsewhere(scenes):
    behind = "filter_shape[cube](relate[behind](unique(filter_shape[sphere](scene))))"
    examples = [
        asked("Is there a cube behind the ball?", f"exist({behind})"),
        asked("There is a ball; is there a cube behind it?", f"exist({behind})"),
        asked("What size is the cube behind the ball?", f"query_size(unique({behind}))"),
    ]
    dataset = training_set(examples, scenes)
    made = varied(dataset, 300)
    sketches = {
        " ".join(word for p in example.phrases for word in p.words): example.sketch for example in made
    }
    sketch = sketches["there is a ball ; what size is the cube behind it"]
    assert " ".join(map(str, sketch)) == "query_size unique 1 2 unique 0 scene"


@pytest.mark.parametrize(
    ("settings", "grounding"),
    [
        ({}, "soft"),
        ({"matcher.steps": 5}, "exact"),
        ({"matcher.steps": 5, "model.grounding": "soft"}, "soft"),
    ],
)
def test_a_matcher_that_hardly_trains_does_not_decide_the_answer(settings, grounding):
    assert make_recipe(settings=settings).model.grounding == grounding
