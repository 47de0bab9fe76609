"""``mgn train everyday``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.command("everyday")
@click.option("--humans", type=options.PATH, help="The training file of CLEVR-Humans.")
@click.option("--questions", type=options.PATH, help="CLEVR's training questions, with programs.")
@click.option("--scenes", type=options.PATH, help="CLEVR's training scenes.")
@click.option("--graphs", type=options.PATH, help="Real scene graphs, in GQA's format.")
@click.option(
    "--graph-questions", type=options.PATH, multiple=True, help="Questions about --graphs; may be repeated."
)
@click.option("--captions", type=options.PATH, help="True and false phrases about --graphs.")
@training_options.out
@click.option("--init", type=options.MODEL, help="Train this general model further, and not a new one.")
@training_options.settings
@training_options.show_settings
@training_options.trains
def command(
    humans: Path | None,
    questions: Path | None,
    scenes: Path | None,
    graphs: Path | None,
    graph_questions: tuple[Path, ...],
    captions: Path | None,
    out: Path | None,
    show_settings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train the general MGN, which answers free-form questions about any scene."""
    if show_settings:
        from mgn.training.mgn.presets import make_recipe

        training_options.print_settings(make_recipe("everyday", given["settings"]), as_json)
        return
    if not (humans and questions and scenes and out):
        raise click.UsageError("give --humans, --questions, --scenes and --out")
    if bool(graphs) != bool(graph_questions) or (captions and not graphs):
        raise click.UsageError("--graphs and --graph-questions need each other, and --captions needs both")
    if graphs:
        world = mgn.read_world("gqa")
        about_graphs = [one for path in graph_questions for one in mgn.read_questions(path, world)]
        given["graphs"] = about_graphs, mgn.read_scenes(graphs, world)
        given["captions"] = mgn.read_caption_pairs(captions) if captions else ()
    asked = mgn.read_questions(humans), mgn.read_questions(questions)
    model = mgn.train_everyday(
        *asked, mgn.read_scenes(scenes), out, command=training_options.command_line(), **given
    )
    if as_json:
        options.print_json({"model": out, "validation": model.config.provenance[-1]["validation"]})
    else:
        click.echo(f"Wrote {out}.")
