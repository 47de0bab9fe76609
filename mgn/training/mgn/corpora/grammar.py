"""A grammar that generates sentences with their programs. It is used only for training data.

Under a heading such as ``[counting]``, each line is ``weight* wording => program``:

    2* how many (of the |){nouns} are {are} => count(intersect($nouns, $are))

Brackets hold alternatives. ``{are}`` is drawn from the rules under that heading or from the `Slots`, and
``{are2}`` is a second draw. ``$are`` is its program, in `programs.shorthand`, or empty if it was not used.
The grammar of real graphs also marks names, labels and relations: ``<n:cup>``, ``<l:red>``, ``<r:on>``.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from programs.operations import NUMBERS

_FOLDER = Path(__file__).with_name("grammars")
CLEVR_FILES = tuple(sorted(_FOLDER.glob("clevr/*.txt")))
GRAPH_FILES = tuple(sorted(_FOLDER.glob("graphs/*.txt")))
ATTACHMENT_FILE = _FOLDER / "attachments.txt"
_RULE = re.compile(r"(?:([\d.]+)\*)?(.*)=>(.*)")
_INNERMOST = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{([a-z_]+)(\d?)\}")
_MOST_WORDS = 30


class Rule(NamedTuple):
    """One weighted production of the grammar."""

    weight: float
    wording: str
    program: str


class Derivation(NamedTuple):
    """A sentence or phrase that the grammar generated, with its program."""

    wording: str
    program: str


Slots = Callable[[str], Derivation]  # draws the words for a slot that is not a heading


def read_rules(paths: Iterable[Path]) -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = defaultdict(list)
    for path in paths:
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                heading = line.strip("[]")
            elif not line.startswith("#") and (match := _RULE.fullmatch(line)):
                rules[heading].append(Rule(float(match[1] or 1), match[2].strip(), match[3].strip()))
    return dict(rules)


def draw_number(rng: random.Random, least: int) -> Derivation:
    """Draw a number, usually a small one. The number 1 is often written as "one"."""
    (number,) = rng.choices(NUMBERS[least:], [1 / (1 + abs(n - 2.4)) ** 1.3 for n in NUMBERS[least:]])
    return Derivation("one" if number == 1 and rng.random() < 0.7 else str(number), str(number))


class ParaphraseGrammar:
    """Samples sentences and their programs from the rules in some grammar files."""

    def __init__(self, paths: Iterable[Path], rng: random.Random) -> None:
        self.rng, self.rules = rng, read_rules(paths)

    def sentence(self, slots: Callable[[], Slots]) -> Derivation:
        """Draw a whole sentence. ``slots`` is called once for each rule that is applied."""
        while len((drawn := self.draw("text", slots)).wording.split()) > _MOST_WORDS:
            pass
        return drawn._replace(wording=" ".join(drawn.wording.split()))

    def draw(self, heading: str, slots: Callable[[], Slots]) -> Derivation:
        rules = self.rules[heading]
        return self.apply(self.rng.choices(rules, [rule.weight for rule in rules])[0], slots)

    def apply(self, rule: Rule, slots: Callable[[], Slots]) -> Derivation:
        wording, words = rule.wording, slots()
        while _INNERMOST.search(wording):
            wording = _INNERMOST.sub(lambda match: self.rng.choice(match[1].split("|")), wording)
        drawn: dict[str, Derivation] = {}
        for name, copy in dict.fromkeys(_SLOT.findall(wording)):
            drawn[name + copy] = self.draw(name, slots) if name in self.rules else words(name)
        programs = {name + copy: "" for name, copy in _SLOT.findall(rule.wording)}
        programs["attr"] = words("attr").program
        programs |= {name: part.program for name, part in drawn.items()}
        names = "|".join(sorted(programs, key=len, reverse=True))
        return Derivation(
            _SLOT.sub(lambda match: drawn[match[1] + match[2]].wording, wording),
            re.sub(rf"\$({names})", lambda match: programs[match[1]], rule.program),
        )
