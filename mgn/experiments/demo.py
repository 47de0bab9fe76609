"""The main job on a built-in picture, which is one of our renders, and on a made-up scene in GQA's format."""

from pathlib import Path

from executor.scene import Scene
from mgn.io.output import PathLike
from mgn.perception.example import Example
from mgn.perception.sources import load_scene
from mgn.reasoners.interface import Prediction
from mgn.reasoners.loading import load

PICTURE = Path(__file__).with_suffix(".png")
QUESTIONS = (
    "How many cubes are right of the blue ball?",
    "What color is the cylinder that is the same material as the purple cube?",
    "What shape is the tiny thing that is behind the red cylinder and right of the gray thing?",
    "are there fewer shiny items than matte ones",
)
GRAPH = Path(__file__).with_name("living_room.json")
GRAPH_QUESTIONS = ("What animal is on the sofa?", "What color is the cup that the lady is holding?")


def demo(model: PathLike | None = None, device: str = "cpu") -> tuple[Scene, dict[str, Prediction]]:
    """The scene that the image parser sees, and the model's answer to each question."""
    reasoner = load(model, device)
    scene = load_scene(PICTURE, world=reasoner.world, device=device)
    predictions = reasoner.predict([Example(question, scene, PICTURE) for question in QUESTIONS])
    return scene, dict(zip(QUESTIONS, predictions, strict=True))


def demo_graph(device: str = "cpu") -> tuple[Scene, dict[str, Prediction]]:
    """The everyday scene, and the answers of the default model to questions in other words than its own."""
    reasoner = load(None, device)
    scene = load_scene(GRAPH, world=reasoner.worlds)
    predictions = reasoner.predict([Example(question, scene) for question in GRAPH_QUESTIONS])
    return scene, dict(zip(GRAPH_QUESTIONS, predictions, strict=True))
