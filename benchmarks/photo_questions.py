"""Questions made from photographs' gold graphs: about things that they lack, and about numbers."""

import random
from collections import Counter

import numpy as np

import mgn
from mgn.perception.photographs.roles import granted_names

_ABOUT = "What color is the {}?", "What is next to the {}?", "Is the {} large?", "Where is the {}?"
_NEAR = 0.5  # the cosine of two words' vectors
# Graphs list most of these, where they leave out many a tree or window.
_COUNTABLE = "animal", "vehicle"


def _names(scene):
    return [item.attributes["name"] for item in scene.objects if not item.is_setting]


def about_absent_things(scenes, training, model):
    """Four for each graph. A name is drawn as often as the ``training`` questions take it for granted, unless
    the graph has it, a member or a class of it, or a name with a near word vector."""
    rng, world, vectors = random.Random(0), model.worlds[-1], model.network.vectors.matrix
    drawn = [name for one in training if one.program for name in granted_names(one.program).values()]
    drawn = [name for name in drawn if name not in world.classes and world.plural(name[:-1]) != name]
    made = []
    for scene in scenes:
        shown = sorted(set(_names(scene)))
        related = set().union(*map(world.covered, shown))
        if not related.isdisjoint(world.covered("person")):  # a "man" may well be a "player"
            related |= world.covered("person")
        words = sorted(set(drawn) - related)
        is_far = np.asarray(vectors(words) @ vectors(shown).T).max(1) < _NEAR
        absent = {word for word, far in zip(words, is_far, strict=True) if far}
        names = rng.sample([name for name in drawn if name in absent], len(_ABOUT))
        made += [
            mgn.Question(text.format(name), image_filename=scene.image_filename)
            for text, name in zip(_ABOUT, names, strict=True)
        ]
    return made


def about_numbers(scenes, world):
    """How many there are of each animal and vehicle that a graph names only in the singular."""
    countable = set().union(*map(world.covered, _COUNTABLE)) - set(_COUNTABLE)
    made = []
    for scene in scenes:
        counts = Counter(_names(scene))
        for name, count in sorted(counts.items()):
            plural = world.plural(name)
            if name in countable and world.number_forms(name) == {name, plural} and plural not in counts:
                text = f"How many {plural} are there?"
                made.append(mgn.Question(text, image_filename=scene.image_filename, answer=str(count)))
    return made
