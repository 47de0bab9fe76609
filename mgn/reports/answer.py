"""Formatting answers as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from executor.scene import Scene
from mgn.reasoners.interface import Prediction


def format_answer(prediction: Prediction, scene: Scene | None, deciding: Sequence[int] = ()) -> str:
    """Format a prediction. ``deciding`` are the objects that decided the answer, if they are to be listed."""
    answer = f"none: {prediction.error}" if prediction.answer is None else prediction.answer
    if prediction.answer is not None and prediction.confidence is not None:
        answer += f"  (confidence {prediction.confidence:.2f})"
    lines = [("answer", answer)]
    if prediction.warning:
        lines.append(("warning", prediction.warning))
    if prediction.unknown_words:
        lines.append(("ignored", f"words not understood: {', '.join(prediction.unknown_words)}"))
    if prediction.corrections:
        lines.append(("read", ", ".join(f"{typed!r} as {read!r}" for typed, read in prediction.corrections)))
    if matches := _matches(prediction):
        lines.append(("matched", ", ".join(f"{word!r} to {label!r}" for word, label in matches.items())))
    if prediction.program:
        lines.append(("program", str(prediction.program)))
    for index, reference in enumerate(prediction.references):
        objects = ", ".join(map(scene.describe if scene else "#{}".format, reference.objects)) or "nothing"
        lines.append(("" if index else "objects", f"{reference.text!r}: {objects}"))
    if scene and deciding:
        lines.append(("decided", f"by {', '.join(map(scene.describe, deciding))}"))
    return "\n".join(f"{label:<9}{text}" for label, text in lines)


def format_answers(questions: Sequence[str], predictions: Sequence[Prediction], scene: Scene | None) -> str:
    """Format the answers. If there are several, each is printed under its question."""
    blocks = [format_answer(prediction, scene) for prediction in predictions]
    if len(blocks) == 1:
        return blocks[0]
    return "\n\n".join(f"question {text}\n{block}" for text, block in zip(questions, blocks, strict=True))


def object_ids(scene: Scene | None, objects: Sequence[int]) -> dict[str, object]:
    """Return the ``object_ids`` field that accompanies ``objects``, or nothing if the scene has no ids."""
    if scene is None or all(item.id is None for item in scene.objects):
        return {}
    return {"object_ids": [scene.objects[index].id for index in objects]}


def answer_json(prediction: Prediction, scene: Scene | None = None) -> dict[str, object]:
    fields = asdict(replace(prediction, execution=None, program=None))
    del fields["execution"]
    for reference in fields["references"]:
        reference.update(object_ids(scene, reference["objects"]))
    return fields | {
        "program": prediction.program and str(prediction.program),
        "matches": _matches(prediction),
    }


def _matches(prediction: Prediction) -> dict[str, str]:
    return getattr(prediction.execution, "matches", {})


def answers_json(questions: Sequence[str], predictions: Sequence[Prediction], scene: Scene | None) -> object:
    """Return one answer's fields or, for several answers, a list of records that include the questions."""
    records = [answer_json(prediction, scene) for prediction in predictions]
    if len(records) == 1:
        return records[0]
    return [{"question": text, **record} for text, record in zip(questions, records, strict=True)]
