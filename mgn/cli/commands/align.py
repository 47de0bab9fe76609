"""``mgn align``"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

import mgn
from mgn.cli import options
from mgn.io.encoding import format_suffix, json_line, open_output
from mgn.io.output import check_output
from programs.errors import InputError

if TYPE_CHECKING:
    from mgn.matching.result import Match

_LOWER_IS_BETTER = re.compile(r"dist|dissim|length|cost|rank|fdr|(?<![a-z])[epq][-_. ]?val", re.IGNORECASE)


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("target", type=options.PATH)
@click.option("--seeds", type=options.PATH, help="A table of known pairs: a source node, a target node.")
@click.option("--prior", type=options.PATH, help="A table: a source node, a target node, their similarity.")
@click.option("--prior-weight", default=1.0, help="How many kept edges a node's best similarity is worth.")
@click.option("--complete", is_flag=True, help="Also match the nodes that probably have no partner.")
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
    ours, theirs = map(alignment.named_nodes, (first, second))
    known = similar = None
    if seeds:
        pairs, others = read_pairs(seeds)
        known = [(ours.get(a, a), theirs.get(b, b)) for a, b in pairs]
        click.echo(f"{seeds}: {len(known):,} pairs{not_used(others)}", err=True)
    if prior:
        similar = {(ours.get(a, a), theirs.get(b, b)): value for (a, b), value in _read_prior(prior).items()}
    result = mgn.match(
        first,
        second,
        seeds=known,
        prior=similar,
        prior_weight=prior_weight,
        complete=complete,
        node_label=node_label or None,
        weight=weight or None,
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


def _read_prior(path: Path) -> dict[tuple[str, str], float]:
    """The table is read as the edges of a directed graph. Without a column of numbers, each pair counts 1."""
    from mgn.io.networks.files import read_network
    from mgn.io.tables import not_used

    rows = {(str(a), str(b)): cells for a, b, cells in read_network(path, directed=True).edges(data=True)}
    names = dict.fromkeys(name for cells in rows.values() for name in cells)
    columns = {name: [cells.get(name) for cells in rows.values()] for name in names}
    numeric = [
        name for name, values in columns.items() if any(isinstance(value, int | float) for value in values)
    ]
    if "weight" in numeric:  # the reader's copy of a column such as "score"
        numeric = [name for name in numeric if name != "weight" and columns[name] == columns["weight"]][
            :1
        ] or ["weight"]
    if len(numeric) > 1:
        raise InputError(f"{path}: the similarity may be {' or '.join(numeric)}; name its column score")
    if not numeric:
        click.echo(f"{path}: {len(rows):,} pairs, all equally similar{not_used(list(columns))}", err=True)
        return dict.fromkeys(rows, 1.0)
    (name,) = numeric
    if _LOWER_IS_BETTER.search(name):
        raise InputError(
            f"{path}: a low {name} means likeness, but a prior must be high for it; give a column score"
        )
    for (a, b), value in zip(rows, columns[name], strict=True):
        if not isinstance(value, int | float):
            fault = "missing" if value is None else f"{value!r}, which is no number"
            raise InputError(f"{path}: the {name} of {a} and {b} is {fault}")
    unused = [other for other in columns if other not in (name, "weight")]
    click.echo(f"{path}: {len(rows):,} similarities{not_used(unused)}", err=True)
    return dict(zip(rows, columns[name], strict=True))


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
