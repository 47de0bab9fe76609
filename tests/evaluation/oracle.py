"""Stand-ins for a model and an image parser, whose every answer is known."""

from dataclasses import replace

from executor.interpreter import run
from mgn.reasoners.interface import Prediction
from programs.clevr import CLEVR


class Oracle:
    """Runs each question's stored program, unless ``instead`` has a prediction for its text."""

    world = CLEVR

    def __init__(self, questions, instead=None):
        self.programs = {question.question: question.program for question in questions}
        self.instead = instead or {}
        self.batches = []

    def predict(self, examples):
        self.batches.append(len(examples))
        return [self.instead.get(example.question) or self._run(example) for example in examples]

    def _run(self, example):
        execution = run(self.programs[example.question], example.scene)
        return Prediction(execution.answer, execution.program, execution.error, confidence=0.9)


class KnownParser:
    """Sees the scene that has the image's name. An image without one cannot be read."""

    def __init__(self, scenes):
        self.scenes = {scene.image_filename: replace(scene, parsed=True) for scene in scenes}
        self.failures = {}

    def with_scenes(self, examples):
        self.failures |= {e.image: "damaged" for e in examples if e.image.name not in self.scenes}
        return [replace(example, scene=self.scenes.get(example.image.name)) for example in examples]
