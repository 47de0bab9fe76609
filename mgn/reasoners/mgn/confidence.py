"""The probability that an answer is right, and the warning that goes with it."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse, pairwise
from typing import NamedTuple

from executor.interpreter import Execution, run
from executor.library import space
from executor.scene import LIKELY, SceneObject
from executor.soft.executor import SoftExecution
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.inputs import InputEncoder
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.scenes import is_promptable
from mgn.reasoners.mgn.settings import Calibration
from parsers.graphs.graph import Graph
from programs.phrase import FOREIGN, Phrases
from programs.program import Program
from programs.sketch import anchors

_TRIALS = 12
_SLIP = 0.2  # the error with which people judge a position on the ground; a large object is 1.4 wide
_FAMILIAR = 0.97
_GUESS = 0.501
_GUESSED_MEANING = 0.8  # multiplies the confidence when a word's meaning was learned from few answers
_GUESSED_OWNER = 0.7  # multiplies the confidence when ownership was inferred from boxes alone
_LEAST_MATCHING = 0.75  # for a yes or a no, halfway between a guess and certainty
_LOOSE = "the scene fits the question's words only loosely, or allows other answers too"


class ConfidenceFeatures(NamedTuple):
    """Inputs of the confidence model. Larger values mean more risk of a wrong answer."""

    doubt: float  # from the generator's probability
    novelty: float  # the share of adjacent pairs of words that training lacked
    unread: float  # see `ConfidenceModel.misreading`
    loosened: float
    by_eye: float  # the program judges distance, place or apparent size
    close_call: float  # the share of slightly moved scenes that give another answer


# The weights before any are fitted, and towards which fitting draws them.
PRIOR = {"bias": 4.0, **ConfidenceFeatures(-2.0, -3.0, -4.5, -1.0, -1.0, -2.0)._asdict()}
_REASONS = {
    "doubt": "the model is unsure how to read the question",
    "novelty": "the wording is far from any that the model learned from",
    "by_eye": "this is a matter of judging by eye, and people may see it otherwise",
    "close_call": "it is a close call: with the objects moved a little, the answer changes",
}


def wording_of(phrases: Phrases, inputs: InputEncoder) -> list[str]:
    """Return one word per phrase: a relation's last word or name, a mention's kind, or the word itself."""
    return [
        detail if phrase.kind == "spatial" else f"{kind}{detail}" if phrase.kind == "matching" else kind
        for phrase, (kind, detail) in zip(phrases, inputs.symbols_of(phrases, inputs.world), strict=True)
    ]


def adjacent_pairs(words: Iterable[str]) -> list[tuple[str, str]]:
    return list(pairwise(["<start>", *words, "<end>"]))


def traits_of(program: Program | None) -> set[str]:
    """Return the operations and the arguments that occur in a program."""
    traits = set()
    for step in program.steps if program else ():
        argument = step.value or step.attribute
        traits |= {step.operation, f"[{argument}]"} if argument else {step.operation}
    return traits


def matching_probability(execution: Execution) -> float:
    """Return the probability of the answer, given the program."""
    return execution.probability if isinstance(execution, SoftExecution) else 1.0


class ConfidenceModel:
    """A logistic regression on `ConfidenceFeatures`, times the soft executor's probability of the answer.

    For a photograph, the scene parser calibrates that probability first.
    """

    def __init__(
        self, calibration: Calibration, inputs: InputEncoder, matcher: SoftMatcher | None = None
    ) -> None:
        self.calibration, self.inputs, self._matcher = calibration, inputs, matcher
        self.weights = PRIOR | calibration.weights
        self._followers = {word: frozenset(own.split()) for word, own in calibration.followers.items()}

    def assess(self, text: Graph, best: Hypothesis) -> tuple[float, str | None]:
        """Return the confidence in the answer, and a warning if it should not be trusted."""
        if best.execution is None or best.answer is None:
            return 0.0, None if best.undecided else _unknown_words(text)
        return self._assess(text, best, best.execution, matching_probability(best.execution))

    def assess_verdict(self, text: Graph, best: Hypothesis) -> tuple[float, str | None]:
        """Like `assess`, but for a caption, which is false where a question would have no answer."""
        assert best.execution is not None
        matching = 1.0 if best.answer is None else matching_probability(best.execution)
        confidence, warning = self._assess(text, best, best.execution, matching)
        return max(confidence, _GUESS), warning  # the verdict stays the likelier of the two

    def _assess(
        self, text: Graph, best: Hypothesis, execution: Execution, matching: float
    ) -> tuple[float, str | None]:
        features = self.features(text, best, execution)
        reading = self.probability(features)
        misread = self.misreading(text, best) if features.unread else None
        warning = misread or best.doubt or _clash(execution.program)
        warning = warning or departure(text, best) or _only_some(text, best)
        doubt = _LOOSE if matching <= _LEAST_MATCHING else None
        if is_promptable(execution.scene):
            matching, doubt = execution.scene.assess(execution.program, self.inputs.world, matching)
        if guessed := self._guessed_word(execution.program):
            warning = warning or f"the meaning of {guessed!r} was learned from few answers"
            matching *= _GUESSED_MEANING
        if unknown := self._unknown_absent_word(execution):
            warning = warning or f"the model does not know {unknown!r}, so it may miss a synonym in the scene"
            matching *= _GUESSED_MEANING
        if _guesses_owner(best):
            matching *= _GUESSED_OWNER
        if warning is None and reading < self.calibration.least_confidence:
            warning = _REASONS[min(_REASONS, key=lambda name: self.weights[name] * getattr(features, name))]
        if warning is None and best.probability < LIKELY:
            warning = _REASONS["doubt"]
        return reading * matching, warning or doubt

    def _guessed_word(self, program: Program) -> str | None:
        words = (word for step in program.steps if step.value for word in step.value.split("|"))
        return next(filter(self._matcher.is_doubtful, words), None) if self._matcher else None

    def _unknown_absent_word(self, execution: Execution) -> str | None:
        """A filter or relation that fits nothing, which proves little if the model has never met the word."""
        if self._matcher is None or not isinstance(execution, SoftExecution):
            return None
        words = [execution.program.steps[step].value for step in sorted(execution.unmatched)]
        return next(filterfalse(self._matcher.knows, words + execution.absent_relations), None)

    def probability(self, features: ConfidenceFeatures) -> float:
        """Return the probability that the program is what the text means."""
        odds = self.weights["bias"] + sum(self.weights[name] * x for name, x in features._asdict().items())
        return (1 + math.tanh(odds / 2)) / 2

    def features(self, text: Graph, best: Hypothesis, execution: Execution) -> ConfidenceFeatures:
        """Compute the features. ``execution`` is a run of the hypothesis's program, or of a part of it."""
        by_eye = any(
            step.meaning.__module__ == space.__name__ and step.operation not in space.EXACT
            for step in execution.program.steps
        )
        return ConfidenceFeatures(
            doubt=1 + math.log10(max(1 - best.probability, 1e-3)) / 3,
            novelty=self._novelty(wording_of(text.phrases, self.inputs)),
            unread=self.misreading(text, best) is not None,
            loosened=best.loosened is not None,
            by_eye=by_eye,
            close_call=_other_answers(execution) if by_eye else 0.0,
        )

    def misreading(self, text: Graph, best: Hypothesis) -> str | None:
        """Report an unknown word, a needed word that the program omits, or a step that no word asks for."""
        if text.unknown_words:
            return _unknown_words(text)
        words, traits = wording_of(text.phrases, self.inputs), traits_of(best.written)
        functions, cues = self.calibration.functions, self.calibration.cues
        # In a familiar sentence, the generator knows better than the statistics of single words do.
        is_familiar = best.probability > _FAMILIAR and not self._novelty(words)
        unsaid = [
            phrase
            for phrase, word in zip(text.phrases, words, strict=True)
            if word in functions
            and traits.isdisjoint(functions[word])
            and not (is_familiar and functions[word])
        ]
        if not is_familiar:
            unsaid += [
                phrase
                for anchor, phrase in enumerate(anchors(text.phrases))
                if anchor not in best.steps and any(v not in self.inputs.generic for _, v, _ in phrase.values)
            ]
        if unsaid:
            said = dict.fromkeys(text.text[slice(*phrase.span)] for phrase in unsaid)
            return f"the program leaves out {_listed(said)}, and may mean something else"
        uncalled = [name for name in cues if name in traits and set(cues[name]).isdisjoint(words)]
        if uncalled and not is_familiar:
            return f"the program has the step {uncalled[0]}, which no word seems to call for"
        return None

    def _novelty(self, words: Sequence[str]) -> float:
        pairs = adjacent_pairs(words)
        new = sum(second not in self._followers.get(first, ()) for first, second in pairs)
        return new / len(pairs) if self._followers else 0.0


def _unknown_words(text: Graph) -> str | None:
    if text.unknown_words:
        return f"the model does not know {_listed(text.unknown_words)}, and may have misread the rest"
    return None


def _clash(program: Program) -> str | None:
    """Warn of contradictory filters. Names are exempt, since a real object may have two."""
    asked: list[dict[str, str]] = []
    for step, sources in zip(program.steps, program.inputs, strict=True):
        values = asked[sources[0]] if step.operation == "filter" else {}
        if step.operation == "filter" and step.attribute not in ("", "name") and not step.covers_several:
            first = values.setdefault(step.attribute, step.value)
            if first != step.value:
                return f"the program looks for what is both {first} and {step.value}"
        asked.append(values)
    return None


def _guesses_owner(best: Hypothesis) -> bool:
    return best.loosened is not None and any(step.operation == "enclosed_by" for step in best.ran.steps)


def departure(text: Graph, best: Hypothesis) -> str | None:
    """Return a warning if the program had to depart from the text in order to give an answer."""
    if best.loosened is not None:
        phrase = text.text[slice(*best.loosened)]
        if _guesses_owner(best):
            return f"no edge supports {phrase!r}, so the objects inside the owner's box were used"
        return f"{phrase!r} does not fit exactly one object, so the best placed was taken"
    marked = [value for phrase in text.phrases for kind, value, _ in phrase.values if kind == FOREIGN]
    if foreign := [*best.foreign, *marked]:
        return f"the scene's world has no {foreign[0]!r}, so nothing was taken to fit it"
    return None


def _only_some(text: Graph, best: Hypothesis) -> str | None:
    """Warn if a plural statement holds for only some of its objects.

    "The dogs are black" counts as true if one is, since a graph often describes only some of them.
    """
    assert best.execution is not None
    steps, values = best.ran.steps, best.execution.values
    if best.execution.program != best.program or best.answer is None:
        return None
    for phrase, own in best.mentions(text.phrases):
        if own and phrase.plural and steps[own[-1] + 1].operation == "the":
            group = tested = own[-1] + 1
            while (user := best.user_of(tested)) and steps[user].operation in ("filter", "intersect"):
                tested = user
            if user and steps[user].operation == "exist" and 0 < len(values[tested]) < len(values[group]):
                return f"this holds of only some of the {text.text[slice(*phrase.span)]}"
    return None


def _other_answers(execution: Execution) -> float:
    program, scene, rng = execution.program, execution.scene, random.Random(0)
    if not all(item.position for item in scene.objects):
        return 0.0

    def moved(item: SceneObject) -> SceneObject:
        x, y, z = item.position or (0, 0, 0)
        return replace(item, position=(rng.gauss(x, _SLIP), rng.gauss(y, _SLIP), z), pixel_coords=None)

    answer = run(program, scene).answer
    others = (replace(scene, objects=tuple(map(moved, scene.objects))) for _ in range(_TRIALS))
    return sum(run(program, other).answer != answer for other in others) / _TRIALS


def _listed(words: Iterable[str]) -> str:
    return ", ".join(map(repr, words))
