"""The labels and edges that a program needs of a photograph, each with the cues to whether it holds."""

from typing import NamedTuple

import torch
from torch import Tensor

from executor.library.edge_labels import says_belongs, says_has
from executor.soft.arguments import Argument, Arguments
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.photographs import network
from mgn.perception.photographs.appearance import AXES, POSITIONS, centres, pair_features, shape_features
from mgn.perception.photographs.examination import Examination
from mgn.perception.photographs.network import Cues
from mgn.perception.photographs.roles import (
    Mention,
    circumstances,
    is_name_filter,
    mentions_of,
    role_of,
    step_roles,
)
from mgn.perception.photographs.sighting import Sighting
from programs.program import Program
from programs.world import World

_MEMBERS = 3  # of a class, for each object
_KINDS = {"": network.ATTRIBUTE, "name": network.NAME}
_MOST_EDGES = 500  # of a relation
_PER_WIDTH = 25.0  # log-odds of "to the left of", for centres that are the picture's width apart
_SUGGESTED = 0.5  # how far the examiner's log-probability counts in choosing the labels to offer
_OWNING = "belonging_to", "owners_of", "with_"  # how the operations on ownership begin
_OWNERSHIPS = 3  # relations that are offered to those, in each direction


class Possible(NamedTuple):
    """Labels are in the order of their objects."""

    labels: list[tuple[int, str, str]]  # object, word, attribute
    arguments: list[int]  # for each label, the argument of the program that it is offered to
    label_cues: Cues
    numbers: dict[int, Tensor]  # for some arguments, `Examination.at_least`
    edges: list[tuple[int, str, int]]
    edge_cues: Cues
    by_boxes: Tensor  # [edges]: the probability of each that the boxes decide alone, and NaN for the others


class _Columns(NamedTuple):
    """Some labels of each object: all are [objects, labels]."""

    rows: Tensor  # of the vocabulary; below 0, of the `_Prompt`'s other words
    guesses: Tensor
    logits: Tensor
    lead: Tensor  # of the guess over that of the best label for the same argument
    roles: Tensor


class _Asking(NamedTuple):
    words: set[str]
    mentions: list[Mention]  # for each argument
    circumstances: list[list[bool]]  # likewise


@torch.no_grad()
def possible_parts(sighting: Sighting, program: Program, world: World, question: str = "") -> Possible:
    arguments, roles, mentions = Arguments(program), step_roles(program), mentions_of(program)
    examination = Examination(sighting, program, world, question)
    examination.queue()
    prompt = _Prompt(sighting, world, examination)
    # "Which furniture" is answered by the name of some furniture.
    classes = [
        one.word for one in arguments.labels if roles[one.place] == network.DESCRIBED and is_name_filter(one)
    ]
    columns = [
        prompt.columns(argument, examination.suggestions(number), role_of(argument, roles), classes)
        for number, argument in enumerate(arguments.labels)
    ]
    asking = _Asking(
        {step.value for step in program.steps},
        [mentions[one.place] for one in arguments.labels],
        circumstances(program, arguments.labels, world),
    )
    relations = {
        relation: network.OPTION if step.options[1:] else role
        for step, role in zip(program.steps, roles, strict=True)
        if step.operation in ("relate", "subjects", "objects", "relation")
        for relation in [option.word for option in step.options] or [step.value]
    }
    if any(step.operation.startswith(_OWNING) for step in program.steps):
        relations = dict.fromkeys(_ownerships(sighting.network.config.relations), network.TESTED) | relations
    numbers = {
        number: chances
        for number in range(len(columns))
        if (chances := examination.at_least(number)) is not None
    }
    return Possible(*prompt.labels(columns, asking), numbers, *_edges(sighting, relations, examination))


def _ownerships(counts: dict[str, int]) -> list[str]:
    """The commonest relations which say that one thing belongs to another."""
    common = sorted(counts, key=lambda word: -counts[word])
    return [word for says in (says_has, says_belongs) for word in [*filter(says, common)][:_OWNERSHIPS]]


class _Prompt:
    def __init__(self, sighting: Sighting, world: World, examination: Examination) -> None:
        self.examination = examination
        self.sighting, self.vocabulary, self.world = sighting, sighting.vocabulary, world
        self.others: list[tuple[str, str]] = []  # words outside the vocabulary, with their attributes

    def columns(self, argument: Argument, suggestions: Tensor, role: int, classes: list[str]) -> _Columns:
        """``suggestions`` [words] are the examiner's."""
        word, vocabulary = argument.word, self.vocabulary
        is_kind, is_name = argument.role in ("kind", "attribute"), argument.step.attribute == "name"
        if is_kind and word == "name":
            members = vocabulary.rows(self.world.covered(classes[0]), True) if classes else []
            rows = members if len(members) > 2 else list(range(vocabulary.names))
            return self._best(rows, self.sighting.network.config.settings.names, role, suggestions)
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
        if rows := vocabulary.meant(word, self.world, is_name):
            return self._best(rows, _MEMBERS * (1 + is_kind), role, suggestions)
        if is_kind:
            return self._none()
        logits = self.sighting.score(vocabulary.embed(word, is_name)[None])
        return self._other([(word, "name" * is_name)], logits - 1, logits, role)

    def _none(self) -> _Columns:
        empty = torch.zeros(len(self.sighting.boxes), 0)
        return _Columns(empty.long(), empty, empty, empty, empty.long())

    def _best(self, rows: list[int], count: int, role: int, suggestions: Tensor) -> _Columns:
        wanted = torch.tensor(rows)
        ranks = (self.sighting.guesses + _SUGGESTED * suggestions)[:, wanted]
        best = wanted[ranks.topk(min(count, len(rows)), dim=1).indices]
        guesses, logits = self.sighting.guesses.gather(1, best), self.sighting.logits.gather(1, best)
        return _Columns(
            best, guesses, logits, guesses - guesses.amax(1, keepdim=True), torch.full_like(best, role)
        )

    def _other(self, words: list[tuple[str, str]], guesses: Tensor, logits: Tensor, role: int) -> _Columns:
        self.others += [word for word in words if word not in self.others]
        rows = torch.tensor([-1 - self.others.index(word) for word in words]).expand_as(guesses)
        return _Columns(rows, guesses, logits, 0 * guesses, torch.full_like(rows, role))

    def labels(
        self, columns: list[_Columns], asking: _Asking
    ) -> tuple[list[tuple[int, str, str]], list[int], Cues]:
        vocabulary = self.vocabulary
        examined = [self.examination.label_features(number, own.rows) for number, own in enumerate(columns)]
        columns = columns or [self._none()]
        whole = _Columns._make(torch.cat(parts, dim=1) for parts in zip(*columns, strict=True))
        rows = whole.rows
        named = [
            self.others[-1 - row] if row < 0 else (vocabulary.words[row], "name" * (row < vocabulary.names))
            for row in rows.flatten().tolist()
        ]
        kinds = rows.new_tensor([_KINDS.get(attribute, network.PLACE) for _, attribute in named]).view_as(
            rows
        )
        is_answer = (whole.roles == network.UNASKED) & (kinds == network.NAME)
        is_said = rows.new_tensor([word in asking.words for word, _ in named]).view_as(rows)
        is_plural = rows.new_tensor([word in vocabulary.plurals for word, _ in named]).view_as(rows)
        mentions = asking.mentions or [Mention()]
        numbers = [
            *self._seen(whole, kinds),
            torch.cat([self._company(*pair) for pair in zip(columns, mentions, strict=True)], dim=1),
            6.0 * is_answer * is_said,
            3.0 * is_answer * (2 * is_plural - 1),
        ]
        shapes = shape_features(self.sighting.boxes)[:, None].expand(-1, rows.shape[1], -1)
        offered = [argument for argument, own in enumerate(columns) for _ in range(own.rows.shape[1])]
        facts = torch.tensor(asking.circumstances).view(-1, network.CIRCUMSTANCES)[offered]
        replies = torch.cat([torch.zeros(len(rows), 0, network.EXAMINED_LABEL), *examined], dim=1)
        parts = [torch.stack(numbers, dim=2) / 3, shapes, facts.expand(len(rows), -1, -1), replies]
        cues = torch.cat(parts, dim=2).flatten(0, 1)

        words = (1 + rows - vocabulary.names).clamp(min=0).flatten()
        owners = torch.arange(len(rows)).repeat_interleave(rows.shape[1]).tolist()
        labels = [(owner, *label) for owner, label in zip(owners, named, strict=True)]
        return labels, offered * len(rows), Cues(cues, whole.roles.flatten(), kinds.flatten(), words)

    def _seen(self, columns: _Columns, kinds: Tensor) -> list[Tensor]:
        """The cues that do not depend on the rest of the question, each [objects, labels]."""
        sighting, names, learned = self.sighting, self.vocabulary.names, self.sighting.network
        rows, guesses, logits, lead, _ = columns
        known, is_known, is_seen = rows.clamp(min=0), rows >= 0, kinds != network.PLACE
        distinctness = sighting.distinctness[:, None].expand_as(logits)
        strongest = torch.where(is_known, sighting.logits.amax(0)[known], logits.amax(0))
        rival = torch.where(
            kinds == network.NAME, distinctness, sighting.logits[:, names:].mean(1, keepdim=True)
        )
        of_known = [
            self.vocabulary.log_counts[known] - 4,
            learned.asked[known].log1p() - 3,
            1.5 * (learned.usual[known] + 5),
            *(sighting.recognised.features(sighting.boxes, known) if sighting.recognised else ()),
        ]
        return [
            guesses + 2 * is_seen,
            (logits + 4) * is_seen,
            logits - strongest,
            (logits - rival) * is_seen,
            lead,
            sighting.by_colour.gather(1, (known - names).clamp(min=0)) * (rows >= names),
            distinctness + 2,
            *(cue * is_known for cue in of_known),
        ]

    def _company(self, columns: _Columns, mention: Mention) -> Tensor:
        """[objects, labels]: how usual a name is in the mention's relation, or an attribute for its name."""
        vocabulary, names, learned = self.vocabulary, self.vocabulary.names, self.sighting.network
        known, lifts = columns.rows.clamp(min=0), torch.zeros(len(vocabulary.words))
        links = [
            (slice(names), mention.relation and (known < names).any(), mention),
            (slice(names, None), mention.name and (known >= names).any(), Mention(other=mention.name)),
        ]
        for rows, is_needed, (_, relation, is_subject, other, *_) in links:
            if is_needed:
                lift = learned.priors.company(
                    vocabulary.name_embedding(other)[None],
                    learned.relation_words([relation]),
                    torch.tensor([is_subject]),
                    vocabulary.embeddings[rows],
                )[0]
                lifts[rows] = lift - (lift + vocabulary.log_counts[rows].log_softmax(0)).logsumexp(0)
        return 1.5 * lifts[known].clamp(-4, 4) * (columns.rows >= 0)


def _edges(
    sighting: Sighting, relations: dict[str, int], examination: Examination
) -> tuple[list[tuple[int, str, int]], Cues, Tensor]:
    words, ends = list(relations), sighting.ends
    guesses = sighting.relation_guesses(words) if words else torch.zeros(len(ends), 0)
    across = centres(sighting.boxes)[ends, 0].diff()[:, 0]  # [pairs]: how far the reference is to the right
    by_boxes = torch.full_like(guesses, torch.nan)
    for sign, word in zip((1, -1), SIDES, strict=True):
        # Graphs state these only of some pairs, so the priors would deny many that hold.
        if relations.get(word) in (network.TESTED, network.OPTION):
            odds, column = _PER_WIDTH * sign * across, words.index(word)
            guesses[:, column], by_boxes[:, column] = odds.clamp(-8, 2) - 2, odds.sigmoid()
    best, pairs = guesses.T.topk(min(_MOST_EDGES, len(ends)), dim=1)  # [relations, edges]
    subjects, references = ends[pairs].unbind(2)
    table = torch.full((len(words), len(sighting.boxes), len(sighting.boxes)), -torch.inf)
    table[:, ends[:, 0], ends[:, 1]] = guesses.T
    counts = torch.tensor([float(sighting.network.config.relations.get(word, 0)) for word in words])
    numbers = [
        best + 2,
        best - best[:, :1],
        best - table.amax(2).gather(1, subjects),
        best - table.amax(1).gather(1, references),
        sighting.distinctness[subjects] + 2,
        sighting.distinctness[references] + 2,
        best[:, :1].expand_as(best) + 2,
        counts.log1p()[:, None].expand_as(best) - 6,
    ]
    geometry = pair_features(sighting.boxes[subjects], sighting.boxes[references])
    replies = torch.zeros(*best.shape, network.EXAMINED_EDGE)
    for row, word in enumerate(words):
        replies[row] = examination.edge_features(word, ends[pairs[row]])
    cues = torch.cat([torch.stack(numbers, dim=2) / 3, geometry, replies], dim=2).flatten(0, 1)
    count = best.shape[1]
    edges = [
        (subject, word, reference)
        for word, own, others in zip(words, subjects.tolist(), references.tolist(), strict=True)
        for subject, reference in zip(own, others, strict=True)
    ]
    roles = torch.tensor(list(relations.values()), dtype=torch.long).repeat_interleave(count)
    rows = roles.new_tensor([1 + sighting.vocabulary.relation_rows.get(word, -1) for word in words])
    return (
        edges,
        Cues(cues, roles, 0 * roles, rows.repeat_interleave(count)),
        by_boxes.T.gather(1, pairs).flatten(),
    )
