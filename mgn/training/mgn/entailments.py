"""Distilling which words imply which, from WordNet and a model of natural language inference (NLI).

WordNet and the word vectors propose pairs for the training graphs' words, and the NLI model judges them.
It is too slow for a whole dictionary, so any other word gets the hypernyms of its first sense in WordNet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch

from executor.library.owning import ownerships
from executor.scene import Scene
from mgn.nn.devices import fastest_dtype
from mgn.reasoners.mgn.entailment import parse_entry
from mgn.reasoners.mgn.settings import Entailments
from mgn.training.engine.progress import progress_bar
from mgn.training.mgn.distillation import from_hub, model_of
from mgn.training.mgn.wordnet import ADJECTIVE, NOUN, VERB, WordNet
from parsers.text.stretches import Kind
from parsers.text.vectors import WordVectors
from programs.world import World

# A pair that is likely in the first template is also judged in the second, and the lower score counts.
_SENTENCES = (
    {NOUN: "It is a {}.", ADJECTIVE: "It is {}.", VERB: "Tom will {} it."},
    {NOUN: "She is pointing at the {}.", ADJECTIVE: "I saw a {} one.", VERB: "They {} the box."},
)
_LIKELY, _SURE = 0.8, 0.985
_LIKELY_CLASS = 0.88
_LIKELY_HEAD = 0.9  # the score above which a phrase implies its last word, whatever their classes
_BATCH = 128
_LEAST_COSINE = 0.45
_MOST_PROPOSED = 20  # candidates of each sort, for the most common words of the graphs
_LEAST_KEPT = 0.2
_UNJUDGED, _PROBABLE, _POSSIBLE = 0.9, 0.7, 0.35
_LEAST_SAYINGS, _USUAL = 4, 0.05  # the second is a share of the questions that mean the label
_OFTEN = 0.01  # a share of the objects with a given name
# The NLI model accepts nearly any preposition for another, so these are listed. Each group is synonymous.
_SAME_PREPOSITIONS = (
    ("left", "to the left of", "left of", "on the left of", "to the left", "on the left side of"),
    ("right", "to the right of", "right of", "on the right of", "to the right", "on the right side of"),
    ("front", "in front of"),
    ("behind", "in back of"),
    ("on", "on top of", "atop", "upon", "onto"),
    ("in", "inside", "inside of", "within", "into"),
    ("near", "next to", "beside", "by", "close to", "alongside", "nearby", "near to"),
    ("under", "below", "beneath", "underneath"),
    ("above", "over"),
    ("around", "surround"),
)
_WEAKER_RELATIONS = {
    **dict.fromkeys(("under", "below", "beneath", "underneath"), ("lower than",)),
    **dict.fromkeys(("above", "over"), ("higher than",)),
    **dict.fromkeys(("on the side of", "on the front of", "on the back of", "on the edge of"), ("on",)),
    **dict.fromkeys(("wear", "dress in"), ("in", "with", "have", "wear", "dress in")),
    **dict.fromkeys(("hold", "carry"), ("with", "have")),
    **{"lower than": ("below",), "higher than": ("above",), "touch": ("near", "next to")},
    **{"ride": ("on", "on top of", "ride on"), "ride by": ("under",), "wear by": ("on", "of")},
    **{"ride on": ("ride",), "ride in": ("ride",), "hold onto": ("hold",), "look at": ("watch",)},
    **{"hold by": ("of",), "carry by": ("of",), "contain": ("have", "with")},
}


class Pair(NamedTuple):
    """A candidate entailment: the word ``premise`` may imply the word ``conclusion``."""

    part: str  # of speech
    premise: str
    conclusion: str


def entailments_of(
    source: str, scenes: Sequence[Scene], vectors: WordVectors, world: World, progress: bool = True
) -> Entailments:
    """Load a model's entailments, or distil them from WordNet and the hub's NLI model ``source``."""
    if model := model_of(source):
        return model.config.entailments
    wordnet = WordNet()
    words = _graph_words(scenes, wordnet, world)
    pairs = sorted(set(_proposals(words, wordnet, vectors, world)))
    judged: dict[Pair, float] = {}
    for sentences in _SENTENCES:
        scores = zip(pairs, _judge(source, pairs, sentences, progress), strict=True)
        judged |= {pair: min(score, judged.get(pair, 1.0)) for pair, score in scores}
        pairs = [pair for pair in pairs if judged[pair] > _LIKELY]

    chances = _unjudged(words, wordnet, vectors)
    parts = _parts_and_wholes(scenes, words[NOUN], world)
    for pair in judged:
        is_sure_of_head = pair.premise.endswith(f" {pair.conclusion}") and judged[pair] > _LIKELY_HEAD
        is_vetoed = not is_sure_of_head and (pair in parts or _are_in_other_classes(pair, world))
        # The NLI model is unreliable on rare words, so a low score does not overrule WordNet.
        least = min(chances.get(pair, 0.0), _POSSIBLE)
        chances[pair] = 0.0 if is_vetoed else max(_combined(pair, judged, wordnet), least)
        # WordNet's classes are wider than people's: it counts a bicycle as a container.
        if pair.conclusion in world.classes and judged[pair] < _LIKELY_CLASS:
            chances[pair] = min(chances[pair], _POSSIBLE)
    chances |= dict.fromkeys(_listed_relations(), 1.0)
    # A phrase that has an entry is not read by its last word: a "hot dog" is no "dog".
    labels: dict[str, dict[str, float]] = {word: {} for part in (NOUN, ADJECTIVE) for word in words[part]}
    relations: dict[str, dict[str, float]] = {}
    for (part, premise, conclusion), chance in chances.items():
        if chance >= _LEAST_KEPT and premise != conclusion:
            entry = (relations if part == VERB else labels).setdefault(premise, {})
            entry[conclusion] = max(chance, entry.get(conclusion, 0))
    return Entailments(_written(labels), _written(relations), wordnet.irregular_verbs)


def with_sayings(entailments: Entailments, sayings: Sequence[tuple[Kind, str, str]]) -> Entailments:
    """Let each label imply the words that the training questions often use for it: "tap" for "faucet"."""
    uses = Counter(word for _, word, _ in sayings)
    labels = {premise: parse_entry(entry) for premise, entry in entailments.labels.items()}
    for (kind, word, said), count in Counter(sayings).items():
        if kind != "relation" and said != word and count >= max(_LEAST_SAYINGS, _USUAL * uses[word]):
            labels.setdefault(word, {})[said] = 0.98
    return replace(entailments, labels=_written(labels))


def _graph_words(scenes: Sequence[Scene], wordnet: WordNet, world: World) -> dict[str, Counter[str]]:
    """Count the graphs' words by part of speech, with verbs as infinitives and plurals merged."""
    words: dict[str, Counter[str]] = defaultdict(Counter)
    labels = [label for scene in scenes for item in scene.objects for label in item.all_labels]
    names = Counter(label.value for label in labels if label.attribute == "name")
    for name, count in names.items():
        forms = [form for form in sorted(world.number_forms(name), key=len) if form in names]
        is_own_word = names[name] > names[forms[0]] and wordnet.senses(name, NOUN)  # "glasses"
        words[NOUN][name if is_own_word else forms[0]] += count
    words[ADJECTIVE].update(label.value for label in labels if not label.attribute)
    for label, count in Counter(edge.label for scene in scenes for edge in scene.edges).items():
        first, space, rest = label.partition(" ")
        if first.endswith("ing") and (verb := wordnet.infinitive(first)):  # a passive turns the roles round
            words[VERB].update(dict.fromkeys((verb, verb + space + rest), count))
    return words


def _proposals(
    words: Mapping[str, Counter[str]], wordnet: WordNet, vectors: WordVectors, world: World
) -> Iterator[Pair]:
    """Yield candidate pairs from WordNet and the word vectors. A more common word gets more."""
    for part, counts in words.items():
        others = sorted({*counts, *(word for word in vectors.words if wordnet.senses(word, part))})
        rows, table = {other: row for row, other in enumerate(others)}, vectors.matrix(others)
        for word, count in sorted(counts.items()):
            most = min(round(2 * count**0.45), _MOST_PROPOSED)
            cosines = table @ vectors.vector(word)
            nearest = [others[row] for row in np.argsort(-cosines)[:60] if cosines[row] > _LEAST_COSINE]
            nearest = [other for other in nearest if other not in world.number_forms(word)][:most]
            ranks = wordnet.implied(word, part)
            general = sorted(ranks.keys() & rows.keys())
            general.sort(key=lambda other: (other not in counts, sum(ranks[other]), -cosines[rows[other]]))
            specific = sorted(rows.keys() & wordnet.implying(word, part))
            specific.sort(key=lambda other: -cosines[rows[other]])
            head = [word.partition(" ")[2]] if " " in word and part != VERB else []
            classes = [other for other in general if other in world.classes]
            yield from (
                Pair(part, word, other) for other in (*nearest, *general[: most + 2], *classes, *head)
            )
            yield from (Pair(part, other, word) for other in (*nearest, *specific[:most]))


@torch.inference_mode()
def _judge(name: str, pairs: Sequence[Pair], frames: Mapping[str, str], progress: bool) -> list[float]:
    """Return the NLI model's probability that each premise implies its conclusion."""
    tokenizer, model = from_hub(name, "AutoModelForSequenceClassification")
    entails = {label.lower(): index for index, label in model.config.id2label.items()}["entailment"]
    model = model.to(fastest_dtype(model.device))
    sentences = [[frames[part].format(word) for word in words] for part, *words in pairs]
    order = np.argsort([len(tokenizer(*two).input_ids) for two in sentences], kind="stable")  # to pad little
    chances = np.zeros(len(pairs))
    for start in progress_bar(range(0, len(pairs), _BATCH), "entailments", progress, leave=False):
        rows = order[start : start + _BATCH]
        batch = tokenizer([sentences[row] for row in rows], padding=True, return_tensors="pt")
        chances[rows] = model(**batch).logits.float().softmax(1)[:, entails]
    return chances.tolist()


def _combined(pair: Pair, judged: Mapping[Pair, float], wordnet: WordNet) -> float:
    """Combine the NLI score and WordNet into the probability of an entailment.

    The NLI model knows which sense is meant, but it also accepts words that are merely associated. So without
    WordNet's support, its score must be very high.
    """
    part, premise, conclusion = pair
    score, backward = judged[pair], judged.get(Pair(part, conclusion, premise), 0.0)
    ranks = wordnet.implied(premise, part).get(conclusion)
    if part == VERB and " " in premise and " " not in conclusion and ranks is None:
        return 0.0  # to "eat at" a table is not to "eat" it
    if part != VERB and premise.endswith(f" {conclusion}") and score > _LIKELY_HEAD:
        return 0.98
    if ranks is not None:
        if score > (0.5 if sum(ranks) < 2 else _LIKELY) and wordnet.is_usual(premise, part, ranks[0]):
            return 0.98
        return 0.6 if part == NOUN and len(wordnet.senses(premise, part)) == 1 else score / 3
    # A word that WordNet lacks may be narrower too, or only go with the other, as "biker" does with "bike".
    is_unlisted = part == NOUN and " " not in conclusion and not wordnet.senses(conclusion, part)
    is_narrower = is_unlisted or premise in wordnet.implied(conclusion, part)
    if min(score, backward if is_narrower else 1.0) >= _SURE:
        return 0.95 if part != NOUN or wordnet.may_be_alike(premise, conclusion) else 0.0
    if is_narrower or part == VERB or (part == NOUN and not wordnet.may_be_alike(premise, conclusion)):
        return 0.0
    return float(np.interp(score, (0.3, 0.4, _LIKELY, 0.95, _SURE), (0, 0.3, 0.35, 0.55, 0.85)))


def _parts_and_wholes(scenes: Sequence[Scene], counts: Counter[str], world: World) -> set[Pair]:
    """Find names that the graphs often link, like "hat" and "head", since neither then implies the other."""
    linked: Counter[Pair] = Counter()
    for scene in scenes:
        for owner, thing, _ in ownerships(scene):
            names = [
                world.number_forms(scene.objects[item].attributes.get("name", "")) for item in (owner, thing)
            ]
            linked.update(Pair(NOUN, *two) for ends in product(*names) for two in (ends, ends[::-1]))
    rarer = {pair: min(counts[pair.premise], counts[pair.conclusion]) for pair in linked}
    return {pair for pair, count in linked.items() if count > max(2, _OFTEN * rarer[pair])}


def _are_in_other_classes(pair: Pair, world: World) -> bool:
    """Return whether the world lists the two words in disjoint classes, as for "mouse pad" and "mouse"."""
    if pair.conclusion in world.classes:  # no list of a class is complete
        return False
    classes = [
        {name for name in world.classes if word in world.covered(name) and name not in world.nouns}
        for word in (pair.premise, pair.conclusion)
    ]
    return pair.part != VERB and all(classes) and classes[0].isdisjoint(classes[1])


def _unjudged(words: Mapping[str, Counter[str]], wordnet: WordNet, vectors: WordVectors) -> dict[Pair, float]:
    """Estimate entailments from WordNet alone, for the words that the graphs lack.

    If a word has several senses, any sense that the graphs name may be the one that is meant.
    """
    chances = {}
    for part, counts in words.items():
        related = {other for word in counts for other in wordnet.implying(word, part)}
        for word in sorted(related.union(vectors.words) - counts.keys()):
            is_plain = wordnet.is_plain(word, part)
            for other, (rank, other_rank) in wordnet.implied(word, part).items():
                if is_plain and rank == other_rank == 0 and (other in vectors.rows or other in counts):
                    chances[Pair(part, word, other)] = _UNJUDGED
                elif other in counts and other_rank < 2 and part != VERB:
                    chances[Pair(part, word, other)] = _POSSIBLE if rank + other_rank else _PROBABLE
                if other in counts and (rank, other_rank) == wordnet.implied(other, part).get(word) == (0, 0):
                    chances[Pair(part, other, word)] = _UNJUDGED  # a synonym, such as "garbage can"
    return chances


def _listed_relations() -> Iterator[Pair]:
    for group in _SAME_PREPOSITIONS:
        yield from (Pair(VERB, premise, conclusion) for premise in group for conclusion in group)
    for premise, weaker in _WEAKER_RELATIONS.items():
        yield from (Pair(VERB, premise, conclusion) for conclusion in weaker)


def _written(table: Mapping[str, Mapping[str, float]]) -> dict[str, str]:
    return {
        premise: ",".join(f"{word} {100 * chance:.0f}" for word, chance in sorted(entry.items()))
        for premise, entry in sorted(table.items())
    }
