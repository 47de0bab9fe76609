"""Choosing the examiner's probes for a program, and turning its replies into features."""

from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor

from executor.soft.arguments import Argument, Arguments
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.photographs import probes
from mgn.perception.photographs.appearance import AXES, POSITIONS, centres
from mgn.perception.photographs.examiner import Box, Probe
from mgn.perception.photographs.network import EXAMINED_EDGE, TESTED
from mgn.perception.photographs.roles import (
    MentionWords,
    counted_steps,
    is_name_filter,
    mentions_of,
    step_roles,
    tests_side,
)
from mgn.perception.photographs.sighting import DetectedObjects
from programs.program import Program
from programs.world import World

# How many of the likeliest regions are examined.
_FOR_A_NAME, _FOR_AN_ATTRIBUTE, _FOR_A_SET, _FOR_A_RELATION = 3, 2, 6, 2
_MISPLACED = 3.0  # the log-odds penalty for an object on the wrong side of the picture
# These centre and scale `ExaminerReplies.word_scores`.
_SCALES, _SHIFTS = torch.tensor([1 / 3, 1 / 3, 3]), torch.tensor([2, 2, 0])


class ProbeGroup(NamedTuple):
    """One question, asked about the whole picture and about several regions."""

    whole: Probe
    regions: dict[tuple[int, ...], Probe]  # by the object, or the pair, that the region holds


class _LabelProbes(NamedTuple):
    """The probes for one argument of the program."""

    closed: ProbeGroup | None = None  # answered by "yes" if the label holds
    open: ProbeGroup | None = None  # answered by the label
    question: ProbeGroup | None = None  # the user's own question, if the label is its answer
    number: ProbeGroup | None = None  # how many objects have the label, where that matters
    anything: ProbeGroup | None = None  # whether any object has the label, if the program names no object
    is_per_object: bool = False  # the objects may differ, so replies about single regions are preferred
    is_single: bool = False  # the program needs exactly one object, so only the best is offered


class Examination:
    """The probes that one program needs about one photograph, and the features from their replies."""

    def __init__(self, sighting: DetectedObjects, program: Program, world: World, question: str = "") -> None:
        self._sighting, self._closer, self._world = sighting, sighting.closer, world
        self._program, self._question = program, question
        self._mentions, self._counted = mentions_of(program), counted_steps(program)
        self._roles = step_roles(program)
        self._labels = [self._label_probes(argument) for argument in Arguments(program).labels]
        # For each use of each relation: its probes, and how well each pair fits the two names, [n, n].
        self._edges: dict[str, list[tuple[ProbeGroup, Tensor]]] = defaultdict(list)
        for subject, word, reference in probes.relations_of(program):
            if subject and reference and word not in SIDES:  # left and right come from the boxes
                self._edges[word].append(self._edge_probes(subject, word, reference))

    def queue(self) -> None:
        """Queue the probes, so that they are answered in one batch with those of other programs."""
        groups = [group for own in self._labels for group in own if isinstance(group, ProbeGroup)]
        for group in groups + [group for uses in self._edges.values() for group, _ in uses]:
            self._closer.expect([group.whole, *group.regions.values()])

    def _asking(self, question: str, regions: Tensor | None = None) -> ProbeGroup | None:
        """Build the probes for a question, if there is one. ``regions`` is [regions, objects in each]."""
        if not question:
            return None
        groups = [] if regions is None else map(tuple, regions.tolist())
        return ProbeGroup(Probe(question), {own: Probe(question, self._around(own)) for own in groups})

    def _around(self, objects: tuple[int, ...]) -> Box:
        boxes = self._sighting.boxes[list(objects)]
        (left, top), (right, bottom) = boxes[:, :2].amin(0).tolist(), boxes[:, 2:].amax(0).tolist()
        return left, top, right, bottom

    def _likeliest(self, name: str, position: str, count: int) -> Tensor | None:
        """Return the objects that best fit the name, preferring those in ``position``, [count, 1]."""
        if not name:
            return None
        guesses = self._sighting.name_guesses(name, self._world)
        if position:
            axis, sign = POSITIONS[position]
            guesses = guesses - _MISPLACED * (sign * (centres(self._sighting.boxes)[:, axis] - 0.5) < 0)
        return guesses.argsort(descending=True)[:count, None]

    def _label_probes(self, argument: Argument) -> _LabelProbes:
        word, mention, world = argument.word, self._mentions[argument.place], self._world
        is_counted = self._counted[argument.place]
        if is_name_filter(argument):
            return _LabelProbes(
                self._asking(
                    probes.presence(word, world), self._likeliest(word, mention.position, _FOR_A_NAME)
                ),
                self._asking(probes.identity(mention, "", world) if mention.relation else ""),
                number=self._asking(probes.number(word, world) if is_counted else ""),
                is_single=self._is_single(argument, mention),
            )
        if word in (*POSITIONS, *AXES):  # positions come from the boxes
            return _LabelProbes()
        if argument.role == "filter" and not (mention.name or mention.relation):
            if is_counted:
                return _LabelProbes(number=self._asking(probes.number(f"{word} object", world)))
            if self._roles[argument.place] == TESTED:
                return _LabelProbes(anything=self._asking(probes.anything(word)))
        kind = self._sighting.vocabulary.kinds.get(word, "")
        closed, open_ = probes.about_label(argument, mention, kind, world)
        regions = self._likeliest(
            mention.name, mention.position, _FOR_A_SET if is_counted else _FOR_AN_ATTRIBUTE
        )
        is_last = argument.place == len(self._program) - 1
        return _LabelProbes(
            self._asking(closed, regions),
            self._asking(open_, None if word == "name" else regions),
            self._asking(self._question if is_last else ""),
            is_per_object=is_counted or bool(mention.position),
        )

    def _is_single(self, argument: Argument, mention: MentionWords) -> bool:
        """Return whether to keep only the best object: for ``unique``, and "the cup" in a left/right test.

        In such a test, some other low-scoring box is nearly always on the tested side.
        """
        is_plain = (
            mention == MentionWords(argument.word, article="the")
            and self._program.steps[argument.place + 1].operation == "the"
        )
        return mention.article == "unique" or (is_plain and tests_side(self._program))

    def _edge_probes(self, subject: str, word: str, reference: str) -> tuple[ProbeGroup, Tensor]:
        sighting, ends = self._sighting, self._sighting.ends
        subjects, references = (sighting.name_guesses(name, self._world) for name in (subject, reference))
        named = subjects[:, None] + references
        fits = named[ends.unbind(1)] + sighting.relation_guesses([word])[:, 0] / 2
        pairs = ends[fits.argsort(descending=True)[:_FOR_A_RELATION]]
        group = self._asking(probes.relation(subject, word, reference, self._world), pairs)
        assert group is not None
        return group, named

    def suggestions(self, argument: int) -> Tensor:
        """Return the examiner's log-probability of each word, [words], or zeros if it was not asked."""
        own = self._labels[argument]
        asked = [group.whole for group in (own.open, own.question) if group]
        scores = [self._closer.word_scores(probe)[:, :2].amax(1) for probe in asked]
        return torch.stack(scores).mean(0) if scores else torch.zeros(len(self._sighting.vocabulary.words))

    def label_features(self, argument: int, rows: Tensor) -> Tensor:
        """Return the examiner's features, [objects, labels, EXAMINED_LABEL], with 0 for unasked probes.

        ``rows`` [objects, labels] are vocabulary rows, negative for out-of-vocabulary words.
        """
        own, closer = self._labels[argument], self._closer
        closed, opened, question = (torch.zeros(*rows.shape, width) for width in (4, 9, 3))
        known, is_known = rows.clamp(min=0), (rows >= 0)[..., None]

        def scores(probe: Probe) -> Tensor:
            """[objects, labels, 3]"""
            return (closer.word_scores(probe)[known] * _SCALES + _SHIFTS) * is_known

        if own.closed:
            regions = {item: closer.agreement(probe) / 3 for (item,), probe in own.closed.regions.items()}
            closed[..., 0] = closer.agreement(own.closed.whole) / 3
            closed[..., 1] = max(regions.values(), default=0.0)
            for item, agreement in regions.items():
                closed[item, :, 2], closed[item, :, 3] = agreement, 1.0
                if own.is_per_object:
                    closed[item, :, :2] = agreement
        if own.open:
            opened[..., :3], opened[..., 3] = scores(own.open.whole), 1.0
            opened[..., 4] = ~closer.words.are_single[known] * is_known[..., 0]
            for (item,), probe in own.open.regions.items():
                opened[item, :, 5:8], opened[item, :, 8] = scores(probe)[item], 1.0
                if own.is_per_object:
                    opened[item, :, :3] = opened[item, :, 5:8]
        if own.question:
            question = scores(own.question.whole)
        return torch.cat([closed, opened, question, self._naming_features(rows)], dim=2)

    def _naming_features(self, rows: Tensor) -> Tensor:
        """Score how well each name fits the examiner's name for the object, [objects, labels, 3]."""
        is_name = (rows >= 0) & (rows < self._sighting.vocabulary.names)
        if not is_name.any():
            return torch.zeros(*rows.shape, 3)
        scores = self._sighting.examined_names[torch.arange(len(rows))[:, None], rows * is_name]
        return (scores * _SCALES + _SHIFTS) * is_name[..., None]

    def edge_features(self, word: str, ends: Tensor) -> Tensor:
        """Return the examiner's features, [edges, EXAMINED_EDGE], for the pairs ``ends`` [edges, 2]."""
        features = torch.zeros(len(ends), EXAMINED_EDGE)
        best = torch.full((len(ends),), -torch.inf)
        for group, named in self._edges.get(word, ()):
            fits = named[ends.unbind(1)]  # an edge takes the reply about the names that it fits best
            features[fits > best, 0], features[:, 1] = self._closer.agreement(group.whole) / 3, 1.0
            best = best.maximum(fits)
            for pair, probe in group.regions.items():
                is_pair = (ends == torch.tensor(pair)).all(1)
                features[is_pair, 2], features[is_pair, 3] = self._closer.agreement(probe) / 3, 1.0
        return features

    def at_least(self, argument: int) -> Tensor | None:
        """Return the probability that at least 1, 2, … objects have the argument's label, [objects].

        Returns None if the number is left to the labels' own probabilities.
        """
        own, count = self._labels[argument], len(self._sighting.boxes)
        if own.number:
            return self._closer.at_least(own.number.whole, count)
        if own.is_single:
            return (torch.arange(count) == 0).float()
        if own.anything:
            chance = torch.tensor([self._closer.agreement(own.anything.whole)]).sigmoid()
            return torch.nn.functional.pad(chance, (0, count - 1))
        return None
