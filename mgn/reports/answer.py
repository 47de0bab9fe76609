"""One answer, for people and as JSON."""

from dataclasses import asdict

from executor.scene import Scene
from mgn.reasoners.interface import Prediction


def format_answer(prediction: Prediction, scene: Scene | None) -> str:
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
    if prediction.program:
        lines.append(("program", str(prediction.program)))
    for index, reference in enumerate(prediction.references):
        objects = ", ".join(map(scene.describe if scene else "#{}".format, reference.objects)) or "nothing"
        lines.append(("" if index else "objects", f"{reference.text!r}: {objects}"))
    return "\n".join(f"{label:<9}{text}" for label, text in lines)


def answer_json(prediction: Prediction) -> dict[str, object]:
    return asdict(prediction) | {"program": prediction.program and str(prediction.program)}
