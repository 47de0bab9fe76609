"""Sketches: programs in which the question's phrases stand for the functions that they express.

"How many red cubes are left of the ball?" has the sketch ``count, 0, 1, unique, 2, scene``, in
prefix order. The numbers count the question's mentions and relations.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from programs.catalogue import Function
from programs.errors import ProgramError
from programs.notation import from_tokens
from programs.operations import SET
from programs.phrase import FOREIGN, NAME, Phrase
from programs.program import Program
from programs.trees import FILTERS
from programs.world import World

Sketch = tuple[Function | int, ...]

BLANK = "*"  # a placeholder in a function's brackets, which the words of the next phrase fill
_LABELS_OF = f"filter[{BLANK}]"  # takes a mention's labels without its name: "white cats or dogs"
_SEARCH_WIDTH = 64
# For each operation with blanks, the operation that a pointer at one of its words would write alone.
_WITH_BLANKS = {"choose": "filter", "objects": "subjects", "relation": "subjects"}


def arity(item: Function | int) -> int:
    return 1 if isinstance(item, int) else len(item.inputs)


def anchors(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Return the phrases that a sketch can refer to: the mentions and the relations."""
    return [phrase for phrase in phrases if phrase.kind != "word"]


def mention_anchors(phrases: Sequence[Phrase]) -> list[int]:
    """Return each mention's index among the `anchors`."""
    return [anchor for anchor, phrase in enumerate(anchors(phrases)) if phrase.kind == "mention"]


def tokens_of(phrase: Phrase, world: World) -> list[str]:
    """Return the prefix tokens of a mention or a relation. Listed attributes nest as in CLEVR."""
    if phrase.kind == "spatial":
        return [f"{'relate' if phrase.label in world.relations else 'subjects'}[{phrase.label}]"]
    if phrase.kind == "matching":
        return [f"same_{phrase.label}"]
    said = {attribute: value for attribute, value, _ in phrase.values}
    if FOREIGN in said:
        return ["foreign"]
    listed = [f"filter_{name}[{said[name]}]" for name in reversed(world.attributes) if name in said]
    unlisted = [
        f"{'filter_name' if kind == NAME else 'filter'}[{value}]"
        for kind, value, _ in phrase.values
        if kind not in world.attributes
    ]
    return listed + unlisted


def _label_tokens(phrase: Phrase, world: World) -> list[str]:
    return [token for token in tokens_of(phrase, world) if token.startswith("filter[")]


def write_out(sketch: Sketch, phrases: Sequence[Phrase], world: World) -> tuple[list[str], dict[int, int]]:
    """Expand a sketch to prefix tokens, and map each anchor to the token that outputs its objects."""
    said = anchors(phrases)
    tokens: list[str] = []
    places = {}
    for item in sketch:
        if isinstance(item, int) and tokens and tokens[-1] == _LABELS_OF:
            tokens[-1:] = _label_tokens(said[item], world)
        elif isinstance(item, int) and tokens and BLANK in tokens[-1]:
            words = said[item].values[0][1] if said[item].values else said[item].label
            chosen = tokens[-1].startswith("choose")  # an option is also the answer, so its spelling matters
            places[item] = len(tokens) - 1
            tokens[-1] = tokens[-1].replace(BLANK, world.aliases.get(words, words) if chosen else words, 1)
        elif isinstance(item, int):
            places[item] = len(tokens)
            tokens += tokens_of(said[item], world)
        else:
            tokens.append(item.token)
    return tokens, places


def program_of(sketch: Sketch, phrases: Sequence[Phrase], world: World) -> tuple[Program, dict[int, int]]:
    """Build a sketch's program, and map each anchor to the step of its objects. Raises `ProgramError`."""
    tokens, places = write_out(sketch, phrases, world)
    if any(BLANK in token for token in tokens):
        raise ProgramError("a function has a blank that no phrase fills")
    program = from_tokens(tokens, world)
    steps = list(program.prefix_order())
    return program, {anchor: steps[place] for anchor, place in places.items() if place < len(steps)}


class _Unit(NamedTuple):
    """A part of a program that one phrase can express: a relation, or a chain of zero or more filters."""

    functions: tuple[Function, ...]
    sayable: bool = True
    single: bool = False  # it stands under `unique` or `the`


def align(
    program: Program, phrases: Sequence[Phrase], world: World, keep_order: bool = False, reuse: bool = False
) -> Sketch:
    """Align a known program with a text to get its sketch. Functions without a phrase stay as they are.

    If a phrase recurs ("the cube behind the cube"), the alignment that best follows the text's order wins.
    The inputs of symmetric functions are put in text order too, unless ``keep_order``. With ``reuse``, a
    phrase may stand for two parts of the program.
    """
    said = anchors(phrases)
    sayers: dict[frozenset[str], list[int]] = {}
    for index, phrase in enumerate(said):
        sayers.setdefault(frozenset(tokens_of(phrase, world)), []).append(index)

    readings: list[tuple[int, int, Sketch]] = [(0, -2, ())]  # score, last anchor, sketch so far
    for unit in chain.from_iterable(_pieces(whole, sayers) for whole in _units(program, world)):
        candidates = sayers.get(frozenset(f.token for f in unit.functions), []) if unit.sayable else []
        skipped = [(score, last, sketch + unit.functions) for score, last, sketch in readings]
        if not candidates:
            readings = skipped
            continue
        fit = {index: 10 + unit.single * (-3 if said[index].plural else 2) for index in candidates}
        taken = [
            (score + fit[index] + (index > last) + (index == last + 1), index, (*sketch, index))
            for score, last, sketch in readings
            for index in candidates
            if index not in sketch
        ]
        if reuse and unit.functions:
            taken += [
                (score + 5, index, (*sketch, index))
                for score, _, sketch in readings
                for index in candidates
                if index in sketch
            ]
        # Alignments that used the same anchors and end at the same one are equivalent, so keep the best.
        best: dict[object, tuple[int, int, Sketch]] = {}
        for reading in sorted(taken + skipped, key=lambda reading: -reading[0]):
            best.setdefault((reading[1], frozenset(i for i in reading[2] if isinstance(i, int))), reading)
        readings = list(best.values())[:_SEARCH_WIDTH]
    sketch = _with_blanks_filled(readings[0][2], said, world)
    sketch = sketch if keep_order else in_text_order(sketch)
    return _with_shared_labels(sketch, said, world) if reuse else sketch


def _with_shared_labels(sketch: Sketch, said: Sequence[Phrase], world: World) -> Sketch:
    """Replace a label that only another mention contains by a pointer to that mention."""
    blank = world.find_function("filter", BLANK)
    sayers = {tuple(_label_tokens(said[item], world)): item for item in sketch if isinstance(item, int)}
    items: list[Function | int] = []
    for item in sketch:
        if blank is not None and not isinstance(item, int) and (item.token,) in sayers:
            items += [blank, sayers[item.token,]]
        else:
            items.append(item)
    return tuple(items)


def in_text_order(sketch: Sketch) -> Sketch:
    """Sort the inputs of symmetric functions into text order, since CLEVR's own order is arbitrary."""
    parts: list[Sketch] = []
    for item in reversed(sketch):
        inputs = [parts.pop() for _ in range(arity(item))]
        if not isinstance(item, int) and item.symmetric:
            inputs.sort(key=lambda part: min((i for i in part if isinstance(i, int)), default=0))
        parts.append((item, *chain.from_iterable(inputs)))
    return parts[0]


def _pieces(unit: _Unit, sayers: Mapping[frozenset[str], list[int]]) -> list[_Unit]:
    """Split a chain of filters among the phrases that express it, as in "How many cubes are red?".

    The pieces keep the order of the text, after the filters that have no phrase.
    """
    by_token = {function.token: function for function in unit.functions}
    if len(unit.functions) < 2 or (frozenset(by_token) in sayers and len(by_token) == len(unit.functions)):
        return [unit]
    fitting = [tokens for tokens in sayers if tokens <= by_token.keys()]
    chosen, unsaid = [], set(by_token)
    while fitting and unsaid & (best := max(fitting, key=lambda tokens: len(tokens & unsaid))):
        chosen.append(best)
        unsaid -= best
    chosen.sort(key=lambda tokens: sayers[tokens][0])
    groups = [*({token} for token in by_token if token in unsaid), *chosen]
    return [
        unit._replace(functions=tuple(function for token, function in by_token.items() if token in group))
        for group in groups
    ]


def _units(program: Program, world: World) -> list[_Unit]:
    units: list[_Unit] = []
    filters: list[Function] = []
    previous = None
    for index in program.prefix_order():
        function = program.steps[index]
        if function.operation in FILTERS:
            filters.append(function)
            continue
        if function.output == SET and (filters or function.operation not in ("the", "just")):
            units.append(_Unit(tuple(filters), single=previous in ("unique", "the")))
            filters.clear()
        if function.operation in _WITH_BLANKS:
            units += _blank_units(function, world)
        else:
            units.append(_Unit((function,), sayable=function.operation in ("relate", "same", "subjects")))
        previous = function.operation
    return units


def _blank_units(function: Function, world: World) -> list[_Unit]:
    """Return the function with a blank for each word, then what a pointer at each word would write."""
    words = function.value.split("|")
    blank = world.find_function(function.name, "|".join([BLANK] * len(words)))
    options = [world.find_function(_WITH_BLANKS[function.operation], word) for word in words]
    return [_Unit((part,), sayable=part is not blank) for part in (blank, *options) if part]


def _with_blanks_filled(sketch: Sketch, said: Sequence[Phrase], world: World) -> Sketch:
    """Fill blanks with pointers in text order. If any word has no phrase, spell out all the words."""
    items: list[Function | int] = []
    rest = iter(sketch)
    for item in rest:
        if isinstance(item, int) or BLANK not in item.value:
            items.append(item)
            continue
        fillers = list(islice(rest, item.value.count(BLANK)))
        first_words = [phrase.values[0][1] if phrase.values else phrase.label for phrase in said]
        words = [first_words[filler] if isinstance(filler, int) else filler.value for filler in fillers]
        if all(word in first_words for word in words):
            pointers = zip(fillers, words, strict=True)
            items += [
                item,
                *sorted(at if isinstance(at, int) else first_words.index(w) for at, w in pointers),
            ]
        else:
            items.append(world.find_function(item.name, "|".join(sorted(words))) or item)
    return tuple(items)
