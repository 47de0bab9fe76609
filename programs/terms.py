"""The words and phrases that name a world's values and relations."""

from typing import NamedTuple

from programs.world import World


class Term(NamedTuple):
    """The meaning of a word. A term without an attribute is a generic noun, such as "thing"."""

    word: str  # the world's own word, which an alias stands for
    attribute: str = ""
    value: str = ""
    plural: bool = False


def value_terms(world: World) -> dict[str, Term]:
    """Map every word for a value, a class or any object to its term, including the nouns' plurals."""
    meanings = dict.fromkeys((*world.nouns, "anything", "something"), ("", ""))
    for attribute, values in world.attributes.items():
        meanings |= {word: (attribute, value) for value in values for word in world.words(attribute, value)}
    for attribute, labels in world.labels.items():
        meanings |= {name.replace("_", " "): (attribute, name) for name in labels if name in world.classes}
    aliases = {alias: word for alias, word in world.aliases.items() if word in meanings}
    terms = {}
    for said, word in (aliases | {word: word for word in meanings}).items():
        attribute, value = meanings[word]
        if not attribute or attribute == world.noun_attribute:
            terms[world.plural(said)] = Term(world.plural(word), attribute, value, plural=True)
        terms[said] = Term(word, attribute, value)
    return terms


def generic_nouns(world: World) -> set[str]:
    """Return the words for any object, such as "thing" and "objects"."""
    return {word for word, term in value_terms(world).items() if not term.attribute}


def relation_terms(world: World) -> dict[str, Term]:
    """Map every phrase for a relation to its term, whose ``value`` is the relation's name."""
    terms = {
        phrase: Term(phrase, value=name)
        for name, relation in world.relations.items()
        for phrase in relation.phrases
    }
    return {alias: terms[phrase] for alias, phrase in world.aliases.items() if phrase in terms} | terms


def relation_names(world: World) -> dict[str, str]:
    """Map every phrase for a relation to the relation's name, such as "left of" to "left"."""
    return {said: term.value for said, term in relation_terms(world).items()}
