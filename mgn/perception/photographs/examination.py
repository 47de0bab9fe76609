"""What the examiner is asked for one program, and the features that its replies give."""

from typing import NamedTuple

import torch
from torch import Tensor

from executor.soft.arguments import Argument, Arguments
from mgn.perception.photographs import probes
from mgn.perception.photographs.appearance import AXES, POSITIONS
from mgn.perception.photographs.examiner import Box, Probe
from mgn.perception.photographs.network import EXAMINED_EDGE, TESTED
from mgn.perception.photographs.roles import counted_steps, is_name_filter, mentions_of, step_roles
from mgn.perception.photographs.sighting import Sighting
from programs.program import Program
from programs.world import World

# How many of the likeliest regions are examined.
_FOR_A_NAME, _FOR_AN_ATTRIBUTE, _FOR_A_SET, _FOR_A_RELATION = 3, 2, 6, 2
# These spread `CloserLook.word_scores` about 0.
_SCALES, _SHIFTS = torch.tensor([1 / 3, 1 / 3, 3]), torch.tensor([2, 2, 0])


class Fact(NamedTuple):
    """One question, about the whole picture and about some regions."""

    whole: Probe
    regions: dict[tuple[int, ...], Probe]  # by the object, or the pair, that the region holds


class _LabelFacts(NamedTuple):
    """What is asked for one argument of the program."""

    closed: Fact | None = None  # answered by "yes" if the label holds
    open: Fact | None = None  # answered by the label
    question: Fact | None = None  # the user's own wording, where the label is to answer it
    number: Fact | None = None  # how many objects have the label, where that matters
    anything: Fact | None = None  # whether any object has it, where the program names none
    is_per_object: bool = False  # the objects may differ, so a reply about the whole picture is for none


class Examination:
    """Making one only queues its probes, so that those of several programs are answered together."""

    def __init__(self, sighting: Sighting, program: Program, world: World, question: str = "") -> None:
        self._sighting, self._closer, self._world = sighting, sighting.closer, world
        self._program, self._question = program, question
        self._mentions, self._counted = mentions_of(program), counted_steps(program)
        self._roles = step_roles(program)
        self._labels = [self._label_facts(argument) for argument in Arguments(program).labels]
        self._edges = {
            word: self._edge_fact(subject, word, reference)
            for subject, word, reference in probes.relations_of(program)
            if subject and reference
        }
        facts = [fact for own in self._labels for fact in own if isinstance(fact, Fact)]
        for fact in *facts, *self._edges.values():
            self._closer.expect([fact.whole, *fact.regions.values()])

    def _fact(self, question: str, regions: Tensor | None = None) -> Fact | None:
        """``regions`` is [regions, objects in each]."""
        if not question:
            return None
        groups = [] if regions is None else map(tuple, regions.tolist())
        return Fact(Probe(question), {own: Probe(question, self._around(own)) for own in groups})

    def _around(self, objects: tuple[int, ...]) -> Box:
        boxes = self._sighting.boxes[list(objects)]
        (left, top), (right, bottom) = boxes[:, :2].amin(0).tolist(), boxes[:, 2:].amax(0).tolist()
        return left, top, right, bottom

    def _likeliest(self, name: str, count: int) -> Tensor | None:
        """[count, 1]: the objects that the detector would give the name."""
        if not name:
            return None
        return self._sighting.name_guesses(name, self._world).argsort(descending=True)[:count, None]

    def _label_facts(self, argument: Argument) -> _LabelFacts:
        word, mention, world = argument.word, self._mentions[argument.place], self._world
        is_counted = self._counted[argument.place]
        if is_name_filter(argument):
            return _LabelFacts(
                self._fact(probes.presence(word, world), self._likeliest(word, _FOR_A_NAME)),
                self._fact(probes.identity(mention, "", world) if mention.relation else ""),
                number=self._fact(probes.number(word, world) if is_counted else ""),
            )
        if word in (*POSITIONS, *AXES):  # boxes tell these better
            return _LabelFacts()
        if argument.role == "filter" and not (mention.name or mention.relation):
            if is_counted:
                return _LabelFacts(number=self._fact(probes.number(f"{word} object", world)))
            if self._roles[argument.place] == TESTED:
                return _LabelFacts(anything=self._fact(probes.anything(word)))
        kind = self._sighting.vocabulary.kinds.get(word, "")
        closed, open_ = probes.about_label(argument, mention, kind, world)
        regions = self._likeliest(mention.name, _FOR_A_SET if is_counted else _FOR_AN_ATTRIBUTE)
        is_last = argument.place == len(self._program) - 1
        return _LabelFacts(
            self._fact(closed, regions),
            self._fact(open_, None if word == "name" else regions),
            self._fact(self._question if is_last else ""),
            is_per_object=is_counted,
        )

    def _edge_fact(self, subject: str, word: str, reference: str) -> Fact:
        sighting, ends = self._sighting, self._sighting.ends
        subjects, references = (sighting.name_guesses(name, self._world) for name in (subject, reference))
        fits = subjects[ends[:, 0]] + references[ends[:, 1]] + sighting.relation_guesses([word])[:, 0] / 2
        pairs = ends[fits.argsort(descending=True)[:_FOR_A_RELATION]]
        fact = self._fact(probes.relation(subject, word, reference, self._world), pairs)
        assert fact is not None
        return fact

    def suggestions(self, argument: int) -> Tensor:
        """[words]: the log-probability that the examiner answers with each, or zeros."""
        own = self._labels[argument]
        asked = [fact.whole for fact in (own.open, own.question) if fact]
        scores = [self._closer.word_scores(probe)[:, :2].amax(1) for probe in asked]
        return torch.stack(scores).mean(0) if scores else torch.zeros(len(self._sighting.vocabulary.words))

    def label_features(self, argument: int, rows: Tensor) -> Tensor:
        """[objects, labels] rows of the vocabulary, below 0 for other words → [objects, labels,
        EXAMINED_LABEL]. What was not asked is 0."""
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
        return torch.cat([closed, opened, question], dim=2)

    def edge_features(self, word: str, ends: Tensor) -> Tensor:
        """[edges, 2] → [edges, EXAMINED_EDGE]"""
        features = torch.zeros(len(ends), EXAMINED_EDGE)
        if fact := self._edges.get(word):
            features[:, 0], features[:, 1] = self._closer.agreement(fact.whole) / 3, 1.0
            for pair, probe in fact.regions.items():
                is_pair = (ends == torch.tensor(pair)).all(1)
                features[is_pair, 2], features[is_pair, 3] = self._closer.agreement(probe) / 3, 1.0
        return features

    def at_least(self, argument: int) -> Tensor | None:
        """[objects]: the probability that at least 1, 2, … objects have the argument's label, where the
        examiner decides that alone."""
        own, count = self._labels[argument], len(self._sighting.boxes)
        if own.number:
            return self._closer.at_least(own.number.whole, count)
        if own.anything:
            chance = torch.tensor([self._closer.agreement(own.anything.whole)]).sigmoid()
            return torch.nn.functional.pad(chance, (0, count - 1))
        return None
