"""``mgn ask``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, question_options


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question")
@options.image_index
@options.model
@question_options.parser
@options.device
@options.as_json
def command(
    source: Path,
    question: str,
    image_index: int | None,
    model: str | None,
    parser: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Answer a question about an image or a scene file."""
    from mgn.reports.answer import answer_json, format_answer
    from parsers.lexicon import check_question

    check_question(question)
    source.stat()  # a mistyped name should not wait for the model to load
    reasoner = mgn.load(model, device)
    scene = mgn.load_scene(source, image_index, reasoner.world, parser, device)
    prediction = reasoner.ask(scene, question)
    if as_json:
        options.print_json(answer_json(prediction))
    else:
        click.echo(format_answer(prediction, scene))
