"""Train MGN with PyTorch Geometric's GAT instead of the GIN: python examples/own_encoder.py [FOLDER]"""

import sys

from torch_geometric.nn import GAT

import mgn


def encoder(features, width):
    return GAT(features, width, num_layers=2, edge_dim=features)


out = sys.argv[1] if sys.argv[1:] else "runs/gat"
scenes = mgn.make_scenes(300)
trained = mgn.train(mgn.make_questions(scenes), scenes, out, preset="quick", encoder=encoder)

# The folder stores no code, so the encoder must be passed again.
loaded = mgn.load(out, encoder=encoder)
scene = mgn.make_scenes(1, split="val")[0]
predictions = [model.ask(scene, "How many metal things are there?") for model in (trained, loaded)]
for prediction in predictions:
    print(prediction.answer, prediction.program, f"confidence {prediction.confidence:.4f}")
