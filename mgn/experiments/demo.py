"""The demo and its two samples: a picture from our renderer, and an invented scene graph in GQA's format."""

from pathlib import Path

from executor.scene import Scene
from mgn.io.output import PathLike, atomic_path
from mgn.perception.example import Example
from mgn.perception.sources import load_scene
from mgn.reasoners.interface import Prediction
from mgn.reasoners.loading import load
from programs.errors import InputError

PICTURE = Path(__file__).with_suffix(".png")
QUESTIONS = (
    "How many cubes are right of the blue ball?",
    "What color is the cylinder that is the same material as the purple cube?",
    "What shape is the tiny thing that is behind the red cylinder and right of the gray thing?",
    "are there fewer shiny items than matte ones",
)
GRAPH = Path(__file__).with_name("living_room.json")
GRAPH_QUESTIONS = ("What animal is on the sofa?", "What color is the mug that the lady is holding?")


def demo(model: PathLike | None = None, device: str = "cpu") -> tuple[Scene, dict[str, Prediction]]:
    """Parse the sample picture, and return its scene with the model's answer to each sample question."""
    reasoner = load(model, device)
    scene = load_scene(PICTURE, world=reasoner.world, device=device)
    predictions = reasoner.predict([Example(question, scene, PICTURE) for question in QUESTIONS])
    return scene, dict(zip(QUESTIONS, predictions, strict=True))


def demo_graph(device: str = "cpu") -> tuple[Scene, dict[str, Prediction]]:
    """Return the sample scene graph with the default model's answer to each sample question."""
    reasoner = load(None, device)
    scene = load_scene(GRAPH, world=reasoner.worlds)
    predictions = reasoner.predict([Example(question, scene) for question in GRAPH_QUESTIONS])
    return scene, dict(zip(GRAPH_QUESTIONS, predictions, strict=True))


def copy_samples(folder: Path) -> list[Path]:
    """Copy the samples into ``folder``, and return their paths. A different file is never overwritten."""
    copies = {folder / sample.name: sample.read_bytes() for sample in (PICTURE, GRAPH)}
    for path, content in copies.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path}: a different file already has this name; choose another folder")
    for path, content in copies.items():
        with atomic_path(path) as draft:
            draft.write_bytes(content)
    return list(copies)
