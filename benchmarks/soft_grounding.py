"""Soft grounding on CLEVR: python benchmarks/soft_grounding.py DATA MODEL ..."""

import json
import random
import sys
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import torch

import mgn
from executor.soft.scenes import SceneBatch
from mgn.synthesis.descriptions import MATCHING, SPATIAL, Hop
from mgn.synthesis.families import COUNT_COMPARISONS, Family
from mgn.synthesis.questions import ask_about

data = Path(sys.argv[1])
scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
tests = mgn.read_closure_tests(data / "closure")
closure, official = list(chain(*tests.values())), mgn.read_questions(data / "clevr/val_official.json")
made = mgn.make_scenes(300, split="val", seed=7)
members = SceneBatch.members


def chain_of(hops):
    """Such as "ms": the same as the thing that is left of another."""
    return (Hop({"s": SPATIAL, "m": MATCHING}[hops[0]], chain_of(hops[1:])),) if hops else ()


def questions_of(families):
    asked = ask_about(scenes.values(), families, 2, mgn.CLEVR, random.Random("new structures"))
    return [
        mgn.Question(one.text, number, one.scene.image_index, answer=one.answer, program=one.program)
        for number, one in enumerate(asked)
    ]


def asking(plans):
    families = [Family("new", asks, (plan,)) for plan in plans for asks in ("count", "exist")]
    return families + [Family("new", "query", (plan,), "color") for plan in plans]


def new_structures():
    """Chains that are deeper than CLEVR's, and pairings that neither CLEVR nor CLOSURE has."""
    paired = asking([chain_of("m") + chain_of("m")])
    for hops in (("m", "m"), ("m", "s"), ("ss", "s")):
        paired += [Family("new", asks, tuple(map(chain_of, hops))) for asks in ("either", *COUNT_COMPARISONS)]
    groups = {
        "deeper chains": asking(list(map(chain_of, ("ssss", "sssss", "mss", "ssm", "sms", "mm")))),
        "new pairings": paired,
        # "left of the A that is behind the B and the same color as the C" may also say that of the A.
        "two readings": asking([chain_of("ss") + chain_of("m")]),
    }
    return {name: questions_of(families) for name, families in groups.items()}


def shuffled(self, labels):
    """Each object gets the next one's column."""
    counts = self.objects.sum(1)[:, None, None]
    columns = torch.arange(self.size)
    found = members(self, labels)
    return found.gather(2, torch.where(columns < counts, (columns + 1) % counts, columns).expand_as(found))


figures = {}
for folder in sys.argv[2:]:
    model = mgn.load(folder)
    result = mgn.evaluate(model, closure, scenes)
    row = {
        "closure": result.accuracy.to_json(),
        "grounding on closure": {kind: one.to_json() for kind, one in result.grounding.items()},
        "official": mgn.evaluate(model, official, scenes).accuracy.to_json(),
        **{
            name: mgn.evaluate(model, some, scenes).accuracy.to_json()
            for name, some in new_structures().items()
        },
        "generated": mgn.evaluate(model, mgn.make_questions(made), made).accuracy.to_json(),
    }
    if not figures:
        with patch.object(SceneBatch, "members", shuffled):
            row["closure, columns shuffled"] = mgn.evaluate(model, closure, scenes).accuracy.to_json()
        torch.manual_seed(0)
        model.network.matcher = mgn.MGN(model.config).network.matcher
        row["closure, matcher untrained"] = mgn.evaluate(model, closure, scenes).accuracy.to_json()
    figures[Path(folder).name] = row
print(json.dumps(figures, indent=1))
