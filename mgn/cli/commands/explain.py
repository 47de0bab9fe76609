"""``mgn explain``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, question_options


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question")
@click.option("--out", type=options.PATH, required=True, help="The HTML page to write.")
@options.image_index
@options.model
@question_options.parser
@options.device
@options.as_json
def command(
    source: Path,
    question: str,
    out: Path,
    image_index: int | None,
    model: str | None,
    parser: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Show every stage of an answer, on one page."""
    from mgn.reports.answer import answer_json, format_answer
    from mgn.reports.explain import explain

    source.stat()  # a mistyped name should not wait for the model to load
    explanation = explain(source, question, mgn.load(model, device), image_index, parser, device)
    explanation.save(out, [source])
    prediction = explanation.prediction
    if as_json:
        options.print_json(answer_json(prediction) | {"out": out})
    else:
        click.echo(f"{format_answer(prediction, explanation.scene)}\nWrote {out}")
