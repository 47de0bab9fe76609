"""Soft grounding on CLEVR: python benchmarks/soft_grounding.py DATA MODEL ..."""

import json
import sys
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import torch
from structures import new_structures

import mgn
from executor.soft.scenes import SceneBatch

data = Path(sys.argv[1])
scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
tests = mgn.read_closure_tests(data / "closure")
closure, official = list(chain(*tests.values())), mgn.read_questions(data / "clevr/val_official.json")
made = mgn.make_scenes(300, split="val", seed=7)
members = SceneBatch.members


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
            for name, some in new_structures(scenes).items()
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
