"""Training the photograph parser from start to end."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from executor.scene import Scene
from mgn.datasets.gqa.programs import has_gqa_functions
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.answering import chunks
from mgn.io.image_names import image_key
from mgn.io.images import read_image
from mgn.io.model_folder import write_model
from mgn.io.output import PathLike
from mgn.perception.image_parser import PHOTO_PARSER
from mgn.perception.photographs.appearance import POSITIONS
from mgn.perception.photographs.detector import OpenDetector, thumbnail_of
from mgn.perception.photographs.network import PhotoConfig, PhotoNetwork, PhotoSettings
from mgn.perception.photographs.parser import PhotoParser
from mgn.perception.photographs.scenes import PhotoScene
from mgn.perception.photographs.vocabulary import embed_words
from mgn.reasoners.mgn.reasoner import MGN
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import fit, open_run
from mgn.training.engine.progress import progress_bar
from mgn.training.engine.provenance import content_digest, describe_with, refuse_tests, training_record
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.settings import changed
from mgn.training.photographs.calibration import calibrate
from mgn.training.photographs.cooccurrence import Cooccurrence, edges_of, facts_of_program, facts_of_scene
from mgn.training.photographs.presence import presence_questions
from mgn.training.photographs.priors import GraphTensorizer, GraphTensors, PriorLikelihood
from mgn.training.photographs.trust import AnswerLikelihood, PhotoQuestion, asked_of
from programs.errors import InputError
from programs.world import World

_LEAST_COUNT = 6
_PICTURED = 4  # how much more often a graph is shown if its photograph is at hand
_OWN = 2  # how much more often a real question is used than a generated one, whose answer may be wrong
_AT_ONCE = 32
_HELD_GRAPHS = 20  # one in so many is held out, up to _MOST_HELD
_MOST_HELD = 200


@dataclass(frozen=True)
class PhotoRecipe:
    """The settings for training a photograph parser."""

    model: PhotoSettings = field(default_factory=lambda: PhotoSettings(folds=4))
    priors: Schedule = Schedule(
        2500, batch_size=16, learning_rate=4e-3, weight_decay=0.05, validate_every=500
    )
    trust: Schedule = Schedule(500, batch_size=64, learning_rate=5e-3, weight_decay=0.3, validate_every=500)


def photo_recipe(
    settings: Mapping[str, object] | None = None, defaults: Defaults | None = None
) -> PhotoRecipe:
    return changed(
        (defaults or Defaults()).presets("photos", {"default": PhotoRecipe()}), "default", settings
    )


def train_photo_parser(
    questions: Sequence[Question],
    images: PathLike,
    graphs: Scenes,
    out: PathLike,
    *,
    more_questions: Sequence[Question] = (),
    leave_out: Sequence[Question] = (),
    model: PathLike = "gqa",
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> PhotoConfig:
    """Train a photograph parser into the folder ``out``. A call with the same arguments resumes the run.

    Args:
        questions: with programs and answers, about photographs in ``images``. Each photograph is held
            out of one network's training, to choose its checkpoint and to calibrate the confidence.
        graphs: scene graphs with boxes. Those whose photograph is in ``images`` also teach colours.
        more_questions: questions with programs, about any photographs. They show which words people use, and
            which they use together.
        leave_out: the questions of a test set, whose photographs are excluded from training.
        model: the MGN that will answer the questions. It is not changed.
    """
    defaults = Defaults(out)
    recipe, folder, reasoner = photo_recipe(settings, defaults), ImageFolder(images), MGN.load(model, device)
    if recipe.model.recogniser:
        raise InputError("a parser with a recogniser can be loaded, but no longer trained")
    refuse_tests([*questions, *more_questions])
    if not has_gqa_functions(reasoner.world) or reasoner.network.matcher is None:
        raise InputError(f"{model}: answers about a closed world; give a model for real scene graphs")
    banned = {image_key(one.image_filename or "") for one in leave_out}
    questions, more_questions = (
        [one for one in own if one.program and image_key(one.image_filename or "?") not in banned]
        for own in (questions, more_questions)
    )
    questions = [one for one in questions if one.answer]
    scenes = [scene for scene in graphs.values() if image_key(scene.image_filename or "?") not in banned]
    by_picture: dict[Path, list[Question]] = defaultdict(list)
    for question in questions:
        by_picture[folder.for_question(question)].append(question)
    if len(by_picture) < 2:
        raise InputError("training needs questions with programs and answers about at least two photographs")
    folds = min(max(recipe.model.folds, 2), len(by_picture))  # each needs some photographs held out
    config = _config(
        replace(recipe.model, folds=folds), reasoner.world, scenes, [*questions, *more_questions]
    )

    data = {
        "training": describe_with(questions, folder),
        "more questions": len(more_questions),
        "graphs": content_digest(scenes),
        "photographs": len(by_picture),
    }
    with open_run(
        out,
        (recipe, data, reasoner.config.provenance),
        seed,
        device,
        progress,
        devices=devices,
        precision=precision,
    ) as run:
        run.record(defaults)
        torch.manual_seed(seed)
        parser = PhotoParser(device=device)
        parser.network = network = PhotoNetwork(config)
        _embed_words(network, parser.detector)
        programs = [one.program for one in (*questions, *more_questions) if one.program]
        said = Counter(step.value for program in programs for step in program.steps)
        network.asked.copy_(torch.tensor([said[word] for word in network.words]))
        facts = chain(*map(facts_of_scene, scenes), *map(facts_of_program, programs))
        priors = PriorLikelihood(network, Cooccurrence(network, facts), *_graphs(network, scenes, folder))
        figures = {"priors": fit(priors, recipe.priors, run, "priors")}

        network.cpu().eval()
        _measure_usual(parser, list(by_picture), run.progress)
        given, made = _asked(reasoner, parser, by_picture, run.progress)
        objectives, results = [], []
        for fold in range(folds):
            held = list(by_picture)[fold::folds]
            training = [
                one for path in by_picture if path not in held for one in given[path] * _OWN + made[path]
            ]
            validation = [one for path in held for one in given[path]]
            objectives.append(AnswerLikelihood(network, fold, reasoner.network.matcher, training, validation))
            results.append(fit(objectives[-1], recipe.trust, run, f"trust-{fold + 1}"))
        figures["trust"] = {name: fmean(own[name] for own in results) for name in results[0]}

        calibration = calibrate(objectives)
        record = training_record(command, seed, data, recipe, figures)
        config = replace(config, training=record, calibration=calibration)
        run.processes.once(write_model, out, PHOTO_PARSER, config, network)
    return config


def _scene(parser: PhotoParser, path: Path) -> PhotoScene:
    return parser.scene_of(read_image(path, parser.clear))


def _measure_usual(parser: PhotoParser, paths: Sequence[Path], progress: bool) -> None:
    """Set `PhotoNetwork.usual` to the mean, over the photographs, of each word's best detector logit."""
    total = torch.zeros_like(parser.network.usual)
    for path in progress_bar(paths, "photographs", progress):
        sighting = _scene(parser, path).sighting
        assert sighting is not None
        total += sighting.logits.amax(0)
    parser.network.usual.copy_(total / len(paths))


def _asked(
    reasoner: MGN, parser: PhotoParser, by_picture: Mapping[Path, list[Question]], progress: bool
) -> tuple[dict[Path, list[PhotoQuestion]], dict[Path, list[PhotoQuestion]]]:
    """Prepare each photograph's real questions, and generated ones on whether something is present.

    This also sets `PhotoNetwork.mentioned`. A photograph's own words are left out of that count while its
    features are computed, since the count will not include a new photograph's words either.
    """
    network, given, made = parser.network, {}, {}
    more = dict(zip(by_picture, presence_questions(list(by_picture.values()), reasoner.world), strict=True))
    mentioned = {path: _mentioned(questions, network.words) for path, questions in by_picture.items()}
    total = torch.stack(list(mentioned.values())).sum(0)
    for path in progress_bar(by_picture, "questions", progress):
        network.mentioned.copy_(total - mentioned[path])
        scene = _scene(parser, path)
        given[path], made[path] = (
            [one for part in chunks(questions, _AT_ONCE) for one in asked_of(reasoner, scene, part)]
            for questions in (by_picture[path], more[path])
        )
    network.mentioned.copy_(total)
    return given, made


def _mentioned(questions: Sequence[Question], words: Sequence[str]) -> Tensor:
    """Return [words, 2]: whether any of the questions has each word, and whether any has it as answer."""
    said = {step.value for one in questions if one.program for step in one.program.steps}
    answers = {one.answer for one in questions}
    return torch.tensor([(word in said, word in answers) for word in words]).float()


def _embed_words(network: PhotoNetwork, detector: OpenDetector) -> None:
    names, attributes = list(network.config.names), list(network.config.attributes)
    texts = torch.cat([embed_words(detector, names, True), embed_words(detector, attributes, False)])
    network.texts.copy_((127 * texts / texts.abs().amax(1, keepdim=True)).round())


def _config(
    settings: PhotoSettings, world: World, scenes: Sequence[Scene], questions: Sequence[Question]
) -> PhotoConfig:
    def counted(seen: Iterable[str], asked: Iterable[str]) -> dict[str, int]:
        seen, asked = Counter(seen), Counter(asked)
        counts = sorted((seen + asked).items())
        return {word: count for word, count in counts if count >= _LEAST_COUNT or asked[word] > 1}

    objects = [item for scene in scenes for item in scene.objects if item.box]
    if not (any(item.holding for item in objects) and any(map(edges_of, scenes))):
        raise InputError("the graphs need objects with names, boxes, attributes and relations")
    steps = [step for one in questions if one.program for step in one.program.steps]
    filters = [step for step in steps if step.operation == "filter"]
    names = counted(
        (item.attributes["name"] for item in objects if "name" in item.attributes),
        (step.value for step in filters if step.attribute == "name" and step.value not in world.classes),
    )
    attributes = counted(
        (label.value for item in objects for label in item.holding if not label.attribute),
        (step.value for step in filters if not step.attribute and step.value not in POSITIONS),
    )
    relations = counted(
        (word for scene in scenes for _, word, _ in edges_of(scene)),
        (step.value for step in steps if step.operation in ("subjects", "objects")),
    )
    if not (names and attributes and relations):
        raise InputError("too few names, attributes or relations recur in the graphs and questions")
    return PhotoConfig(settings, names, attributes, relations)


def _graphs(
    network: PhotoNetwork, scenes: Sequence[Scene], folder: ImageFolder
) -> tuple[list[GraphTensors], list[GraphTensors]]:
    as_graph, graphs = GraphTensorizer(network), []
    for scene in scenes:
        size = thumbnail = None
        with suppress(InputError):
            picture = read_image(folder.for_question(Question("", image_filename=scene.image_filename)))
            size, thumbnail = picture.size, thumbnail_of(picture)
        if graph := as_graph(scene, size, thumbnail):
            graphs.append(graph)
    if len(graphs) < 2:
        raise InputError("training needs at least two graphs, each with two objects that have boxes")
    graphs = random.Random(0).sample(graphs, len(graphs))
    count = min(max(len(graphs) // _HELD_GRAPHS, 1), _MOST_HELD)
    training, held = graphs[count:], graphs[:count]
    return [*training, *[graph for graph in training if graph.colours is not None] * (_PICTURED - 1)], held
