"""GQA from photographs: python benchmarks/photo_parser.py DATA [PARSER] > benchmarks/photo_parser.json

The times count only with an empty cache: set HF_ASSETS_CACHE to a new folder.
"""

import gzip
import json
import random
import resource
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from match_measures import calibration_error
from photo_questions import about_absent_things, about_numbers
from PIL import Image

import mgn
from mgn.evaluation.accuracy import Accuracy
from mgn.nn.devices import fastest_dtype
from mgn.perception.photographs.examiner import Examiner

folder, model = Path(sys.argv[1], "gqa_subset"), mgn.load()
world = model.worlds[-1]
images, parser = folder / "images", mgn.PhotoParser(*sys.argv[2:], device="cpu")
dev, train, official = (
    mgn.read_questions(folder / f"{name}.json.gz", world)
    for name in ("dev_photos", "train_photos", "dev_official")
)
names = sorted({one.image_filename for one in dev})


def answered(questions, parser=parser):
    return [
        (one.question, one.prediction) for one in mgn.predict(model, questions, images=images, parser=parser)
    ]


def accuracy(pairs):
    return Accuracy.of(question.answer == prediction.answer for question, prediction in pairs).to_json()


def kind_of(question):
    last = question.program.steps[-1] if question.program else None
    if last and last.token in ("describe[name]", "describe[color]"):
        return last.token
    return "yes or no" if question.answer in ("yes", "no") else "other"


def summary(pairs):
    """The calibration error is over the questions that have an answer."""
    given = [(question, prediction) for question, prediction in pairs if prediction.answer is not None]
    confidences = np.array([prediction.confidence for _, prediction in given])
    right = np.array([question.answer == prediction.answer for question, prediction in given])
    kinds = sorted({kind_of(question) for question, _ in pairs})
    return accuracy(pairs) | {
        "no answer": len(pairs) - len(given),
        "without a warning": accuracy([pair for pair in given if not pair[1].warning]),
        "calibration error": round(calibration_error(confidences, right), 4),
        "by kind": {kind: accuracy([pair for pair in pairs if kind_of(pair[0]) == kind]) for kind in kinds},
    }


def times():
    """Through `ask`, one question at a time, on the first eight questions of ten photographs."""
    model.ask(images / train[0].image_filename, train[0].question, parser=parser)  # loads the models
    first, further = [], []
    for name in names[:10]:
        for number, one in enumerate([one for one in dev if one.image_filename == name][:8]):
            start = time.process_time()
            model.ask(images / name, one.question, parser=parser)
            (further if number else first).append(time.process_time() - start)
    return {"a photograph with its first question": np.mean(first), "a further question": np.mean(further)}


def captions():
    """The share of pairs in which the true phrase is likelier than the false one."""
    checker, pairs = (
        mgn.CaptionChecker.load(),
        json.loads(gzip.decompress((folder / "dev_captions.json.gz").read_bytes())),
    )
    right = []
    for pair in pairs:
        if (path := images / f"{pair['imageId']}.jpg").exists():
            try:
                true, false = (
                    checker.check(parser.see(path), pair[side]).probability for side in ("true", "false")
                )
            except mgn.InputError:
                true = false = 0
            right.append(true > false)
    return Accuracy.of(right).to_json()


def from_the_question_alone():
    """The commonest training answer to the same gold program or, failing that, to ever less of it."""

    def keys(program):
        tokens = program.to_tokens() if program else []
        return [tuple(tokens[:length]) for length in range(len(tokens), -1, -1)]

    answers = defaultdict(Counter)
    for one in train:
        for key in keys(one.program):
            answers[key][one.answer] += 1
    right = 0
    for item in dev:
        program = item.program
        key = next(key for key in keys(program) if answers[key].total() >= 3)
        guess = answers[key].most_common(1)[0][0]
        if not key and program and program.steps[-1].options[1:]:
            guess = program.steps[-1].options[0].word
        right += guess == item.answer
    return {"right": right, "total": len(dev)}


figures = {"precision": str(fastest_dtype(torch.device("cpu"))), "CPU seconds": times()}
figures["dev_photos"] = summary(answered(dev))
figures["peak MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
figures["question only"] = from_the_question_alone()
systematic = mgn.read_questions(Path(sys.argv[1], "gqa_sgl"), world)
figures["GQA-SGL"] = accuracy(answered([one for one in systematic if (images / one.image_filename).exists()]))

graphs = mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")
shown = [scene for scene in graphs.values() if (images / scene.image_filename).exists()]
absent = [prediction for _, prediction in answered(about_absent_things(shown, train, model))]
figures["absent things"] = {
    "questions": len(absent),
    "no answer": sum(one.answer is None for one in absent),
    "an answer without a warning": sum(one.answer is not None and not one.warning for one in absent),
}
figures["counts"] = accuracy(answered(about_numbers(shown, world)))
figures["captions"] = captions()
pictured = [one for one in official if (images / one.image_filename).exists()]
figures["dev_official, gold graphs"] = mgn.evaluate(model, pictured, scenes=graphs).accuracy.to_json()
figures["dev_official, pixels"] = accuracy(answered(pictured))

order = random.Random(0).sample(names, len(names))
other = dict(zip(order, order[1:] + order[:1], strict=True))
moved = [replace(one, image_filename=other[one.image_filename]) for one in dev]
figures["photographs shuffled"] = accuracy(answered(moved))

# Breaking the examiner: it is shown a grey picture in each photograph's place.
blind, grey = mgn.PhotoParser(*sys.argv[2:], device="cpu"), Examiner.fitted(Image.new("RGB", (1, 1), "grey"))
blind.examiner.fitted = lambda _: grey
figures["examiner shown no picture"] = accuracy(answered(dev, blind))
print(json.dumps(figures, indent=1))
