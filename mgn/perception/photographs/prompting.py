"""The labels and edges that a program needs of a photograph, each with the cues to whether it holds."""

from typing import NamedTuple

import torch
from torch import Tensor

from executor.soft.arguments import Argument, Arguments
from mgn.perception.photographs import network
from mgn.perception.photographs.appearance import centres, pair_features, shape_features
from mgn.perception.photographs.network import Cues
from mgn.perception.photographs.sighting import Sighting
from programs.operations import BOOLEAN
from programs.program import Program
from programs.world import World

# A box's centre along an axis, and the sign, by which GQA gives these labels and relations.
POSITIONS = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "bottom": (1, 1)}
AXES = "hposition", "vposition"
_MEMBERS = 3  # of a class, for each object
_MOST_EDGES = 500  # of a relation


class Possible(NamedTuple):
    """Labels are in the order of their objects."""

    labels: list[tuple[int, str, str]]  # object, word, attribute
    arguments: list[int]  # for each label, the argument of the program that it is offered to
    label_cues: Cues
    edges: list[tuple[int, str, int]]
    edge_cues: Cues


class _Columns(NamedTuple):
    """Some labels of each object: all are [objects, labels]."""

    rows: Tensor  # of the vocabulary; below 0, of the `_Prompt`'s other words
    guesses: Tensor
    logits: Tensor
    lead: Tensor  # of the guess over that of the best label for the same argument
    roles: Tensor


def possible_parts(sighting: Sighting, program: Program, world: World) -> Possible:
    arguments, roles = Arguments(program), _roles(program)
    prompt = _Prompt(sighting, world)
    # "Which furniture" is answered by the name of some furniture.
    classes = [
        one.word for one in arguments.labels if roles[one.place] == network.DESCRIBED and _is_name_filter(one)
    ]
    columns = [prompt.columns(argument, _role(argument, roles), classes) for argument in arguments.labels]
    relations = {
        relation: network.OPTION if step.options[1:] else role
        for step, role in zip(program.steps, roles, strict=True)
        if step.operation in ("relate", "subjects", "objects", "relation")
        for relation in [option.word for option in step.options] or [step.value]
    }
    return Possible(*prompt.labels(columns), *_edges(sighting, relations))


def _is_name_filter(argument: Argument) -> bool:
    return argument.role == "filter" and argument.step.attribute == "name"


def _roles(program: Program) -> list[int]:
    """For each step, what becomes of the objects that it gives."""
    steps, inputs = program.steps, program.inputs
    roles = [network.TESTED if steps[-1].output == BOOLEAN else network.DESCRIBED] * len(steps)
    wants_name = "name" in (steps[-1].value, steps[-1].attribute)
    for index in program.prefix_order():
        is_taken = steps[index].operation in ("the", "unique") and not (
            wants_name and index == len(steps) - 2
        )
        for source in inputs[index]:
            roles[source] = network.PRESUPPOSED if is_taken else roles[index]
    return roles


def _role(argument: Argument, roles: list[int]) -> int:
    operation = argument.step.operation
    if operation in ("describe", "query"):
        return network.UNASKED
    if argument.role in ("kind", "attribute"):
        return network.COMPARED
    return network.OPTION if operation == "choose" else roles[argument.place]


class _Prompt:
    def __init__(self, sighting: Sighting, world: World) -> None:
        self.sighting, self.vocabulary, self.world = sighting, sighting.vocabulary, world
        self.others: list[tuple[str, str]] = []  # words outside the vocabulary, with their attributes

    def columns(self, argument: Argument, role: int, classes: list[str]) -> _Columns:
        word, vocabulary = argument.word, self.vocabulary
        is_kind, is_name = argument.role in ("kind", "attribute"), argument.step.attribute == "name"
        if is_kind and word == "name":
            members = vocabulary.rows(self.world.covered(classes[0]), True) if classes else []
            rows = members if len(members) > 2 else list(range(vocabulary.names))
            return self._best(rows, self.sighting.network.config.settings.names, role)
        places = [place for place, (axis, _) in POSITIONS.items() if word in (place, AXES[axis])]
        if places and not (is_name and not is_kind):
            offsets = 2 * centres(self.sighting.boxes) - 1
            guesses = torch.stack(
                [12 * offsets[:, POSITIONS[place][0]] * POSITIONS[place][1] for place in places], dim=1
            )
            return self._other(
                [(place, AXES[POSITIONS[place][0]]) for place in places],
                guesses.clamp(-6, 6),
                0 * guesses,
                role,
            )
        if rows := vocabulary.rows(self.world.covered(word), is_name):
            return self._best(rows, _MEMBERS * (1 + is_kind), role)
        if is_kind:
            return self._best([], 0, role)
        logits = self.sighting.score(vocabulary.embed(word, is_name)[None])
        return self._other([(word, "name" * is_name)], logits - 1, logits, role)

    def _best(self, rows: list[int], count: int, role: int) -> _Columns:
        wanted = torch.tensor(rows, dtype=torch.long)
        guesses, places = self.sighting.guesses[:, wanted].topk(min(count, len(rows)), dim=1)
        best = wanted[places]
        return _Columns(
            best,
            guesses,
            self.sighting.logits.gather(1, best),
            guesses - guesses[:, :1],
            torch.full_like(best, role),
        )

    def _other(self, words: list[tuple[str, str]], guesses: Tensor, logits: Tensor, role: int) -> _Columns:
        self.others += [word for word in words if word not in self.others]
        rows = torch.tensor([-1 - self.others.index(word) for word in words]).expand_as(guesses)
        return _Columns(rows, guesses, logits, 0 * guesses, torch.full_like(rows, role))

    def labels(self, columns: list[_Columns]) -> tuple[list[tuple[int, str, str]], list[int], Cues]:
        sighting, vocabulary = self.sighting, self.vocabulary
        columns = columns or [self._best([], 0, network.UNASKED)]
        rows, guesses, logits, lead, roles = (torch.cat(parts, dim=1) for parts in zip(*columns, strict=True))
        known = rows.clamp(min=0)
        kinds = [
            self.others[-1 - row][1] if row < 0 else "name" * (row < vocabulary.names)
            for row in rows.flatten().tolist()
        ]
        is_name = torch.tensor([kind == "name" for kind in kinds], dtype=torch.bool).view_as(rows)
        is_place = torch.tensor([kind in AXES for kind in kinds], dtype=torch.bool).view_as(rows)
        strongest = torch.where(rows < 0, logits.amax(0), sighting.logits.amax(0)[known])
        colour = sighting.by_colour.gather(1, (known - vocabulary.names).clamp(min=0)) * (
            rows >= vocabulary.names
        )
        usual = torch.where(
            is_name,
            sighting.distinctness[:, None],
            sighting.logits[:, vocabulary.names :].mean(1, keepdim=True),
        )
        numbers = [
            guesses + 2 * ~is_place,
            (logits + 4) * ~is_place,
            logits - strongest,
            (logits - usual) * ~is_place,
            lead,
            colour,
            sighting.distinctness[:, None].expand_as(logits) + 2,
            (vocabulary.log_counts[known] - 4) * (rows >= 0),
            3.0 * is_name,
            3.0 * is_place,
        ]
        shapes = shape_features(sighting.boxes)[:, None].expand(-1, rows.shape[1], -1)
        cues = torch.cat([torch.stack(numbers, dim=2) / 3, shapes], dim=2).flatten(0, 1)

        words = [
            self.others[-1 - row][0] if row < 0 else vocabulary.words[row] for row in rows.flatten().tolist()
        ]
        owners = torch.arange(len(rows)).repeat_interleave(rows.shape[1]).tolist()
        offered = [argument for argument, own in enumerate(columns) for _ in range(own.rows.shape[1])]
        labels = list(zip(owners, words, kinds, strict=True))
        return labels, offered * len(rows), Cues(cues, roles.flatten(), (rows + 1).clamp(min=0).flatten())


def _edges(sighting: Sighting, relations: dict[str, int]) -> tuple[list[tuple[int, str, int]], Cues]:
    words, ends = list(relations), sighting.ends
    guesses = sighting.relation_guesses(words) if words else torch.zeros(len(ends), 0)
    best, pairs = guesses.T.topk(min(_MOST_EDGES, len(ends)), dim=1)  # [relations, edges]
    subjects, references = ends[pairs].unbind(2)
    table = torch.full((len(words), len(sighting.boxes), len(sighting.boxes)), -torch.inf)
    table[:, ends[:, 0], ends[:, 1]] = guesses.T
    numbers = [
        best + 2,
        best - best[:, :1],
        best - table.amax(2).gather(1, subjects),
        best - table.amax(1).gather(1, references),
        sighting.distinctness[subjects] + 2,
        sighting.distinctness[references] + 2,
    ]
    geometry = pair_features(sighting.boxes[subjects], sighting.boxes[references])
    cues = torch.cat([torch.stack(numbers, dim=2) / 3, geometry], dim=2).flatten(0, 1)
    count = best.shape[1]
    edges = [
        (subject, word, reference)
        for word, own, others in zip(words, subjects.tolist(), references.tolist(), strict=True)
        for subject, reference in zip(own, others, strict=True)
    ]
    roles = torch.tensor(list(relations.values()), dtype=torch.long).repeat_interleave(count)
    return edges, Cues(cues, roles, sighting.network.relation_words(words).repeat_interleave(count, dim=0))
