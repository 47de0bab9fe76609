"""Matching two uploaded networks for the page."""

from base64 import b64encode
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from mgn.app.jobs import Report
from mgn.io.networks.files import read_network, read_prior, read_seeds
from mgn.io.tables import not_used
from mgn.matching.alignment.confidence import SURE
from mgn.matching.graphs import match
from mgn.reports import alignment
from mgn.reports.pages import fill
from parsers.graphs.exchange import GraphError
from programs.errors import InputError


class MatchRequest(NamedTuple):
    """The fields of the form, in its order. The first four are paths of uploads."""

    first: str | None
    second: str | None
    seeds: str | None
    prior: str | None
    directed: bool
    complete: bool
    node_label: str
    weight: str


class MatchResult(NamedTuple):
    """A match in the forms that the page shows and offers for download."""

    html: str
    pairs: list[list[Any]]  # two names and the confidence, most confident first
    unmatched: list[list[str]]  # a name and its network
    csv: str  # the pairs, as `mgn align` writes them


def match_files(request: MatchRequest, report: Report) -> MatchResult:
    """Read and match the uploaded networks. An exception raised by ``report`` cancels the match."""
    if request.first is None or request.second is None:
        raise InputError("upload two networks: GraphML, GEXF, GML, JSON, Matrix Market or edge lists")
    report(0, "Reading the networks")
    paths = Path(request.first), Path(request.second)
    graphs = [alignment.with_display_names(read_network(path, request.directed or None)) for path in paths]
    inputs = [
        (path.name, alignment.describe_network(graph, request.node_label, request.weight))
        for path, graph in zip(paths, graphs, strict=True)
    ]
    ours, theirs = map(alignment.named_nodes, graphs)
    seeds = prior = None
    if request.seeds:
        seeds, others = read_seeds(request.seeds, ours, theirs)
        inputs.append((Path(request.seeds).name, f"{len(seeds):,} known pairs{not_used(others)}"))
    if request.prior:
        prior, summary = read_prior(request.prior, ours, theirs)
        inputs.append((Path(request.prior).name, summary))
    first, second = graphs
    result = match(
        first,
        second,
        seeds=seeds,
        prior=prior,
        complete=request.complete,
        node_label=request.node_label or None,
        weight=request.weight or None,
        progress=report,
    )

    drawing = ""
    with suppress(GraphError):  # the networks are too large to draw
        drawing = b64encode(result.draw().encode()).decode()
    confidences = list(result.confidence.values())
    html = fill(
        "alignment.html",
        result=result,
        inputs=inputs,
        edges=first.number_of_edges(),
        expected=sum(confidences),
        sure=sum(confidence >= SURE for confidence in confidences),
        threshold=SURE,
        drawing=drawing,
    )
    pairs: list[list[Any]] = [
        [_name(first, a), _name(second, b), sure] for a, b, sure in alignment.pairs_of(result)
    ]
    pairs.sort(key=lambda pair: -pair[2])
    unmatched = [[_name(first, node), "first"] for node in result.unmatched_source]
    unmatched += [[_name(second, node), "second"] for node in result.unmatched_target]
    return MatchResult(str(html), pairs, unmatched, alignment.pairs_table(result, ","))


def _name(graph: nx.Graph, node: Hashable) -> str:
    """The node's name followed by its id, or its id alone if the file gives no other name."""
    names = (graph.nodes[node].get(key) for key in ("name", "shared name", "label"))
    name = next((one for one in names if isinstance(one, str) and one.strip()), str(node))
    return name if name == str(node) else f"{name} ({node})"
