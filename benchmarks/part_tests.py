"""For each part of MGN, questions that should need it. Their words and edges come from real scene graphs.

Each function gives (scene, question, answer) triples. The answers follow from how the scenes are built.
"""

import random
from collections import defaultdict
from dataclasses import replace

import mgn
from mgn.training.mgn.corpora.attachments import attachments_of

COUNT = 300
COLORS = ("red", "blue", "green", "black", "white", "yellow", "brown")
CLASSES = ("animal", "vehicle", "fruit", "vegetable")
RELATIONS = ("on", "in", "near", "next to", "behind", "under", "holding", "wearing", "riding", "sitting on")
WORLD = mgn.read_world("gqa")


def name_of(item):
    return item.attributes.get("name", "")


def singular_names(graphs):
    names = {name_of(item) for graph in graphs for item in graph.objects}
    return {name for name in names if name.isalpha() and not name.endswith("s")} - {"people", "men", "women"}


def attachments(graphs, rng):
    """For h_st. One sentence on three scenes: its last phrase fits the first noun, the second, or neither."""
    names, cases = singular_names(graphs), []
    found = [(graph, own) for graph in graphs if (own := attachments_of(graph, names, RELATIONS))]
    for graph, own in rng.choices(found, k=COUNT // 3):
        attachment = rng.choice(own)
        (a, b, c), first, second = attachment.names(graph), *(edge.label for edge in attachment)
        question = f"Is there a {a} {first} a {b} {second} a {c}?"
        for last, answer in (((a, second, c), "yes"), ((b, second, c), "yes"), ((c,), "no")):
            cases.append(([(a, first, b), last], question, answer))
    return cases


def two_colors(rng):
    """Equal in half of the draws, with whether they are."""
    first, second = rng.sample(COLORS, 2)
    return (first, first, "yes") if rng.random() < 0.5 else (first, second, "no")


def different_objects(graphs, rng):
    """For Sinkhorn. "The animal" fits two objects, but the question has already named one of them."""
    names, cases = singular_names(graphs), []
    members = {kind: sorted(WORLD.covered(kind) & names - WORLD.classes.keys()) for kind in CLASSES}
    for _ in range(COUNT):
        kind = rng.choice(CLASSES)
        (named, other), (first, second, answer) = rng.sample(members[kind], 2), two_colors(rng)
        wording = rng.choice(
            [
                f"Is the {named} the same color as the {kind}?",
                f"Does the {kind} have the same color as the {named}?",
                f"Are the {named} and the other {kind} the same color?",
            ]
        )
        cases.append(([(named, "is", first), (other, "is", second)], wording, answer))
    return cases


def twins(graphs, rng):
    """For consensus. Two objects have one name, and only an edge tells which is "the other"."""
    names, cases = singular_names(graphs), []
    triples = [
        (name_of(graph.objects[edge.subject]), edge.label, name_of(graph.objects[edge.reference]))
        for graph in graphs
        for edge in graph.edges
    ]
    usable = [(a, label, b) for a, label, b in triples if label in RELATIONS and a != b and {a, b} <= names]
    for name, relation, neighbour in rng.choices(usable, k=COUNT):
        first, second, answer = two_colors(rng)
        scene = [(f"{name} 1", "is", first), (f"{name} 2", "is", second), (f"{name} 1", relation, neighbour)]
        question = f"Is the {name} {relation} the {neighbour} the same color as the other {name}?"
        cases.append((scene, question, answer))
    return cases


def shortened_names(graphs, rng):
    """For the GIN. A graph's "tennis ball" is renamed "ball", and only its neighbours tell that it is no
    "soccer ball"."""
    compounds = defaultdict(set)
    places = []
    for graph in graphs:
        heads = [name_of(item).rpartition(" ")[2] for item in graph.objects]
        linked = {end for edge in graph.edges for end in (edge.subject, edge.reference)}
        for place in sorted(linked):
            if " " in (name := name_of(graph.objects[place])) and heads.count(heads[place]) == 1:
                compounds[heads[place]].add(name)
                places.append((graph, place, name, heads[place]))
    cases = []
    for graph, place, name, head in rng.choices(
        [one for one in places if len(compounds[one[3]]) > 1], k=COUNT // 2
    ):
        objects = list(graph.objects)
        objects[place] = replace(objects[place], attributes={"name": head})
        scene, rival = replace(graph, objects=tuple(objects)), rng.choice(sorted(compounds[head] - {name}))
        cases += [(scene, f"Is there a {name}?", "yes"), (scene, f"Is there a {rival}?", "no")]
    return cases


def make_tests(graphs):
    makers = attachments, different_objects, twins, shortened_names
    return {make.__name__: make(graphs, random.Random(0)) for make in makers}


def percent_right(model, cases):
    predictions = model.predict([mgn.Example(question, scene) for scene, question, _ in cases])
    right = sum(one.answer == answer for one, (*_, answer) in zip(predictions, cases, strict=True))
    return round(100 * right / len(cases), 1)
