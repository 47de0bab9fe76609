"""Shows that the paper's preset learns: python benchmarks/maskrcnn_fit.py FOLDER

Trains Mask R-CNN into FOLDER on two renders, then has it look for their objects. Needs torchvision.
"""

import json
import sys
from pathlib import Path

import torch
from torchvision.ops import box_iou

from mgn.perception.image_parser import load_parser
from mgn.training.image.corpus import rendered_picture
from mgn.training.image.recipe import train_parser
from parsers.image.layers import as_input

IMAGES, STEPS = 2, 100

folder = Path(sys.argv[1])
settings = {"pictures": IMAGES + 1, "finder.steps": STEPS, "finder.validate_every": 25, "describer.steps": 0}
train_parser(folder, preset="paper", settings=settings)
log = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
figures = {"loss by step": {line["step"]: round(line["train"]["loss"], 3) for line in log if line["step"]}}
figures |= {"objects": 0, "found": 0, "detections": 0}

parser = load_parser(folder)
sizes = parser.settings.attributes["size"]
for index in range(IMAGES):
    picture = rendered_picture(index, "all", seed=0)
    with torch.no_grad():
        (seen,) = parser.finder.network(list(as_input(picture.image[None].copy(), torch.device("cpu"))))
    sure = seen["scores"] > 0.5
    labels = torch.tensor([1 + sizes.index(item.attributes["size"]) for item in picture.scene.objects])
    overlaps = box_iou(torch.tensor(picture.boxes, dtype=torch.float32), seen["boxes"][sure])
    figures["objects"] += len(labels)
    figures["found"] += int(((overlaps > 0.5) & (labels[:, None] == seen["labels"][sure])).any(1).sum())
    figures["detections"] += int(sure.sum())
print(json.dumps(figures, indent=1))
