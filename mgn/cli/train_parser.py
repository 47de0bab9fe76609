"""``mgn train parser``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.command("parser")
@click.option("--palette", type=click.Choice(["all", "A", "B"]), default="all", help="The renders' colours.")
@click.option("--images", type=options.PATH, help="Train on this folder of CLEVR's images, not on renders.")
@click.option("--scenes", type=options.PATH, help="The scenes of those images.")
@click.option("--workers", type=click.IntRange(1), help="Threads that render.  [default: one a core]")
@training_options.out
@training_options.init
@click.option("--preset", default="default", help="default, or paper: Mask R-CNN, which needs torchvision.")
@training_options.settings
@training_options.show_settings
@training_options.trains
def command(out: Path | None, show_settings: bool, as_json: bool, **given: Any) -> None:
    """Train an image parser, on renders or on your CLEVR download."""
    if show_settings:
        from mgn.training.engine.settings import changed
        from mgn.training.image.presets import PRESETS

        training_options.print_settings(changed(PRESETS, given["preset"], given["settings"]), as_json)
        return
    if out is None:
        raise click.UsageError("give --out")
    if (given["images"] is None) != (given["scenes"] is None):
        raise click.UsageError("--images and --scenes go together")
    if given["images"] and given["palette"] != "all":
        raise click.UsageError("--palette is for renders, and cannot go with --images")

    figures = mgn.train_parser(out, command=training_options.command_line(), **given)
    if as_json:
        options.print_json(figures)
    else:
        click.echo(f"Wrote {out}: object F1 {figures['describer']['score']:.2%} on its validation pictures.")
