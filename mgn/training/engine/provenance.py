"""What a model's folder records of its training, and what no training may use or change."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from mgn.datasets.records import Question
from programs.errors import InputError


def training_record(
    command: str | None, seed: int, data: object, recipe: object, validation: Mapping[str, object]
) -> dict[str, Any]:
    fields = {"command": command, "seed": seed, "data": msgspec.to_builtins(data)}
    return fields | {"recipe": msgspec.to_builtins(recipe), "validation": validation}


class Digests(dict[str, object]):
    """What tells one set of data from another. Add to these, but change none: stopped runs hold them."""


def describe(questions: Sequence[Question]) -> Digests:
    digest = hashlib.sha256()
    for question in questions:
        digest.update(
            repr((question.question, question.image_index, question.answer, question.program)).encode()
        )
    return Digests(
        questions=len(questions),
        programs=sum(question.program is not None for question in questions),
        generated=sum(question.generated for question in questions),
        sha256=digest.hexdigest(),
    )


def refuse_tests(questions: Iterable[Question]) -> None:
    for question in questions:
        if question.test_only:
            raise InputError(f"{question.label} is from a generalisation test, on which no model may train")


def refuse_model_settings(settings: Mapping[str, object] | None) -> None:
    """For a model that is tuned."""
    if any(name.startswith("model.") for name in settings or ()):
        raise InputError("a model that is tuned keeps its own settings; change only those of the training")
