"""The options that name questions and what they are about, shared by ``predict``, ``eval`` and ``data``."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mgn.cli import options
from mgn.io.output import is_stdout

if TYPE_CHECKING:
    from mgn.datasets.records import Question
    from mgn.datasets.region_store import RegionStore
    from mgn.datasets.scenes import Scenes
    from mgn.io.output import PathLike
    from mgn.perception.image_parser import SceneParser
    from programs.world import World

vocabulary = click.option(
    "--vocabulary", type=options.PATH, help="The vocabulary of an h5 file.  [default: the one beside it]"
)
annotations = click.option(
    "--annotations", type=options.PATH, help="VQAv2's answers.  [default: the file beside its questions]"
)
parser = click.option(
    "--parser", type=options.MODEL, help="The image parser's folder or name.  [default: the shipped one]"
)
_OPTIONS = [
    click.option(
        "--questions", type=options.PATH, help="JSON, JSON Lines, CSV, TSV or h5; GQA's and VQAv2's too."
    ),
    click.option("--scenes", type=options.PATH, help="The questions' scenes."),
    click.option("--images", type=options.PATH, help="The folder of the questions' images."),
    click.option("--regions", type=options.PATH, help="The images' regions, from `mgn data regions`."),
    click.option(
        "--data", type=options.PATH, help="A dataset's folder, in which to find questions, scenes and images."
    ),
    click.option("--split", help="Which split of --data.  [default: val]"),
    click.option("--pixels", is_flag=True, help="Use the split's images even if it has scenes."),
    vocabulary,
    annotations,
]


@dataclass(frozen=True)
class Files:
    """The input files that the question options name."""

    questions: Path | None
    scenes: Path | None
    images: Path | None
    vocabulary: Path | None
    regions: Path | None = None
    annotations: Path | None = None

    @property
    def paths(self) -> "list[PathLike | None]":
        """The input paths, which an output must not overwrite."""
        from mgn.datasets.clevr.scenes import scene_files
        from mgn.datasets.questions import question_files

        scenes = scene_files(self.scenes) if self.scenes else []
        return [
            *question_files(self.require_questions(), self.vocabulary, self.annotations),
            *scenes,
            self.images,
        ]

    def require_questions(self) -> Path:
        if self.questions is None:
            raise click.UsageError("give --questions, or --data")
        return self.questions

    def require_scenes_or_images(self) -> None:
        if not (self.scenes or self.images or self.regions):
            raise click.UsageError("give --scenes or --images, or for DEAL --regions")

    def read(self, worlds: "Sequence[World]") -> "tuple[Iterator[Question], Scenes | None, World]":
        """Return the questions, their scenes, and the one of ``worlds`` that the scenes belong to."""
        from mgn.datasets.clevr.scenes import read_scenes
        from mgn.datasets.questions import iter_questions
        from mgn.datasets.records import unused_fields
        from mgn.evaluation.answering import worlds_for

        scenes = read_scenes(self.scenes, worlds) if self.scenes else None
        worlds = worlds_for(scenes, worlds)
        questions = iter_questions(self.require_questions(), worlds, self.vocabulary, self.annotations)
        first = list(islice(questions, 1))
        print_unused(self.require_questions(), unused_fields(first))
        return chain(first, questions), scenes, worlds[0]

    def read_regions(self) -> "RegionStore | None":
        from mgn.datasets.region_store import RegionStore

        return RegionStore(self.regions) if self.regions else None

    def scene_parser(self, parser: str | None, device: str) -> "SceneParser | None":
        """Open the image parser, or return None to let the model choose the one that suits it."""
        if self.images:
            from mgn.perception.scene_parser import open_parser

            return open_parser(parser, device) if parser else None
        if parser:
            raise click.UsageError("--parser needs --images or --pixels")
        return None


def files(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one argument, ``files``."""

    @functools.wraps(command)
    def with_files(data: Path | None, split: str | None, pixels: bool, **given: Any) -> None:
        questions, scenes, images, words = map(given.pop, ("questions", "scenes", "images", "vocabulary"))
        regions, answers = given.pop("regions"), given.pop("annotations")
        if regions and (images or pixels):
            raise click.UsageError("--regions takes the place of --images and --pixels")
        if data:
            from mgn.datasets.clevr.release import find_split

            found = find_split(data, split or "val")
            questions = questions or found.questions
            scenes = scenes or (found.scenes if found.scenes.exists() else None)
            if not images and (pixels or (not (scenes or regions) and found.images.is_dir())):
                images = found.images
        elif split or pixels:
            raise click.UsageError(f"{'--split' if split else '--pixels'} needs --data")
        if questions and not (scenes or images or regions):
            from mgn.datasets.questions import holds_its_scenes

            scenes = questions if holds_its_scenes(questions) else None
        command(files=Files(questions, scenes, images, words, regions, answers), **given)

    for option in reversed(_OPTIONS):
        option(with_files)
    return with_files


def print_unused(source: Path, columns: Sequence[str]) -> None:
    from mgn.io.tables import not_used

    if columns:
        click.echo(f"{source}: read as questions{not_used(columns)}", err=True)


def print_written(count: int, unanswered: int, out: Path, as_json: bool, warned: int = 0) -> None:
    """Print a summary of a prediction file that was written."""
    if as_json:
        options.print_json({"questions": count, "unanswered": unanswered, "warned": warned, "out": out})
    else:
        doubts = f", {warned:,} with a warning" if warned else ""
        said = f"{count:,} questions, {unanswered:,} without an answer{doubts}; wrote {out}"
        click.echo(said, err=is_stdout(out))
