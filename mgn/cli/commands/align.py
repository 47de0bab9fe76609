"""``mgn align``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options
from mgn.io.encoding import format_suffix, json_line, open_output
from mgn.io.output import check_output
from programs.errors import InputError


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("target", type=options.PATH)
@click.option("--seeds", type=options.PATH, help="A table of known pairs: a source node, a target node.")
@click.option("--node-label", default="label", help="The attribute within which nodes match; '' for none.")
@click.option("--weight", default="weight", help="The attribute that weighs an edge; '' for none.")
@click.option(
    "--directed/--undirected",
    default=None,
    help="Of a table's edges.  [default: as its header or matrix says]",
)
@click.option("--out", type=options.PATH, help="Write the pairs here: .csv, .json, or else with tabs.")
@click.option("--draw", type=options.PATH, help="Write a picture of small graphs, in SVG.")
@options.as_json
def command(
    source: Path,
    target: Path,
    seeds: Path | None,
    node_label: str,
    weight: str,
    directed: bool | None,
    out: Path | None,
    draw: Path | None,
    as_json: bool,
) -> None:
    """Match the nodes of two networks: GraphML, GEXF, GML, JSON, matrices or edge lists."""
    inputs = source, target, seeds
    for path in filter(None, inputs):
        path.stat()  # a mistyped name should not wait for the imports
    for path in filter(None, (out, draw)):
        check_output(path, ())
    from mgn.io.networks.files import read_network, read_pairs
    from mgn.io.networks.limits import MOST_DRAWN
    from mgn.io.tables import not_used
    from mgn.reports import alignment
    from mgn.reports.pages import check_drawing, write_drawing

    first, second = (alignment.with_display_names(read_network(path, directed)) for path in (source, target))
    for path, graph in ((source, first), (target, second)):
        click.echo(f"{path}: {alignment.describe_network(graph, node_label, weight)}", err=True)
    if draw:
        check_drawing(draw)
        if max(len(first), len(second)) > MOST_DRAWN:
            raise InputError(f"{draw}: at most {MOST_DRAWN} nodes a side can be drawn; leave out --draw")
    known = None
    if seeds:
        (pairs, others), (ours, theirs) = read_pairs(seeds), map(alignment.named_nodes, (first, second))
        known = [(ours.get(a, a), theirs.get(b, b)) for a, b in pairs]
        click.echo(f"{seeds}: {len(known):,} pairs{not_used(others)}", err=True)
    result = mgn.match(first, second, seeds=known, node_label=node_label or None, weight=weight or None)

    suffix = format_suffix(out) if out else ""
    record, table = (
        alignment.alignment_json(result),
        alignment.pairs_table(result, "," if suffix == ".csv" else "\t"),
    )
    if out:
        with open_output(out, inputs) as file:
            file.write(json_line(record) if suffix == ".json" else table.encode())
    if as_json:
        options.print_json(record)
    elif not out:
        click.echo(table, nl=False)
    click.echo(alignment.summary(result), err=True)
    if draw:
        write_drawing(draw, result.draw(), inputs)
