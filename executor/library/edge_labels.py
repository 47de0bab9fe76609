"""Classifying edge labels by what they express: ownership, location or nearness."""

from functools import lru_cache

_HAVING = {
    *("has", "have", "having", "with", "owns", "owning", "wearing", "wears", "dressed in"),
    *("holding", "holds", "holding onto", "carrying", "carries", "contain", "contains", "containing"),
    *("filled with", "full of", "topped with", "decorated with"),
    *("covered with", "covered in", "covered by", "wrapped in"),
}
_ON_OR_IN = (
    *("on", "in", "inside", "inside of", "within", "atop", "on top of"),
    *("on the side of", "on the front of", "on the back of", "on the edge of", "on the bottom of"),
)
_ATTACHED = (
    *("part of", "belongs to", "belonging to", "owned by", "worn by", "worn around", "held by", "carried by"),
    *("attached to", "mounted to", "hanging from", "hang from", "hanging off"),
)
_NEAR = ("near", "next to", "beside", "alongside", "by", "close to")
_AROUND = (
    *("under", "underneath", "beneath", "below", "behind", "in front of", "above", "over"),
    *("around", "along", "against", "across", "down"),
)
# After these verbs a preposition names no place: "looking at", "talking on", "pulled by".
_PLACELESS_VERBS = {
    *("looking", "staring", "smiling", "pointing", "talking", "typing", "reflected", "reflecting"),
    *("covered", "dressed", "wrapped", "surrounded", "pulled", "pushed", "followed", "hidden"),
    *("owned", "worn", "held", "carried", "ridden", "driven", "eaten", "used", "made"),
}

_POSTURE_PARTICIPLES = ("parked", "seated", "perched", "stacked", "piled", "mounted", "placed", "located")

_remembered = lru_cache(maxsize=2**12)


def _places_by(label: str, prepositions: tuple[str, ...]) -> bool:
    """Whether the label is one of the prepositions, alone or after a verb: "on" or "sitting on"."""
    ends_so = any(f" {label}".endswith(f" {preposition}") for preposition in prepositions)
    return ends_so and names_place(label)


def names_place(label: str) -> bool:
    """Whether the label's preposition locates the subject, as in "sitting on" but not "talking on"."""
    return _PLACELESS_VERBS.isdisjoint(label.split())


@_remembered
def posture_of(label: str) -> str:
    """Return the verb of "sitting on" or "parked by", or "" if the label is not a verb with a place."""
    verb, _, preposition = label.partition(" ")
    is_verb = verb.endswith("ing") or verb in _POSTURE_PARTICIPLES
    is_place = preposition in (*_ON_OR_IN, *_NEAR, *_AROUND, "at")
    return verb if is_verb and is_place and names_place(label) else ""


@_remembered
def active_voice(label: str) -> str:
    """Return the verb of a passive such as "pulled by", which holds in reverse; or "" for other labels."""
    verb, _, preposition = label.removeprefix("is ").removeprefix("being ").partition(" ")
    is_place = verb.endswith(("ing", "s")) or verb in ("close", *_POSTURE_PARTICIPLES)  # "sits by"
    return verb if preposition == "by" and not is_place else ""


def says_has(label: str) -> bool:
    """Whether the reference belongs to the subject, as when a man is "wearing" a shirt."""
    return label in _HAVING


@_remembered
def says_belongs(label: str) -> bool:
    """Whether the subject belongs to the reference, as when a cup is "sitting on" a table."""
    return label in ("of", "worn on", *_ATTACHED) or _places_by(label, _ON_OR_IN)


@_remembered
def says_at(label: str) -> bool:
    """Whether the subject is on, in or at the reference."""
    return label == "worn on" or _places_by(label, (*_ON_OR_IN, "at"))


@_remembered
def says_near(label: str) -> bool:
    return _places_by(label, _NEAR)


@_remembered
def says_around(label: str) -> bool:
    """Whether the subject is near, under, behind, above or otherwise around the reference."""
    return _places_by(label, (*_NEAR, *_AROUND))
