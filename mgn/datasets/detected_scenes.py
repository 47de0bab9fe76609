"""Read the scene graphs and probabilities that Scene-Graph-Benchmark (Tang et al., 2020) predicts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import msgspec

from executor.scene import Label, Scene, SceneEdge, SceneObject, check_size
from mgn.datasets.boxes import Box, halves
from mgn.datasets.open_scenes import split_sides
from mgn.io.decoding import decode_by_id, decode_json, decode_record, open_text
from programs.errors import InputError

INFO = "custom_data_info.json"
_START = re.compile(r'\s*\{\s*"\d+"\s*:\s*\{\s*"(bbox|rel_)\w*"\s*:\s*\[')
_LEAST_LIKELY = 0.05  # the minimum probability for keeping a predicate other than a pair's best

_Index = Annotated[int, msgspec.Meta(ge=0)]


class _Info(msgspec.Struct):
    idx_to_files: list[str]
    ind_to_classes: list[str]
    ind_to_predicates: list[str]  # the first stands for no relation


class _Image(msgspec.Struct):
    bbox: list[Box]
    bbox_labels: list[_Index]
    bbox_scores: list[float]
    rel_pairs: list[tuple[_Index, _Index]]
    rel_labels: list[_Index]
    rel_scores: list[float]
    rel_all_scores: list[list[float]] = []


def holds_detections(head: str) -> bool:
    return bool(_START.match(head))


def detected_scenes(text: TextIO, path: Path) -> Iterator[Scene]:
    if not (beside := path.with_name(INFO)).is_file():
        raise InputError(f"holds Scene-Graph-Benchmark's predictions, whose labels need {INFO} beside it")
    with open_text(beside) as words:
        info = decode_json(words.read(), _Info)
    for key, raw in decode_by_id(text.read(), "images").items():
        image = decode_record(raw, _Image, f"image {key[:60]}")
        try:
            yield _scene(image, info, int(key))
        except InputError as error:
            raise InputError(f"image {key[:60]}: {error}") from None
        except (IndexError, ValueError):
            raise InputError(f"image {key[:60]}: its lists do not match each other or {INFO}") from None


def _scene(image: _Image, info: _Info, index: int) -> Scene:
    check_size(len(image.bbox))
    found = zip(image.bbox, image.bbox_labels, image.bbox_scores, halves(image.bbox, None), strict=True)
    objects = tuple(
        SceneObject(
            box=box, confidence=score, labels=(Label(info.ind_to_classes[name], score, "name"), *sides)
        )
        for box, name, score, sides in found
    )
    edges = []
    pairs = zip(image.rel_pairs, image.rel_labels, image.rel_scores, strict=True)
    for place, ((subject, reference), best, score) in enumerate(pairs):
        scores = enumerate(image.rel_all_scores[place] if image.rel_all_scores else ())
        likely = {word: share for word, share in scores if share >= _LEAST_LIKELY} | {best: score}
        edges += [
            SceneEdge(subject, info.ind_to_predicates[word], reference, p)
            for word, p in likely.items()
            if word
        ]
    relationships, others = split_sides(edges, len(objects))
    return Scene(objects, relationships, index, info.idx_to_files[index], parsed=True, edges=others)
