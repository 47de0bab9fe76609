"""Compositional data augmentation: new examples from parts of old ones, with no rules about wording.

A fragment is a sub-program that returns a set, together with the span of words that expresses it.

- One that starts at a mention is a noun phrase if its surroundings also occur around a bare mention
  (the test of Andreas, 2020, "Good-enough compositional data augmentation"). What follows the
  mention in one noun phrase may follow the mention in any other.
- A bare mention, and any fragment that starts otherwise, is a predicate. It may replace any other
  predicate or noun phrase, except the input of `unique`, which has to name one object.
- Where one question is another with a noun phrase moved to the front ("There is a cube; what is behind
  it?"), the words around that phrase are a frame. It may front any noun phrase that names one object.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from executor.engine.batch import SceneTable
from mgn.reasoners.mgn.question_graph import SINGLE
from mgn.training.mgn.examples import TrainingExample, TrainingSet
from programs.operations import SET
from programs.phrase import Phrase
from programs.sketch import Sketch, anchors, arity, write_out

_SCENES_TRIED = 128
_MAX_ANCHORS = 15  # eight mentions: twice as many as CLEVR's longest questions have
_AGAIN = 0.4  # the chance of one more swap in the same example
_FRONTED = 0.2  # the share of examples in which a frame is tried


class _Site(NamedTuple):
    """The position of a fragment: the ranges of its sketch items, its anchors and its phrases."""

    items: range
    anchors: range
    phrases: range
    is_mention: bool  # it starts at a mention
    is_single: bool  # it is the input of `unique`


class _Fragment(NamedTuple):
    """A span of phrases with the sub-program that it expresses."""

    phrases: tuple[Phrase, ...]
    sketch: Sketch  # its anchors count from zero


class _Frame(NamedTuple):
    """The words around a noun phrase that has been moved to the front of a question."""

    opening: tuple[Phrase, ...]
    pause: Phrase
    stand_in: Phrase  # takes the place of the noun phrase and the word before it
    replaces: tuple[str, ...]  # that word


class Recombiner:
    """Collects the fragments and frames of some examples, and swaps them into others."""

    def __init__(self, examples: Sequence[TrainingExample]) -> None:
        hosts = [(example, list(_sites(example))) for example in examples]
        around_bare = {
            _surroundings(example, site) for example, sites in hosts for site in sites if _is_bare(site)
        }
        noun_phrases, predicates = [], []
        for example, sites in hosts:
            for site in sites:
                if not site.is_mention or _is_bare(site):
                    predicates.append(_cut(example, site))
                elif _surroundings(example, site) in around_bare:
                    noun_phrases.append(_cut(example, site))
        self._modifiers = {(), *(_wording(fragment.phrases[1:]) for fragment in noun_phrases)}
        self._noun_phrases, self._predicates = _by_shape(noun_phrases), _by_shape(predicates)
        self._frames = _frames(hosts)

    def vary(self, example: TrainingExample, rng: random.Random) -> TrainingExample:
        example = self._swap(example, rng)
        while rng.random() < _AGAIN:
            example = self._swap(example, rng)
        return self._front(example, rng) if self._frames and rng.random() < _FRONTED else example

    def _swap(self, example: TrainingExample, rng: random.Random) -> TrainingExample:
        options = []
        for site in _sites(example):
            is_whole = self._is_whole(example, site)
            if site.is_mention and is_whole and self._noun_phrases:
                options.append((site, self._noun_phrases))
            if not site.is_single and is_whole and self._predicates:
                options.append((site, self._predicates))
        if not options:
            return example
        site, pool = rng.choice(options)
        fragment = rng.choice(rng.choice(pool))
        if pool is self._noun_phrases:
            fragment = fragment._replace(phrases=(example.phrases[site.phrases.start], *fragment.phrases[1:]))
        swapped = _splice(example, site, fragment)
        return swapped if len(anchors(swapped.phrases)) <= _MAX_ANCHORS else example

    def _is_whole(self, example: TrainingExample, site: _Site) -> bool:
        """Return whether the site is a whole phrase, which "cubes are left of the ball" is not."""
        modifier = example.phrases[site.phrases.start + 1 : site.phrases.stop]
        return not site.is_mention or _wording(modifier) in self._modifiers

    def _front(self, example: TrainingExample, rng: random.Random) -> TrainingExample:
        frame, phrases = rng.choice(self._frames), example.phrases
        sites = [
            site
            for site in _sites(example)
            if site.is_single and site.is_mention and self._is_whole(example, site)
            if site.phrases.start > 0 and phrases[site.phrases.start - 1].words == frame.replaces
        ]
        if not sites or frame.pause in phrases:
            return example
        site = rng.choice(sites)
        start, stop = site.phrases.start, site.phrases.stop
        phrases = (
            *frame.opening,
            *phrases[start:stop],
            frame.pause,
            *phrases[: start - 1],
            frame.stand_in,
            *phrases[stop:],
        )
        order = [
            *site.anchors,
            *(anchor for anchor in range(len(anchors(phrases))) if anchor not in site.anchors),
        ]
        sketch = tuple(order.index(item) if isinstance(item, int) else item for item in example.sketch or ())
        return TrainingExample(phrases, example.scene, None, sketch)


class Recombination:
    """Recombines a batch of examples, and looks for a scene on which each new program runs."""

    def __init__(self, dataset: TrainingSet) -> None:
        self._recombiner, self._world = Recombiner(dataset.with_programs), dataset.world
        self._scenes = dataset.scenes
        self._rows = {id(scene): row for row, scene in enumerate(self._scenes)}
        self._table = SceneTable(self._scenes, self._world)

    def __call__(self, examples: Sequence[TrainingExample], rng: random.Random) -> list[TrainingExample]:
        made = [self._recombiner.vary(example, rng) for example in examples]
        if not made:
            return []
        ids = self._world.catalogue.ids
        programs = [write_out(example.sketch or (), example.phrases, self._world)[0] for example in made]
        tokens = np.zeros((len(made), max(map(len, programs))), dtype=np.int64)
        for row, program in zip(tokens, programs, strict=True):
            row[: len(program)] = [ids[token] for token in program]
        scenes = np.random.default_rng(rng.getrandbits(64)).integers(
            len(self._scenes), size=(len(made), _SCENES_TRIED)
        )
        scenes[:, 0] = [self._rows[id(example.scene)] for example in made]
        failed = self._table.run_tokens(tokens.repeat(_SCENES_TRIED, axis=0), scenes.ravel()).failed
        chosen = scenes[np.arange(len(made)), failed.reshape(scenes.shape).argmin(axis=1)]
        return [
            TrainingExample(example.phrases, self._scenes[row], None, example.sketch)
            for example, row in zip(made, chosen, strict=True)
        ]


def _sites(example: TrainingExample) -> Iterator[_Site]:
    sketch = example.sketch or ()
    places = [place for place, phrase in enumerate(example.phrases) if phrase.kind != "word"]

    def is_mention(item: object) -> bool:
        return isinstance(item, int) and example.phrases[places[item]].kind == "mention"

    # From the last item back, so that a sub-program's inputs are known before it is.
    ends: list[int] = []
    subprograms: dict[int, int] = {}
    for start in reversed(range(len(sketch))):
        item, end = sketch[start], start + 1
        for _ in range(arity(item)):
            end = ends.pop()
        ends.append(end)
        if isinstance(item, int) or (item.output == SET and item.operation not in SINGLE):
            subprograms[start] = end

    for start, end in subprograms.items():
        inside = [item for item in sketch[start:end] if isinstance(item, int)]
        # The anchors must be consecutive and in order, and must express all its filters and relations.
        unsaid = any(not isinstance(i, int) and (i.value or i.attribute) for i in sketch[start:end])
        if inside and not unsaid and inside == list(range(inside[0], inside[0] + len(inside))):
            phrases = range(places[inside[0]], places[inside[-1]] + 1)
            yield _Site(
                range(start, end),
                range(inside[0], inside[-1] + 1),
                phrases,
                is_mention(sketch[start]),
                str(sketch[start - 1]) in SINGLE,
            )


def _frames(hosts: list[tuple[TrainingExample, list[_Site]]]) -> list[_Frame]:
    """Find a frame for each question that equals another with a noun phrase moved to the front."""
    singles = [
        (example.phrases, site.phrases, site.anchors)
        for example, sites in hosts
        for site in sites
        if site.is_single
    ]
    in_place = {
        (_wording(phrases[: span.start - 1]), _wording(phrases[span.stop :])): phrases[span.start - 1].words
        for phrases, span, _ in singles
        if span.start > 0
    }
    frames = []
    for phrases, span, _ in (single for single in singles if single[2].start == 0):
        rest = phrases[span.stop + 1 :]
        said = _wording(rest)
        for place, stand_in in enumerate(rest):
            replaces = in_place.get((said[:place], said[place + 1 :]))
            if replaces and stand_in.kind == phrases[span.stop].kind == "word":
                frames.append(_Frame(phrases[: span.start], phrases[span.stop], stand_in, replaces))
    return frames


def _by_shape(fragments: list[_Fragment]) -> list[list[_Fragment]]:
    """Group fragments by outermost construct, so that a rare one is drawn as often as a common one."""
    groups: dict[object, list[_Fragment]] = defaultdict(list)
    for fragment in fragments:
        kinds = [phrase.kind for phrase in anchors(fragment.phrases)]
        constructs = (kinds[item] if isinstance(item, int) else item for item in fragment.sketch)
        groups[next(construct for construct in constructs if construct != "mention")].append(fragment)
    return list(groups.values())


def _is_bare(site: _Site) -> bool:
    return site.is_mention and len(site.phrases) == 1


def _wording(phrases: Sequence[Phrase]) -> tuple[str, ...]:
    """Return the words, with each mention and relation reduced to its kind."""
    return tuple(phrase.words[0] if phrase.kind == "word" else f"<{phrase.kind}>" for phrase in phrases)


def _surroundings(example: TrainingExample, site: _Site) -> tuple[object, ...]:
    emptied = _splice(example, site, _Fragment((Phrase("mention", ()),), (0,)))
    return _wording(emptied.phrases), site.phrases.start, emptied.sketch


def _shifted(sketch: Sketch, by: int, first: int = 0) -> Sketch:
    return tuple(item + by if isinstance(item, int) and item >= first else item for item in sketch)


def _cut(example: TrainingExample, site: _Site) -> _Fragment:
    sketch = (example.sketch or ())[site.items.start : site.items.stop]
    return _Fragment(
        example.phrases[site.phrases.start : site.phrases.stop], _shifted(sketch, -site.anchors.start)
    )


def _splice(example: TrainingExample, site: _Site, fragment: _Fragment) -> TrainingExample:
    growth = len(anchors(fragment.phrases)) - len(site.anchors)
    around = _shifted(example.sketch or (), growth, site.anchors.stop)
    sketch = (
        around[: site.items.start] + _shifted(fragment.sketch, site.anchors.start) + around[site.items.stop :]
    )
    phrases = example.phrases[: site.phrases.start] + fragment.phrases + example.phrases[site.phrases.stop :]
    return TrainingExample(phrases, example.scene, None, sketch)
