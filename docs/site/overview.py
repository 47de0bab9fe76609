"""Draws the README's picture from the shipped models' own answers: python docs/site/overview.py"""

import textwrap
from pathlib import Path

import networkx as nx
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.patches import Rectangle

import mgn
from mgn.experiments import demo

GREEN = "#15803d"


def caption(axes, title, text, result):
    axes.set_title(title, loc="left", fontweight="bold")
    axes.text(0, -0.03, textwrap.fill(text, 48), transform=axes.transAxes, va="top")
    axes.text(0, -0.12, result, transform=axes.transAxes, va="top", color=GREEN, fontweight="bold")
    axes.set_box_aspect(2 / 3)
    axes.axis("off")


def picture(axes):
    scene, question = mgn.load_scene(demo.PICTURE), demo.QUESTIONS[0]
    prediction = mgn.load().ask(scene, question)
    axes.imshow(imread(demo.PICTURE))
    for index in prediction.references[0].objects:
        left, top, right, bottom = scene.objects[index].box
        axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="lime", lw=2))
    caption(axes, "Ask about a picture", question, prediction.answer)


def scene_graph(axes):
    model, question = mgn.load(), demo.GRAPH_QUESTIONS[1]
    scene = mgn.load_scene(demo.GRAPH, world=model.worlds)
    prediction = model.ask(scene, question)
    meant = {index for reference in prediction.references for index in reference.objects}
    graph = nx.DiGraph(
        (edge.subject, edge.reference, {"label": edge.label})
        for edge in scene.edges
        if not edge.label.startswith("to the")  # left and right would hide the rest
    )
    names = {scene.objects[index].attributes["name"]: index for index in graph}
    graph = nx.ego_graph(graph, names["woman"], 2, undirected=True)
    places = nx.bfs_layout(graph.to_undirected(), names["woman"])
    axes.margins(0.12)
    nx.draw_networkx_edges(graph, places, ax=axes, edge_color="gray", node_size=2200)
    labels = nx.get_edge_attributes(graph, "label")
    nx.draw_networkx_edge_labels(graph, places, labels, font_size=8, rotate=False, ax=axes)
    for index, place in places.items():
        box = {"boxstyle": "round", "ec": "none", "fc": "#bbf7d0" if index in meant else "#e5e7eb"}
        axes.text(*place, scene.objects[index].attributes["name"], ha="center", va="center", bbox=box)
    taken = ", ".join(f"{word} = {label}" for word, label in prediction.execution.matches.items())
    caption(axes, "Ask about a scene graph", question, f"{prediction.answer}  ({taken})")


def networks(axes):
    first = nx.florentine_families_graph()
    numbers = {name: number for number, name in enumerate(sorted(first, key=lambda name: name[::-1]))}
    second = nx.relabel_nodes(first, numbers)
    second.remove_edge(numbers["Medici"], numbers["Ridolfi"])
    partners = mgn.match(first, second).assignment
    colors = {name: number for number, name in enumerate(first)}
    for graph, centre, seed, names in ((first, 0, 2, list(first)), (second, 2.3, 7, list(partners))):
        nodes = names if graph is first else [partners[name] for name in names]
        places = nx.spring_layout(graph, center=(centre, 0), seed=seed)
        style = {"node_size": 130, "edge_color": "gray", "cmap": "tab20", "vmin": 0, "vmax": 19}
        nx.draw(graph, places, axes, nodelist=nodes, node_color=[colors[name] for name in names], **style)
    right = sum(numbers[name] == number for name, number in partners.items())
    text = "A copy has lost its names and an edge"
    caption(axes, "Align two networks", text, f"{right} of {len(first)} nodes found again")


figure = Figure(figsize=(12.6, 3.6), layout="constrained")
for draw, axes in zip((picture, scene_graph, networks), figure.subplots(1, 3), strict=True):
    draw(axes)
figure.savefig(Path(__file__).parents[1] / "overview.png", dpi=100, bbox_inches="tight")
