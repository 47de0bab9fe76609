"""``mgn ground``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, source_options
from mgn.cli.paths import check_source
from mgn.cli.source_options import Sources


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("text")
@click.option("--draw", type=options.PATH, help="Write the correspondence as a heat map, in SVG.")
@click.option("--untrained", is_flag=True, help="Match by labels and structure alone, with no model.")
@options.model
@options.world
@source_options.sources
@options.as_json
def command(
    source: Path,
    text: str,
    draw: Path | None,
    untrained: bool,
    model: str | None,
    world: Path | None,
    sources: Sources,
    as_json: bool,
) -> None:
    """Match the graph of TEXT to that of SOURCE, an image or a scene file."""
    if model if untrained else world:
        raise click.UsageError("--model cannot go with --untrained, and --world needs --untrained")
    check_source(source, text)
    from mgn.reasoners.interface import worlds_of
    from mgn.reports.graphs import draw_correspondence, format_match, match_json
    from mgn.reports.pages import write_drawing

    reasoner = None if untrained else mgn.load(model, sources.device)
    known = mgn.read_world(world)
    scene = sources.load(source, worlds_of(reasoner) if reasoner else known)
    said, seen, result = mgn.ground(scene, text, reasoner, known)
    if draw:
        write_drawing(draw, draw_correspondence(result.plan.tolist(), said, seen), [source])
    if as_json:
        options.print_json(match_json(result, said, seen) | options.warning_of(scene))
    else:
        click.echo(f"{scene.listing()}\n\n{format_match(result, said, seen)}")
