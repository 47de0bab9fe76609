"""Read FACTUAL's captions (Li et al., 2023), and convert each one's graph to a program that checks it.

A caption's graph is a list of triples: ``( trunk , is , large ) , ( trunk , v:come through , deck )``.
"""

import re
from collections.abc import Iterator
from typing import TextIO

from mgn.datasets.records import Question
from mgn.datasets.spelling import plain
from mgn.io.decoding import field_name, named_fields
from mgn.io.tables import TITLE_ROWS, table_records
from programs.errors import InputError, ProgramError
from programs.notation import from_tokens
from programs.world import World

_COLUMNS = ("image_id", "region_id", "caption", "scene_graph")


def holds_factual(head: str) -> bool:
    """Return whether a file that starts with ``head`` is a table with FACTUAL's columns."""
    lines = () if head.lstrip().startswith(("{", "[")) else head.splitlines()[:TITLE_ROWS]
    headers = ({field_name(cell) for cell in re.split(r"[,;|\t]", line)} for line in lines)
    return any({"caption", "scene_graph"} <= names and "question" not in names for names in headers)


def iter_factual(text: TextIO, world: World) -> Iterator[Question]:
    """Yield the captions as questions. They name no image, since a graph describes only its caption."""
    for position, (place, record) in enumerate(table_records(text, ["scene_graph"], _COLUMNS)):
        row = named_fields(record, place)
        if not (caption := plain(row.get("caption", "")).removesuffix(".").strip()):
            raise InputError(f"{place}: has no caption")
        try:
            program = from_tokens(_tokens(row.get("scene_graph", ""), caption), world)
            yield Question(caption, position, program=program)
        except ProgramError as error:
            yield Question(caption, position, program_error=f"program: {error}")


def _tokens(graph: str, caption: str) -> list[str]:
    triples = [[part.strip() for part in inner.split(",")] for inner in re.findall(r"\(([^()]*)\)", graph)]
    if not triples or any(len(triple) not in (1, 3) for triple in triples):
        raise ProgramError("the graph is not a list of triples")
    if any(triple[1:2] == ["is"] and triple[2].isdigit() for triple in triples):
        raise ProgramError("the graph has a number as an attribute")
    for triple in triples:  # where FACTUAL says that a bird has a leg, GQA's graphs follow the caption
        if triple[1:2] == ["v:have"] and " of " in caption:
            triple[:] = triple[2], "of", triple[0]
        elif triple[1:2] == ["v:have"] and " with " in caption:
            triple[1] = "with"
    waiting = [triple for triple in triples if len(triple) == 3]

    def described(name: str) -> list[str]:
        tokens = [f"filter[{triple[2]}]" for triple in waiting if triple[:2] == [name, "is"]]
        waiting[:] = [triple for triple in waiting if triple[:2] != [name, "is"]]
        links = [triple for triple in waiting if name in triple[::2] and triple[1] != "is"]
        waiting[:] = [triple for triple in waiting if triple not in links]
        tokens += [f"filter_name[{name.partition(':')[0]}]", *["intersect"] * (len(links) - 1)]
        for subject, relation, reference in links:
            operation, other = ("subjects", reference) if subject == name else ("objects", subject)
            tokens += [f"{operation}[{relation.rpartition(':')[2]}]", *described(other)]
        return tokens if links else [*tokens, "scene"]

    tokens = ["exist", *described(triples[0][0])]
    if waiting:
        raise ProgramError("the graph is not connected")
    return tokens
