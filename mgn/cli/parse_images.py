"""``mgn parse images``"""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

import mgn
from mgn.cli import options, question_options


@click.command("images")
@click.argument("source", type=options.PATH, metavar="DIR")
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="The scene file: .json, or .jsonl except for GQA's format; optionally .gz.",
)
@click.option("--draw", type=options.PATH, help="Also draw what was found, into this folder.")
@click.option("--model", type=options.MODEL, help="Parse for this model, whatever the pictures look like.")
@question_options.parser
@options.device
@options.as_json
def command(
    source: Path,
    out: Path,
    draw: Path | None,
    model: str | None,
    parser: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Write the scenes of the images in and below a folder, or of one image.

    Renders are written in CLEVR's format, and photographs in GQA's.
    A file that cannot be read is reported and skipped. An interrupted run resumes.
    """
    from mgn.perception.parsed_folder import parse_images
    from mgn.perception.scene_parser import open_parser
    from mgn.reports.detections import write_drawing

    if draw and draw.resolve() == (source if source.is_dir() else source.parent).resolve():
        raise click.UsageError("--draw needs a folder other than that of the images")
    each = partial(write_drawing, folder=draw, source=source) if draw else None
    worlds = mgn.load(model).worlds if model else None
    result = parse_images(source, out, each=each, progress=True, parser=open_parser(parser, device, worlds))
    for failure in result.failures:
        click.echo(f"Left out {failure}", err=True)
    if as_json:
        options.print_json(asdict(result))
    else:
        left_out = f"; {len(result.failures):,} left out" if result.failures else ""
        images = "1 image" if result.images == 1 else f"{result.images:,} images"
        objects = "1 object" if result.objects == 1 else f"{result.objects:,} objects"
        click.echo(f"Wrote {out}: {objects} in {images}{left_out}.")
