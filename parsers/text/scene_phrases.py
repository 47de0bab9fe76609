"""Correcting the tagger, which sees only the text, with the phrases that occur in the scene."""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from parsers.graphs.graph import Graph
from parsers.text.stretches import Kind, Stretch


class ScenePhrase(NamedTuple):
    """A label or a relation of a scene that also occurs in a text."""

    text: str
    kind: Kind
    is_new: bool  # unknown to the model, which may then have tagged none of its words


def missed_phrases(text: Graph, phrases: Mapping[str, Kind], familiar: Container[str]) -> list[ScenePhrase]:
    """Return the scene's ``phrases`` that occur in the text, but were split, left untagged or mistagged."""
    words = [word for phrase in text.phrases for word in phrase.words]
    said = f" {' '.join(words)} "
    # "wet suit" is the scene's "wetsuit", but "white board" may be its board.
    compounds = {"".join(pair): " ".join(pair) for pair in pairwise(words) if phrases.keys().isdisjoint(pair)}
    labels = [value for phrase in text.phrases for _, value, _ in phrase.values]
    tagged = f" {' , '.join([*labels, *(phrase.label for phrase in text.phrases)])} "
    missed = []
    for label, kind in phrases.items():
        phrase = compounds.get(label, label) if kind == "name" else label
        if phrase in said and (count := said.count(f" {phrase} ")):
            is_new = phrase in text.unknown_words or (kind == "relation" and phrase not in familiar)
            is_untagged = count > tagged.count(f" {phrase} ") and (is_new or " " in phrase)
            if is_untagged or (_is_gerund(phrase, kind) and phrase in labels):
                missed.append(ScenePhrase(phrase, kind, is_new))
    return missed


def with_phrases(
    stretches: Sequence[Stretch], words: Sequence[str], phrases: Sequence[ScenePhrase]
) -> list[Stretch]:
    """Replace the spans inside each phrase by one span, such as "mixing" and "bowl" by "mixing bowl"."""
    found = list(stretches)
    for phrase, kind, is_new in phrases:
        own = phrase.split()
        for start in (place for place in range(len(words)) if words[place : place + len(own)] == own):
            end = start + len(own)
            inside = [one for one in found if one.start < end and start < one.end]
            is_cut_up = any((one.kind == "relation") == (kind == "relation") for one in inside)
            fits = all(start <= one.start and one.end <= end for one in inside)
            if fits and (is_cut_up or is_new or _is_gerund(phrase, kind)):
                found = sorted([*(one for one in found if one not in inside), Stretch(start, end, kind)])
    return found


def _is_gerund(phrase: str, kind: Kind) -> bool:
    """Whether the phrase is a relation such as "playing", which the text alone could take for a label."""
    return kind == "relation" and phrase.endswith("ing") and " " not in phrase
