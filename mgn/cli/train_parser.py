"""``mgn train parser``"""

from pathlib import Path
from typing import Any

import click

from mgn.cli import options


@click.command("parser")
@click.option("--out", type=options.PATH, required=True, help="The model's folder. A run there is resumed.")
@click.option(
    "--preset",
    type=click.Choice(["compact", "paper"]),
    default="compact",
    help="paper finds objects with Mask R-CNN, and needs torchvision.",
)
@click.option(
    "--count", type=click.IntRange(2), default=5300, help="How many pictures; 0.46 MB of disk each."
)
@click.option("--palette", type=click.Choice(["all", "A", "B"]), default="all", help="The renders' colours.")
@click.option("--images", type=options.PATH, help="Train on this folder of CLEVR's images, not on renders.")
@click.option("--scenes", type=options.PATH, help="The scenes of those images.")
@click.option("--start", help="Begin with the weights of this parser: a folder, or a shipped one's name.")
@click.option("--finder-steps", type=click.IntRange(0), help="[default: the preset's]")
@click.option("--describer-steps", type=click.IntRange(0), help="[default: the preset's]")
@click.option("--workers", type=click.IntRange(1), help="Threads that render.  [default: one a core]")
@options.seed
@options.device
@options.as_json
def command(out: Path, as_json: bool, **settings: Any) -> None:
    """Train an image parser, on renders or on your CLEVR download."""
    if (settings["images"] is None) != (settings["scenes"] is None):
        raise click.UsageError("--images and --scenes go together")
    if settings["images"] and settings["palette"] != "all":
        raise click.UsageError("--palette is for renders, and cannot go with --images")
    from mgn.training.image.recipe import train_parser

    figures = train_parser(out, **settings)
    if as_json:
        options.print_json(figures)
    else:
        click.echo(f"Wrote {out}: object F1 {figures['describer']['score']:.2%} on its validation pictures.")
