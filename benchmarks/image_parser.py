"""Measures the shipped image parsers: python benchmarks/image_parser.py $MGN_DATA > image_parser.json"""

import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from PIL import Image

import mgn
from mgn.evaluation.parsing import score_scenes
from mgn.io.images import read_image
from mgn.perception.image_parser import SceneParser
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.picture import render

RENDERS = 200
# The file's ending, the size, and how Pillow saves it.
COPIES = {
    "JPEG at quality 75": (".jpg", (480, 320), {"quality": 75}),
    "320x240": (".png", (320, 240), {"compress_level": 1}),
    "960x640": (".png", (960, 640), {"compress_level": 1}),
}


def official(data: Path) -> dict[str, object]:
    scenes = {split: mgn.read_scenes(data / f"clevr/CLEVR_{split}_scenes.json") for split in ("train", "val")}
    paths, parser = sorted(data.glob("clevr/images/*/*.png")), SceneParser()
    parsed = list(parser.see_all(paths))
    gold = [scenes[scene.split][scene.image_index] for scene in parsed]
    figures = {"as released": asdict(score_scenes(parsed, gold))}
    for name, (suffix, size, settings) in COPIES.items():
        with tempfile.TemporaryDirectory() as scratch:
            copies = [Path(scratch, path.stem + suffix) for path in paths]
            for path, copy in zip(paths, copies, strict=True):
                read_image(path).resize(size, Image.Resampling.BICUBIC).save(copy, **settings)
            figures[name] = asdict(score_scenes(parser.see_all(copies), gold))
    figures["as released, parser-a"] = asdict(score_scenes(SceneParser("parser-a").see_all(paths), gold))

    by_name = {scene.image_filename: scene for scene in parsed}
    questions = mgn.read_questions(data / "clevr/image_questions.json.gz")
    right = sum(mgn.execute(q.program, by_name[q.image_filename]).answer == q.answer for q in questions)
    return figures | {"stored programs on parsed scenes": {"questions": len(questions), "right": right}}


def palettes() -> dict[str, object]:
    figures, parser = {}, SceneParser("parser-a")
    for palette in "AB":
        scenes = make_scenes(RENDERS, seed=7, split=f"test{palette}", palette=palette, visible=True)
        pictures = [render(scene, seed=7) for scene in scenes.values()]
        parsed = parser.see_all(picture.image for picture in pictures)
        figures[palette] = asdict(score_scenes(parsed, [picture.scene for picture in pictures]))
    return figures


if __name__ == "__main__":
    print(
        json.dumps(
            {"official images": official(Path(sys.argv[1])), "parser-a on renders": palettes()}, indent=1
        )
    )
