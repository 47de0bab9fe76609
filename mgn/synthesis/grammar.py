"""A small English grammar that turns descriptions and question families into text."""

import random
from string import Formatter

from mgn.synthesis.descriptions import MATCHING, Description, RelationalClause
from mgn.synthesis.families import Family
from programs.world import World

# A slot such as {the:0} names a method of `Grammar` and the description to pass it. {A} is the attribute.
_FRAMES = {
    "count": [
        "How many {plural:0} are there?",
        "How many {plural:0} can you see?",
        "What is the number of {plural:0}?",
        "Count the {plural:0}.",
    ],
    "exist": [
        "Is there {a:0}?",
        "Is there {a:0}?",
        "Are there any {plural:0}?",
        "Are there any {plural:0}?",
        "Is there any {singular:0}?",
        "Does the scene contain {a:0}?",
        "Can you see any {plural:0}?",
    ],
    "query": [
        "What {A} is {the:0}?",
        "What is the {A} of {the:0}?",
        "Which {A} does {the:0} have?",
        "{the:0} has what {A}?",
        "{the:0} is what {A}?",
        "Tell me the {A} of {the:0}.",
    ],
    "equal": [
        "Is {the:0} the same {A} as {the:1}?",
        "Does {the:0} have the same {A} as {the:1}?",
        "Do {the:0} and {the:1} have the same {A}?",
        "Are {the:0} and {the:1} the same {A}?",
        "Is the {A} of {the:0} the same as the {A} of {the:1}?",
        "Is the {A} of {the:0} the same as that of {the:1}?",
    ],
    "either": [
        "How many {heads:2} are {either}{plural:0} or {plural:1}?",
        "What number of {heads:2} are {either}{plural:0} or {plural:1}?",
        "Count the {heads:2} that are {either}{plural:0} or {plural:1}.",
    ],
    "greater_than": [
        "Are there more {plural:0} than {plural:1}?",
        "Is the number of {plural:0} greater than the number of {plural:1}?",
        "Does the scene contain more {plural:0} than {plural:1}?",
    ],
    "less_than": [
        "Are there fewer {plural:0} than {plural:1}?",
        "Is the number of {plural:0} less than the number of {plural:1}?",
        "Does the scene contain fewer {plural:0} than {plural:1}?",
    ],
    "equal_integer": [
        "Are there exactly as many {plural:0} as {plural:1}?",
        "Is the number of {plural:0} equal to the number of {plural:1}?",
        "Is the number of {plural:0} the same as the number of {plural:1}?",
        "Are there equal numbers of {plural:0} and {plural:1}?",
        "Is there the same number of {plural:0} and {plural:1}?",
    ],
}
# Frames for a first description that has links, which become the main verb.
_LINKED_FRAMES = {
    "count": ["How many {heads:0} {are:0}?"] * 4 + ["What number of {heads:0} {are:0}?"] * 2,
}
# Frames for a first description that "There is …;" has already introduced.
_PRONOUN_FRAMES = {
    "query": ["What is its {A}?", "What {A} is it?", "Which {A} does it have?"],
    "equal": [
        "Is it the same {A} as {the:1}?",
        "Does it have the same {A} as {the:1}?",
        "Is its {A} the same as that of {the:1}?",
    ],
}
# Idiomatic frames for particular attributes.
_IDIOMS = {
    ("query", "material"): ["What is {the:0} made of?", "What material is {the:0} made of?"],
    ("query", "size"): ["How big is {the:0}?"],
    ("equal", "material"): ["Are {the:0} and {the:1} made of the same material?"],
}


class Grammar:
    """Writes questions in English. A description becomes a noun phrase of its filters, then its links."""

    def __init__(self, world: World, rng: random.Random) -> None:
        self.world = world
        self.rng = rng
        self._topic: Description | None = None  # what "it" stands for

    def question(self, family: Family, parts: list[Description]) -> str:
        first, opening = parts[0], ""
        frames = _FRAMES[family.asks] + _IDIOMS.get((family.asks, family.attribute), [])
        if first.links:
            frames += _LINKED_FRAMES.get(family.asks, [])
        if self.rng.random() < 0.2:
            if family.asks in _PRONOUN_FRAMES:
                opening, frames = f"There is {self.a(first)}; ", _PRONOUN_FRAMES[family.asks]
            elif first.links and len(parts) == 1:
                opening = f"There is {self.a(first.links[0].anchor)}; "
                self._topic = first.links[0].anchor
        words = {"A": family.attribute.replace("_", " "), "either": self.rng.choice(("", "either "))}
        text = ""
        for literal, slot, part, _ in Formatter().parse(self.rng.choice(frames)):
            text += literal
            if slot:
                text += getattr(self, slot)(parts[int(part)]) if part else words[slot]
        self._topic = None
        return opening + (text[0].lower() if opening else text[0].upper()) + text[1:]

    def the(self, description: Description) -> str:
        if description is self._topic:
            return "it"
        other = "other " if self._is_other(description) and self.rng.random() < 0.3 else ""
        return f"the {other}{self._head(description, False)}{self._clause(description, False)}"

    def a(self, description: Description) -> str:
        words = self.singular(description)
        if words.startswith("other "):
            return f"an{words}"
        return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"

    def singular(self, description: Description) -> str:
        other = "other " if self._is_other(description) else ""
        return other + self._head(description, False) + self._clause(description, False)

    def plural(self, description: Description) -> str:
        return self.heads(description) + self._clause(description, True)

    def heads(self, description: Description) -> str:
        """Write the plural noun phrase without its links."""
        return ("other " if self._is_other(description) else "") + self._head(description, True)

    def are(self, description: Description) -> str:
        """Write the links as a plural verb phrase."""
        return self._predicate(description.links, True)

    def _is_other(self, description: Description) -> bool:
        """Decide whether to say "other". It is required if the words would also fit the anchor object."""
        for link in description.links:
            if link.kind == MATCHING:
                return description.filters.items() <= link.anchor.filters.items() or self.rng.random() < 0.2
        return False

    def _head(self, description: Description, plural: bool) -> str:
        words = [self.rng.choice(self.world.words(*item)) for item in description.filters.items()]
        if self.world.noun_attribute not in description.filters:
            words.append(self.rng.choice(self.world.nouns))
        if plural:
            words[-1] = self.world.plural(words[-1])
        return " ".join(words)

    def _clause(self, description: Description, plural: bool) -> str:
        """Write the links as a full or reduced relative clause."""
        links = description.links
        if not links:
            return ""
        if len(links) == 1 and self.rng.random() < (0.25 if links[0].kind == MATCHING else 0.55):
            preposition = self.rng.choice(("of ", "with ")) if links[0].kind == MATCHING else ""
            return f" {preposition}{self._link(links[0])}"
        return f" {self.rng.choice(('that', 'that', 'that', 'which'))} {self._predicate(links, plural)}"

    def _predicate(self, links: tuple[RelationalClause, ...], plural: bool) -> str:
        be, have = ("are", "have") if plural else ("is", "has")
        if len(links) == 2:
            both, again = self.rng.choice((("", ""), ("both ", ""), ("", f"{be} ")))
            return f"{be} {both}{self._link(links[0])} and {again}{self._link(links[1])}"
        verbs = [be]
        if links[0].kind == MATCHING:
            verbs += [have, f"{be} made of"] if links[0].name == "material" else [have]
        return f"{self.rng.choice(verbs)} {self._link(links[0])}"

    def _link(self, link: RelationalClause) -> str:
        if link.kind == MATCHING:
            return f"the same {link.name.replace('_', ' ')} as {self.the(link.anchor)}"
        return f"{self.rng.choice(self.world.relations[link.name].phrases)} {self.the(link.anchor)}"
