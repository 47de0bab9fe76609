"""Refilling: replacing the words of a CLEVR sentence by a real graph's, while keeping its sketch."""

import random
from dataclasses import replace

from mgn.training.mgn.corpora.graph_words import GraphVocabulary, SceneWalk
from mgn.training.mgn.examples import TrainingExample
from parsers.text.stretches import Stretch, is_plural, phrases_of, stretches_of, tags_of
from parsers.text.words import Word
from programs.sketch import anchors

# With these words, a sentence is read in one way on CLEVR's scenes and in another on real ones.
_SCENE_BOUND = {"shape", "shapes", "shaped"}
_SIDES = ("left", "right", "top", "bottom")
_KEPT_RELATIONS, _KEPT_GENERIC = 0.2, 0.6


def perhaps_refilled(
    example: TrainingExample, vocabulary: GraphVocabulary | None, share: float, rng: random.Random
) -> TrainingExample:
    """Refill the example with probability ``share``, provided that the sentence keeps its sense."""
    if vocabulary is None or rng.random() >= share:
        return example
    words, tags = tags_of(example.phrases)
    loose = [word if not tag else "" for word, tag in zip(words, tags, strict=True)]
    names_side = any(word in _SIDES and loose[place - 1] == "the" for place, word in enumerate(loose))
    unused = [one for at, one in enumerate(anchors(example.phrases)) if at not in (example.sketch or ())]
    passed_over = {word for phrase in unused for word in phrase.words}
    if names_side or _SCENE_BOUND.intersection(words) or not passed_over <= vocabulary.generic:
        return example

    functions = [item for item in example.sketch or () if not isinstance(item, int)]
    keeps_labels = any(one.attribute or one.operation in ("describe", "choose") for one in functions)
    keeps_relations = any(one.operation in ("relate_all", "directly", "subjects") for one in functions)
    walk = SceneWalk(vocabulary, rng)
    new: list[str] = []
    stretches, done = [], 0
    for start, end, kind, _ in stretches_of(tags):
        said = " ".join(words[start:end])
        is_kept = said in passed_over or (said in vocabulary.generic and rng.random() < _KEPT_GENERIC)
        if kind == "name" and not is_kept:
            said = walk.name(plural=is_plural(words[end - 1], vocabulary.world))
        elif kind == "label" and not keeps_labels:
            said = walk.label()
        elif kind == "relation" and not keeps_relations and rng.random() > _KEPT_RELATIONS:
            said = walk.relation(vocabulary.relations)
        new += words[done:start]
        parts = said.replace("-", " ").split()
        stretches.append(Stretch(len(new), len(new) + len(parts), kind))
        new, done = new + parts, end
    phrases = phrases_of([Word(word, (0, 0)) for word in new + words[done:]], stretches, vocabulary.world)
    return replace(example, phrases=vocabulary.store(phrases), scene=walk.scene, answer=None, program=None)
