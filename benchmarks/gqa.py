"""A model on GQA's scene graphs: python benchmarks/gqa.py DATA MODEL > benchmarks/gqa.json"""

import gzip
import json
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import torch

import mgn
from mgn.evaluation.accuracy import Accuracy

folder, name = Path(sys.argv[1], "gqa_subset"), sys.argv[2]
model = mgn.load(name)
world, scenes = model.world, mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")


def questions(*names):
    return [one for name in names for one in mgn.read_questions(folder / f"{name}.json.gz", world)]


def records(name):
    return json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes()))


def question_only(tests):
    """The commonest training answer to the same program, or else to the same last step, with no graph."""
    training = questions("train_on_graphs", "train_ambiguous", "train_photos")

    def keys(some):
        examples = [mgn.Example(one.question, mgn.Scene(())) for one in some]
        for program in (prediction.program for prediction in model.predict(examples)):
            yield (str(program), program.steps[-1].token) if program else ()

    answers = defaultdict(Counter)
    for one, own in zip(training, keys(training), strict=True):
        for key in own:
            answers[key][one.answer] += 1

    def guess(own):
        known = next((answers[key] for key in own if key in answers), None)
        return known.most_common(1)[0][0] if known else own and re.split(r"[][|]", f"{own[1]}[")[1]

    return {
        test: Accuracy.of(
            guess(own) == one.answer for one, own in zip(some, keys(some), strict=True)
        ).to_json()
        for test, some in tests.items()
    }


@torch.no_grad()
def gold_programs():
    asked = questions("dev_programs")
    some = [one for one in asked if one.program]
    programs, theirs = [one.program for one in some], [scenes.for_question(one) for one in some]
    runs = {
        "interpreter": [mgn.execute(*pair) for pair in zip(programs, theirs, strict=True)],
        "matcher": [model.run(*pair) for pair in zip(programs, theirs, strict=True)],
    }
    return {
        way: Accuracy(
            sum(run.answer == one.answer for run, one in zip(own, some, strict=True)), len(asked)
        ).to_json()
        for way, own in runs.items()
    }


def with_synonyms(asked):
    """The model-labelled synonyms are no labels of the graphs, and stand in no training question."""
    swaps = json.loads(Path(__file__).with_name("gqa_synonyms.json").read_bytes())

    def swapped(scene):
        objects = [
            replace(
                item,
                attributes={kind: swaps.get(word, word) for kind, word in item.attributes.items()},
                labels=[label._replace(value=swaps.get(label.value, label.value)) for label in item.labels],
            )
            for item in scene.objects
        ]
        edges = [edge._replace(label=swaps.get(edge.label, edge.label)) for edge in scene.edges]
        return replace(scene, objects=tuple(objects), edges=tuple(edges))

    uses = re.compile(rf"\b({'|'.join(swaps)})\b")
    some = [
        replace(one, program=None)
        for one in asked
        if uses.search(one.question.lower()) and one.answer not in swaps
    ]
    before, after = (
        mgn.evaluate(model, some, theirs) for theirs in (scenes, mgn.Scenes(map(swapped, scenes.values())))
    )
    return {"before": before.accuracy.to_json(), "after": after.accuracy.to_json()}


def captions():
    checker, pairs = mgn.CaptionChecker.load(name), records("dev_captions")
    names = {
        key: {word for item in scene.objects for word in item.attributes["name"].split()}
        for key, scene in scenes.items()
    }

    def wins(first, second):
        return (first > second) + (first == second) / 2

    def chance(key, phrase):
        try:
            return checker.check(scenes[key], phrase).probability
        except mgn.InputError:  # it cannot tell
            return 0.5

    counts = {
        side: Counter(word for pair in records("train_captions") for word in pair[side].split())
        for side in ("true", "false")
    }

    def without_graph(phrase):
        """Naive Bayes on the words of the training phrases."""
        return sum(
            torch.tensor((counts["true"][word] + 1) / (counts["false"][word] + 1)).log()
            for word in phrase.split()
        )

    shares = defaultdict(float)
    for pair in pairs:
        own, words = int(pair["imageId"]), set(pair["true"].lower().split())
        other = max((key for key in names if key != own), key=lambda key: len(words & names[key]))
        true = chance(own, pair["true"])
        shares["own graph against the likest other"] += wins(true, chance(other, pair["true"]))
        shares["true against false"] += wins(true, chance(own, pair["false"]))
        shares["true against false, without a graph"] += wins(
            *(float(without_graph(pair[side])) for side in counts)
        )
    return {"pairs": len(pairs)} | {test: round(total / len(pairs), 4) for test, total in shares.items()}


tests = {test: questions(test) for test in ("dev_official", "dev_reconstructed")}
results = {test: mgn.evaluate(model, some, scenes) for test, some in tests.items()}
made = mgn.evaluate(model, mgn.make_questions(scenes, 4, world), scenes)
figures = {
    "from the text": {
        test: result.accuracy.to_json() | {"unanswered": result.unanswered}
        for test, result in results.items()
    },
    "question only": question_only(tests),
    "gold programs": gold_programs(),
    "made questions": made.accuracy.to_json(),
    "grounding on made questions": {kind: one.to_json() for kind, one in made.grounding.items()},
    "synonyms": with_synonyms([one for some in tests.values() for one in some]),
    "captions": captions(),
}
print(json.dumps(figures, indent=1))
