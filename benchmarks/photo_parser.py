"""GQA from photographs: python benchmarks/photo_parser.py DATA [PARSER] > benchmarks/photo_parser.json

The times count only with an empty cache: set HF_ASSETS_CACHE to a new folder.
"""

import json
import random
import resource
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import mgn

folder, model = Path(sys.argv[1], "gqa_subset"), mgn.load("gqa")
images, parser = folder / "images", mgn.PhotoParser(*sys.argv[2:], device="cpu")
dev, train, official = (
    mgn.read_questions(folder / f"{name}.json.gz", model.world)
    for name in ("dev_photos", "train_photos", "dev_official")
)
names = sorted({one.image_filename for one in dev})


def scored(questions, **source):
    result = mgn.evaluate(model, questions, **source)
    by_type = {name: accuracy.to_json() for name, accuracy in result.by_type.items()}
    return result.accuracy.to_json() | {"no answer": result.unanswered, "by type": by_type}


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


parser.see(images / train[0].image_filename)  # loads the models
start = time.process_time()
parser.with_scenes([mgn.Example("", image=images / name) for name in names])
figures = {"CPU seconds a photograph": (time.process_time() - start) / len(names)}
start = time.process_time()
figures["dev_photos"] = scored(dev, images=images, parser=parser)
figures["CPU ms a question, in a file"] = 1000 * (time.process_time() - start) / len(dev)
scene = parser.see(images / names[0])
start = time.process_time()
for one in dev[:100]:
    model.ask(scene, one.question)
figures["CPU ms a question, one at a time"] = 10 * (time.process_time() - start)
figures["peak MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024

order = random.Random(0).sample(names, len(names))
other = dict(zip(order, order[1:] + order[:1], strict=True))
figures["photographs shuffled"] = scored(
    [replace(one, image_filename=other[one.image_filename]) for one in dev], images=images, parser=parser
)
figures["question only"] = from_the_question_alone()

pictured = [one for one in official if (images / one.image_filename).exists()]
figures["dev_official, gold graphs"] = scored(
    pictured, scenes=mgn.read_scenes(folder / "dev_sceneGraphs.json.gz")
)
figures["dev_official, pixels"] = scored(pictured, images=images, parser=parser)

plain = mgn.PhotoParser(*sys.argv[2:], device="cpu")
plain.network.gists.zero_()
plain.network.usual[1] = 0
figures["dev_photos, without SigLIP"] = scored(dev, images=images, parser=plain)

untrained = type(parser.network)(parser.network.config)
parser.network.trust_label, parser.network.trust_edge = untrained.trust_label, untrained.trust_edge
figures["dev_photos, trust not learned"] = scored(dev, images=images, parser=parser)
print(json.dumps(figures, indent=1))
