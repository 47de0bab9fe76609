"""Teach the default model NLVR: sentences about boxes of shapes, labelled only true or false.

    python examples/nlvr.py DATA OUT [--programs N] [--seed N]

DATA is a folder of NLVR's JSON Lines files. The model trains on the files named train or hidden, is evaluated
on dev, and is saved in OUT. The folder nlvr_task/ holds the world and 100 model-labelled programs. Half of
them are for sentences of the hidden file, and half for sentences that a language model wrote in NLVR's style.
"""

import argparse
import csv
import random
from dataclasses import replace
from pathlib import Path

import mgn

TASK = Path(__file__).with_name("nlvr_task")
WORLD = mgn.read_world(TASK / "world.json")
# NLVR's wording is far from the model's, so it learns longer and faster than by default.
SETTINGS = {
    "tagger.steps": 300,
    "tagger.learning_rate": 1e-3,
    "programs.steps": 400,
    "answers.learning_rate": 3e-4,
    "rounds": 5,
}


def read_splits(data, *names):
    """Read the questions and scenes of the files with these names, whatever their extension."""
    files = [file for name in names for file in sorted(Path(data).glob(f"{name}.json*"))[:1]]
    questions, scenes = [], []
    for file in files:
        # Identifiers begin again in each file.
        own, split = mgn.read_scenes(file), file.name.partition(".")[0]
        for question in mgn.read_questions(file):
            name = f"{split}-{question.id}"
            questions.append(replace(question, image_filename=name))
            scenes.append(replace(own.for_question(question), image_filename=name))
    return questions, mgn.Scenes(scenes)


def with_programs(questions, count):
    """Return the questions with the first ``count`` programs attached."""
    with (TASK / "programs.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[:count]
    sentences = {one.image_filename.rpartition("-")[0]: one.question for one in questions}
    programs, written = {}, []
    for number, row in enumerate(rows):
        program = mgn.parse_program(row["program"], WORLD)
        if row["sentence"]:  # like NLVR's own, it comes with four scenes, but it has no answers
            others = random.Random(number).choices(questions, k=4)
            written += [
                replace(one, question=row["sentence"], program=program, answer=None) for one in others
            ]
        else:
            programs[sentences.get(f"hidden-{row['sentence_number']}")] = program
    return [replace(one, program=programs.get(one.question)) for one in questions] + written


def train(questions, scenes, out, programs=100, seed=0, settings=SETTINGS):
    """Tune the default model. The sentences are too few to hold any out, so they also serve to validate."""
    return mgn.train(
        with_programs(questions, programs),
        scenes,
        out,
        validation=(questions, scenes),
        world=WORLD,
        init="everyday",
        settings=settings,
        seed=seed,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--programs", type=int, default=100, help="how many labelled programs to use")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    training, dev = read_splits(given.data, "train", "hidden"), read_splits(given.data, "dev")
    if not training[0]:
        parser.error(f"{given.data} has no file train.json or hidden.json, with any further ending")
    model = train(*training, given.out, given.programs, given.seed)
    if dev[0]:
        print(f"Accuracy on dev: {mgn.evaluate(model, *dev).accuracy}")
