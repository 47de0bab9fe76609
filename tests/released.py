"""The outputs of the stored model folders on stored inputs. Each release saved these as `outputs.json`."""

from pathlib import Path

import torch

import mgn

FOLDERS = Path(__file__).parent / "format-1"
FORMAT_2 = FOLDERS.with_name("format-2")
SCENES = FOLDERS / "scenes.json"


def tiny_outputs():
    scene, question = mgn.load_scene(SCENES, 29), "How many cubes are there?"
    answers = {
        kind: mgn.load(FOLDERS / kind).ask(scene, question) for kind in ("mgn", "mgn-deal-encoder", "deal")
    }
    verdict = mgn.CaptionChecker.load(FOLDERS / "caption-truth").check(scene, "a red cylinder")
    seen = mgn.SceneParser(FOLDERS / "parser").see(FOLDERS / "picture.png")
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
        str(item) for item in mgn.SceneParser(shipped / "parser").see(FOLDERS / "picture.png").objects
    ]
    return outputs | {"tokens": list(mgn.load(shipped / "clevr").config.tokens)}


def format_2_outputs():
    shapes, room = mgn.load_scene(SCENES, 29), FORMAT_2 / "living_room.json"
    outputs = {}
    for kind, scene, question in (
        ("everyday", shapes, "How many cubes are there?"),
        ("deal", shapes, "How many cubes are there?"),
        ("scene-graphs", room, "What color is the cat?"),
    ):
        prediction = mgn.load(FORMAT_2 / kind).ask(scene, question)
        outputs[kind] = [prediction.answer, prediction.confidence, str(prediction.program)]
    network = mgn.PhotoParser(FORMAT_2 / "photo-parser", "cpu").network  # seeing would need the hub
    objects = network.priors.objects(network.embeddings()[:1], torch.tensor([[0.1, 0.2, 0.5, 0.9]]))
    return outputs | {"photo-parser": [*network.words, *network.priors.attributes(objects)[0].tolist()]}
