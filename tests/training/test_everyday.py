import gzip
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import mgn
from mgn.training.mgn import wording
from mgn.training.mgn.corpora import humans as labels
from tests.released import FORMAT_2
from tests.training.test_grammars import graph

SCENES = mgn.make_scenes(30)
STAGES = ("tagger", "matcher", "programs", "grounding", "answers")
BRIEFLY = {
    **{f"{stage}.{name}": value for stage in STAGES for name, value in (("steps", 2), ("batch_size", 8))},
    **{f"model.{part}_width": 8 for part in ("feature", "node", "tagger")},
    **{f"model.generator.{part}_width": 8 for part in ("word", "encoder", "decoder")},
    "model.features": FORMAT_2 / "scene-graphs",
    "model.vector_width": mgn.load(FORMAT_2 / "scene-graphs").config.settings.vector_width,
    "model.beam": 2,
    "paraphrases": 100,
    "graph_paraphrases": 100,
    "recombined": 20,
    "attachments": 100,
}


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
        return [
            wording.TrainingSentence((*text.split(), str(n)), frozenset(traits), exact) for n in range(times)
        ]

    corpus = [
        *sentences("is it red", ["among"], times=60),
        *sentences("is it not red", ["among", "not"]),
        *sentences("is it shadowed", ["among"], exact=False),
    ]
    assert wording.functions_of_words(corpus) == {"not": ("not",), "shadowed": ()}
    assert wording.cues_of_operations(corpus) == {"not": ("not",)}


@pytest.fixture
def call(tmp_path, monkeypatch):
    """The command, in a folder that has its files. The labels of people's questions are in labels.tsv."""
    monkeypatch.chdir(tmp_path)
    questions = mgn.make_questions(SCENES, 4)
    rows = [(*labels.key_of(one), "exact", " ".join(one.program.to_tokens())) for one in questions[::5]]
    Path("labels.tsv").write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    mgn.write_questions("humans.json", [replace(one, program=None) for one in questions[::5]])
    mgn.write_questions("questions.json", questions)
    mgn.write_scenes("scenes.json", SCENES.values())
    files = [f"--{name}={name}.json" for name in ("humans", "questions", "scenes")]
    return ["train", "everyday", *files, "--out=model", *(f"--set={k}={v}" for k, v in BRIEFLY.items())]


def test_the_command_says_which_file_is_missing(cli, call):
    assert "give the training file of CLEVR-Humans" in cli(*call).stderr
    assert "need each other" in cli(*call, "--graphs=scenes.json").stderr


@pytest.mark.parametrize("with_graphs", [False, True])
def test_the_command_trains_a_model_for_any_scene_that_can_be_tuned(cli, call, with_graphs, monkeypatch):
    graphs = mgn.Scenes(replace(graph(random.Random(number)), image_index=number) for number in range(20))
    if with_graphs:
        mgn.write_scenes("graphs.json", graphs)
        mgn.write_questions("asked.json", mgn.make_questions(graphs, 2, mgn.read_world("gqa")))
        pairs = [
            {"imageId": key, "true": f"a {graphs[key].columns['name'][0]}", "false": "a cat"}
            for key in graphs
        ]
        Path("captions.json").write_text(json.dumps(pairs))
        call += ["--graphs=graphs.json", "--graph-questions=asked.json", "--captions=captions.json"]
    monkeypatch.setattr(labels, "LABELS", Path("labels.tsv"))
    result = cli(*call)
    assert result.exit_code == 0, result.stderr
    log = map(json.loads, Path("model/metrics.jsonl").read_text("utf-8").splitlines())
    assert tuple(dict.fromkeys(entry["stage"] for entry in log)) == STAGES

    model = mgn.load("model")
    assert not model.zero_shot and model.config.settings.fusion and model.config.calibration.weights
    assert ("riding" in model.config.relation_counts) == with_graphs
    program = mgn.parse_program("count(scene)")
    for scene in (SCENES[0], graphs[0]):
        prediction = model.ask(scene, "How many things are there?")
        assert prediction.answer or prediction.error
        assert model.run(program, scene).answer == str(len(scene.objects))

    teach_a_word("model", {"tagger.steps": 1, "programs.steps": 1}, "tuned")


def teach_a_word(model, steps, out):
    """The tuned model's prediction, in which the word is no longer unknown."""
    program = mgn.parse_program("count(filter[cube](scene))")
    questions = [mgn.Question("headcount cubes", index, index, program=program) for index in SCENES]
    assert "headcount" not in mgn.load(model).config.vocabulary
    steps = steps | {"answers.steps": 0, "grounding.steps": 0, "rehearsal": 60}
    mgn.train(questions, SCENES, out, init=model, settings=steps, progress=False)
    tuned = mgn.load(out)
    prediction = tuned.ask(SCENES[0], "headcount cubes")
    assert "headcount" in tuned.config.vocabulary and prediction.unknown_words == ()
    return prediction


def test_tuning_teaches_a_new_word(tmp_path):
    prediction = teach_a_word("everyday", {"tagger.steps": 10, "programs.steps": 10}, tmp_path)
    assert str(prediction.program) == "count(filter_shape[cube](scene))"
