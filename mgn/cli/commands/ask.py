"""``mgn ask``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, source_options
from mgn.cli.paths import check_source
from mgn.cli.source_options import Sources


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question", nargs=-1, required=True)
@options.model
@source_options.sources
@options.as_json
def command(
    source: Path, question: tuple[str, ...], model: str | None, sources: Sources, as_json: bool
) -> None:
    """Answer one or more questions about an image or a scene file. Put each in quotes."""
    from mgn.reasoners.asking import examples_of
    from mgn.reports.answer import answers_json, format_answers
    from parsers.text.lexicon import check_question

    # A typing mistake should be reported before the model loads.
    if len(question) > 1 and any(len(text.split()) == 1 for text in question):
        raise click.UsageError("put each question in quotes")
    for text in question:
        check_question(text)
    check_source(source, question[-1])
    reasoner = mgn.load(model, sources.device)
    examples = examples_of(reasoner, source, question, sources.image_index, sources.parser, sources.device)
    predictions = reasoner.predict(examples)
    if as_json:
        options.print_json(answers_json(question, predictions, examples[0].scene))
    else:
        click.echo(format_answers(question, predictions, examples[0].scene))
