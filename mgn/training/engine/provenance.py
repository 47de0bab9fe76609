"""The provenance that a model records of its training, and checks on what training may use or change."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from executor.scene import Scene
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.region_store import RegionStore
from mgn.datasets.regions import Regions
from mgn.datasets.scenes import Scenes
from mgn.io.encoding import json_line
from mgn.io.stamps import file_stamp
from programs.errors import InputError

# Interrupted runs store digests of exactly these fields, so do not add new fields of `SceneObject`.
_OBJECT_FIELDS = "attributes", "position", "pixel_coords", "rotation", "box", "confidence", "labels"


def training_record(
    command: str | None, seed: int, data: object, recipe: object, validation: Mapping[str, object]
) -> dict[str, Any]:
    fields = {"command": command, "seed": seed, "data": msgspec.to_builtins(data)}
    return fields | {"recipe": msgspec.to_builtins(recipe), "validation": validation}


class Digests(dict[str, object]):
    """Digests that identify a data set. Interrupted runs store them, so add new ones but change none."""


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


def content_digest(pictures: Iterable[Scene | Regions | Path]) -> str:
    """Hash the scenes, regions or image files, so that a run does not resume after they have changed."""
    digest = hashlib.sha256()
    for picture in pictures:
        if isinstance(picture, Scene):
            objects = [{name: getattr(item, name) for name in _OBJECT_FIELDS} for item in picture.objects]
            digest.update(json_line([objects, picture.relationships, picture.edges]))
        elif isinstance(picture, Regions):
            digest.update(picture.features.tobytes() + picture.positions.tobytes())
        else:
            digest.update(file_stamp(picture).encode())
    return digest.hexdigest()


def describe_with(questions: Sequence[Question], source: Scenes | RegionStore | ImageFolder) -> Digests:
    """Return digests of the questions and their pictures. A missing picture is skipped, not an error."""

    def pictures() -> Iterator[Scene | Regions | Path]:
        for question in {(q.split, q.image_index, q.image_filename): q for q in questions}.values():
            with suppress(InputError):
                yield source.for_question(question)

    return Digests(describe(questions), pictures=content_digest(pictures()))


def refuse_tests(questions: Iterable[Question]) -> None:
    for question in questions:
        if question.test_only:
            raise InputError(f"{question.label} is from a generalisation test, on which no model may train")


def refuse_model_settings(settings: Mapping[str, object] | None) -> None:
    """Raise `InputError` if ``settings`` would change the model's own settings during fine-tuning."""
    if any(name.startswith("model.") for name in settings or ()):
        raise InputError("a model that is tuned keeps its own settings; change only those of the training")
