import json
from dataclasses import replace

import pytest

import mgn
from mgn.training.deal.curriculum import SKILLS, easy_programs, lessons, skill_of
from mgn.training.deal.examples import make_examples
from mgn.training.deal.presets import PRESETS

SCENES = mgn.make_scenes(60, max_objects=6)
QUESTIONS = mgn.make_questions(SCENES, 20)
TINY = {"model.encoders.width": 16, "model.encoders.cross_layers": 1, "lesson.steps": 2, "all.steps": 2}
TINY |= {"fresh_scenes": 60, "fresh_questions": 500, "made_questions": 0}


def test_a_programs_skill_is_that_of_the_template_that_made_it():
    templates = {
        "zero_hop": "find", "one_hop": "relate", "two_hop": "chain", "three_hop": "chain",
        "same_relate": "same", "comparison": "compare-attributes", "compare_integer": "compare-counts",
        "single_and": "and", "single_or": "or",
    }  # fmt: skip
    assert {(one.template_and_index[0], skill_of(one.program)) for one in QUESTIONS} == set(templates.items())


def test_a_lesson_is_easy_rehearses_the_earlier_ones_and_is_examined_on_other_pictures():
    examples = make_examples(QUESTIONS, SCENES, mgn.CLEVR, None, progress=False)
    stages = list(lessons(PRESETS["skills"], examples, easy_programs(QUESTIONS)))
    assert len(stages) > 4
    for place, stage in enumerate(stages):
        own = [one for one in stage.examples if skill_of(one.question.program) == stage.name]
        others = {skill_of(one.question.program) for one in stage.examples} - {stage.name}
        assert bool(others) == bool(place) and others <= {earlier.name for earlier in stages[:place]}
        assert max(len(one.regions) for one in stage.examples) <= 4
        lengths = [len(one.program.steps) for one in QUESTIONS if skill_of(one.program) == stage.name]
        assert max(len(one.question.program.steps) for one in own) < max(lengths)
        assert not {id(one.regions) for one in own} & {id(one.regions) for one in stage.validation}


def test_the_preset_teaches_each_skill_and_then_turns_both_losses_on(tmp_path):
    model = mgn.train_deal(QUESTIONS, SCENES, tmp_path, preset="skills", settings=TINY, progress=False)
    log = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    terms = {entry["stage"]: set(entry["train"]) for entry in log}
    assert list(terms) == [*SKILLS, "all"]
    assert terms["chain"] == {"answers", "loss"} and {"intervention", "equivariance"} < terms["all"]
    again = mgn.train_deal(QUESTIONS, SCENES, tmp_path, preset="skills", settings=TINY, progress=False)
    assert again.ask(SCENES[0], "How many cubes are there?") == model.ask(
        SCENES[0], "How many cubes are there?"
    )


def test_fresh_scenes_need_programs_and_scenes(tmp_path):
    with pytest.raises(mgn.InputError, match="need questions with programs"):
        mgn.train_deal([replace(one, program=None) for one in QUESTIONS], SCENES, tmp_path, preset="skills")
    with pytest.raises(mgn.InputError, match="set fresh_scenes=0"):
        mgn.train_deal(QUESTIONS, tmp_path, tmp_path / "out", preset="skills")


def test_ill_posed_questions_are_taught_and_examined_as_having_no_answer(tmp_path):
    settings = TINY | {
        "lesson.steps": 0,
        "ill_posed": 0.9,
        "all.steps": 40,
        "all.learning_rate": 0.01,
        "alpha": 0,
        "beta": 0,
    }
    model = mgn.train_deal(
        QUESTIONS, SCENES, tmp_path, preset="skills", settings=settings | {"fresh_questions": 8000}
    )
    prediction = model.ask(SCENES[0], "What color is the cube that is left of the sphere?")
    assert prediction.answer is None and prediction.confidence is None and "does not find" in prediction.error
    with pytest.raises(mgn.InputError, match="needs fresh_scenes"):
        mgn.train_deal(QUESTIONS, SCENES, tmp_path / "other", settings={"ill_posed": 0.2})
