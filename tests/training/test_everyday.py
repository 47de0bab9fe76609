import gzip
import random
from dataclasses import replace

import pytest

import mgn
from mgn.training.everyday import labels, wording
from mgn.training.everyday.grammar import Paraphraser
from programs.shorthand import expand

SCENES = mgn.make_scenes(30)
BRIEFLY = {"paraphrases": 300, "recombined": 20, "matcher.steps": 2, "programs.steps": 3, "answers.steps": 2}
PARTS = {"relation", "hand", "superlative", "place", "region", "from", "bound", "or_more", "compared"}


def test_every_paraphrase_gives_a_well_typed_program():
    paraphraser = Paraphraser(random.Random(0))
    for heading in paraphraser.rules.keys() - PARTS - {"commonest", "comparative"}:
        for rule in paraphraser.rules[heading]:
            wording, program = paraphraser.apply(rule)
            assert expand(program, mgn.CLEVR, {}).program and not set("{}()|$") & set(wording), rule


def test_the_shorthand_puts_in_what_the_types_need():
    assert str(
        expand("color(nearest(red(cube), the(intersect(blue, left(sphere)))))", mgn.CLEVR, {}).program
    ) == (
        "query_color(nearest(filter_color[red](filter_shape[cube](scene)), "
        "just(unique(filter_color[blue](relate[left](unique(filter_shape[sphere](scene))))))))"
    )
    with pytest.raises(mgn.ProgramError, match="count gives the type integer, but set is needed"):
        expand("exist(count)", mgn.CLEVR, {})


def test_the_labels_hold_no_question_and_none_is_held_out():
    rows = [line.split("\t") for line in gzip.decompress(labels.LABELS.read_bytes()).decode().splitlines()]
    assert len(rows) > 17_000
    for image, digest, fit, tokens in rows:
        assert labels.part_of(mgn.Question("", image_index=int(image[-10:-4]))) == "training"
        assert len(digest) == 8 and fit in ("exact", "near", "none")
        assert set(tokens.split()) <= mgn.CLEVR.catalogue.ids.keys()


def test_the_labels_give_peoples_answers(data):
    scenes = mgn.read_scenes(data / "clevr/CLEVR_train_scenes.json")
    questions = [
        one for one in mgn.read_questions(data / "clevr/humans_train.json.gz") if one.image_index in scenes
    ]
    found = [
        (one, label) for one, label in zip(questions, labels.find_labels(questions), strict=True) if label
    ]
    right = [mgn.execute(label.program, scenes[one.image_index]).answer == one.answer for one, label in found]
    assert len(right) > 200 and sum(right) > 0.85 * len(right)


def test_a_word_matters_by_the_company_that_it_keeps():
    def sentences(text, traits, exact=True, times=10):
        return [wording.Sentence((*text.split(), str(n)), frozenset(traits), exact) for n in range(times)]

    corpus = [
        *sentences("is it red", ["among"], times=60),
        *sentences("is it not red", ["among", "not"]),
        *sentences("is it shadowed", ["among"], exact=False),
    ]
    assert wording.functions_of_words(corpus) == {"not": ("not",), "shadowed": ()}
    assert wording.cues_of_operations(corpus) == {"not": ("not",)}


def test_the_command_trains_a_model_that_can_be_tuned(cli, tmp_path, monkeypatch):
    questions = mgn.make_questions(SCENES)
    humans = [replace(one, program=None) for one in questions[::10]]
    rows = [(*labels.key_of(one), "exact", " ".join(one.program.to_tokens())) for one in questions[::10]]
    for name, content in ("humans.json", humans), ("questions.json", questions):
        mgn.write_questions(tmp_path / name, content)
    mgn.write_scenes(tmp_path / "scenes.json", SCENES.values())
    monkeypatch.chdir(tmp_path)
    call = ["train", "everyday", "--humans", "humans.json", "--questions", "questions.json"]
    call += ["--scenes", "scenes.json", "--out", "model", *(f"--set={k}={v}" for k, v in BRIEFLY.items())]
    assert "give the training file of CLEVR-Humans" in cli(*call).stderr

    monkeypatch.setattr(labels, "LABELS", tmp_path / "labels.tsv")
    labels.LABELS.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    assert cli(*call).exit_code == 0
    model = mgn.load("model")
    assert not model.zero_shot and model.config.provenance[0]["validation"].keys() >= {"programs", "answers"}
    assert model.config.wording.weights["bias"] > 0 and "dog" in model.config.wording.foreign


def test_tuning_teaches_a_new_word(tmp_path):
    program = mgn.parse_program("count(filter[cube](scene))")
    questions = [mgn.Question("headcount cubes", index, index, program=program) for index in SCENES]
    assert mgn.load().ask(SCENES[0], "headcount cubes").unknown_words == ("headcount",)
    steps = {"programs.steps": 10, "answers.steps": 0, "grounding.steps": 0}
    mgn.train(questions, SCENES, tmp_path, init="everyday", settings=steps, progress=False)
    prediction = mgn.load(tmp_path).ask(SCENES[0], "headcount cubes")
    assert (prediction.program, prediction.unknown_words) == (program, ())
