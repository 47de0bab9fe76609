"""``mgn train everyday``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.command("everyday")
@click.option("--humans", type=options.PATH, help="The training file of CLEVR-Humans.")
@click.option("--questions", type=options.PATH, help="CLEVR's training questions, with programs.")
@click.option("--scenes", type=options.PATH, help="CLEVR's training scenes.")
@training_options.out
@training_options.settings
@training_options.show_settings
@training_options.trains
def command(
    humans: Path | None,
    questions: Path | None,
    scenes: Path | None,
    out: Path | None,
    show_settings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train the MGN that reads what people type, and their captions."""
    if show_settings:
        from mgn.training.everyday.presets import everyday_recipe

        training_options.print_settings(everyday_recipe(given["settings"]), as_json)
        return
    if not (humans and questions and scenes and out):
        raise click.UsageError("give --humans, --questions, --scenes and --out")
    asked = mgn.read_questions(humans), mgn.read_questions(questions)
    model = mgn.train_everyday(
        *asked, mgn.read_scenes(scenes), out, command=training_options.command_line(), **given
    )
    if as_json:
        options.print_json({"model": out, "validation": model.config.provenance[-1]["validation"]})
    else:
        click.echo(f"Wrote {out}.")
