"""Benchmark of ``mgn predict`` on 10,000 distinct questions, optionally against another version of mgn.

Both versions run the same command on the same files, with the same Python and libraries. The questions come
from training files or from our generators. So the accuracy shows whether the versions agree in quality, and
is no estimate of the accuracy on new questions.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import mgn
from mgn.evaluation.accuracy import Accuracy
from mgn.experiments import workloads
from mgn.experiments.timing import Timing
from mgn.experiments.usage import MGN, Usage, interleaved_medians, measure_command
from mgn.experiments.workloads import Inputs

QUESTIONS, QUICK_QUESTIONS, ROUNDS = 10_000, 100, 3
_CASES = {
    "scene graphs": (workloads.graph_questions, ["gqa"]),
    "CLEVR scenes": (workloads.clevr_questions, ["clevr", "everyday"]),
}


@dataclass
class PredictRun:
    """One version's command on one set of questions. A ``source`` of None is the running version."""

    source: Path | None
    model: str
    inputs: Inputs
    accuracy: float | None = None  # This is set by each run.

    def __call__(self) -> Usage:
        files = ["--questions", self.inputs["questions"], "--scenes", self.inputs["scenes"]]
        environment = {"PYTHONPATH": str(self.source)} if self.source else None
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "answers.jsonl")
            command = [*MGN, "predict", "--model", self.model, *files, "--out", str(out)]
            usage = measure_command(command, self.source, environment)
            answers = [json.loads(line)["answer"] for line in out.read_bytes().splitlines()]
        pairs = zip(mgn.iter_questions(self.inputs["questions"]), answers, strict=True)
        self.accuracy = Accuracy.of(bool(question.credit(answer)) for question, answer in pairs).value
        return usage


def rows(data: Path | None, quick: bool, against: Path | None = None) -> Iterator[Timing]:
    count = QUICK_QUESTIONS if quick else QUESTIONS
    sources = [None, against.resolve()] if against else [None]
    for kind, (write, models) in _CASES.items():
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as warm_up_folder:
            inputs, warm_up = write(Path(folder), count, data), write(Path(warm_up_folder), 20, None)
            for model in models:
                for source in sources:  # Each version first compiles its code and caches the result.
                    PredictRun(source, model, warm_up)()
                runs = [PredictRun(source, model, inputs) for source in sources]
                usages = interleaved_medians(runs, 1 if quick else ROUNDS)
                name = (
                    f"predict, {count:,} questions on {'' if data else 'generated '}{kind}, --model {model}"
                )
                if against:
                    row = Timing.of(name, usages[0], f"mgn in {against.resolve().name}", usages[1])
                    yield replace(row, accuracy=runs[0].accuracy, baseline_accuracy=runs[1].accuracy)
                else:
                    yield replace(Timing.of(name, usages[0]), accuracy=runs[0].accuracy)
