"""Between the general language and CLEVR's functions. The interpreter is the judge."""

import random

import pytest

import mgn
from mgn.training.mgn.corpora.clevr import EVERYDAY_CLEVR
from mgn.training.mgn.corpora.clevr_words import ClevrSlots
from mgn.training.mgn.corpora.grammar import CLEVR_FILES, ParaphraseGrammar
from programs.shorthand import expand
from programs.translation import Translator, generalised

GENERAL = mgn.read_world("gqa")
SCENES = mgn.make_scenes(30)
translate = Translator(EVERYDAY_CLEVR)


def translated(text):
    return translate(mgn.parse_program(text, GENERAL))


@pytest.mark.parametrize("noun_as_name", [True, False])
def test_clevrs_own_programs_come_back_as_they_were(noun_as_name):
    for question in mgn.make_questions(SCENES):
        general = generalised(question.program, mgn.CLEVR, GENERAL, noun_as_name)
        assert not {"unique", "relate", "same", "query"} & {step.operation for step in general.steps}
        assert translate(general).program == question.program


def test_the_grammars_programs_come_back_with_their_answers():
    rng = random.Random(0)
    grammar, answered = ParaphraseGrammar(CLEVR_FILES, rng), 0
    for _ in range(1500):
        text, written = grammar.sentence(lambda: ClevrSlots(rng))
        program = expand(written, mgn.CLEVR).program
        back = translate(generalised(program, mgn.CLEVR, GENERAL)).program
        for scene in rng.sample(list(SCENES.values()), 4):
            answer = mgn.execute(program, scene).answer
            assert mgn.execute(back, scene).answer == answer, (text, str(program), str(back))
            answered += answer is not None
    assert answered > 2000


@pytest.mark.parametrize(
    ("general", "own"),
    [
        (
            "describe[color](the(filter_name[ball](scene)))",
            "query_color(unique(filter_shape[sphere](scene)))",
        ),
        ("describe[name](the(filter[shiny](scene)))", "query_shape(unique(filter_material[metal](scene)))"),
        ("describe[size](the(filter_name[blocks](scene)))", "shared_size(filter_shape[cube](scene))"),
        ("count(filter[big](filter_name[things](scene)))", "count(filter_size[large](scene))"),
        (
            "count(filter[tiny](filter_name[red ball](scene)))",
            "count(filter_shape[sphere](filter_color[red](filter_size[small](scene))))",
        ),
        ("count(subjects[sitting next to](filter[red](scene)))", "count(near(filter[red](scene)))"),
        ("count(filter_name[reds](scene))", "count(filter_color[red](scene))"),
        (
            "count(filter_name[balls](subjects[lying on](the(filter[flat](filter_name[floor](scene))))))",
            "count(filter_shape[sphere](scene))",
        ),
        (
            "count(subjects[left of](the(filter[red](scene))))",
            "count(relate[left](unique(filter[red](scene))))",
        ),
        (
            "count(objects[behind](the(filter[red](scene))))",
            "count(relate[front](unique(filter[red](scene))))",
        ),
    ],
)
def test_peoples_words_become_the_worlds(general, own):
    translation = translated(general)
    assert (translation.program, translation.foreign) == (mgn.parse_program(own), ())


def test_each_step_is_found_again():
    general = mgn.parse_program(
        "count(filter[red](subjects[behind](the(filter_name[ball](scene)))))", GENERAL
    )
    program, steps, _ = translate(general)
    assert [program.steps[step].token for step in steps] == [
        *("scene", "filter_shape[sphere]", "unique"),
        *("relate[behind]", "filter_color[red]", "count"),
    ]


@pytest.mark.parametrize(
    ("general", "answer", "words"),
    [
        ("count(filter_name[dog](scene))", "0", ("dog",)),
        ("exist(filter[wooden](filter_name[cube](scene)))", "no", ("wooden",)),
        ("count(filter_name[things](filter[pink](scene)))", "0", ("pink",)),
        ("exist(subjects[riding](scene))", "no", ("riding",)),
        ("count(union(filter_name[dog](scene), filter_name[red dog](scene)))", "0", ("dog", "red dog")),
        ("describe[color](the(filter_name[dog](scene)))", None, ("dog",)),
    ],
)
def test_nothing_fits_a_word_that_the_world_lacks(general, answer, words):
    program, _, foreign = translated(general)
    assert (mgn.execute(program, SCENES[0]).answer, foreign) == (answer, words)


def test_an_attribute_that_the_world_lacks_is_named():
    with pytest.raises(mgn.ProgramError, match="has no 'pattern'"):
        translated("describe[pattern](the(filter_name[cube](scene)))")


def test_a_real_graphs_words_stay_as_they_are():
    program = mgn.parse_program("count(filter_name[balls](subjects[on](filter_name[table](scene))))", GENERAL)
    assert Translator(GENERAL)(program).program == program
