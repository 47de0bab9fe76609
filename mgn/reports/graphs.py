"""Graphs and their correspondence, as text and as SVG drawings."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from mgn.reports.pages import fill
from mgn.reports.table import format_table
from parsers.graphs.graph import OBJECT, Edge, Graph, Node

if TYPE_CHECKING:
    from mgn.matching.result import Match

Meanings = Mapping[int, Sequence[int]]  # a mention or an object → the scene objects that it highlights

# In pixels. The drawings use a fixed-width font, so a text's width follows from its length.
_LETTER, _ROW, _LANE, _CELL = 7.3, 44, 20, 15
_VISIBLE = 0.005  # the least mass that a heat map draws
_LONGEST = 32  # characters of a node's name


def node_name(node: Node) -> str:
    """Return a mention's words, an object's number, or an attribute's value."""
    if node.kind != OBJECT:
        return node.label
    name = " ".join(node.text.split()) if node.span else f"#{node.owner}"
    return name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…"


def relation_name(edge: Edge) -> str:
    return f"same {edge.label}" if edge.kind == "matching" else edge.label


def format_graph(graph: Graph) -> str:
    """Format a table of the nodes and a table of the relations between them."""
    rows = ((index, node.kind, node.label, repr(node.text)) for index, node in enumerate(graph.nodes))
    parts = [
        format_table(("node", "kind", "label", "words"), rows) if graph.nodes else "No objects are named."
    ]
    if relations := [edge for edge in graph.edges if edge.kind != "attribute"]:
        ends = [f"{node_name(node)!r} ({index})" for index, node in enumerate(graph.nodes)]
        lines = ((ends[edge.source], relation_name(edge), ends[edge.target]) for edge in relations)
        parts.append(format_table(("subject", "relation", "reference"), lines))
    return "\n\n".join([*parts, *_remarks(graph)])


def format_match(result: "Match", text: Graph, scene: Graph) -> str:
    """Format the plan, with each object's nodes summed into one column, and the assignment."""
    owners = range(len(scene.objects))
    rows = []
    for index, (node, masses) in enumerate(zip(text.nodes, result.plan.tolist(), strict=True)):
        sums = [0.0 for _ in owners]
        for other, mass in zip(scene.nodes, masses, strict=True):
            sums[other.owner] += mass
        chosen: Any = result.assignment.get(index)
        target = None if chosen is None else scene.nodes[chosen]
        cells = (f"{mass:.2f}" if mass >= _VISIBLE else "-" for mass in (*sums, 1 - sum(sums)))
        name = node_name(node) if node.kind == OBJECT else f"  {node.label}"
        rows.append((name, *cells, f"#{target.owner} {target.text}" if target else "nothing"))
    table = format_table(("text node", *(f"#{owner}" for owner in owners), "unmatched", "assigned to"), rows)
    return "\n\n".join([table, *_remarks(text)])


def _remarks(text: Graph) -> list[str]:
    unknown = [f"Not understood: {', '.join(text.unknown_words)}"] if text.unknown_words else []
    return [*(f"Read {typed!r} as {read!r}." for typed, read in text.corrections), *unknown]


def match_json(result: "Match", text: Graph, scene: Graph) -> dict[str, object]:
    source, target = ([node._asdict() for node in graph.nodes] for graph in (text, scene))
    return result.to_json() | {
        "source_nodes": source,
        "target_nodes": target,
        "unknown_words": text.unknown_words,
    }


def draw_graph(
    graph: Graph, meanings: Meanings | None = None, relations: Sequence[Edge] | None = None
) -> Markup:
    """Draw a row for each object and its attributes, and an arrow for each relation (by default, all)."""
    if relations is None:
        relations = [edge for edge in graph.edges if edge.kind != "attribute"]
    members: dict[int, list[Node]] = {}
    for node in graph.nodes:
        members.setdefault(node.owner, []).append(node)
    first = max((len(node_name(nodes[0])) for nodes in members.values()), default=0) * _LETTER + 16
    left = 8 + _LANE * len(relations) + 6 * bool(relations)
    pitch = max([_ROW, *(len(relation_name(edge)) * 6 + 14 for edge in relations if _is_short(edge, graph))])
    rows: dict[int, dict[str, Any]] = {}
    for place, (owner, nodes) in enumerate(members.items()):
        widths = [first, *(len(node.label) * _LETTER + 16 for node in nodes[1:])]
        starts = accumulate((width + 10 for width in widths), initial=float(left))
        boxes = [
            (node_name(n), n.kind, round(x), round(w)) for n, x, w in zip(nodes, starts, widths, strict=False)
        ]
        rows[owner] = {"y": 8 + place * pitch, "boxes": boxes, "objects": (meanings or {}).get(owner)}
    ends = [[graph.nodes[end].owner for end in edge[:2]] for edge in relations]
    arrows = [
        (relation_name(edge), left - _LANE * lane, *(rows[owner]["y"] for owner in owners))
        for lane, (edge, owners) in enumerate(zip(relations, ends, strict=True), 1)
    ]
    right = max((x + width for row in rows.values() for *_, x, width in row["boxes"]), default=0)
    height = 8 + (len(rows) - 1) * pitch + 40 if rows else 8
    return fill(
        "graph.html",
        rows=rows,
        arrows=arrows,
        left=left,
        width=right + 8,
        height=height,
        is_text=bool(graph.text),
    )


def _is_short(edge: Edge, graph: Graph) -> bool:
    """Return whether the edge joins adjacent rows, which must then be far enough apart for its label."""
    return abs(graph.nodes[edge.source].owner - graph.nodes[edge.target].owner) == 1


class HeatRow(NamedTuple):
    """A row of the correspondence heat map, for one node of the text."""

    name: str
    is_mention: bool
    cells: list[tuple[int, float]]  # (scene node, mass); the index after the last node is the unmatched slot
    objects: list[int]  # those with at least half of the greatest mass


def heat_rows(plan: Sequence[Sequence[float]], text: Graph, scene: Graph) -> list[HeatRow]:
    owners, rows = [*(node.owner for node in scene.nodes), -1], []
    for node, masses in zip(text.nodes, plan, strict=True):
        cells = [(place, mass) for place, mass in enumerate((*masses, 1 - sum(masses))) if mass >= _VISIBLE]
        most = max(mass for _, mass in cells) if cells else 0
        objects = sorted({owners[place] for place, mass in cells if mass >= most / 2} - {-1})
        rows.append(HeatRow(node_name(node), node.kind == OBJECT, cells, objects))
    return rows


def draw_correspondence(plan: Sequence[Sequence[float]], text: Graph, scene: Graph) -> Markup:
    """Draw the correspondence Φ as a heat map, with the unmatched slot as its last column."""
    left = round(max((len(node_name(node)) for node in text.nodes), default=0) * _LETTER) + 28
    top = round(max(len(name) for name in ("unmatched", *map(node_name, scene.nodes))) * _LETTER) + 12
    columns = [(node_name(node), node.kind == OBJECT, node.owner) for node in scene.nodes]
    columns.append(("unmatched", True, -1))
    rows = heat_rows(plan, text, scene)
    return fill("correspondence.html", rows=rows, columns=columns, left=left, top=top, cell=_CELL)
