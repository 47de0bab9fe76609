"""Inflecting the verbs that scene graphs give as gerunds."""

from collections.abc import Container

_PARTICIPLES = {
    **{"hold": "held", "wear": "worn", "ride": "ridden", "eat": "eaten", "drive": "driven", "fly": "flown"},
    **{
        "throw": "thrown",
        "catch": "caught",
        "swing": "swung",
        "feed": "fed",
        "drink": "drunk",
        "lead": "led",
    },
    **{"hit": "hit", "cut": "cut", "read": "read", "sit": "sat", "stand": "stood", "hang": "hung"},
}


def verb_forms(relation: str, dictionary: Container[str]) -> tuple[str, str, str] | None:
    """Turn "sitting on" into "sit on", "sits on" and "sat on". Return None if there is no gerund."""
    gerund, space, rest = relation.partition(" ")
    stem = gerund.removesuffix("ing")
    if stem == gerund or len(stem) < 2:
        return None
    undoubled = stem[:-1] if stem[-1] == stem[-2] and stem[-1] not in "ls" else ""
    guesses = (stem[0] + "ie" if stem[1:] == "y" else ""), undoubled, stem + "e", stem
    base = next((guess for guess in guesses if guess and guess in dictionary), stem)
    if base.endswith("y") and base[-2] not in "aeiou":
        third, past = base[:-1] + "ies", base[:-1] + "ied"
    else:
        third, past = base + ("es" if base.endswith(("s", "ch", "sh", "x", "o")) else "s"), stem + "ed"
    return base + space + rest, third + space + rest, _PARTICIPLES.get(base, past) + space + rest
