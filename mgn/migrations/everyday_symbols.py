"""The input symbols that the generator of a format 2 `everyday` model reads for each phrase."""

from collections.abc import Sequence

from programs.phrase import FOREIGN, Phrase
from programs.world import World

_BEFORE_OPTION = 3  # how many words may stand between "or" and the second option


def is_adjective(phrase: Phrase, world: World) -> bool:
    """Return whether the phrase is a mention without a noun."""
    if not phrase.values:
        return False
    attribute, value, _ = phrase.values[-1]
    return attribute not in (world.noun_attribute, FOREIGN) and phrase.words[-1] in world.words(
        attribute, value
    )


def symbols_of(phrases: Sequence[Phrase], world: World) -> list[tuple[str, str]]:
    """Return two symbols for each phrase: its kind and a detail.

    A mention's values are hidden, so that the generator learns no wording for one particular colour.
    """
    symbols = []
    earlier: Phrase | None = None
    for place, phrase in enumerate(phrases):
        if phrase.kind == "word":
            symbols.append((phrase.words[0], "<pad>"))
        elif phrase.kind != "mention":
            symbols.append((f"<{phrase.kind}>", f"<{phrase.label}>"))
        else:
            kind = (
                "<plural>" if phrase.plural else "<adjective>" if is_adjective(phrase, world) else "<mention>"
            )
            is_option = any(one.words == ("or",) for one in phrases[max(place - _BEFORE_OPTION, 0) : place])
            symbols.append((kind, _attributes(phrase, earlier if is_option else None, world)))
            earlier = phrase
    return symbols


def _attributes(mention: Phrase, rival: Phrase | None, world: World) -> str:
    """Return a symbol for the mention's only attribute, or for the one that differs from ``rival``."""
    own = {attribute: value for attribute, value, _ in mention.values}
    telling = [name for name, value, _ in (rival.values if rival else ()) if own.get(name, value) != value]
    if FOREIGN not in own and (telling or len(own) == 1):
        return f"<{(telling or list(own))[-1]}>"
    return "<pad>" if not own else "<named>" if world.noun_attribute in own else "<described>"
