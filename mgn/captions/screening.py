"""A quick estimate of how well each of many scenes fits a program, to choose those to check in full.

The soft executor runs on the entailments alone, without the graph network and Sinkhorn.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from executor.scene import Label, Scene, SceneObject
from executor.soft.arguments import Arguments
from executor.soft.evidence import Evidence
from executor.soft.executor import SoftResults, is_soft
from executor.soft.implied import IMPLIED
from executor.soft.scenes import SceneArrays, SceneBatch, padded
from mgn.io.decoding import without_collection
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.word_features import AnyWords
from programs.program import Program
from programs.translation import Translator

_PER_WORD = 0.01  # the weight of word overlap, which ranks the scenes for which the program is false


Comparison = Callable[[Sequence[str], Sequence[str]], np.ndarray]  # said, seen → [said, seen]


def _equal(said: Sequence[str], seen: Sequence[str]) -> np.ndarray:
    return np.array(said, str)[:, None] == np.array(seen, str)


class Screening:
    """Scores batches of scenes of one world against a text's programs. It can be sent to a worker."""

    def __init__(
        self, programs: Sequence[Program], translator: Translator, matcher: SoftMatcher | None
    ) -> None:
        self._screens = [Screen(program, matcher) for program in programs]
        self._translator, self._matcher = translator, matcher

    @without_collection()
    @torch.inference_mode()
    def __call__(self, scenes: Sequence[Scene]) -> np.ndarray:
        """[scenes]: the mean of the programs' scores."""
        arrays = [PreparedScene(scene, self._translator, self._matcher).arrays() for scene in scenes]
        return np.mean([screen(arrays) for screen in self._screens], axis=0)


class Screen:
    """Scores scenes against one program. Each distinct word is compared with its arguments only once."""

    def __init__(self, program: Program, matcher: SoftMatcher | None) -> None:
        """Without an open-vocabulary matcher, a word fits only itself."""
        self.program, self.arguments = program, Arguments(program)
        self._on_labels: Comparison = _equal
        self._on_relations: Comparison = _equal
        if matcher and isinstance(words := matcher.words, AnyWords):
            self._on_labels, self._on_relations = words.label_cues.entailment, words.relation_cues.entailment
        self._label_fits: dict[Label, np.ndarray] = {}
        self._relation_fits: dict[str, np.ndarray] = {}

    def __call__(self, scenes: Sequence[SceneArrays]) -> np.ndarray:
        """Return the approximate probability, [scenes], that the program's answer is yes."""
        batch, count = SceneBatch(scenes), len(scenes)
        label_fits = padded(list(map(self._labels, scenes)), "cpu").mT  # [scenes, arguments, labels]
        relation_fits = padded(list(map(self._relations, scenes)), "cpu").mT
        scores = _PER_WORD * torch.cat([label_fits.amax(2), relation_fits.amax(2) / 2], dim=1).mean(1)
        if is_soft(self.program):
            evidence = Evidence(label_fits * batch.probabilities[:, None], batch.adjacency(relation_fits))
            results = SoftResults([self.program] * count, [self.arguments] * count, batch, evidence)
            scores += results.likelihood(["yes"] * count)
        return scores.numpy()

    def _labels(self, arrays: SceneArrays) -> np.ndarray:
        """[labels, arguments]"""
        known = self._label_fits
        for place, label in enumerate(arrays.labels):
            if label not in known:
                known[label] = self._fits(arrays.scene.objects[arrays.owners[place]], label)
        fits = [known[label] for label in arrays.labels]
        return np.array(fits, np.float32).reshape(len(fits), len(self.arguments.labels))

    def _fits(self, item: SceneObject, label: Label) -> np.ndarray:
        arguments = self.arguments.labels
        implied = self._on_labels([argument.word for argument in arguments], [label.value])[:, 0]
        return np.maximum(IMPLIED * implied, [argument.fits([(item, label)])[0] for argument in arguments])

    def _relations(self, arrays: SceneArrays) -> np.ndarray:
        """[a scene's relations, arguments]"""
        known, said = self._relation_fits, self.arguments.relations
        for relation in arrays.relations:
            if relation not in known:
                known[relation] = self._on_relations(said, [relation])[:, 0]
        fits = [known[relation] for relation in arrays.relations]
        return np.array(fits, np.float32).reshape(len(fits), len(said))
