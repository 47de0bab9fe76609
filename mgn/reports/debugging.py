"""The debugger's output: program traces with their scenes, and gold programs beside a model's."""

import json
from dataclasses import dataclass

from executor.debug.comparison import Comparison, compare
from executor.debug.consistency import consistent
from executor.debug.deciding import decision_of
from executor.debug.pairing import pair_objects
from executor.interpreter import Execution, run
from executor.notebook import html_paragraph
from executor.scene import Scene
from executor.values import describe_set
from mgn.datasets.questions import iter_questions
from mgn.datasets.records import Question
from mgn.io.output import PathLike
from mgn.perception.example import Example
from mgn.reasoners.interface import Prediction, Reasoner
from mgn.reports.table import format_table
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World


def with_scenes(shown: Execution | Comparison) -> str:
    """Format a trace or a comparison, below a list of the objects that its numbers refer to."""
    if isinstance(shown, Execution):
        return f"{shown.scene.listing()}\n\n{shown}"
    first, second = (execution.scene for execution in shown.runs)
    objects = first.listing() if first is second else _paired_objects(first, second, shown.names)
    return f"{objects}\n\n{shown}"


def traced(execution: Execution) -> str:
    """Format a trace as `with_scenes` does, followed by the objects that decided the answer."""
    objects = decision_of(execution).all_objects if execution.answer is not None else ()
    return with_scenes(execution) + f"\nDecided by {describe_set(objects, execution.scene)}" * bool(objects)


def execution_json(execution: Execution) -> dict[str, object]:
    """Return a run's fields, with the objects that decided its answer."""
    return execution.to_json() | {"deciding_objects": decision_of(execution).all_objects}


def _paired_objects(first: Scene, second: Scene, names: tuple[str, str]) -> str:
    partners = pair_objects(first, second)
    rows = []
    for index, item in enumerate(first.objects):
        if index in partners:
            other = second.objects[partners[index]]
            differing = [
                name for name, value in item.attributes.items() if other.attributes.get(name) != value
            ]
            differing += ["labels"] * (set(item.labels or ()) != set(other.labels or ()))
            rows.append((first.describe(index), second.describe(partners[index]), ", ".join(differing)))
        else:
            rows.append((first.describe(index), "", "missing"))
    extra = sorted(set(range(len(second.objects))) - set(partners.values()))
    return format_table((*names, "difference"), [*rows, *(("", second.describe(i), "extra") for i in extra)])


def compare_scenes(execution: Execution, other: Scene) -> Comparison:
    """Compare a run with a run of the same program on another scene."""
    kinds = ["parsed" if scene.parsed else "gold" for scene in (execution.scene, other)]
    names = (kinds[0], kinds[1]) if kinds[0] != kinds[1] else ("first", "second")
    return compare(execution, run(execution.program, other), names)


@dataclass(frozen=True)
class Review:
    """The result of `review` for one question. ``runs`` is None if there was no gold or predicted program."""

    question: Question
    prediction: Prediction | None
    runs: Execution | Comparison | None

    def to_json(self) -> dict[str, object]:
        return {
            "question_index": self.question.question_index,
            "question": self.question.question,
            "gold_answer": self.question.answer,
            "model_answer": self.prediction and self.prediction.answer,
            "model_error": self.prediction and self.prediction.error,
            **(self.runs.to_json() if self.runs else {}),
        }

    def __str__(self) -> str:
        return "\n".join(self._heading()) + (f"\n\n{with_scenes(self.runs)}" if self.runs else "")

    def _repr_html_(self) -> str:
        return "".join(map(html_paragraph, self._heading())) + (self.runs._repr_html_() if self.runs else "")

    def _heading(self) -> list[str]:
        question, prediction = self.question, self.prediction
        lines = [f"Question {question.question_index}: {_quoted(question.question)}"]
        if question.answer is not None:
            lines.append(f"Gold answer: {_quoted(question.answer)}")
        if prediction is not None:
            answer = f"none ({prediction.error})" if prediction.answer is None else _quoted(prediction.answer)
            lines.append(f"Model's answer: {answer}")
        if question.program_error:
            lines.append(f"The record's gold program cannot run: {_quoted(question.program_error)}")
        elif question.program is None:
            lines.append("The record has no gold program.")
        return lines


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # so that a file's control characters reach no terminal


def review(
    question: Question, scene: Scene, model: Reasoner | None = None, other_scene: Scene | None = None
) -> Review:
    """Compare a question's gold program with the one that ``model`` predicts, step by step.

    With ``other_scene``, compare the runs of one program on the two scenes instead.
    """
    prediction = None if model is None else model.predict([Example(question.question, scene)])[0]
    runs = [run(question.program, scene)] if question.program else []
    if prediction and prediction.program:
        runs.append(consistent(prediction.execution or run(prediction.program, scene)))
    if not runs:
        return Review(question, prediction, None)
    if other_scene is not None:
        return Review(question, prediction, compare_scenes(runs[0], other_scene))
    return Review(question, prediction, compare(runs[0], runs[1], ("gold", "model")) if runs[1:] else runs[0])


def find_questions(
    path: PathLike, index: int, world: World = CLEVR, vocabulary: PathLike | None = None
) -> list[Question]:
    """Return the questions with this ``question_index``. Files that join several sets repeat indices."""
    found, lowest, highest = [], float("inf"), float("-inf")
    for question in iter_questions(path, world, vocabulary):
        lowest, highest = min(lowest, question.question_index), max(highest, question.question_index)
        if question.question_index == index:
            found.append(question)
    if not found:
        raise InputError(
            f"{path}: no question has the index {index}; its indices run from {lowest} to {highest}"
        )
    return found
