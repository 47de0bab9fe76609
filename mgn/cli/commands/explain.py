"""``mgn explain``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, source_options
from mgn.cli.paths import check_source
from mgn.cli.source_options import Sources


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question")
@click.option("--out", type=options.PATH, required=True, help="The HTML page to write.")
@options.model
@source_options.sources
@options.as_json
def command(
    source: Path, question: str, out: Path, model: str | None, sources: Sources, as_json: bool
) -> None:
    """Show every stage of an answer, on one page."""
    check_source(source, question)
    from mgn.reports.answer import answer_json, format_answer
    from mgn.reports.explain import explain

    reasoner = mgn.load(model, sources.device)
    explanation = explain(source, question, reasoner, sources.image_index, sources.parser, sources.device)
    explanation.save(out, [source])
    prediction, scene, objects = explanation.prediction, explanation.scene, explanation.objects
    if as_json:
        options.print_json(answer_json(prediction, scene) | {"deciding_objects": objects, "out": out})
    else:
        click.echo(f"{format_answer(prediction, scene, objects)}\nWrote {out}")
