"""``mgn ask``"""

import atexit
import gc
from pathlib import Path

import click

import mgn
from mgn.cli import options, source_options
from mgn.cli.source_options import Sources


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question")
@options.model
@source_options.sources
@options.as_json
def command(source: Path, question: str, model: str | None, sources: Sources, as_json: bool) -> None:
    """Answer a question about an image or a scene file."""
    from mgn.formats.decoding import without_collection
    from mgn.reasoners.asking import example_of
    from mgn.reports.answer import answer_json, format_answer
    from parsers.lexicon import check_question

    # A slip should not wait for the model to load.
    check_question(question)
    source.stat()
    # Collecting among all that torch and spaCy import, as they load and again at exit, takes a second.
    atexit.register(gc.freeze)
    with without_collection():
        reasoner = mgn.load(model, sources.device)
        example = example_of(reasoner, source, question, sources.image_index, sources.parser, sources.device)
        (prediction,) = reasoner.predict([example])
    if as_json:
        options.print_json(answer_json(prediction))
    else:
        click.echo(format_answer(prediction, example.scene))
