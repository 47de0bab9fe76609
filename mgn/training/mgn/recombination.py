"""New training examples from the parts of old ones, by a rule that knows no wording.

A fragment is a sub-program that gives a set, together with the unbroken run of words that says it.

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

from mgn.reasoners.mgn.outline import Outline, anchors, arity, write_out
from mgn.training.mgn.lessons import Course, Lesson
from parsers.graph import Phrase
from programs.catalogue import SET

_SCENES_TRIED = 128
_MAX_ANCHORS = 15  # eight mentions: twice as many as CLEVR's longest questions have
_AGAIN = 0.4  # the chance of one more swap in the same example
_FRONTED = 0.2  # the share of examples in which a frame is tried


class _Site(NamedTuple):
    """Where a fragment stands: the ranges of its outline items, its anchors and its phrases."""

    items: range
    anchors: range
    phrases: range
    is_mention: bool  # it starts at a mention
    is_single: bool  # it is the input of `unique`


class _Fragment(NamedTuple):
    phrases: tuple[Phrase, ...]
    outline: Outline  # its anchors count from zero


class _Frame(NamedTuple):
    opening: tuple[Phrase, ...]
    pause: Phrase
    stand_in: Phrase  # takes the place of the noun phrase and the word before it
    replaces: tuple[str, ...]  # that word


class Recombiner:
    def __init__(self, course: Course) -> None:
        self._course = course
        hosts = [(lesson, list(_sites(lesson))) for lesson in course.with_programs]
        around_bare = {
            _surroundings(lesson, site) for lesson, sites in hosts for site in sites if _is_bare(site)
        }
        noun_phrases, predicates = [], []
        for lesson, sites in hosts:
            for site in sites:
                if not site.is_mention or _is_bare(site):
                    predicates.append(_cut(lesson, site))
                elif _surroundings(lesson, site) in around_bare:
                    noun_phrases.append(_cut(lesson, site))
        self._modifiers = {(), *(_wording(fragment.phrases[1:]) for fragment in noun_phrases)}
        self._noun_phrases, self._predicates = _by_shape(noun_phrases), _by_shape(predicates)
        self._frames = _frames(hosts)

    def __call__(self, lessons: Sequence[Lesson], rng: random.Random) -> list[Lesson]:
        """A new lesson from each, on a scene where its program runs if one is found."""
        made = []
        for lesson in lessons:
            lesson = self._swap(lesson, rng)
            while rng.random() < _AGAIN:
                lesson = self._swap(lesson, rng)
            made.append(self._front(lesson, rng) if self._frames and rng.random() < _FRONTED else lesson)
        return self._place(made, rng) if made else []

    def _swap(self, lesson: Lesson, rng: random.Random) -> Lesson:
        options = []
        for site in _sites(lesson):
            is_whole = self._is_whole(lesson, site)
            if site.is_mention and is_whole and self._noun_phrases:
                options.append((site, self._noun_phrases))
            if not site.is_single and is_whole and self._predicates:
                options.append((site, self._predicates))
        if not options:
            return lesson
        site, pool = rng.choice(options)
        fragment = rng.choice(rng.choice(pool))
        if pool is self._noun_phrases:
            fragment = fragment._replace(phrases=(lesson.phrases[site.phrases.start], *fragment.phrases[1:]))
        swapped = _splice(lesson, site, fragment)
        return swapped if len(anchors(swapped.phrases)) <= _MAX_ANCHORS else lesson

    def _is_whole(self, lesson: Lesson, site: _Site) -> bool:
        """Words such as "cubes are left of the ball" are a fragment, but no noun phrase."""
        modifier = lesson.phrases[site.phrases.start + 1 : site.phrases.stop]
        return not site.is_mention or _wording(modifier) in self._modifiers

    def _front(self, lesson: Lesson, rng: random.Random) -> Lesson:
        frame, phrases = rng.choice(self._frames), lesson.phrases
        sites = [
            site
            for site in _sites(lesson)
            if site.is_single and site.is_mention and self._is_whole(lesson, site)
            if site.phrases.start > 0 and phrases[site.phrases.start - 1].words == frame.replaces
        ]
        if not sites or frame.pause in phrases:
            return lesson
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
        outline = tuple(order.index(item) if isinstance(item, int) else item for item in lesson.outline or ())
        return Lesson(phrases, lesson.scene, None, outline)

    def _place(self, lessons: list[Lesson], rng: random.Random) -> list[Lesson]:
        course, ids = self._course, self._course.world.catalogue.ids
        programs = [write_out(lesson.outline or (), lesson.phrases, course.world)[0] for lesson in lessons]
        tokens = np.zeros((len(lessons), max(map(len, programs))), dtype=np.int64)
        for row, program in zip(tokens, programs, strict=True):
            row[: len(program)] = [ids[token] for token in program]
        scenes = np.random.default_rng(rng.getrandbits(64)).integers(
            len(course.scenes), size=(len(lessons), _SCENES_TRIED)
        )
        scenes[:, 0] = [lesson.scene for lesson in lessons]
        failed = course.table.run_tokens(tokens.repeat(_SCENES_TRIED, axis=0), scenes.ravel()).failed
        chosen = scenes[np.arange(len(lessons)), failed.reshape(scenes.shape).argmin(axis=1)]
        return [
            Lesson(lesson.phrases, int(scene), None, lesson.outline)
            for lesson, scene in zip(lessons, chosen, strict=True)
        ]


def _sites(lesson: Lesson) -> Iterator[_Site]:
    outline = lesson.outline or ()
    places = [place for place, phrase in enumerate(lesson.phrases) if phrase.kind != "word"]

    def is_mention(item: object) -> bool:
        return isinstance(item, int) and lesson.phrases[places[item]].kind == "mention"

    # From the last item back, so that a sub-program's inputs are known before it is.
    ends: list[int] = []
    subprograms: dict[int, int] = {}
    for start in reversed(range(len(outline))):
        item, end = outline[start], start + 1
        for _ in range(arity(item)):
            end = ends.pop()
        ends.append(end)
        if isinstance(item, int) or item.output == SET:
            subprograms[start] = end

    for start, end in subprograms.items():
        inside = [item for item in outline[start:end] if isinstance(item, int)]
        # Its anchors must be in order, with no other between them, and say all its filters and relations.
        unsaid = any(not isinstance(i, int) and (i.value or i.attribute) for i in outline[start:end])
        if inside and not unsaid and inside == list(range(inside[0], inside[0] + len(inside))):
            phrases = range(places[inside[0]], places[inside[-1]] + 1)
            yield _Site(
                range(start, end),
                range(inside[0], inside[-1] + 1),
                phrases,
                is_mention(outline[start]),
                str(outline[start - 1]) == "unique",
            )


def _frames(hosts: list[tuple[Lesson, list[_Site]]]) -> list[_Frame]:
    """A frame for each question that is another with a noun phrase moved to the front."""
    singles = [
        (lesson.phrases, site.phrases, site.anchors)
        for lesson, sites in hosts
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
    """Grouped by their outermost construct, so that a rare one is drawn as often as a common one."""
    groups: dict[object, list[_Fragment]] = defaultdict(list)
    for fragment in fragments:
        kinds = [phrase.kind for phrase in anchors(fragment.phrases)]
        constructs = (kinds[item] if isinstance(item, int) else item for item in fragment.outline)
        groups[next(construct for construct in constructs if construct != "mention")].append(fragment)
    return list(groups.values())


def _is_bare(site: _Site) -> bool:
    return site.is_mention and len(site.phrases) == 1


def _wording(phrases: Sequence[Phrase]) -> tuple[str, ...]:
    """The words, with each mention and relation reduced to its kind."""
    return tuple(phrase.words[0] if phrase.kind == "word" else f"<{phrase.kind}>" for phrase in phrases)


def _surroundings(lesson: Lesson, site: _Site) -> tuple[object, ...]:
    emptied = _splice(lesson, site, _Fragment((Phrase("mention", ()),), (0,)))
    return _wording(emptied.phrases), site.phrases.start, emptied.outline


def _shifted(outline: Outline, by: int, first: int = 0) -> Outline:
    return tuple(item + by if isinstance(item, int) and item >= first else item for item in outline)


def _cut(lesson: Lesson, site: _Site) -> _Fragment:
    outline = (lesson.outline or ())[site.items.start : site.items.stop]
    return _Fragment(
        lesson.phrases[site.phrases.start : site.phrases.stop], _shifted(outline, -site.anchors.start)
    )


def _splice(lesson: Lesson, site: _Site, fragment: _Fragment) -> Lesson:
    growth = len(anchors(fragment.phrases)) - len(site.anchors)
    around = _shifted(lesson.outline or (), growth, site.anchors.stop)
    outline = (
        around[: site.items.start]
        + _shifted(fragment.outline, site.anchors.start)
        + around[site.items.stop :]
    )
    phrases = lesson.phrases[: site.phrases.start] + fragment.phrases + lesson.phrases[site.phrases.stop :]
    return Lesson(phrases, lesson.scene, None, outline)
