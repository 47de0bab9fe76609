"""The candidate labels that a program needs for a photograph's objects, with their features."""

from typing import NamedTuple

import torch
from torch import Tensor

from executor.soft.arguments import Argument, Arguments
from mgn.perception.photographs import network
from mgn.perception.photographs.appearance import AXES, POSITIONS, centres, shape_features
from mgn.perception.photographs.examination import Examination
from mgn.perception.photographs.network import CandidateFeatures
from mgn.perception.photographs.roles import (
    MentionWords,
    circumstances,
    is_name_filter,
    mentions_of,
    role_of,
    step_roles,
)
from mgn.perception.photographs.sighting import DetectedObjects
from programs.program import Program
from programs.world import World

_MEMBERS = 3  # how many members of a class are candidates for each object
_KINDS = {"": network.ATTRIBUTE, "name": network.NAME}
_SUGGESTED = 0.5  # the weight of the examiner's log-probability when candidates are ranked


class _Columns(NamedTuple):
    """A block of candidate labels for every object. Each field is [objects, labels]."""

    rows: Tensor  # vocabulary rows; negative for out-of-vocabulary words
    guesses: Tensor
    logits: Tensor
    lead: Tensor  # the guess minus the best guess for the same argument
    roles: Tensor


class CandidateLabels:
    """The candidate labels for each argument of a program. Every object has the same number of them.

    Attributes:
        labels: (object, word, attribute) for each candidate, ordered by object.
        arguments: for each label, the index of the argument that it is a candidate for.
    """

    def __init__(
        self, sighting: DetectedObjects, program: Program, world: World, examination: Examination
    ) -> None:
        self.sighting, self.vocabulary, self.world = sighting, sighting.vocabulary, world
        self._others: list[tuple[str, str]] = []  # words outside the vocabulary, with their attributes
        arguments, roles = Arguments(program).labels, step_roles(program)
        # "Which furniture" is answered by the name of some furniture.
        classes = [
            one.word for one in arguments if roles[one.place] == network.DESCRIBED and is_name_filter(one)
        ]
        columns = [
            self._columns(argument, examination.suggestions(number), role_of(argument, roles), classes)
            for number, argument in enumerate(arguments)
        ]
        offered = [number for number, own in enumerate(columns) for _ in range(own.rows.shape[1])]
        whole = _Columns._make(torch.cat(parts, dim=1) for parts in zip(self._none(), *columns, strict=True))
        self.labels = [
            (item, *self._label(row)) for item, rows in enumerate(whole.rows.tolist()) for row in rows
        ]
        self.arguments = offered * len(whole.rows)
        self.features = self._features(program, arguments, columns, whole, examination)
        self._fix_numbers(examination, offered)

    def _label(self, row: int) -> tuple[str, str]:
        if row < 0:
            return self._others[-1 - row]
        return self.vocabulary.words[row], "name" if row < self.vocabulary.names else ""

    def _columns(self, argument: Argument, suggestions: Tensor, role: int, classes: list[str]) -> _Columns:
        """Choose one argument's candidates. ``suggestions`` [words] are the examiner's scores."""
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
        self._others += [word for word in words if word not in self._others]
        rows = torch.tensor([-1 - self._others.index(word) for word in words]).expand_as(guesses)
        return _Columns(rows, guesses, logits, 0 * guesses, torch.full_like(rows, role))

    def _features(
        self,
        program: Program,
        arguments: list[Argument],
        columns: list[_Columns],
        whole: _Columns,
        examination: Examination,
    ) -> CandidateFeatures:
        """Build the features from each argument's ``columns`` and their concatenation, ``whole``."""
        vocabulary, rows = self.vocabulary, whole.rows
        said, mentions = {step.value for step in program.steps}, mentions_of(program)

        def table(values: list[int]) -> Tensor:
            return rows.new_tensor(values).view_as(rows)

        kinds = table([_KINDS.get(attribute, network.PLACE) for _, _, attribute in self.labels])
        is_answer = (whole.roles == network.UNASKED) & (kinds == network.NAME)
        is_said = table([word in said for _, word, _ in self.labels])
        is_plural = table([word in vocabulary.plurals for _, word, _ in self.labels])
        lifts, replies = [torch.zeros(len(rows), 0)], [torch.zeros(len(rows), 0, network.EXAMINED_LABEL)]
        for number, (own, argument) in enumerate(zip(columns, arguments, strict=True)):
            lifts.append(self._cooccurrence(own, mentions[argument.place]))
            replies.append(examination.label_features(number, own.rows))
        scores = [
            *self._seen(whole, kinds),
            torch.cat(lifts, dim=1),
            6.0 * is_answer * is_said,
            3.0 * is_answer * (2 * is_plural - 1),
        ]
        facts = torch.tensor(circumstances(program, arguments, self.world)).view(-1, network.CIRCUMSTANCES)
        mentioned = self.sighting.network.mentioned[rows.clamp(min=0)]
        # That a word is common makes it a likelier answer, but does not say whether such a thing is there.
        is_by_frequency = (rows >= 0) & (whole.roles != network.TESTED)
        parts = [  # [objects, labels, some features] each
            torch.stack(scores, dim=2) / 3,
            shape_features(self.sighting.boxes)[:, None].expand(-1, rows.shape[1], -1),
            facts[table(self.arguments)],
            torch.cat(replies, dim=1),
            (mentioned.log1p() - 1) * is_by_frequency[..., None],
        ]
        numbers = torch.cat(parts, dim=2).flatten(0, 1)
        words = (1 + rows - vocabulary.names).clamp(min=0).flatten()
        fixed = torch.full((len(numbers),), torch.nan)
        return CandidateFeatures(numbers, whole.roles.flatten(), kinds.flatten(), words, fixed)

    def _fix_numbers(self, examination: Examination, offered: list[int]) -> None:
        """Fix the labels' probabilities wherever the examiner says how many objects fit an argument.

        The k-th likeliest object keeps only its best label, with the probability that there are at least k.
        Otherwise many low-scoring boxes would add up to objects that are not there.
        """
        shape = len(self.sighting.boxes), len(offered)
        for argument in set(offered):
            at_least = examination.at_least(argument)
            if at_least is None:
                continue
            is_own = torch.tensor(offered) == argument
            chances = self.sighting.network.trust_label(self.features).view(shape)[:, is_own]
            best, labels = chances.max(1)
            order = best.argsort(descending=True, stable=True)
            fixed = torch.zeros_like(chances).index_put((order, labels[order]), at_least)
            self.features.fixed.view(shape)[:, is_own] = fixed

    def _seen(self, columns: _Columns, kinds: Tensor) -> list[Tensor]:
        """Return the features that do not depend on the rest of the question, each [objects, labels]."""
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
            *(feature * is_known for feature in of_known),
        ]

    def _cooccurrence(self, columns: _Columns, mention: MentionWords) -> Tensor:
        """Score how typical a name is for its relation, or an attribute for its name: [objects, labels]."""
        vocabulary, names, learned = self.vocabulary, self.vocabulary.names, self.sighting.network
        known, lifts = columns.rows.clamp(min=0), torch.zeros(len(vocabulary.words))
        links = [
            (slice(names), mention.relation and (known < names).any(), mention),
            (slice(names, None), mention.name and (known >= names).any(), MentionWords(other=mention.name)),
        ]
        for rows, is_needed, (_, relation, is_subject, other, *_) in links:
            if is_needed:
                lift = learned.priors.cooccurrence(
                    vocabulary.name_embedding(other)[None],
                    learned.relation_words([relation]),
                    torch.tensor([is_subject]),
                    vocabulary.embeddings[rows],
                )[0]
                lifts[rows] = lift - (lift + vocabulary.log_counts[rows].log_softmax(0)).logsumexp(0)
        return 1.5 * lifts[known].clamp(-4, 4) * (columns.rows >= 0)
