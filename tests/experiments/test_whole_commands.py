"""The benchmarks that time whole commands: their measurements, their inputs and their rows."""

import json
import re
import sys
from pathlib import Path

import click
import pytest

import mgn
from mgn.cli.main import main
from mgn.experiments import workloads
from mgn.experiments.benchmarks import features, predict, start_up
from mgn.experiments.feature_table import FEATURES
from mgn.experiments.usage import Usage, interleaved_medians, measure_command

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_the_peak_memory_includes_child_processes():
    child = "import time; held = b'x' * 100_000_000; time.sleep(0.4)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 100 < measure_command([sys.executable, "-c", parent]).peak_mb < 200


def test_a_failed_command_is_reported_and_not_timed():
    with pytest.raises(mgn.InputError, match="failed:\nthe cause"):
        measure_command([sys.executable, "-c", "raise SystemExit('the cause')"])


def test_runs_take_turns_and_give_their_medians():
    seconds = iter([1, 10, 9, 30, 2, 20])

    def run():
        return Usage(next(seconds), 0, None)

    assert interleaved_medians([run, run], 3) == [Usage(2, 0, None), Usage(20, 0, None)]


def parse_without_running(arguments):
    """Raise click's error if the command line does not accept the arguments."""
    command, context = main, click.Context(main)
    while isinstance(command, click.Group) and not arguments[0].startswith("-"):
        command, arguments = command.get_command(context, arguments[0]), arguments[1:]
    return command.make_context("mgn", arguments, context)


@pytest.mark.parametrize(
    "name", [name for name, one in FEATURES.items() if one.command and not one.needs_data]
)
def test_each_command_accepts_its_arguments(name, tmp_path):
    feature = FEATURES[name]
    inputs = features.write_inputs(feature, feature.sizes[0], tmp_path, None)
    given = parse_without_running(features.command_arguments(feature.command, inputs, tmp_path)).params
    assert any(str(tmp_path) in str(value) for value in given.values())


@pytest.mark.parametrize("write", [workloads.graph_questions, workloads.clevr_questions])
def test_questions_are_distinct_and_have_answers_and_scenes(write, tmp_path):
    inputs = write(tmp_path, 40)
    questions, scenes = mgn.read_questions(inputs["questions"]), mgn.read_scenes(inputs["scenes"])
    assert len({question.question for question in questions}) == len(questions) == 40
    assert all(one.answer and not one.program and scenes.for_question(one).objects for one in questions)


def test_predict_runs_and_scores_the_other_version(tmp_path):
    """The other version here answers yes to everything."""
    package = tmp_path / "other/mgn"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "__main__.py").write_text(
        "import sys; open(sys.argv[-1], 'w').write('{\"answer\": \"yes\"}\\n' * 40)"
    )
    inputs = workloads.graph_questions(tmp_path, 40)
    answers = [one["answer"] for one in json.loads(Path(inputs["questions"]).read_text()).values()]
    run = predict.PredictRun(package.parent, "gqa", inputs)
    run()
    assert 0 < run.accuracy == answers.count("yes") / 40


def test_start_up_sets_each_command_beside_its_imports(monkeypatch):
    def measure(command):
        if command[1] == "-c":
            return Usage(2, 2, 100)
        if "--help" not in command:
            parse_without_running(command[3:])
        return Usage(3, 3, 400)

    monkeypatch.setattr(start_up, "measure_command", measure)
    rows = {row.name: row for row in mgn.bench(["start-up"])}
    assert rows["mgn ask, a scene file"].baseline == "import torch"
    assert rows["mgn align, four edges"].baseline == "import numba, networkx, scipy.sparse"
    assert {(row.time_ratio, row.memory_ratio) for row in rows.values()} == {(1.5, 4)}


def test_every_record_has_a_target():
    inputs = {"gqa_synonyms.json", "typed_questions.json"}
    records = {path.name for path in BENCHMARKS.iterdir() if path.suffix in (".json", ".jsonl", ".txt")}
    named = set(re.findall(r"[\w.]+", (BENCHMARKS / "Makefile").read_text()))
    assert records - named == inputs
