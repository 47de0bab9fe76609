"""``mgn parse text``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options


@click.command("text")
@click.argument("text")
@click.option("--out", type=options.PATH, help="Write the graph as JSON.")
@click.option("--draw", type=options.PATH, help="Draw the graph, in SVG.")
@click.option("--schema", type=click.Choice(["mgn", "clevr-parser"]), default="mgn", help="The JSON format.")
@options.world
@options.as_json
def command(
    text: str, out: Path | None, draw: Path | None, schema: str, world: Path | None, as_json: bool
) -> None:
    """Parse a question or a caption into its graph.

    The text is parsed by the rules of --world. Without that option, a text that has words outside CLEVR's
    world goes to the default model's parser, unless the schema is clevr-parser.
    """
    from mgn.io.graphs import graph_to_json, write_graph
    from mgn.reports.graphs import draw_graph, format_graph
    from mgn.reports.pages import write_drawing
    from parsers.graphs.clevr_parser import to_clevr_parser
    from parsers.graphs.exchange import to_networkx
    from parsers.text.parser import TextParser

    graph = TextParser(mgn.read_world(world)).parse(text)
    if (graph.unknown_words or graph.corrections) and world is None and schema == "mgn":
        from mgn.reasoners.loading import DEFAULT_MODEL
        from mgn.reasoners.mgn.reasoner import MGN

        everyday = MGN.load(DEFAULT_MODEL).text_parser.parse(text)
        # The rules take "man" for a typo of "many", but a real typo in CLEVR's words stays with them.
        if graph.unknown_words or everyday.corrections != graph.corrections:
            graph = everyday
    exported = to_networkx(graph) if schema == "mgn" else to_clevr_parser(graph)
    if draw:
        write_drawing(draw, draw_graph(graph), [world])
    if out:
        write_graph(out, exported, [world])
    if as_json:
        options.print_json(graph_to_json(exported))
    else:
        click.echo(format_graph(graph))
