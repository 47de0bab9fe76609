import json
import random
from itertools import groupby
from pathlib import Path

import pytest

import mgn
from mgn.evaluation import answering, scene_batches
from mgn.evaluation.predicted_file import PredictedFile, predict_file
from tests.evaluation.oracle import KnownParser, Oracle

SCENES = mgn.make_scenes(4)
QUESTIONS = mgn.make_questions(SCENES, 10)


class Model(Oracle):
    def __init__(self, weights="a", batches=None):
        super().__init__(QUESTIONS)
        self.weights, self.limit = weights, batches

    def predict(self, examples):
        if len(self.batches) == self.limit:
            raise KeyboardInterrupt
        return super().predict(examples)

    def save(self, folder):
        if self.weights:
            Path(folder, "weights").write_text(self.weights)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(answering, "CHUNK", 8)
    mgn.write_questions("q.jsonl", QUESTIONS)
    mgn.write_scenes("s.json", SCENES.values())
    return lambda model, out="p.jsonl", **more: predict_file(model, "q.jsonl", out, scenes="s.json", **more)


def stop(run, model, *arguments, **more):
    with pytest.raises(KeyboardInterrupt):
        run(model, *arguments, **more)


@pytest.mark.parametrize("out", ["p.jsonl", "p.txt", "p.jsonl.gz"])
def test_a_stopped_run_ends_as_an_unbroken_one(run, out):
    stop(run, Model(batches=2), out)
    assert not Path(out).exists()
    model = Model()
    assert run(model, out) == PredictedFile(40, 0, 16)
    assert sum(model.batches) == 24
    resumed = Path(out).read_bytes()
    assert run(Model(), out).resumed == 0
    assert Path(out).read_bytes() == resumed
    assert {path.name for path in Path().iterdir()} == {"q.jsonl", "s.json", out}


@pytest.mark.parametrize(("before", "after"), [("a", "b"), (None, None)])
def test_another_or_an_unknown_model_starts_anew(run, before, after):
    stop(run, Model(before, batches=2))
    assert run(Model(after)).resumed == 0


def test_changed_scenes_start_anew(run):
    stop(run, Model(batches=2))
    mgn.write_scenes("s.json", SCENES.values(), {"note": "mended"})
    assert run(Model()).resumed == 0


def test_changed_questions_are_answered_from_the_first_change(run):
    stop(run, Model(batches=2))
    changed = QUESTIONS[:5] + QUESTIONS[6:]
    mgn.write_questions("q.jsonl", changed)
    assert run(Model()).resumed == 5
    written = map(json.loads, Path("p.jsonl").read_text().splitlines())
    assert [(line["question_index"], line["answer"]) for line in written] == [
        (question.question_index, question.answer) for question in changed
    ]


def test_a_changed_image_or_parser_is_noticed(run):
    Path("images").mkdir()
    for scene in SCENES.values():
        Path("images", scene.image_filename).touch()
    parser = KnownParser(SCENES.values())
    parser.stamp, pixels = "one", {"images": "images", "parser": parser}
    stop(run, Model(batches=3), **pixels)
    Path("images", SCENES[1].image_filename).write_text("new")
    assert run(Model(), **pixels).resumed == 10
    stop(run, Model(batches=3), **pixels)
    parser.stamp = "two"
    assert run(Model(), **pixels).resumed == 0


def test_a_mistaken_call_keeps_the_stopped_runs_work(run):
    stop(run, Model(batches=2))
    with pytest.raises(FileNotFoundError):
        predict_file(Model(), "typo.jsonl", "p.jsonl", scenes="s.json")
    assert run(Model()).resumed == 16


@pytest.mark.parametrize("window", [20, 100])
def test_a_shuffled_file_is_answered_by_scene_and_resumed_and_written_in_order(run, monkeypatch, window):
    class Watched(Model):
        def predict(self, examples):
            predictions = super().predict(examples)
            seen.extend(example.scene.image_index for example in examples)
            return predictions

    monkeypatch.setattr(scene_batches, "_WINDOW", window)
    seen, shuffled = [], random.Random(0).sample(QUESTIONS, len(QUESTIONS))
    mgn.write_questions("q.jsonl", shuffled)
    run(Watched())
    assert len(seen) == 40 and len(list(groupby(seen))) <= (8 if window == 20 else 4)
    whole = Path("p.jsonl").read_text()
    assert [(line["question_index"], line["answer"]) for line in map(json.loads, whole.splitlines())] == [
        (question.question_index, question.answer) for question in shuffled
    ]
    stop(run, Model(batches=3))
    assert run(Model()).resumed > 0 and Path("p.jsonl").read_text() == whole


def test_batches_shrink_towards_the_end(run, monkeypatch):
    monkeypatch.setattr(scene_batches, "_SMALLEST", 2)
    run(model := Model())
    assert model.batches == sorted(model.batches, reverse=True) and model.batches[0] > 2 >= model.batches[-1]


def test_regrouping_stops_once_the_scenes_are_shared_enough_so_a_stop_loses_little(run, monkeypatch):
    monkeypatch.setattr(scene_batches, "_SHARED_ENOUGH", 2)
    mgn.write_questions("q.jsonl", random.Random(0).sample(QUESTIONS, len(QUESTIONS)))
    stop(run, Model(batches=2))
    assert run(Model()).resumed == 2 * answering.CHUNK
