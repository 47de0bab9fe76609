from collections import Counter

import numpy as np

import mgn
from mgn.synthesis.reasking import ask_again

SCENES = list(mgn.make_scenes(150).values())


def asked(programs, times):
    questions = [mgn.Question("?", answer="old", program=mgn.parse_program(one)) for one in programs]
    return list(ask_again(questions, SCENES, times, mgn.CLEVR, np.random.default_rng(0)))


def test_the_new_answers_are_the_interpreters():
    again = asked([one.program for one in mgn.make_questions(SCENES[:6], 10)], 5)
    assert len(again) > 200
    assert all(one.answer == mgn.execute(one.program, SCENES[row]).answer for one, row in again)


def test_a_rare_answer_is_drawn_nearly_as_often_as_a_common_one():
    program = "exist(filter_size[small](filter_shape[cube](filter_color[red](scene))))"
    assert sum(mgn.execute(program, scene).answer == "yes" for scene in SCENES) < 0.2 * len(SCENES)
    assert 0.3 < Counter(one.answer for one, _ in asked([program], 500))["yes"] / 500 < 0.5


def test_scenes_on_which_the_relation_matters_come_first():
    program = "query_size(unique(filter_shape[cube](relate[left](unique(filter_shape[sphere](scene))))))"

    def share_with_several_cubes(scenes):
        return np.mean([scene.columns["shape"].count("cube") > 1 for scene in scenes])

    answering = [scene for scene in SCENES if mgn.execute(program, scene).answer]
    drawn = [SCENES[row] for _, row in asked([program], 500)]
    assert share_with_several_cubes(drawn) > share_with_several_cubes(answering) + 0.2


def test_a_question_that_no_scene_answers_is_left_out():
    assert not asked(["query_size(unique(filter_color[red](filter_color[blue](scene))))"], 5)


def test_ill_posed_questions_have_too_many_referents_about_as_often_as_none():
    question = mgn.Question(
        "?", program=mgn.parse_program("query_size(unique(filter_color[red](scene)))", mgn.CLEVR)
    )
    found = list(ask_again([question], SCENES, 600, mgn.CLEVR, np.random.default_rng(0), ill_posed=0.5))
    reds = [sum(item.attributes["color"] == "red" for item in SCENES[row].objects) for _, row in found]
    assert len(found) == 600 and [one.answer is None for one, _ in found] == [count != 1 for count in reds]
    assert 130 < reds.count(0) < 200 and 100 < sum(count > 1 for count in reds) < 170
