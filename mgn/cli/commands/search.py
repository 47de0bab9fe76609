"""``mgn search``"""

from pathlib import Path

import click

from mgn.cli import options, question_options, worker_options
from mgn.cli.paths import check_source

_LARGE = 2**25  # bytes; a file of this size may hold about ten thousand scenes


@click.command()
@click.argument("text")
@click.argument("scenes", type=options.PATH)
@click.option("--top", type=click.IntRange(1), default=10, help="How many scenes to list.")
@options.model
@question_options.parser
@worker_options.sharing
@options.device
@options.as_json
def command(
    text: str,
    scenes: Path,
    top: int,
    model: str | None,
    parser: str | None,
    workers: int | None,
    scheduler: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Find the scenes that fit a text best, in a scene file or a folder of pictures or of JSON scenes."""
    from parsers.text.lexicon import check_question

    # A typing mistake should be reported before the model loads.
    check_question(text)
    check_source(scenes, text)
    looks_long = worker_options.unpacked_size([scenes]) >= _LARGE
    with worker_options.model_and_workers(model, device, workers, scheduler, looks_long) as (reasoner, count):
        from mgn.captions.retrieval import search
        from mgn.reports.hits import format_hits, hits_json

        hits = search(
            text, scenes, top, model=reasoner, parser=parser, device=device, progress=True, workers=count
        )
    if as_json:
        options.print_json(hits_json(hits))
    else:
        click.echo(format_hits(hits))
