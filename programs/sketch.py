"""Sketches: programs in which the question's phrases stand for the functions that they say.

"How many red cubes are left of the ball?" has the sketch ``count, 0, 1, unique, 2, scene``, in
prefix order. The numbers count the question's mentions and relations.
"""

from collections.abc import Container, Sequence
from itertools import chain
from typing import NamedTuple

from programs.catalogue import Function
from programs.operations import SET
from programs.phrase import FOREIGN, Phrase
from programs.program import Program
from programs.world import World

Sketch = tuple[Function | int, ...]

BLANK = "*"  # in a function's brackets, it takes the words of the phrase that comes next
_SEARCH_WIDTH = 64


def arity(item: Function | int) -> int:
    return 1 if isinstance(item, int) else len(item.inputs)


def anchors(phrases: Sequence[Phrase]) -> list[Phrase]:
    """The phrases that a sketch can refer to."""
    return [phrase for phrase in phrases if phrase.kind != "word"]


def tokens_of(phrase: Phrase, world: World) -> list[str]:
    """What a mention or a relation says, in prefix order. Filters nest as CLEVR's do."""
    if world.open:
        said_here = [
            f"{'filter_name' if kind == 'name' else 'filter'}[{words}]" for kind, words, _ in phrase.values
        ]
        return said_here or [f"subjects[{phrase.label}]"]
    if phrase.kind == "spatial":
        return [f"relate[{phrase.label}]"]
    if phrase.kind == "matching":
        return [f"same_{phrase.label}"]
    said = {attribute: value for attribute, value, _ in phrase.values}
    if FOREIGN in said:
        return ["foreign"]
    return [
        f"filter_{attribute}[{said[attribute]}]"
        for attribute in reversed(world.attributes)
        if attribute in said
    ]


def write_out(sketch: Sketch, phrases: Sequence[Phrase], world: World) -> tuple[list[str], dict[int, int]]:
    """The program's prefix tokens, and for each anchor the index of the token that gives its objects."""
    said = anchors(phrases)
    tokens: list[str] = []
    places = {}
    for item in sketch:
        if isinstance(item, int) and tokens and BLANK in tokens[-1]:
            words = " ".join(said[item].words)
            chosen = tokens[-1].startswith("choose")  # an option is also the answer, so its spelling matters
            places[item] = len(tokens) - 1
            tokens[-1] = tokens[-1].replace(BLANK, world.aliases.get(words, words) if chosen else words, 1)
        elif isinstance(item, int):
            places[item] = len(tokens)
            tokens += tokens_of(said[item], world)
        else:
            tokens.append(item.token)
    return tokens, places


class _Unit(NamedTuple):
    """What one phrase may say of a program: a relation, or a chain of filters, perhaps an empty one."""

    functions: tuple[Function, ...]
    sayable: bool = True
    single: bool = False  # it stands under `unique`


def align(
    program: Program, phrases: Sequence[Phrase], world: World, keep_order: bool = False, reuse: bool = False
) -> Sketch:
    """The sketch of a known program. Functions that no phrase says stay as they are.

    Where a phrase recurs ("the cube behind the cube"), the reading wins that follows the text most.
    Unless ``keep_order``, so do the inputs of symmetric functions. With ``reuse``, a phrase may say two.
    """
    said = anchors(phrases)
    sayers: dict[frozenset[str], list[int]] = {}
    for index, phrase in enumerate(said):
        sayers.setdefault(frozenset(tokens_of(phrase, world)), []).append(index)

    readings: list[tuple[int, int, Sketch]] = [(0, -2, ())]  # score, last anchor, sketch so far
    for unit in chain.from_iterable(_pieces(whole, sayers) for whole in _units(program)):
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
                (score + 1, index, (*sketch, index))
                for score, _, sketch in readings
                for index in candidates
                if index in sketch
            ]
        # Readings that used the same anchors and stand at the same one have the same future.
        best: dict[object, tuple[int, int, Sketch]] = {}
        for reading in sorted(taken + skipped, key=lambda reading: -reading[0]):
            best.setdefault((reading[1], frozenset(i for i in reading[2] if isinstance(i, int))), reading)
        readings = list(best.values())[:_SEARCH_WIDTH]
    return readings[0][2] if keep_order else in_text_order(readings[0][2])


def in_text_order(sketch: Sketch) -> Sketch:
    """CLEVR lists the inputs of some intersections against the order of the text, which means nothing."""
    parts: list[Sketch] = []
    for item in reversed(sketch):
        inputs = [parts.pop() for _ in range(arity(item))]
        if not isinstance(item, int) and item.symmetric:
            inputs.sort(key=lambda part: min((i for i in part if isinstance(i, int)), default=0))
        parts.append((item, *chain.from_iterable(inputs)))
    return parts[0]


def _pieces(unit: _Unit, sayers: Container[frozenset[str]]) -> list[_Unit]:
    """Several phrases may say one chain of filters, as in "How many cubes are red?"."""
    functions = unit.functions
    if len(functions) < 2:
        return [unit]
    for size in range(len(functions), 0, -1):
        tokens = frozenset(function.token for function in functions[:size])
        if size == 1 or (tokens in sayers and len(tokens) == size):
            break
    rest = _pieces(_Unit(functions[size:]), sayers) if functions[size:] else []
    return [unit._replace(functions=functions[:size]), *rest]


def _units(program: Program) -> list[_Unit]:
    units: list[_Unit] = []
    chain: list[Function] = []
    previous = None
    for index in program.prefix_order():
        function = program.steps[index]
        if function.operation in ("filter", "foreign"):
            chain.append(function)
            continue
        if function.output == SET:
            units.append(_Unit(tuple(chain), single=previous == "unique"))
            chain.clear()
        units.append(_Unit((function,), sayable=function.operation in ("relate", "same")))
        previous = function.operation
    return units
