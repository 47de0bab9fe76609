import json
import random
import shutil
from dataclasses import replace

import pytest

import mgn
from mgn.io.model_folder import find_model
from mgn.synthesis.dataset import make_questions, make_scenes
from tests.released import FORMAT_2


@pytest.fixture(scope="module")
def model():
    return mgn.load("clevr")


def scene_of(*descriptions):
    """Objects in a row, from left to right."""
    objects = tuple(
        mgn.SceneObject(dict(zip(mgn.CLEVR.attributes, d.split(), strict=True))) for d in descriptions
    )
    count = len(objects)
    nothing = [[] for _ in objects]
    left, right = [list(range(i)) for i in range(count)], [list(range(i + 1, count)) for i in range(count)]
    return mgn.Scene(objects, {"left": left, "right": right, "front": nothing, "behind": nothing})


ROW = scene_of(
    "small gray metal cube", "large blue rubber cube", "large red metal sphere", "small red rubber cylinder"
)


def test_an_answer_with_its_program_and_objects(model):
    prediction = model.ask(ROW, "How many cubes are left of the red ball?")
    assert prediction.answer == "2" and prediction.confidence > 0.9
    assert (
        str(prediction.program)
        == "count(filter_shape[cube](relate[left](unique(filter_shape[sphere](filter_color[red](scene))))))"
    )
    assert [(r.text, r.span, r.objects) for r in prediction.references] == [
        ("cubes", (9, 14), (0, 1)),
        ("red ball", (31, 39), (2,)),
    ]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("what colour is the little box", "gray"),
        ("HOW MANY RED ITEMS ARE THERE IN THE PICTURE?", "2"),
        ("Is there a blue cbue?", "yes"),
        ("How many objects are shiny?", "2"),
        ("Is the ball red?", "yes"),
        ("Is the ball made of rubber?", "no"),
        ("Is the blue cube left of the ball?", "yes"),
        ("Are there less cubes than spheres?", "no"),
        ("How many red or blue cubes are there?", "1"),
        ("There is a ball; what color is the small cube left of it?", "gray"),
    ],
)
def test_questions_as_people_type_them(model, question, answer):
    assert model.ask(ROW, question).answer == answer


def test_words_not_understood_are_named_and_lower_the_confidence(model):
    prediction = model.ask(ROW, "How many splendid cubes are there?")
    assert (prediction.answer, prediction.unknown_words) == ("2", ("splendid",))
    assert prediction.confidence <= 0.5


@pytest.mark.parametrize(
    "question",
    [
        "Which is nearest?",
        "What color is the large cube near the cylinder?",
        "How many things are not red?",
        "Are there 3 cubes?",
        "How many things aren't cubes?",
        "Is there a pink sphere?",
        "How many non-cubes are there?",
    ],
)
def test_what_no_program_can_say_is_flagged(model, question):
    prediction = model.ask(ROW, question)
    assert prediction.warning and prediction.confidence <= 0.5


@pytest.mark.parametrize(("question", "count"), [("What color is the cube?", 2), ("What is it?", 4)])
def test_an_ambiguous_reference_gets_a_reason_and_no_other_questions_answer(model, question, count):
    prediction = model.ask(ROW, question)
    assert prediction.answer is None and f"{count} objects" in prediction.error


def test_one_bad_question_does_not_stop_the_others(model):
    examples = [
        mgn.Example(" ", ROW),
        mgn.Example("Is there a ball?"),
        mgn.Example("Is there a ball?", scene_of()),
    ]
    assert [(p.answer, bool(p.error)) for p in model.predict(examples)] == [
        (None, True),
        (None, True),
        ("no", False),
    ]
    assert model.predict([]) == []


def test_a_scene_outside_the_world_fails_alone(model):
    scenes = scene_of("small pink metal cube"), ROW, replace(ROW, relationships={})
    pink, sound, unrelated = model.predict(
        [mgn.Example("Is there a cube left of the ball?", s) for s in scenes]
    )
    assert (pink.answer, sound.answer, unrelated.answer) == (None, "yes", None)
    assert "'pink'" in pink.error and "'left'" in unrelated.error


def test_a_word_of_the_scene_is_never_mended_as_a_typo():
    model = mgn.load(FORMAT_2 / "scene-graphs")
    scenes = (mgn.Scene((mgn.SceneObject({"name": name}),)) for name in ("cat", "colr"))
    mended, kept = model.predict([mgn.Example("Is there a colr?", scene) for scene in scenes])
    assert (mended.corrections, kept.corrections) == ((("colr", "color"),), ())


def test_new_words_leave_nothing_behind_in_spacy(model):
    strings = model.text_parser.nlp.vocab.strings
    model.ask(ROW, "Is there a cube?")
    before = len(strings)
    model.predict([mgn.Example(f"Is there a cube x{number}?", ROW) for number in range(20)])
    assert len(strings) == before


def shuffled(scene, rng):
    order = rng.sample(range(len(scene.objects)), len(scene.objects))
    relationships = {
        name: [sorted(map(order.index, related[old])) for old in order]
        for name, related in scene.relationships.items()
    }
    return replace(scene, objects=tuple(scene.objects[old] for old in order), relationships=relationships)


def test_answers_depend_on_neither_batch_nor_padding_nor_the_order_of_objects(model):
    scenes, rng = make_scenes(12), random.Random(0)
    examples = [mgn.Example(q.question, scenes[q.image_index]) for q in make_questions(scenes, 4)]
    # On the wrong scene most programs fail, which brings in the beam.
    examples += [replace(example, scene=scenes[0]) for example in examples[-8:]]
    examples.append(mgn.Example("What color is the large cube near the cylinder?", ROW))
    together = model.predict(examples)
    alone = [model.predict([example])[0] for example in examples]
    reordered = model.predict([replace(example, scene=shuffled(example.scene, rng)) for example in examples])
    for other in (alone, reordered):
        assert [(p.answer, p.program) for p in other] == [(p.answer, p.program) for p in together]
        assert [p.confidence for p in other] == pytest.approx([p.confidence for p in together], abs=1e-3)


def test_a_batch_may_narrow_under_beams_that_were_given_up(model, data):
    """Such beams may point at padding. It takes many failing questions of unlike length to meet one."""
    scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
    regular = mgn.read_questions(data / "clevr/val_regenerated.json.gz")
    examples = [mgn.Example(q.question, scenes.for_question(regular[-1])) for q in regular[:300]]
    typed = mgn.read_questions(data / "clevr/humans_val.json")
    examples += [mgn.Example(q.question, scenes.for_question(q)) for q in typed]
    together = model.predict(examples)
    assert [p.program for p in model.predict(examples[::9])] == [p.program for p in together[::9]]


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda data: data[:1000], "weights.safetensors: damaged"),
        ("config.json", lambda data: data[:100], "config.json: .*train the model again"),
        (
            "config.json",
            lambda data: json.dumps(json.loads(data) | {"format_version": 99}).encode(),
            "upgrade mgn",
        ),
    ],
)
def test_a_damaged_folder_says_what_to_do(tmp_path, file, damage, message):
    folder = shutil.copytree(find_model("clevr"), tmp_path / "model")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(mgn.InputError, match=message):
        mgn.load(folder)


def test_official_questions(model, data):
    scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
    assert (
        mgn.evaluate(model, mgn.read_questions(data / "clevr/val_official.json"), scenes).accuracy.value
        >= 0.995
    )


def test_a_beam_that_runs_too_long_hides_no_other(model):
    assert model.ask(mgn.make_scenes(1)[0], "Are there more small blocks or balls?").program is not None
