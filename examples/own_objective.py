"""Train a model of your own in mgn's loop, which checkpoints and resumes: here, to count cubes.

python examples/own_objective.py [FOLDER]
"""

import sys

import torch
from torch import nn

import mgn


class CountingCubes(mgn.Objective):
    """A linear model on the sum of a scene graph's node features."""

    def __init__(self, scenes, held_out):
        super().__init__()
        self.size = len(scenes) - held_out  # the loop draws indices below this
        self.features = torch.stack([mgn.to_pyg(mgn.scene_graph(scene)).x.sum(0) for scene in scenes])
        answers = mgn.pack(["count(filter_shape[cube](scene))"] * len(scenes), scenes).run().answers
        self.counts = torch.tensor([float(answer) for answer in answers])
        self.linear = nn.Linear(self.features.shape[1], 1)

    def errors(self, rows):
        return self.linear(self.features[rows])[:, 0] - self.counts[rows]

    def forward(self, indices):
        return {"loss": self.errors(indices).square().mean()}

    def validate(self):
        return {"score": (self.errors(slice(self.size, None)).abs() < 0.5).float().mean()}


torch.manual_seed(0)
objective = CountingCubes(list(mgn.make_scenes(250).values()), held_out=50)
schedule = mgn.Schedule(steps=400, batch_size=32, learning_rate=0.03, validate_every=100)
with mgn.open_run(sys.argv[1] if sys.argv[1:] else "runs/counting", schedule, progress=False) as run:
    figures = mgn.fit(objective, schedule, run, "counting")
print(f"{figures['score']:.0%} of the held-out counts are right")
