"""The words of real scene graphs, which fill the slots of generated sentences."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Sequence

from executor.scene import Scene
from mgn.training.mgn.corpora.grammar import Derivation, draw_number
from mgn.training.mgn.examples import PhraseStore
from mgn.training.mgn.verbs import verb_forms
from parsers.text.stretches import is_plural
from programs.phrase import Phrases
from programs.terms import generic_nouns
from programs.world import World

_PLAIN = re.compile(r"[a-z]+([ -][a-z]+)*")
_ABSENT = 0.2  # the share of names that are drawn from all graphs, and not from the sentence's own
_RARE = 0.05  # the share of names and labels that are any word of the dictionary
_KINDS = ("color",) * 6 + ("material", "material", "size", "shape", "pattern")
# Relations and classes that the graphs have, but that do not fit a sentence's slot.
_NO_RELATION = ("of", "with", "contain", "has", "have")
_CLASSES = """
    animal furniture vehicle clothing food fruit vegetable device appliance plant container drink toy utensil
    bag building bird dessert person
"""


class WordPool:
    """Words to sample from, weighted by the square root of their counts to favour rare ones."""

    def __init__(self, counts: Counter[str], among: Container[str] | None = None) -> None:
        kept = {
            w: n for w, n in sorted(counts.items()) if _PLAIN.fullmatch(w) and (among is None or w in among)
        }
        self.words = frozenset(kept)
        self._listed = [word for word, count in kept.items() for _ in range(round(count**0.5))]

    def draw(self, rng: random.Random, otherwise: str) -> str:
        return rng.choice(self._listed) if self._listed else otherwise


class GraphVocabulary:
    """The names, labels and relations of some scene graphs, in pools to sample from.

    Args:
        dictionary: ordinary words, so that the tagger also learns to find names that no graph has.
    """

    def __init__(self, scenes: Sequence[Scene], world: World, dictionary: Collection[str]) -> None:
        self.scenes, self.world, self.store = (
            [scene for scene in scenes if scene.objects],
            world,
            PhraseStore(),
        )
        self.dictionary = [word for word in dictionary if word.isalpha() and len(word) > 4]
        self.generic = generic_nouns(world)
        objects = [item for scene in scenes for item in scene.objects]
        names = Counter(item.attributes["name"] for item in objects if "name" in item.attributes)
        labels = Counter(
            label.value for item in objects for label in item.labels or () if not label.attribute
        )
        edges = Counter(
            edge.label for scene in scenes for edge in scene.edges if edge.label not in _NO_RELATION
        )
        edges.update(name for scene in scenes for name in scene.relationships)
        self.verbs = {edge: forms for edge in sorted(edges) if (forms := verb_forms(edge, dictionary))}
        self.names, self.labels, self.relations = WordPool(names), WordPool(labels), WordPool(edges)
        self.people = WordPool(names, world.covered("person"))
        self.classes = WordPool(Counter(_CLASSES.split()))
        self.kinds = {kind: WordPool(labels, world.covered(kind)) for kind in (*_KINDS, "pose")}
        self.gerunds = WordPool(edges, self.verbs)
        self.transitive = WordPool(edges, [edge for edge in self.verbs if " " not in edge])
        self.prepositions = WordPool(edges, edges.keys() - self.verbs.keys())
        self._having: dict[str, list[Scene]] = defaultdict(list)
        for scene in self.scenes:
            for name in dict.fromkeys(item.attributes.get("name", "") for item in scene.objects):
                self._having[name].append(scene)

    def scene_for(self, phrases: Phrases, rng: random.Random) -> Scene:
        """Choose a scene that contains the rarest of the text's names, or any scene if none occurs."""
        names = (value for phrase in phrases for _, value, _ in phrase.values)
        having = [self._having[name] for name in names if name in self._having]
        return rng.choice(min(having, key=len, default=self.scenes))


class SceneWalk:
    """Draws the words of one sentence, in order, by walking along the edges of one graph where it can.

    The sentence then matches its scene about as well as a real question does.
    """

    def __init__(self, vocabulary: GraphVocabulary, rng: random.Random) -> None:
        self.vocabulary, self.rng = vocabulary, rng
        self.scene = rng.choice(vocabulary.scenes)
        self._last: int | None = None  # the object that was named last
        self._next: int | None = None

    def name(self, pool: WordPool | None = None, plural: bool = False) -> str:
        vocabulary, rng = self.vocabulary, self.rng
        name = self.scene.objects[self._upcoming()].attributes.get("name", "")
        self._last, self._next = self._next, None
        if pool is None and vocabulary.dictionary and rng.random() < _RARE:
            name = rng.choice(vocabulary.dictionary)
        elif name not in (pool or vocabulary.names).words or rng.random() < _ABSENT:
            name = (pool or vocabulary.names).draw(rng, "thing")
        is_mass = name in ("furniture", "clothing", "food")
        return (
            vocabulary.world.plural(name)
            if plural and not (is_mass or is_plural(name, vocabulary.world))
            else name
        )

    def label(self, pool: WordPool | None = None) -> str:
        """Draw a label, usually one of the object that is named next or was named last."""
        vocabulary, rng = self.vocabulary, self.rng
        if pool is None and vocabulary.dictionary and rng.random() < _RARE:
            return rng.choice(vocabulary.dictionary)
        pool = pool or vocabulary.labels
        item = self._last if self._last is not None and rng.random() < 0.5 else self._upcoming()
        own = [label.value for label in self.scene.objects[item].labels or () if label.value in pool.words]
        return rng.choice(own) if own and rng.random() > _ABSENT else pool.draw(rng, "red")

    def relation(self, pool: WordPool) -> str:
        edges = [edge for edge in self.scene.edges if edge.subject == self._last and edge.label in pool.words]
        if not edges:
            return pool.draw(self.rng, "holding")
        _, label, self._next, _ = self.rng.choice(edges)
        return label

    def _upcoming(self) -> int:
        if self._next is None:
            linked = [edge.subject for edge in self.scene.edges]
            self._next = self.rng.choice([*linked, *range(len(self.scene.objects))])
        return self._next


class GraphSlots:
    """Fills the slots of the grammar for real graphs, marking each word as in ``<n:cup>``."""

    def __init__(self, walk: SceneWalk) -> None:
        self.walk, self.vocabulary, self.rng = walk, walk.vocabulary, walk.rng
        self._kind = self.rng.choice(_KINDS)
        self._used: set[str] = set()

    def __call__(self, slot: str) -> Derivation:
        vocabulary, plural = self.vocabulary, slot in ("nouns", "names", "people", "classes")
        match slot:
            case "noun" | "nouns":
                count = self.rng.choices((0, 1, 2), (66, 31, 3))[0]
                labels = [self.walk.label() for _ in range(count)]
                return described(labels, self._name(self._any_pool(), plural))
            case "name" | "names":
                return described([], self._name(self._any_pool(), plural))
            case "person" | "people":
                name = ("people" if plural else "person") if self.rng.random() < 0.25 else None
                return described([], name or self._name(vocabulary.people, plural))
            case "class" | "classes":
                return described([], self._name(vocabulary.classes, plural))
            case "plain_thing" | "plain_things":
                noun = self.rng.choice(("thing", "thing", "object", "object", "item"))
                return Derivation(f"<n:{noun}{'s' * slot.endswith('s')}>", "scene")
            case "adjective" | "hue" | "stuff" | "pose":
                kind = {"hue": "color", "stuff": "material"}.get(slot, slot)
                label = self.walk.label(vocabulary.kinds.get(kind))
                return Derivation(f"<l:{label}>", f"filter[{label}](scene)")
            case "value":
                label = self._fresh(vocabulary.kinds[self._kind])
                return Derivation(f"<l:{label}>", label)
            case "option":
                name = self._fresh(vocabulary.names)
                return Derivation(f"<n:{name}>", name)
            case "attr" | "attrs":
                said = "colour" if self._kind == "color" and self.rng.random() < 0.15 else self._kind
                return Derivation(said + "s" * (slot == "attrs"), self._kind)
            case "word":  # any word, for a sentence that is not about the scene
                return Derivation(self.rng.choice(vocabulary.dictionary or ["explain"]), "")
            case "figure":
                return Derivation(str(self.rng.randrange(10 ** self.rng.randint(1, 3))), "")
            case "n" | "several":
                return draw_number(self.rng, least=2 * (slot == "several"))
        relation = self._relation(slot)
        return Derivation(f"<r:{relation}>", relation)

    def _any_pool(self) -> WordPool | None:
        return self.rng.choices((None, self.vocabulary.people, self.vocabulary.classes), (86, 9, 5))[0]

    def _name(self, pool: WordPool | None, plural: bool) -> str:
        """Draw a name, trying to avoid those already used, so that each step has a clear mention."""
        for _ in range(3):
            if (name := self.walk.name(pool, plural)) not in self._used:
                break
        self._used.add(name)
        return name

    def _fresh(self, pool: WordPool) -> str:
        words = (pool.draw(self.rng, "red") for _ in range(8))
        word = next((word for word in words if word not in self._used), "blue")
        self._used.add(word)
        return word

    def _relation(self, slot: str) -> str:
        vocabulary = self.vocabulary
        pools = {
            "prep": vocabulary.prepositions,
            "verbing": vocabulary.gerunds,
            "relation": vocabulary.relations,
        }
        if slot in pools:
            return self.walk.relation(pools[slot])
        form = ("verb", "verbs", "verbed").index(slot)
        gerund = self.walk.relation(vocabulary.transitive if slot == "verbed" else vocabulary.gerunds)
        return vocabulary.verbs.get(gerund, ("hold", "holds", "held"))[form]


def described(labels: Sequence[str], name: str) -> Derivation:
    wording, program = f"<n:{name}>", f"filter_name[{name}](scene)"
    for label in labels:
        wording, program = f"<l:{label}> {wording}", f"filter[{label}]({program})"
    return Derivation(wording, program)
