"""The jobs behind the buttons of the scene tab. The user's text is escaped in all HTML that they return."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from PIL import Image

import mgn
from executor.closing import belongs_to, closed_scene, world_of
from executor.debug.deciding import Decision
from executor.scene import Scene
from mgn.captions.checker import judges_captions
from mgn.captions.retrieval import search
from mgn.datasets.clevr.scenes import read_scenes
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import GQA
from mgn.experiments.demo import GRAPH, GRAPH_QUESTIONS, PICTURE, QUESTIONS
from mgn.io.image_names import index_of, index_or_name
from mgn.io.images import read_image
from mgn.io.model_folder import SHIPPED, find_model
from mgn.perception.any_picture import AnyPictureParser
from mgn.perception.example import Example
from mgn.perception.sources import is_image
from mgn.reasoners.asking import Asking, examples_of
from mgn.reasoners.interface import worlds_of
from mgn.reasoners.loading import DEFAULT_MODEL, load
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reports.explain import Explanation, explain_caption, explain_example, explain_program, preview
from mgn.reports.functions import list_functions
from mgn.reports.hits import scene_title
from mgn.reports.pages import fill, framed
from mgn.reports.scene_picture import draw_scene
from parsers.text.lexicon import check_question
from programs.errors import InputError

_SHIPPED = (DEFAULT_MODEL, GQA, "clevr", "clevr-exact", "deal", "deal-gqa")
_GENERATED_SCENES, _HITS = 100, 12

Report = Callable[[float, str], object]  # receives the finished share of a job and its current stage


class Subject(NamedTuple):
    """The file, scene and model that the user is working with.

    Args:
        scene: its number, its name or its `scene_title`, if the file holds scenes. The default is the first.
        question: the last question asked. A photograph's labels depend on its wording.
    """

    source: Path
    model: str = DEFAULT_MODEL
    scene: str = ""
    question: str = ""


class Sample(NamedTuple):
    """A built-in example file, with a question to ask about it."""

    source: Path
    question: str


class Jobs:
    """Runs the scene tab's jobs and caches models and scenes.

    ``models`` are offered in addition to the shipped ones. The page cannot load any other model.
    """

    def __init__(self, models: Sequence[str], device: str, folder: Path) -> None:
        self.models = {name: SHIPPED / name for name in _SHIPPED}
        self.models |= {name: find_model(name) for name in models}
        self._own_models, self._device = models, device
        self._load = lru_cache(8)(lambda name: load(self.models[name], device))
        self._read = lru_cache(2)(lambda source, model: read_scenes(source, worlds_of(self._load(model))))
        self._look = lru_cache(8)(self._parse_picture)  # a photograph takes seconds
        for name in models:
            self._load(name)
        generated = folder / "generated_scenes.json"
        mgn.write_scenes(generated, mgn.make_scenes(_GENERATED_SCENES))
        self.samples = {
            "A picture of shapes": Sample(PICTURE, QUESTIONS[0]),
            "A living room's graph": Sample(GRAPH, GRAPH_QUESTIONS[0]),
            f"{_GENERATED_SCENES} scenes to search": Sample(generated, "What color is the leftmost thing?"),
        }

    def subject_for(self, source: Path) -> Subject:
        """Choose the first of the user's models that suits an upload, or else the default model."""
        is_sample = any(source == sample.source for sample in self.samples.values())
        for name in () if is_sample else self._own_models:
            with suppress(InputError):
                if self._suits(name, source):
                    return Subject(source, name)
        return Subject(source)

    def _suits(self, name: str, source: Path) -> bool:
        """Whether one of the model's worlds admits the source's first scene that has objects.

        An open world admits any scene, but it does not know CLEVR's words, so it is not chosen for CLEVR's.
        """
        worlds = worlds_of(self._load(name))
        if is_image(source):
            (scene,) = AnyPictureParser(device=self._device).renders([read_image(source)])
            if scene is None:  # a photograph
                return any(world.open for world in worlds)
        else:
            scenes = list(self._read(source, name).values())
            scene = next((one for one in scenes if one.objects), scenes[0])
        is_clevr = belongs_to(scene, mgn.CLEVR)
        return any(belongs_to(scene, world) and not (world.open and is_clevr) for world in worlds)

    def scenes(self, subject: Subject) -> Scenes | None:
        """The scenes of a scene file, or None for a picture."""
        return None if is_image(subject.source) else self._read(subject.source, subject.model)

    def show(self, subject: Subject) -> str:
        """Render the scene or picture. A picture is not parsed yet, since that may need a large download."""
        titles = {sample.source: title for title, sample in self.samples.items()}
        title, scenes = titles.get(subject.source, subject.source.name), self.scenes(subject)
        if scenes is None:
            return framed(preview(title, read_image(subject.source)), "Scene")
        scene = _chosen(scenes, subject)
        if len(scenes) > 1:
            title += f", scene {scene_title(_key(scenes, subject), scene)}"
        world = world_of(scene, worlds_of(self._load(subject.model)))
        return framed(preview(title, closed_scene(scene, world)), "Scene")

    def functions(self, subject: Subject, scene: Scene | None = None) -> str:
        """The list of functions, with examples for the subject's scene, if that is known."""
        if scene is None and (scenes := self.scenes(subject)):
            scene = _chosen(scenes, subject)
        if scene is None:
            return str(fill("functions.html", topics=list_functions(Scene(()), mgn.CLEVR)))
        world = world_of(scene, worlds_of(self._load(subject.model)))
        return str(fill("functions.html", topics=list_functions(scene, world)))

    def ask(self, subject: Subject, question: str, report: Report) -> Explanation:
        check_question(question)
        model, example, image = self._open(subject, report)
        report(0.7, "Answering")
        return explain_example(model, replace(example, question=question), image)

    def check(self, subject: Subject, caption: str, report: Report) -> Explanation:
        check_question(caption)
        model = self._caption_model(subject)
        _, example, image = self._open(subject, report)
        report(0.7, "Checking the caption")
        return explain_caption(model, replace(example, question=caption), image)

    def run(self, subject: Subject, program: str, report: Report) -> Explanation:
        if not program.strip():
            raise InputError("type a program, or choose an example from the list of functions")
        model, example, image = self._open(subject, report)
        return explain_program(model, replace(example, question=subject.question), image, program)

    def search(self, subject: Subject, text: str, report: Report) -> str:
        report(0, f"Reading {subject.source.name}")
        scenes = self.scenes(subject)
        if scenes is None:
            raise InputError(f"{subject.source.name} is one picture; to search, upload a file of scenes")
        report(0.3, f"Searching {len(scenes):,} scenes")
        hits = search(text, scenes, _HITS, model=self._caption_model(subject), device=self._device)
        pictures = [draw_scene(hit.scene, decision=Decision(hit.objects)) for hit in hits]
        titles = [scene_title(hit.key, hit.scene) for hit in hits]
        return str(fill("hits.html", hits=hits, titles=titles, pictures=pictures, searched=len(scenes)))

    def _caption_model(self, subject: Subject) -> MGN:
        model = self._load(subject.model)
        if not (isinstance(model, MGN) and judges_captions(model.config)):
            raise InputError(f"the model {subject.model} does not read captions; choose {DEFAULT_MODEL}")
        return model

    def _open(self, subject: Subject, report: Report) -> tuple[Asking, Example, Image.Image | None]:
        report(0, "Loading the model")
        model = self._load(subject.model)
        if scenes := self.scenes(subject):
            return model, Example("", _chosen(scenes, subject)), None
        download = "" if subject.source == PICTURE else " (the first photograph downloads 2.2 GB of models)"
        report(0.3, f"Finding the objects{download}")
        return model, self._look(subject.source, subject.model), read_image(subject.source)

    def _parse_picture(self, source: Path, model: str) -> Example:
        return examples_of(self._load(model), source, ["What?"], device=self._device)[0]


def _chosen(scenes: Scenes, subject: Subject) -> Scene:
    key = _key(scenes, subject)
    # The list shows each number with its name, so `choose` need not warn that they differ.
    return scenes[key] if key in scenes else scenes.choose(key)


def _key(scenes: Scenes, subject: Subject) -> int | str:
    """Return the index or name of the subject's scene. An entry of the list, "2 (hall)", gives its index."""
    index = index_of(subject.scene.partition(" (")[0])
    if index is not None and index in scenes and subject.scene == scene_title(index, scenes[index]):
        return index
    return index_or_name(subject.scene) if subject.scene.strip() else next(iter(scenes))
