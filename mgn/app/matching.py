"""Matching two uploaded networks for the page."""

from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mgn.app.jobs import Report
from mgn.io.networks.match_inputs import display_name, read_match_inputs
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
    described: list[tuple[str, str]] = []
    inputs = read_match_inputs(
        Path(request.first),
        Path(request.second),
        Path(request.seeds) if request.seeds else None,
        Path(request.prior) if request.prior else None,
        directed=request.directed or None,
        node_label=request.node_label,
        weight=request.weight,
        report=lambda path, text: described.append((path.name, text)),
    )
    result = match(**inputs._asdict(), complete=request.complete, progress=report)
    first, second = inputs.source, inputs.target

    drawing = ""
    with suppress(GraphError):  # the networks are too large to draw
        drawing = b64encode(result.draw().encode()).decode()
    confidences = list(result.confidence.values())
    html = fill(
        "alignment.html",
        result=result,
        inputs=described,
        edges=first.number_of_edges(),
        expected=sum(confidences),
        sure=sum(confidence >= SURE for confidence in confidences),
        threshold=SURE,
        drawing=drawing,
    )
    pairs: list[list[Any]] = [
        [display_name(first, a), display_name(second, b), sure] for a, b, sure in alignment.pairs_of(result)
    ]
    pairs.sort(key=lambda pair: -pair[2])
    unmatched = [[display_name(first, node), "first"] for node in result.unmatched_source]
    unmatched += [[display_name(second, node), "second"] for node in result.unmatched_target]
    return MatchResult(str(html), pairs, unmatched, alignment.pairs_table(result, ","))
