"""What the stored folders make of stored inputs. Version 0.1 ran this to write the `outputs.json` files."""

from pathlib import Path

import mgn

FOLDERS = Path(__file__).parent / "format-1"
SCENES = FOLDERS / "examples/debugging/scenes.json"


def tiny_outputs():
    scene, question = mgn.load_scene(SCENES, 29), "How many cubes are there?"
    answers = {
        kind: mgn.load(FOLDERS / kind).ask(scene, question) for kind in ("mgn", "mgn-deal-encoder", "deal")
    }
    verdict = mgn.CaptionChecker.load(FOLDERS / "caption-truth").check(scene, "a red cylinder")
    seen = mgn.Eyes(FOLDERS / "parser").see(FOLDERS / "picture.png")
    regions = mgn.RegionStore(FOLDERS / "regions").for_question(mgn.Question("?", image_filename="1.jpg"))
    return {
        **{kind: [prediction.answer, prediction.confidence] for kind, prediction in answers.items()},
        "caption-truth": [verdict.truth, verdict.probability],
        "parser": [str(item) for item in seen.objects],
        "regions": [*regions.features.ravel().tolist(), *regions.positions.ravel().tolist()],
    }


def shipped_outputs():
    shipped = FOLDERS / "shipped"
    scenes = mgn.read_scenes(FOLDERS / "runs/scenes.json.gz")
    questions = mgn.read_questions(FOLDERS / "runs/questions.json.gz")
    outputs = {}
    for name in ("clevr", "deal"):
        predictions = [item.prediction for item in mgn.predict(mgn.load(shipped / name), questions, scenes)]
        outputs[f"{name} answers"] = [prediction.answer for prediction in predictions]
        outputs[f"{name} confidences"] = [round(prediction.confidence, 5) for prediction in predictions]
    checker, (first, second, *_) = mgn.CaptionChecker.load(shipped / "caption-truth"), scenes[0].objects
    captions = [f"The {first} is {side} the {second}." for side in ("left of", "right of", "behind")]
    outputs["captions"] = [round(checker.check(scenes[0], caption).probability, 5) for caption in captions]
    outputs["parser"] = [
        str(item) for item in mgn.Eyes(shipped / "parser").see(FOLDERS / "picture.png").objects
    ]
    return outputs | {"tokens": list(mgn.CLEVR.catalogue.tokens[:44])}
