"""Tuning the default model from answers."""

from pathlib import Path

import pytest

import mgn
from mgn.reasoners.mgn.word_offsets import DOUBTFUL, SURE
from mgn.training.mgn.examples import TrainingExample, TrainingSet
from mgn.training.mgn.meaning_choice import MeaningChoice
from mgn.training.mgn.program_search import find_programs
from mgn.training.mgn.rewards import answered_texts
from programs.sketch import program_of

BOATYARD = Path(__file__).parents[2] / "examples" / "boatyard"
SCENES = mgn.read_scenes(BOATYARD / "scenes.csv")
BRIEF = {"tagger.steps": 20, "answers.steps": 4, "rounds": 1, "search": 8}
BRIEF |= {"rehearsal": 200, "graph_paraphrases": 50}
NOTHING = {"tagger.steps": 0, "programs.steps": 0, "grounding.steps": 0, "answers.steps": 0}


def tuned(questions, scenes, out, settings):
    mgn.train(questions, scenes, out, init="everyday", settings=BRIEF | settings, progress=False)
    return mgn.load(out)


def flocks(sizes):
    """A scene for each number of geese, with one more hen than that."""
    birds = (["goose"] * size + ["hen"] * (size + 1) for size in sizes)
    return [mgn.load_scene([(f"{bird} {n}",) for n, bird in enumerate(own)]) for own in birds]


def numbered(scenes):
    return mgn.Scenes(mgn.Scene(one.objects, edges=one.edges, image_index=n) for n, one in enumerate(scenes))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boatyard")
    tuned(mgn.read_questions(BOATYARD / "questions.csv"), SCENES, folder, {})
    return folder


def test_fifty_answers_remove_a_third_of_the_errors(folder):
    questions = mgn.read_questions(BOATYARD / "test.csv")
    before, after = (mgn.evaluate(mgn.load(one), questions, SCENES).accuracy.value for one in (None, folder))
    assert 1 - after < 2 / 3 * (1 - before)


def test_a_learned_word_holds_in_each_form_and_on_any_scene(folder):
    model, scene = mgn.load(folder), [("barge 1",), ("barge 2",), ("cat", "on", "sofa")]
    assert mgn.load().ask(scene, "How many lighters are there?").answer == "0"
    assert model.ask(scene, "How many lighters are there?").answer == "2"
    assert model.ask(scene, "Is there a lighter?").answer == "yes"
    assert model.ask(scene, "What is the animal on?").answer == "sofa"


def test_a_stopped_run_ends_with_the_same_model(folder):
    stored = [(folder / name).read_bytes() for name in ("config.json", "weights.safetensors")]
    for name in ("config.json", "weights.safetensors", "checkpoints/answers.pt"):
        (folder / name).unlink()
    tuned(mgn.read_questions(BOATYARD / "questions.csv"), SCENES, folder, {})
    assert [(folder / name).read_bytes() for name in ("config.json", "weights.safetensors")] == stored


def test_tuning_again_keeps_the_words_of_the_first_time(folder, tmp_path):
    questions = [
        mgn.Question(f"How many {birds} are there?", image_index=0, answer=answer)
        for birds, answer in (("honkers", "2"), ("lighters", "0"))
    ]
    settings = BRIEF | NOTHING | {"grounding.steps": 40}
    model = mgn.train(
        questions, numbered(flocks([2])), tmp_path, init=folder, settings=settings, progress=False
    )
    before = mgn.load(folder).config.label_offsets
    assert model.config.label_offsets == before | {"honkers": {"goose": DOUBTFUL}}


def test_a_meaning_from_one_answer_is_used_with_a_warning(tmp_path):
    questions = [mgn.Question("How many honkers are there?", image_index=0, answer="2")]
    model = tuned(questions, numbered(flocks([2])), tmp_path, NOTHING | {"grounding.steps": 20})
    prediction = model.ask(flocks([4])[0], "How many honkers are there?")
    assert prediction.answer == "4" and "'honkers' was learned from few answers" in prediction.warning


def test_more_answers_correct_a_meaning_that_was_guessed(tmp_path):
    def taught(init, counts, out):
        questions = [
            mgn.Question("How many kits are there?", n, n, answer=str(count))
            for n, count in enumerate(counts)
        ]
        settings = BRIEF | NOTHING | {"grounding.steps": 20}
        return mgn.train(
            questions, numbered(flocks(range(1, 8))), out, init=init, settings=settings, progress=False
        )

    assert taught("everyday", [2], tmp_path / "first").config.label_offsets == {"kits": {"hen": DOUBTFUL}}
    model = taught(tmp_path / "first", range(1, 8), tmp_path / "second")
    assert model.config.label_offsets == {"kits": {"goose": SURE}}
    assert [model.ask([("goose",)], f"Is there a {word}?").answer for word in ("kit", "kite")] == [
        "yes",
        "no",
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"image_filename": "mon", "answer": "2"}, "has no scene for"),
        ({"image_index": 0}, "neither an answer nor a program"),
        ({"image_index": 0, "answer": "geese"}, "'geese' .* does not occur in its scene"),
    ],
)
def test_questions_that_can_teach_nothing_are_named(fields, message, tmp_path):
    useless, scenes = mgn.Question("What is there?", **fields), numbered(flocks([1, 2]))
    with pytest.raises(mgn.InputError, match=f"none of the questions .*{message}"):
        tuned([useless], scenes, tmp_path, NOTHING)
    with pytest.warns(UserWarning, match=f"1 of the questions .*{message}"):
        tuned([useless, mgn.Question("How many hens?", image_index=0, answer="2")], scenes, tmp_path, NOTHING)


def test_more_scenes_rule_out_a_program_that_is_right_by_luck():
    """The sentence means at least two, but the model's likeliest program says just two."""
    model, text = mgn.load(), "There are 2 geese."

    def found(sizes):
        answers = ["yes" if size >= 2 else "no" for size in sizes]
        examples = [
            TrainingExample((), *pair, text=text) for pair in zip(flocks(sizes), answers, strict=True)
        ]
        dataset = TrainingSet(examples, model.config.world)
        dataset.parse_answered(model)
        (group,) = answered_texts(dataset, model.network)
        (sketches,) = find_programs(model.network, [group], 64)
        return program_of(sketches[0], group.phrases, model.config.world)[0]

    def verdicts(program):
        return [mgn.execute(program, scene).answer for scene in flocks(range(6))]

    assert verdicts(found([2])) == ["no", "no", "yes", "no", "no", "no"]
    assert verdicts(found([2, 1, 3, 5])) == ["no", "no", "yes", "yes", "yes", "yes"]


def test_reinforce_learns_the_program_that_the_search_found(tmp_path):
    sizes = [2, 1, 3, 5]
    questions = [
        mgn.Question("There are 2 geese.", image_index=n, answer="yes" if size >= 2 else "no")
        for n, size in enumerate(sizes)
    ]
    model = tuned(
        questions,
        numbered(flocks(sizes)),
        tmp_path,
        NOTHING | {"answers.steps": 30, "answers.learning_rate": 0.001, "search": 64},
    )
    (scene,) = flocks([4])
    assert [one.ask(scene, "There are 2 geese.").answer for one in (mgn.load(), model)] == ["no", "yes"]


def test_programs_teach_a_function_that_the_model_could_not_write(tmp_path):
    scene = [("cup", "on", "shelf"), ("jar", "on", "shelf"), ("cup", "is", "red"), ("jar", "is", "blue")]
    text = "Is there a shelf with things of 2 colors?"
    program = mgn.parse_program("exist(filter_name[shelf](with_distinct_color(number[2], scene)))", mgn.OPEN)
    questions = [mgn.Question(text, image_index=0, program=program)]
    assert "with_distinct_color" not in mgn.load().config.tokens

    def after(steps):
        settings = NOTHING | {
            "programs.steps": steps,
            "programs.batch_size": 16,
            "programs.learning_rate": 0.002,
        }
        return tuned(questions, numbered([mgn.load_scene(scene)]), tmp_path / str(steps), settings)

    assert after(40).ask(scene, text).program == program
    usual = "How many red things are on the shelf?"
    assert after(0).ask(scene, usual).program == mgn.load().ask(scene, usual).program


@pytest.mark.parametrize(
    ("word", "gains", "kept"),
    [
        ("edge", {"wall": 9, "bottom": 5}, {"wall": SURE}),
        ("edge", {"gray": 2, "wall": 2}, {"wall": DOUBTFUL}),  # a name means a name
        ("edge", {"wall": 0}, {}),
        ("gray", {"wall": 3}, {}),  # the scenes have that word
    ],
)
def test_a_meaning_is_kept_as_far_as_answers_need_it(word, gains, kept):
    choose = MeaningChoice({"edge"}, {"wall"}, {"wall", "gray", "bottom"})

    def right_with(offsets):
        return max(map(gains.get, offsets), default=0)

    assert choose(word, dict.fromkeys(gains, 3.0), right_with, 10) == kept
