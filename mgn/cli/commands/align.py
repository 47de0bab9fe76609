"""``mgn align``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options
from mgn.io.encoding import format_suffix, json_line, open_output
from mgn.io.output import check_output


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("target", type=options.PATH)
@click.option("--seeds", type=options.PATH, help="A table of known pairs: a source node, a target node.")
@click.option("--node-label", default="label", help="The attribute within which nodes match; '' for none.")
@click.option("--weight", default="weight", help="The attribute that weighs an edge; '' for none.")
@click.option("--directed", is_flag=True, help="An edge list's edges have a direction.")
@click.option("--out", type=options.PATH, help="Write the pairs here: .csv, .json, or else with tabs.")
@click.option("--draw", type=options.PATH, help="Write a picture of small graphs, in SVG.")
@options.as_json
def command(
    source: Path,
    target: Path,
    seeds: Path | None,
    node_label: str,
    weight: str,
    directed: bool,
    out: Path | None,
    draw: Path | None,
    as_json: bool,
) -> None:
    """Match the nodes of two networks: GraphML, GEXF, Matrix Market or edge lists."""
    inputs = source, target, seeds
    for path in filter(None, inputs):
        path.stat()  # a mistyped name should not wait for the imports
    for path in filter(None, (out, draw)):
        check_output(path, ())
    from mgn.matching.files import read_pairs
    from mgn.reports.alignment import alignment_json, describe_network, pairs_table, summary
    from mgn.reports.pages import write_drawing

    first, second = (mgn.read_network(path, directed) for path in (source, target))
    for path, graph in ((source, first), (target, second)):
        click.echo(f"{path}: {describe_network(graph, node_label, weight)}", err=True)
    ours, theirs = ({str(name): name for name in graph} for graph in (first, second))
    known = [(ours.get(a, a), theirs.get(b, b)) for a, b in read_pairs(seeds)] if seeds else None
    result = mgn.match(first, second, seeds=known, node_label=node_label or None, weight=weight or None)

    suffix = format_suffix(out) if out else ""
    record, table = alignment_json(result), pairs_table(result, "," if suffix == ".csv" else "\t")
    if out:
        with open_output(out, inputs) as file:
            file.write(json_line(record) if suffix == ".json" else table.encode())
    if as_json:
        options.print_json(record)
    elif not out:
        click.echo(table, nl=False)
    click.echo(summary(result), err=True)
    if draw:
        write_drawing(draw, result.draw(), inputs)
