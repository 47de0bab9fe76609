"""``mgn parse``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, parse_images, parse_text


class _ImagesByDefault(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_source = args[0] not in self.commands and Path(args[0]).exists()
        return super().resolve_command(ctx, ["images", *args] if is_source else args)


@click.group(cls=_ImagesByDefault)
def command() -> None:
    """Parse text into graphs, and images into scenes."""


@command.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The file to give to `mgn train --parsed`.")
@options.world
def questions(files: tuple[Path, ...], out: Path, world: Path | None) -> None:
    """Parse question files ahead of training, for a machine without spaCy."""
    from mgn.datasets.parsed_questions import write_parsed_questions
    from mgn.datasets.questions import question_files
    from mgn.training.mgn.preparation import parse_questions

    known = mgn.read_world(world)
    parsed = parse_questions(
        (q for file in files for q in mgn.read_questions(file, known)), known, progress=True
    )
    write_parsed_questions(out, parsed, known, [path for file in files for path in question_files(file)])
    click.echo(f"Wrote {len(parsed):,} distinct questions to {out}.")


command.add_command(parse_images.command)
command.add_command(parse_text.command)
