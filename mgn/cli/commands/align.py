"""``mgn align``"""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mgn.cli import options
from mgn.io.decoding import without_collection
from mgn.io.encoding import format_suffix, json_line, open_output
from mgn.io.output import check_output
from programs.errors import InputError

if TYPE_CHECKING:
    from mgn.matching.result import Match


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("target", type=options.PATH)
@click.option("--seeds", type=options.PATH, help="A table of known pairs: a source node, a target node.")
@click.option("--prior", type=options.PATH, help="A table: a source node, a target node, their similarity.")
@click.option("--prior-weight", default=1.0, help="How many kept edges a node's best similarity is worth.")
@click.option("--complete", is_flag=True, help="Also match the nodes that probably have no partner.")
@click.option(
    "--node-label", default="label", help="Matched nodes must agree in this attribute; '' for none."
)
@click.option("--weight", default="weight", help="The attribute that holds edge weights; '' for none.")
@click.option(
    "--directed/--undirected",
    default=None,
    help="Whether a table's edges are directed.  [default: as its header or matrix says]",
)
@click.option("--out", type=options.PATH, help="Write the pairs to this .csv, .json or tab-separated file.")
@click.option("--draw", type=options.PATH, help="Write a picture of small graphs, in SVG.")
@options.as_json
def command(
    source: Path,
    target: Path,
    seeds: Path | None,
    prior: Path | None,
    prior_weight: float,
    complete: bool,
    node_label: str,
    weight: str,
    directed: bool | None,
    out: Path | None,
    draw: Path | None,
    as_json: bool,
) -> None:
    """Match the nodes of two networks: GraphML, GEXF, GML, JSON, matrices or edge lists."""
    inputs = source, target, seeds, prior
    for path in filter(None, inputs):
        path.stat()  # a mistyped name should not wait for the imports
    for path in filter(None, (out, draw)):
        check_output(path, ())
    # The garbage collector's passes over the imported modules would take longer than a small match.
    with without_collection():
        from mgn.io.networks.limits import MOST_DRAWN
        from mgn.io.networks.match_inputs import read_match_inputs
        from mgn.matching.graphs import match
        from mgn.reports import alignment

        gc.freeze()

    given = read_match_inputs(
        *inputs,
        directed=directed,
        node_label=node_label,
        weight=weight,
        report=lambda path, text: click.echo(f"{path}: {text}", err=True),
    )
    if draw:
        from mgn.reports.pages import check_drawing, write_drawing

        check_drawing(draw)
        if max(len(given.source), len(given.target)) > MOST_DRAWN:
            raise InputError(f"{draw}: at most {MOST_DRAWN} nodes per graph can be drawn; leave out --draw")
    result = match(
        **given._asdict(), prior_weight=prior_weight, complete=complete, progress=sys.stderr.isatty()
    )

    suffix = format_suffix(out) if out else ""
    record, table = (
        alignment.alignment_json(result) | {"warning": result.warning},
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
    for line in _verdict(result, complete):
        click.echo(line, err=True)
    if draw:
        write_drawing(draw, result.draw(), inputs)


def _verdict(result: "Match", complete: bool) -> list[str]:
    from mgn.matching.alignment.confidence import SURE

    chances, lines = list(result.confidence.values()), []
    if chances:
        sure = f"{sum(chance >= SURE for chance in chances):,} have a confidence of {SURE} or more"
        lines.append(f"About {sum(chances):,.0f} of them should be right; {sure}")
    if result.unmatched_source and result.unmatched_target and not complete:
        left = f"{len(result.unmatched_source):,} source and {len(result.unmatched_target):,} target nodes"
        lines.append(f"{left} seem to have no partner; --complete matches as many as it can")
    if result.warning:
        lines.append(f"Warning: {result.warning}")
    return lines
