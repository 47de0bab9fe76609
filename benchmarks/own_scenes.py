"""Tune the default model on 50 answered questions about a boatyard, and measure it on 300 others.

    python benchmarks/own_scenes.py $MGN_DATA OUT

A language model wrote the yard's words and the wordings. The answers are worked out here from the triples,
without mgn. Each seed draws new scenes and questions; the tables of seed 0 are examples/boatyard/.
"""

import csv
import json
import random
import sys
import time
from pathlib import Path
from typing import NamedTuple

import mgn


class Domain(NamedTuple):
    """Each of the records' words has the word that people use for it."""

    things: dict[str, str]
    places: dict[str, str]  # a scene has one of each
    states: dict[str, str]
    relations: dict[str, str]
    group: tuple[str, list[str]]  # people's word for several kinds of thing
    count_idiom: str


BOATYARD = Domain(
    {"dinghy": "tender", "tugboat": "pusher", "catamaran": "twin", "yacht": "yacht", "barge": "lighter"},
    {"pontoon": "finger", "crane": "hoist", "fuel dock": "bowser", "buoy": "buoy"},
    {"leaking": "weeping", "repainted": "fresh", "impounded": "arrested"},
    {"tied to": "made fast to", "waiting for": "queued for"},
    ("workboat", ["tugboat", "barge"]),
    "Give me the tally of {things}.",
)
SEEDS, TRAINING, TEST = range(3), 50, 300
BENCHMARKS = {
    "dev_official": ("gqa_subset/dev_official.json.gz", "gqa_subset/dev_sceneGraphs.json.gz"),
    "humans_val": ("clevr/humans_val.json", "clevr/CLEVR_val_scenes.json"),
}


class Thing(NamedTuple):
    kind: str
    state: str
    relation: str
    place: str


def make_scene(domain, rng):
    lists = domain.things, domain.states, domain.relations, domain.places
    return [Thing(*(rng.choice(list(words)) for words in lists)) for _ in range(rng.randint(4, 7))]


def triples_of(scene, domain):
    for number, thing in enumerate(scene, 1):
        yield f"{thing.kind} {number}", "is", thing.state
        yield f"{thing.kind} {number}", thing.relation, thing.place
    yield from ((place, "", "") for place in domain.places if all(place != one.place for one in scene))


def make_question(scene, domain, rng):
    """A question and its answer, or None if it takes for granted what is not so."""
    kind, state, relation, place = rng.choice(scene + make_scene(domain, rng)[:2])
    is_group = kind in domain.group[1] and rng.random() < 0.35
    said = {
        slot: words[word] if rng.random() < 0.6 else word
        for slot, words, word in (
            ("thing", domain.things, kind),
            ("state", domain.states, state),
            ("relation", domain.relations, relation),
            ("place", domain.places, place),
        )
    }
    said["thing"] = domain.group[0] if is_group else said["thing"]
    said["things"] = mgn.OPEN.plural(said["thing"])
    kin = [one for one in scene if one.kind == kind or (is_group and one.kind in domain.group[1])]
    there = [one for one in scene if (one.relation, one.place) == (relation, place)]
    in_state, placed = [one for one in kin if one.state == state], [one for one in kin if one in there]
    wording, answer = rng.choice(
        [
            ("How many {things} are there?", len(kin)),
            (domain.count_idiom, len(kin)),
            ("How many {things} are {state}?", len(in_state)),
            ("How many {things} are {relation} the {place}?", len(placed)),
            ("Do we have any {state} {things}?", bool(in_state)),
            ("Is a {thing} {relation} the {place}?", bool(placed)),
            ("Is anything {relation} the {place}?", bool(there)),
            ("Is every {thing} {state}?", in_state == kin if kin else None),
            ("What is {relation} the {place}?", there[0].kind if len(there) == 1 else None),
            ("What is the {thing} {relation}?", placed[0].place if len(kin) == len(placed) == 1 else None),
        ]
    )
    spelt = ("no", "yes")[answer] if isinstance(answer, bool) else answer
    return None if answer is None else (wording.format(**said), spelt)


def write_tables(folder, domain, seed):
    """scenes.csv; questions.csv about its first 15 scenes, and test.csv about the other 25."""
    rng = random.Random(seed)
    scenes = [make_scene(domain, rng) for _ in range(40)]
    rows = [(day, *triple) for day, scene in enumerate(scenes) for triple in triples_of(scene, domain)]
    tables = {"scenes": [("image_id", "subject", "relation", "object"), *rows]}
    for name, days, count in (("questions", range(15), TRAINING), ("test", range(15, 40), TEST)):
        tables[name] = [("image_id", "question", "answer")]
        while len(tables[name]) <= count:
            day = rng.choice(days)
            if (asked := make_question(scenes[day], domain, rng)) and (day, *asked) not in tables[name]:
                tables[name].append((day, *asked))
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


def count_right(model, questions, scenes):
    return mgn.evaluate(model, mgn.read_questions(questions), mgn.read_scenes(scenes)).accuracy.right


def measure(model, folder, data):
    tests = {name: [data / file for file in files] for name, files in BENCHMARKS.items()}
    tests["own"] = [folder / "test.csv", folder / "scenes.csv"]
    return {name: count_right(model, *files) for name, files in tests.items()}


def tune(folder, init="everyday", **options):
    asked, scenes = mgn.read_questions(folder / "questions.csv"), mgn.read_scenes(folder / "scenes.csv")
    return mgn.train(asked, scenes, folder / "model", init=init, **options)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:3])
    runs = []
    for seed in SEEDS:
        folder = out / f"seed-{seed}"
        write_tables(folder, BOATYARD, seed)
        started = time.process_time()
        model = tune(folder, seed=seed)
        runs.append(
            {
                "cpu_seconds": round(time.process_time() - started),
                "right_before": measure(mgn.load(), folder, data),
                "right_after": measure(model, folder, data),
                "learned": model.config.label_offsets | model.config.relation_offsets,
            }
        )
    print(json.dumps({"test_questions": TEST, "runs": runs}, indent=1))
