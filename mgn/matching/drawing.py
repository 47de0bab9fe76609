"""Drawing a match as two graphs side by side."""

import io
from typing import Any

import networkx as nx
import numpy as np

from mgn.matching.alignment.overlap import overlap
from mgn.matching.attributed import Attributed

_NAMED_NODES = 80
_CROWDED_NODES = 45  # With fewer, the nodes and their names are enlarged, up to twice their size.
_KEPT, _LOST, _UNMATCHED = "#8a8f98", "#d1343c", "#ffffff"


def draw_match(source: Attributed, target: Attributed, image: np.ndarray) -> str:
    """Draw a match as SVG. The graphs are `comparable`, and both directed or both undirected."""
    # Importing matplotlib takes half a second, which matching should not pay.
    from matplotlib import colormaps, rc_context
    from matplotlib.figure import Figure

    # Both graphs share one layout, in which each unmatched source node has a position of its own.
    m = target.nodes.count
    places = np.where(image < 0, m + np.arange(len(image)), image)
    both = nx.empty_graph([*range(m), *places.tolist()])
    both.add_edges_from([*target.arcs.tolist(), *places[source.arcs].tolist()])
    layout = (
        nx.kamada_kawai_layout(both) if both and nx.is_connected(both) else nx.spring_layout(both, seed=0)
    )
    colours = {
        place: colormaps["hsv"](np.arctan2(*layout[place]) / (2 * np.pi) % 1) for place in image[image >= 0]
    }
    pale = {place: 0.55 + 0.45 * np.array(colour) for place, colour in colours.items()}
    equal, changed, lost, gained = overlap(source, target, image)
    kept = np.vstack([equal, changed])

    zoom = min(max(_CROWDED_NODES / max(len(both), 1), 1) ** 0.5, 2)
    spread = np.array(list(layout.values()) or [(0, 0)])
    margin = 0.05 + 0.08 * zoom
    limits = np.stack([spread.min(0) - margin, spread.max(0) + margin], axis=1)  # [x and y, low and high]

    figure = Figure(figsize=(11, 5.5), layout="constrained")
    sides = ("Source", source, places, kept[:, 0], lost), ("Target", target, np.arange(m), kept[:, 1], gained)
    with rc_context({"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": ""}):
        for axes, (title, graph, own, shared, alone) in zip(figure.subplots(1, 2), sides, strict=True):
            points = np.array([layout[place] for place in own]).reshape(-1, 2)
            _draw(axes, graph, points, [pale.get(place, _UNMATCHED) for place in own], shared, alone, zoom)
            axes.set(xlim=limits[0], ylim=limits[1])
            axes.set_title(f"{title}: {len(shared)} edges in both, {len(alone)} (dashed) only here")
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _draw(
    axes: Any,
    graph: Attributed,
    points: np.ndarray,
    colours: list[Any],
    shared: np.ndarray,
    alone: np.ndarray,
    zoom: float,
) -> None:
    named = len(points) <= _NAMED_NODES
    size = 220 * zoom**2 if named else 30  # an area
    drawn = nx.empty_graph(len(points), nx.DiGraph if graph.directed else nx.Graph)
    for arcs, colour, style in ((shared, _KEPT, "solid"), (alone, _LOST, "dashed")):
        edges = list(map(tuple, graph.arcs[arcs].tolist()))
        nx.draw_networkx_edges(
            drawn, points, edges, width=0.8 * zoom, edge_color=colour, style=style, node_size=size, ax=axes
        )
    axes.scatter(*points.T, size, colours or None, edgecolors=_KEPT, linewidths=0.6, zorder=2)
    for name, point in zip(graph.names, points, strict=True) if named else ():
        printable = "".join(filter(str.isprintable, str(name)))
        axes.text(*point, printable[:20], fontsize=7 * zoom, ha="center", va="center")
    axes.set_axis_off()
