"""Seeded inputs for the benchmarks.

A function that takes a folder writes files there. It returns their paths, and any texts to ask about them,
by name. Questions and scenes are in the formats of GQA and CLEVR, which every version of mgn reads.

Libraries are imported where they are used, because processes whose memory is measured import this module.
"""

from __future__ import annotations

import json
import random
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import mgn
from mgn.io.decoding import open_text
from programs.errors import InputError

Inputs = dict[str, str]

QUESTIONS_PER_GRAPH, QUESTIONS_PER_CLEVR_SCENE = 4, 10
OBJECTS_PER_GRAPH, EDGES_PER_OBJECT = 16, 3  # These are about the means of GQA's graphs.
_CLASSES = "animal", "furniture", "vehicle", "fruit", "clothing"
_RELATIONS = "on", "near", "behind", "under", "in front of", "to the left of", "to the right of"
_MOST_PROGRAMS = 2000  # Generating a program takes far longer than running it, so larger files repeat these.


def one_graph(folder: Path, objects: int) -> Inputs:
    """Write one scene graph with the given number of objects."""
    return _graph_file(folder, _random_graphs(1, objects))


def many_graphs(folder: Path, count: int) -> Inputs:
    """Write ``count`` scene graphs of the usual size."""
    return _graph_file(folder, _random_graphs(count, OBJECTS_PER_GRAPH))


def graph_questions(folder: Path, count: int, data: Path | None = None) -> Inputs:
    """Write distinct questions with their answers, and the scene graphs that they ask about.

    With ``data``, the graphs are GQA's training graphs, and the official training questions come first,
    except those that are known to have several answers. Generated questions of GQA's kinds, answered by the
    interpreter, make up the rest.
    """
    world, graphs_needed = mgn.read_world("gqa"), count // 2 + 5
    if data is None:
        graph_file, official = Path(many_graphs(folder, graphs_needed)["scenes"]), []
    else:
        graph_file = data / "gqa_subset/train_sceneGraphs.json.gz"
        official = mgn.read_questions(data / "gqa_subset/train_on_graphs.json.gz", world)
    scenes = mgn.read_scenes(graph_file, world)
    chosen = random.Random(0).sample(list(scenes.values()), min(graphs_needed, len(scenes)))
    generated = mgn.make_questions(chosen, QUESTIONS_PER_GRAPH, world)
    answerable = (one for one in generated if _is_answerable(one, scenes.for_question(one)))
    questions = _distinct(chain(official, answerable), count)
    random.Random(0).shuffle(questions)  # GQA's own files are not sorted by image either.

    records = _gqa_records(questions)
    with open_text(graph_file) as text:
        graphs = json.load(text)
    asked_about = {record["imageId"]: graphs[record["imageId"]] for record in records.values()}
    return {
        "questions": _write(folder, "questions", records),
        "scenes": _write(folder, "scenes", asked_about),
    }


def photograph_questions(folder: Path, count: int, data: Path | None) -> Inputs:
    """Write one question about each of ``count`` training photographs."""
    if data is None:
        raise InputError("photographs cannot be generated; name a data folder that has gqa_subset/")
    questions = mgn.iter_questions(data / "gqa_subset/train_photos.json.gz")
    by_image = {question.image_filename: question for question in questions}
    chosen = random.Random(count).sample(list(by_image.values()), count)
    images = data.resolve() / "gqa_subset/images"
    return {"questions": _write(folder, "questions", _gqa_records(chosen)), "images": str(images)}


def clevr_questions(folder: Path, count: int, data: Path | None = None) -> Inputs:
    """Write distinct questions with their answers, from CLEVR's training files in ``data`` or generated."""
    if data is None:
        scenes = mgn.make_scenes(count // 5 + 1, seed=count)
        questions = mgn.make_questions(scenes, QUESTIONS_PER_CLEVR_SCENE)
    else:
        scenes = mgn.read_scenes(data / "clevr/CLEVR_train_scenes.json")
        questions = mgn.read_questions(data / "clevr/train_regenerated.json.gz")
    return _clevr_files(folder, [replace(one, program=None) for one in _distinct(questions, count)], scenes)


def clevr_programs(folder: Path, count: int) -> Inputs:
    """Write generated questions with their programs and answers."""
    scenes = mgn.make_scenes(min(count, _MOST_PROGRAMS) // QUESTIONS_PER_CLEVR_SCENE + 1, seed=count)
    questions = islice(cycle(mgn.make_questions(scenes, QUESTIONS_PER_CLEVR_SCENE)), count)
    return _clevr_files(folder, questions, scenes)


def pictures(folder: Path, count: int) -> Inputs:
    """Render ``count`` pictures of CLEVR scenes."""
    made = mgn.make_data(folder / "made", train=count, val=0, per_scene=1, images=True, seed=count)
    return {"images": str(made.train.images)}


def one_picture(folder: Path, width: int) -> Inputs:
    """Render one picture of a CLEVR scene, ``width`` pixels wide, and make a question about it."""
    from PIL import Image

    scenes, path = mgn.make_scenes(1, seed=width, visible=True), folder / "picture.png"
    Image.fromarray(mgn.render(scenes[0]).image).resize((width, width * 2 // 3)).save(path)
    return {"picture": str(path), "question": mgn.make_questions(scenes, 1)[0].question}


def networks(folder: Path, nodes: int) -> Inputs:
    """Write the edge lists of a random graph and of a shuffled copy in which 5% of the edges have moved."""
    import networkx as nx

    from mgn.synthesis.planted import planted_pair

    pair = planted_pair(random.Random(nodes), nodes, noise=0.05)
    paths = {side: str(folder / f"{side}.txt") for side in ("source", "target")}
    for side, path in paths.items():
        nx.write_edgelist(getattr(pair, side), path, data=False)
    return paths


def small_graphs(count: int) -> tuple[list[Any], list[Any]]:
    """Draw two lists of unrelated sparse graphs, each with ten labelled nodes, like small molecules."""
    from mgn.synthesis.planted import planted_pair

    rng = random.Random(count)
    graphs = [planted_pair(rng, 10, degree=2).source for _ in range(2 * count)]
    return graphs[:count], graphs[count:]


def assignment_problem(size: int) -> tuple[Any, Any]:
    """Draw symmetric flows, and the Manhattan distances between random places. Both are [size, size]."""
    import numpy as np

    rng = np.random.default_rng(0)
    flow, places = np.triu(rng.integers(0, 10, (size, size)), 1), rng.random((size, 2))
    return flow + flow.T, np.abs(places[:, None] - places).sum(2)


def _is_answerable(question: mgn.Question, scene: mgn.Scene) -> bool:
    """Whether a generated text is a question, not a caption, and each "the ..." in it fits one object."""
    assert question.program is not None
    steps = zip(question.program.steps, mgn.execute(question.program, scene).values, strict=True)
    references = [objects for step, objects in steps if step.operation == "the"]
    return question.question.endswith("?") and all(len(objects) == 1 for objects in references)


def _distinct(questions: Iterable[mgn.Question], count: int) -> list[mgn.Question]:
    """Take the first ``count`` questions whose texts differ, so that no cache of texts can help."""
    by_text: dict[str, mgn.Question] = {}
    for question in questions:
        by_text.setdefault(question.question.lower(), question)
        if len(by_text) == count:
            return list(by_text.values())
    raise InputError(f"the data give only {len(by_text):,} distinct questions, and {count:,} are needed")


def _random_graphs(count: int, objects: int) -> dict[str, Any]:
    """Draw scene graphs in GQA's format, with names and colours from GQA's classes."""
    world, rng = mgn.read_world("gqa"), random.Random(f"{count} {objects}")
    names = [name for kind in _CLASSES for name in world.classes[kind]]

    def draw(number: int) -> dict[str, Any]:
        others = [(number + step) % objects for step in rng.sample(range(1, objects), EDGES_PER_OBJECT)]
        return {
            "name": rng.choice(names),
            "attributes": [rng.choice(world.classes["color"])],
            "relations": [{"name": rng.choice(_RELATIONS), "object": str(other)} for other in others],
            **{side: rng.randint(10, 240) for side in "xywh"},
        }

    return {
        str(image): {"width": 480, "height": 480, "objects": {str(n): draw(n) for n in range(objects)}}
        for image in range(1, count + 1)
    }


def _graph_file(folder: Path, graphs: dict[str, Any]) -> Inputs:
    """Write the graphs, and put the first edge of the first one into a caption, a question and a program."""
    objects = graphs["1"]["objects"]
    subject, edge = objects["0"]["name"], objects["0"]["relations"][0]
    relation, reference = edge["name"], objects[edge["object"]]["name"]
    return {
        "scenes": _write(folder, "scenes", graphs),
        "caption": f"the {subject} is {relation} the {reference}",
        "question": f"What color is the {subject} that is {relation} the {reference}?",
        "program": f"count(filter_name[{subject}](subjects[{relation}](filter_name[{reference}](scene))))",
    }


def _gqa_records(questions: Iterable[mgn.Question]) -> dict[str, dict[str, Any]]:
    return {
        str(number): {
            "question": question.question,
            "imageId": Path(str(question.image_filename)).stem,
            "answer": question.answer,
        }
        for number, question in enumerate(questions)
    }


def _clevr_files(folder: Path, questions: Iterable[mgn.Question], scenes: mgn.Scenes) -> Inputs:
    paths = {name: str(folder / f"{name}.json") for name in ("questions", "scenes")}
    numbered = (replace(question, question_index=number) for number, question in enumerate(questions))
    mgn.write_questions(paths["questions"], numbered)
    mgn.write_scenes(paths["scenes"], scenes)
    return paths


def _write(folder: Path, name: str, records: object) -> str:
    path = folder / f"{name}.json"
    path.write_text(json.dumps(records), "utf-8")
    return str(path)
