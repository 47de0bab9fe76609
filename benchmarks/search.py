"""Search, and captions of photographs: python benchmarks/search.py DATA MODEL > benchmarks/search.json"""

import gzip
import json
import random
import re
import sys
import time
import tracemalloc
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import mgn
from mgn.evaluation.accuracy import Accuracy

PHRASES, TOP = 200, 5
ORDERS = 10  # of each ConQA query's images, since ties fall by their order
QUERIES = ("a man wearing a red shirt", "a dog on a sofa", "three zebras", "a kitchen with no people")
# Model-labelled everyday synonyms, as a searcher might type them.
SYNONYMS = """
man: guy, woman: lady, child: kid, couch: sofa, television: tv, bicycle: bike, airplane: plane,
motorcycle: motorbike, car: automobile, road: street, rock: stone, rug: carpet, bush: shrub, picture: photo,
sidewalk: walkway, refrigerator: fridge, cap: hat, ocean: sea, pillow: cushion, large: big, small: little,
wood: wooden, gray: grey, metal: metallic, near: close to, next to: beside, on: on top of, under: beneath,
above: over, in: inside, below: under, by: next to, holding: gripping, wearing: dressed in, pants: trousers
"""

folder, model = Path(sys.argv[1], "gqa_subset"), mgn.load(sys.argv[2])
dev = dict(mgn.read_scenes(folder / "dev_sceneGraphs.json.gz"))
every = {
    str(key): one for key, one in (dict(mgn.read_scenes(folder / "train_sceneGraphs.json.gz")) | dev).items()
}
synonyms = dict(pair.strip().split(": ") for pair in SYNONYMS.split(","))


def records(name):
    return json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes()))


def facts(scene):
    """Each (attribute, name, relation, name) that the graph states."""
    for subject, relation, reference, _ in scene.edges:
        names = [scene.objects[item].attributes["name"] for item in (subject, reference)]
        for label in scene.objects[subject].labels:
            if not label.attribute and names[0] != names[1]:
                yield label.value, names[0], relation, names[1]


def twin(scene, fact):
    """The same words, with the two names exchanged."""
    swap = {fact[1]: fact[3], fact[3]: fact[1]}
    names = (item.attributes["name"] for item in scene.objects)
    objects = (
        replace(item, attributes={"name": swap.get(name, name)})
        for item, name in zip(scene.objects, names, strict=True)
    )
    return replace(scene, objects=tuple(objects))


def words_of(scene):
    return set(" ".join([*map(str, scene.objects), *(edge.label for edge in scene.edges)]).split())


def by_overlap(text, bags, rng):
    """The keys by how many of the text's words they have. Ties fall by chance."""
    words = set(re.findall(r"\w+", text.lower()))
    return sorted(bags, key=lambda key: (-len(words & bags[key]), rng.random()))


def by_search(text, scenes, top):
    try:
        return [hit.key for hit in mgn.search(text, scenes, top, model=model)]
    except mgn.InputError:
        return []


def made_phrases():
    rng, holding = random.Random(0), {key: set(facts(scene)) for key, scene in dev.items()}
    bags, found = {key: words_of(scene) for key, scene in dev.items()}, {}
    keys = rng.sample([key for key in dev if holding[key]], PHRASES)
    for number, key in enumerate(keys):
        # A twin that has the fact too would be no foil.
        usable = [one for one in sorted(holding[key]) if one not in set(facts(twin(dev[key], one)))]
        fact = rng.choice(usable)
        said = [synonyms.get(word, word) for word in fact] if number % 2 else list(fact)
        text, foil = "a {} {} {} a {}".format(*said), twin(dev[key], fact)
        rankings = {
            "search": by_search(text, {"twin": foil, **dev}, TOP),
            "word overlap": by_overlap(text, {"twin": words_of(foil), **bags}, rng)[:TOP],
        }
        for way, ranked in rankings.items():
            first = next((key for key in ranked if key == "twin" or fact in holding[key]), "twin")
            for group in ("all", "in the graph's words" if tuple(said) == fact else "with synonyms"):
                found.setdefault(way, {}).setdefault(group, []).append(first != "twin")
    return {
        way: {group: Accuracy.of(own).to_json() for group, own in groups.items()}
        for way, groups in found.items()
    }


def conqa():
    """Mean average precision over each query's judged images. A refused query keeps a random order."""
    rng, precisions, refused = random.Random(0), {"search": [], "word overlap": [], "random order": []}, 0
    queries = [query for query in records("conqa")["queries"] if query["relevant"]]
    for query in queries * ORDERS:
        judged = rng.sample(own := query["relevant"] + query["irrelevant"], len(own))
        ranked = by_search(query["text"], {key: every[key] for key in judged}, len(judged))
        refused += not ranked
        rankings = (
            ranked or judged,
            by_overlap(query["text"], {key: words_of(every[key]) for key in judged}, rng),
            judged,
        )
        for own, ranking in zip(precisions.values(), rankings, strict=True):
            hits = np.isin(ranking, query["relevant"])
            own.append((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean())
    return {way: round(np.mean(own), 3) for way, own in precisions.items()} | {
        "queries": len(queries),
        "refused": refused // ORDERS,
    }


def pope():
    asked = records("pope")["questions"]
    found = model.predict([mgn.Example(one["question"], every[one["imageId"]]) for one in asked])
    pairs = [(one["answers"][0], prediction.answer) for one, prediction in zip(asked, found, strict=True)]
    by_label = {
        label: Accuracy.of(a == b for a, b in pairs if a == label).to_json() for label in ("yes", "no")
    }
    return {"all": Accuracy.of(a == b for a, b in pairs).to_json(), **by_label}


def valse():
    """The share of pairs whose true caption is judged true and whose false one false."""
    checker, right = mgn.CaptionChecker.load(sys.argv[2]), {}
    for pair in records("valse")["pairs"]:
        try:
            true, false = (
                checker.check(every[pair["imageId"]], pair[side]).truth for side in ("true", "false")
            )
        except mgn.InputError:
            true = false = False
        right.setdefault(pair["kind"], []).append(true and not false)
    return {kind: Accuracy.of(own).to_json() for kind, own in right.items()}


def scale(count):
    """The graphs are repeated, but search takes each copy for a scene of its own."""
    scenes, seconds = list(islice(cycle(every.values()), count)), []
    for query in QUERIES:
        start = time.process_time()
        mgn.search(query, scenes, model=model)
        seconds.append(round(time.process_time() - start, 1))
    tracemalloc.start()
    mgn.search(QUERIES[0], scenes, model=model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"cpu seconds": seconds, "peak MB, tensors aside": round(peak / 2**20)}


figures = {"made phrases": made_phrases(), "conqa": conqa(), "pope": pope(), "valse": valse()}
print(json.dumps(figures | {f"{count} scenes": scale(count) for count in (10_000, 100_000)}, indent=1))
