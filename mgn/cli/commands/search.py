"""``mgn search``"""

from pathlib import Path

import click

from mgn.cli import options, question_options


@click.command()
@click.argument("text")
@click.argument("scenes", type=options.PATH)
@click.option("--top", type=click.IntRange(1), default=10, help="How many scenes to list.")
@options.model
@question_options.parser
@options.device
@options.as_json
def command(
    text: str, scenes: Path, top: int, model: str | None, parser: str | None, device: str, as_json: bool
) -> None:
    """Find the scenes that fit a text best, in a scene file or a folder of pictures."""
    from mgn.cli.start_up import load_quickly
    from mgn.reports.hits import format_hits, hits_json
    from parsers.text.lexicon import check_question

    # A slip should not wait for the model to load.
    check_question(text)
    scenes.stat()
    reasoner = load_quickly(model, device)
    from mgn.captions.retrieval import search

    hits = search(text, scenes, top, model=reasoner, parser=parser, device=device, progress=True)
    if as_json:
        options.print_json(hits_json(hits))
    else:
        click.echo(format_hits(hits))
