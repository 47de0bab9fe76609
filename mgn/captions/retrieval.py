"""Searching a collection of scenes for those that a caption describes."""

import os
import warnings
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from executor.scene import LIKELY, Scene
from executor.soft.executor import by_size
from mgn.captions.checker import judges_captions
from mgn.captions.screening import Screening
from mgn.captions.statements import Sentence, is_statement, read_sentences, verdict_of
from mgn.captions.witnesses import with_found_names, witnesses
from mgn.datasets.clevr.scenes import scene_files
from mgn.datasets.given_scenes import ScenesLike, as_scenes, is_collection, scenes_by_key
from mgn.io.decoding import without_collection
from mgn.io.folders import files_below
from mgn.io.image_names import IMAGE_NAME
from mgn.io.output import PathLike
from mgn.io.parallel.mapping import check_workers, parallel_map
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.perception.example import not_clevr
from mgn.perception.folder_listing import listed_images
from mgn.perception.pipeline import perception_of
from mgn.perception.scene_parser import ParserLike
from mgn.perception.sources import is_image
from mgn.reasoners.interface import Reasoner
from mgn.reasoners.loading import load
from mgn.reasoners.mgn.confidence import matching_probability
from mgn.reasoners.mgn.question_graph import draft_sketch
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.search import hypothesis_of, run_hypotheses, settle
from parsers.text.lexicon import TextError, check_question
from parsers.text.words import split_words
from programs.errors import InputError

_SPARE = 30  # how many more scenes are checked in full than are asked for
_DRAFTED = "the text states nothing, so only the things that it mentions were looked for"
_BATCH_COST = 100_000  # the scenes of a batch times the square of their number of objects
MANY = 10_000  # With fewer scenes, screening ends before another process could load the model.


@dataclass(frozen=True)
class Hit:
    """A scene that `search` found.

    Args:
        key: its mapping key, its list index, its image index in a scene file, or its picture's name.
        truth: whether the text is true of the scene, as `CaptionChecker` would judge it.
        probability: the probability that the text is true of the scene, to two decimals.
        objects: the numbers of the objects that make it true.
        warning: why the probability should not be trusted.
    """

    key: Hashable
    truth: bool
    probability: float
    objects: tuple[int, ...]
    scene: Scene
    warning: str | None = None

    def __repr__(self) -> str:
        fields = f"truth={self.truth}, probability={self.probability}, objects={self.objects}"
        return f"Hit(key={self.key!r}, {fields})"


@without_collection()
def search(
    text: str,
    scenes: ScenesLike,
    top: int = 10,
    *,
    model: Reasoner | PathLike | None = None,
    parser: ParserLike = None,
    device: str = DEFAULT_DEVICE,
    progress: bool = False,
    workers: int = 1,
) -> list[Hit]:
    """Return the ``top`` scenes that fit a caption best, best first.

    The scenes that it is true of come first, followed by those that have most of its words.

    Args:
        scenes: a scene file, a folder of pictures or of JSON scenes, or a list or mapping of scenes.
        model: a loaded model, or its folder or name. Load it once for several searches.
        workers: how many processes share the screening of 10,000 or more scenes. Under
            ``joblib.parallel_config(backend="dask")`` the cluster screens them instead, however few they are.
    """
    check_question(text)
    if not isinstance(top, Integral) or top < 1:
        raise InputError("top must be a whole number, and at least 1")
    check_workers(workers)
    reasoner = load(model, device) if isinstance(model, str | os.PathLike | None) else model
    if not isinstance(reasoner, MGN) or not judges_captions(reasoner.config):
        raise InputError("search needs a model that reads people's wording, such as the default")
    collection = _collection(scenes, reasoner, parser, device, progress)
    by_world: dict[int, dict[Hashable, PreparedScene]] = defaultdict(dict)
    for key, scene in collection.items():
        prepared = reasoner.prepare(scene, text)
        by_world[id(prepared.world)][key] = prepared
    with torch.inference_mode():
        ranked = [
            hit for own in by_world.values() for hit in _search(reasoner, text, own, top, workers, progress)
        ]
    ranked.sort(key=lambda pair: (pair[0].truth, pair[0].probability, pair[1]), reverse=True)
    return [hit for hit, _ in ranked[:top]]


def _collection(
    scenes: ScenesLike, model: MGN, parser: ParserLike, device: str, progress: bool
) -> Mapping[Hashable, Scene]:
    if isinstance(scenes, str | os.PathLike) and _holds_pictures(Path(scenes)):
        return _pictures(Path(scenes), model, parser, device, progress)
    if is_collection(scenes):
        return scenes_by_key(scenes, model.worlds)
    return dict(as_scenes(scenes, model.worlds).items())


def _holds_pictures(source: Path) -> bool:
    """Return whether ``source`` is a picture, or any folder other than one of scene files alone."""
    if not source.is_dir():
        return is_image(source)
    return not scene_files(source) or any(IMAGE_NAME.fullmatch(path.name) for path in files_below(source))


def _pictures(
    source: Path, model: MGN, parser: ParserLike, device: str, progress: bool
) -> dict[Hashable, Scene]:
    """A picture that cannot be read is left out, with a warning."""
    failures: list[str] = []
    folder, names = listed_images(source, failures)
    reader = perception_of(model, model.worlds, parser, device).parser
    seen = reader.see_all(folder / name for name in names)
    bar = tqdm(seen, "pictures", len(names), leave=False, disable=not progress or None)
    scenes: dict[Hashable, Scene] = {name: scene for name, scene in zip(names, bar, strict=True) if scene}
    failures += [reader.failures[folder / name] for name in names if name not in scenes]
    if not scenes:
        raise InputError(failures[0])
    for failure in failures:
        warnings.warn(f"left out: {failure}", stacklevel=4)
    return scenes


def _search(
    model: MGN,
    text: str,
    collection: Mapping[Hashable, PreparedScene],
    top: int,
    workers: int,
    progress: bool,
) -> list[tuple[Hit, float]]:
    """Search the scenes of one world. Returns each hit with its screening score."""
    keys, scenes = list(collection), list(collection.values())
    sentences = _read(model, text, scenes)
    scores = _screen(model, sentences, scenes, workers, progress)
    ranked = np.argsort(-scores, kind="stable").tolist()
    # A photograph's plain graph is too incomplete for screening, so it is always checked in full.
    best = ranked[: top + _SPARE] + [row for row in ranked[top + _SPARE :] if scenes[row].promptable]
    chosen = [scenes[row] for row in best]
    each = zip(*(_run(model, sentence, chosen) for sentence in sentences), strict=True)
    return [
        (_hit(model, keys[row], own, scenes[row]), scores[row]) for row, own in zip(best, each, strict=True)
    ]


def _screen(
    model: MGN, sentences: Sequence[Sentence], scenes: Sequence[PreparedScene], workers: int, progress: bool
) -> np.ndarray:
    """Return a quick estimate, [scenes], of how well each scene fits the sentences."""
    programs = [sentence.best.ran for sentence in sentences]
    screening = Screening(programs, scenes[0].translator, model.network.matcher)
    batches = by_size(dict(enumerate(one.scene for one in scenes)), _BATCH_COST)
    tasks = ([scenes[row].scene for row in rows] for rows in batches)
    if any(one.promptable for one in scenes):  # A photograph's scene holds the large models that read it.
        results = (screening(task) for task in tasks)
    else:
        results = parallel_map(screening, tasks, workers, len(scenes) >= MANY)
    scores = np.zeros(len(scenes))
    bar = tqdm(total=len(scenes), unit="scene", leave=False, delay=0.5, disable=not progress or None)
    with bar, closing(results):
        for rows, found in zip(batches, results, strict=True):
            scores[rows] = found
            bar.update(len(rows))
    return scores


def _read(model: MGN, text: str, scenes: Sequence[PreparedScene]) -> list[Sentence]:
    """Write each sentence's program, using the scene that has most of the text's names.

    If the generator writes no statement, the program looks for the mentions as the linker relates them.
    """
    words = {word.text for word in split_words(text, {})}

    def overlap(one: PreparedScene) -> int:
        return len(
            words.intersection(word for item in one.scene.objects for word in item.attributes.values())
        )

    scene, sentences = max(scenes, key=overlap), []
    for parsed, best in read_sentences(model, text, scene):
        if not is_statement(best.program) and best.written and any(one.values for one in parsed.phrases):
            draft = draft_sketch(parsed.phrases, model.network.world)
            best = hypothesis_of(model.network, draft, 0.0, parsed.phrases, scene)
        if not is_statement(best.program):
            raise TextError(
                f"cannot search for {parsed.text!r}: {best.fault or 'it names nothing to look for'}"
            )
        sentences.append(Sentence(parsed, best.not_run()))
    return sentences


def _run(model: MGN, sentence: Sentence, scenes: Sequence[PreparedScene]) -> list[Sentence]:
    ran = run_hypotheses(model.network, [sentence.best] * len(scenes), scenes)
    settled = settle(model.network, ran, [sentence.text] * len(scenes), scenes, as_captions=True)
    return [sentence._replace(best=best) for best in settled]


def _hit(model: MGN, key: Hashable, sentences: Sequence[Sentence], scene: PreparedScene) -> Hit:
    if fault := next((best.fault for _, best in sentences if best.undecided or not best.execution), None):
        return Hit(key, False, 0.0, (), scene.scene, fault)
    verdict, matcher = verdict_of(model, sentences, scene), model.network.matcher
    objects: set[int] = set()
    shown = scene.scene
    for _, best in sentences:
        if matcher and verdict.truth and (execution := best.deciding):
            objects |= witnesses(matcher, execution, scene)
            shown = with_found_names(shown, execution, objects)
    is_drafted = not all(best.probability for _, best in sentences)
    warning = not_clevr(scene.scene) or (_DRAFTED if is_drafted else verdict.warning)
    # Uncertainty about the program must not raise the probability that a scene fits.
    denials = [run for _, best in sentences if (run := best.deciding) and best.answer != "yes"]
    chances = (1 - matching_probability(run) if run.answer == "no" else 0.0 for run in denials)
    probability = verdict.probability if verdict.truth else min(verdict.probability, *chances, LIKELY)
    return Hit(key, verdict.truth, round(probability, 2), tuple(sorted(objects)), shown, warning)
