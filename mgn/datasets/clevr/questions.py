"""Read question records in the formats of CLEVR's release and of its question generator."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from mgn.datasets.closure import TEST_OF_TEMPLATE, TESTS
from mgn.datasets.records import Question
from mgn.datasets.spelling import Answer, Spelling, plain
from mgn.io.decoding import Placed, Schema
from mgn.io.image_names import index_of, named_image, plain_id, split_and_index
from programs.catalogue import Function
from programs.errors import InputError, ProgramError, UnknownFunctionError
from programs.notation import from_nodes, parse_program
from programs.program import Program
from programs.world import World


class _Node(msgspec.Struct, frozen=True, gc=False):
    """A program node, with the field names of either the release or the generator."""

    function: str = ""
    type: str = ""
    inputs: tuple[int, ...] = ()
    value_inputs: tuple[str, ...] = ()
    side_inputs: tuple[str, ...] = ()


class _Record(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    question: str | None = None
    question_index: int | None = None
    image_index: int | None = None
    image_filename: str | None = None
    image: str | None = None  # the generator's field: the file name without its extension
    split: str | None = None
    answer: Answer = None
    program: list[_Node | str] | str | None = None
    template_filename: str | None = None
    question_family_index: int | None = None
    test_only: bool = False
    generated: bool = False


_SCHEMA = Schema(_Record)
_OF_CLEVR = re.compile(
    r"(scene|unique|union|intersect|count|exist|relate|(less|greater)_than)\b|<|\d"
    r"|(filter|query|same|equal)_(color|shape|size|material|integer|object)\b"
)
_INPUTS = attrgetter("inputs")


def clevr_questions(
    records: Iterator[Placed], file_split: str | None, world: World, closure: bool
) -> Iterator[Question]:
    programs = _Programs(world)
    answer = lru_cache(maxsize=1024, typed=True)(Spelling(world).answer)  # typed, because True == 1
    position = -1
    for position, (place, raw) in enumerate(records):
        record, others = _SCHEMA.decode_all(raw, place)
        if record.question is None and not record.program:
            raise InputError(f"{place}: has no 'question'")
        program = program_error = None
        try:
            program = programs.read(record.program) if record.program else None
        except ProgramError as error:
            if not (isinstance(error, UnknownFunctionError) or _is_of_a_fork(record.program or "")):
                raise InputError(f"{place}: program: {error}") from None
            program_error = f"program: {error}"
        named = record.image_filename or record.image or named_image(others) or ""
        filename, split, image_index = named.strip() or None, record.split, record.image_index
        if image_index is None and (image_id := others.get("image_id")):
            image_index = index_of(image_id)
            filename = filename or (image_id if image_index is None else None)
        scene_id = None
        if image_index is None and not filename:
            filename = scene_id = plain_id(others.get("scene_id", "")) or None
        if not split or image_index is None:
            named_split, named_index = split_and_index(filename)
            split = split or named_split or file_split
            image_index = named_index if image_index is None else image_index
        family, in_closure = _family(record.template_filename, record.question_family_index)
        yield Question(
            plain(record.question or ""),
            position if record.question_index is None else record.question_index,
            image_index,
            filename and sys.intern(filename),
            split and sys.intern(split.strip()),
            answer(record.answer),
            program,
            family,
            record.test_only or closure or in_closure,
            record.generated,
            program_error=program_error,
            other_fields=tuple(others.items()),
            scene_id=scene_id,
        )
    if position < 0:
        raise InputError("holds no questions")


def _is_of_a_fork(program: list[_Node | str] | str) -> bool:
    """Return whether the program has a function that CLEVR lacks.

    It then comes from a derived dataset, whose functions may share a name with ours but take other inputs.
    """
    steps = re.findall(r"\w+", re.sub(r"\[[^\]]*\]", "", program)) if isinstance(program, str) else program
    names = (step if isinstance(step, str) else step.function or step.type for step in steps)
    return not all(map(_OF_CLEVR.match, names))


class _Programs:
    """A program reader that caches validated nodes and wirings.

    Validating nodes is most of the cost of reading a large file. A program whose nodes and wiring have all
    appeared in valid programs is therefore assembled from the cache.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._functions: dict[_Node | str, Function] = {}
        self._orders: dict[tuple[tuple[int, ...], ...], list[int]] = {}  # wiring → execution order

    def read(self, program: list[Any] | str) -> Program:
        try:
            order = self._orders[tuple(map(_INPUTS, program))]
            return Program(tuple([self._functions[program[index]] for index in order]))
        except (AttributeError, KeyError, ProgramError):
            pass  # text, tokens, a cache miss, or an error that the full check explains better
        if not all(isinstance(node, _Node) for node in program):
            return parse_program(program, self._world)
        return self._check(list(program))

    def _check(self, nodes: list[Any]) -> Program:
        calls = [(n.function or n.type, n.value_inputs or n.side_inputs, n.inputs) for n in nodes]
        program = from_nodes(calls, self._world)
        orders: list[list[int]] = []
        for index, node in enumerate(nodes):
            orders.append([*chain.from_iterable(orders[source] for source in node.inputs), index])
        if len(set(orders[-1])) == len(nodes):  # an unused node would escape checking
            self._orders[tuple(map(_INPUTS, nodes))] = orders[-1]
            self._functions.update(zip([nodes[index] for index in orders[-1]], program.steps, strict=True))
        return program


@lru_cache(maxsize=1024)
def _family(template_filename: str | None, index: int | None) -> tuple[str | None, bool]:
    """Return the family as ``template/index``, and whether it is one of CLOSURE's."""
    template = PureWindowsPath(template_filename or "").stem  # this accepts both kinds of slash
    template = TEST_OF_TEMPLATE.get(template, template)
    return "/".join(
        str(part) for part in (template, index) if part not in ("", None)
    ) or None, template in TESTS
