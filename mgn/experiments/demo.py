"""The main job on a built-in picture, which is one of our renders."""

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


def demo(model: PathLike | None = None, device: str = "cpu") -> tuple[Scene, dict[str, Prediction]]:
    """The scene that the image parser sees, and the model's answer to each question."""
    reasoner = load(model, device)
    scene = load_scene(PICTURE, world=reasoner.world, device=device)
    predictions = reasoner.predict([Example(question, scene, PICTURE) for question in QUESTIONS])
    return scene, dict(zip(QUESTIONS, predictions, strict=True))
