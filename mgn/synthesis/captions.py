"""Generate equal numbers of true and false captions of scenes."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, permutations
from typing import NamedTuple

from executor.scene import Scene
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World

Values = tuple[tuple[str, str], ...]  # attribute and value

_NEAR_MISSES = 0.75  # the fraction of false captions that are wrong in only one attribute
_TRIES = 30


class Caption(NamedTuple):
    """A generated caption, and whether it is true of its scene."""

    text: str
    scene: int  # an index into the list of scenes
    truth: bool
    values: Values = ()  # the attribute values that it gives its first object
    referents: tuple[tuple[int, ...], ...] = ()  # for each mention, the objects that fit it and its relations


def attribute_captions(
    rng: random.Random, scenes: Sequence[Scene], per_scene: int, world: World = CLEVR
) -> list[Caption]:
    """Generate section 4.1's captions of one-object scenes, which list attributes in any order and number.

    Each text is used twice: for its own scene, and for one of which it is false. The words alone therefore do
    not reveal the label, and no caption combines values that no scene combines.
    """
    names = list(world.attributes)
    orders = [order for count in range(1, len(names) + 1) for order in permutations(names, count)]
    turns = cycle(rng.sample(orders, len(orders)))
    kinds = defaultdict(list)
    for index, scene in enumerate(scenes):
        kinds[frozenset(scene.objects[0].attributes.items())].append(index)

    captions = []
    for index, scene in enumerate(scenes):
        for _ in range(per_scene):
            values = tuple((name, scene.objects[0].attributes[name]) for name in next(turns))
            said, wrong = set(values), {rng.choice(values)}
            misses = [kind for kind in kinds if not said <= kind]
            near = [kind for kind in misses if said - kind == wrong]
            if near and rng.random() < _NEAR_MISSES:
                misses = near
            if misses:
                text = " ".join(rng.choice(world.words(*value)) for value in values)
                other = rng.choice(kinds[rng.choice(misses)])
                captions += [Caption(text, index, True, values), Caption(text, other, False, values)]
    return captions


class _Mention(NamedTuple):
    """An object in a caption. Mentions form a tree: all but the first are references of an earlier one."""

    values: Values
    subject: int = -1
    relation: str = ""  # a spatial relation, or the attribute that is shared


def scene_captions(
    rng: random.Random, scenes: Sequence[Scene], per_scene: int, world: World = CLEVR
) -> list[Caption]:
    """Generate captions of one to three related objects. Each true one is followed by a false near miss."""
    captions = []
    for index, scene in enumerate(scenes):
        for _ in range(per_scene if scene.objects else 0):
            true = _true_mentions(rng, scene, world)
            slips = (_slip(rng, true, world) for _ in range(_TRIES))
            if false := next((slip for slip in slips if not _referents(slip, scene)[0]), None):
                for mentions in (true, false):
                    text, referents = _wording(rng, mentions, world), _referents(mentions, scene)
                    captions.append(Caption(text, index, bool(referents[0]), mentions[0].values, referents))
    if not captions:
        raise InputError("no captions can be made: the scenes hold no objects")
    return captions


def _related(scene: Scene, relation: str, reference: int) -> Sequence[int]:
    if relation in scene.relationships:
        return scene.relationships[relation][reference]
    column = scene.columns[relation]
    return [index for index, value in enumerate(column) if value == column[reference] and index != reference]


def _referents(mentions: Sequence[_Mention], scene: Scene) -> tuple[tuple[int, ...], ...]:
    fitting = [
        {index for index, item in enumerate(scene.objects) if set(mention.values) <= item.attributes.items()}
        for mention in mentions
    ]
    for place in range(len(mentions) - 1, 0, -1):
        _, subject, relation = mentions[place]
        fitting[subject] &= {index for other in fitting[place] for index in _related(scene, relation, other)}
    return tuple(tuple(sorted(objects)) for objects in fitting)


def _true_mentions(rng: random.Random, scene: Scene, world: World) -> list[_Mention]:
    def described(index: int, least: int) -> Values:
        held = list(scene.objects[index].attributes.items())
        return tuple(rng.sample(held, max(rng.randint(least, len(held)), rng.randint(least, 2))))

    def links(index: int, relations: Sequence[str]) -> Iterator[tuple[str, int]]:
        others = range(len(scene.objects))
        return (
            (name, other) for name in relations for other in others if index in _related(scene, name, other)
        )

    objects = [rng.randrange(len(scene.objects))]
    count = rng.choice((1, 1, 2, 2, 3))
    mentions = [_Mention(described(objects[0], least=int(count == 1)))]
    for _ in range(count - 1):
        subject = rng.randrange(len(objects))
        relations = scene.relationships if rng.random() < 0.75 else world.attributes
        if choices := list(links(objects[subject], list(relations))):
            relation, other = rng.choice(choices)
            objects.append(other)
            mentions.append(_Mention(described(other, least=0), subject, relation))
    return mentions


def _slip(rng: random.Random, mentions: Sequence[_Mention], world: World) -> list[_Mention]:
    """Corrupt the mentions by changing one relation, or by changing or adding one value."""
    place = rng.randrange(len(mentions))
    mention = mentions[place]
    if mention.relation and rng.random() < 0.6:
        relations = world.attributes if mention.relation in world.attributes else world.relations
        mention = mention._replace(relation=rng.choice(list(relations)))
    else:
        values = list(mention.values)
        changed = values and rng.random() < 0.9
        name = values.pop(rng.randrange(len(values)))[0] if changed else rng.choice(list(world.attributes))
        values.append((name, rng.choice(list(world.attributes[name]))))
        mention = mention._replace(values=tuple(dict.fromkeys(values)))
    return [*mentions[:place], mention, *mentions[place + 1 :]]


def _wording(rng: random.Random, mentions: Sequence[_Mention], world: World) -> str:
    def noun_phrase(values: Values) -> str:
        first = dict(reversed(values))
        words = [rng.choice(world.words(name, first[name])) for name in world.attributes if name in first]
        words += [] if world.noun_attribute in first else [rng.choice(world.nouns)]
        for name, value in values:
            if first[name] != value:  # a contradiction, as in "a red cube that is blue"
                words += ["that is", "a " * (name == world.noun_attribute) + world.words(name, value)[0]]
        return f"{'an' if words[0][0] in 'aeiou' else 'a'} {' '.join(words)}"

    opening = rng.choice(("", "there is "))
    parts = [opening + noun_phrase(mentions[0].values)]
    for place, (values, subject, relation) in enumerate(mentions[1:], 1):
        spatial = relation in world.relations
        phrase = rng.choice(world.relations[relation].phrases) if spatial else f"the same {relation} as"
        verb = "is" if spatial else rng.choice(("is", "has"))
        lead = "and" if subject != place - 1 else "that" if place > 1 or opening else ""
        parts += [lead, verb * (lead != "and"), phrase.replace("_", " "), noun_phrase(values)]
    return " ".join(filter(None, parts)).capitalize() + "."
