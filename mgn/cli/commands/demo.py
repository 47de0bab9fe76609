"""``mgn demo``"""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from mgn.cli import options

if TYPE_CHECKING:
    from executor.scene import Scene
    from mgn.reasoners.interface import Prediction


@click.command()
@click.option(
    "--copy-to",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Copy the picture and the scene graph into this folder, instead of answering.",
)
@options.model
@options.device
@options.as_json
def command(copy_to: Path | None, model: str | None, device: str, as_json: bool) -> None:
    """Answer a few questions about a built-in picture, and about an everyday scene graph."""
    from mgn.experiments.demo import GRAPH, PICTURE, copy_samples, demo, demo_graph

    if copy_to is not None:
        copies = copy_samples(copy_to)
        if as_json:
            options.print_json({"files": copies})
        else:
            click.echo("\n".join(f"Wrote {path}" for path in copies))
        return
    picture, graph = demo(model, device), demo_graph(device)
    if as_json:
        options.print_json(
            {"image": PICTURE, **_fields(*picture), "graph": {"file": GRAPH, **_fields(*graph)}}
        )
        return
    _show(f"In {PICTURE}, the image parser sees:", *picture)
    _show(f"\nThe scene graph {GRAPH} has:", *graph)
    click.echo('\nTry your own: mgn ask IMAGE_OR_SCENE_FILE "QUESTION"')
    click.echo("To get a copy of these two files: mgn demo --copy-to .")


def _objects(scene: "Scene") -> list[str]:
    return [scene.describe(index) for index in range(len(scene.objects))]


def _fields(scene: "Scene", predictions: "dict[str, Prediction]") -> dict[str, object]:
    from mgn.reports.answer import answer_json

    answers = [{"question": question, **answer_json(answer)} for question, answer in predictions.items()]
    return {"objects": _objects(scene), "answers": answers}


def _show(heading: str, scene: "Scene", predictions: "dict[str, Prediction]") -> None:
    from mgn.reports.answer import format_answer

    click.echo(f"{heading}\n" + indent("\n".join(_objects(scene)), "  "))
    for question, prediction in predictions.items():
        click.echo(f"\n{question}\n{indent(format_answer(prediction, scene), '  ')}")
