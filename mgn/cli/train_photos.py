"""``mgn train photos``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.command("photos")
@click.option("--questions", type=options.PATH, help="GQA's questions, with programs and answers.")
@click.option(
    "--more-questions",
    type=options.PATH,
    multiple=True,
    help="Programs about any photographs; may be repeated.",
)
@click.option("--images", type=options.PATH, help="The folder of their photographs.")
@click.option("--scenes", type=options.PATH, help="Scene graphs with boxes, of any photographs.")
@click.option(
    "--leave-out", type=options.PATH, help="Test questions whose photographs are excluded from training."
)
@click.option(
    "--model", type=options.MODEL, default="gqa", show_default=True, help="The MGN that will use the parser."
)
@training_options.out
@training_options.settings
@training_options.show_settings
@training_options.trains
def command(
    questions: Path | None,
    more_questions: tuple[Path, ...],
    images: Path | None,
    scenes: Path | None,
    leave_out: Path | None,
    out: Path | None,
    show_settings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train the parser that turns photographs into scenes."""
    if show_settings:
        from mgn.training.photographs.recipe import photo_recipe

        training_options.print_settings(photo_recipe(given["settings"]), as_json)
        return
    if not (questions and images and scenes and out):
        raise click.UsageError("give --questions, --images, --scenes and --out")
    world = mgn.load(given["model"]).world
    config = mgn.train_photo_parser(
        mgn.read_questions(questions, world),
        images,
        mgn.read_scenes(scenes, world),
        out,
        more_questions=[one for path in more_questions for one in mgn.read_questions(path, world)],
        leave_out=mgn.read_questions(leave_out) if leave_out else (),
        command=training_options.command_line(),
        **given,
    )
    figures = config.training["validation"]
    if as_json:
        options.print_json({"model": out, "validation": figures})
    else:
        click.echo(f"Wrote {out}: {figures['trust']['accuracy']:.1%} of its validation questions are right.")
