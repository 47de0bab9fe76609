"""Each operation on probabilities. The objects of a set, and a step's inputs, count as independent.

A set is each object's probability of being in it: [steps, n]. Any other value is a distribution: over the
objects, the numbers from 0 up, no and yes, the scene's words, or the step's options. A step that can fail
also gives its support, the probability that it does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from executor.scene import LIKELY
from executor.soft.evidence import Evidence
from executor.soft.scenes import SceneBatch, alike
from programs.program import Program

_TINY = 1e-12
_GRANTED = 0.1  # the support that is left to an object which the plan chose, however poorly its words fit
Supported = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Steps:
    """Steps of one operation, in any programs of a batch, and the evidence for their arguments."""

    scenes: SceneBatch
    evidence: Evidence
    memberships: Tensor  # [batch, arguments, n]
    places: Sequence[tuple[int, int]]  # program, step
    rows: Tensor  # [steps]: its program
    first: Tensor  # [steps]: its first argument
    options: int
    programs: Sequence[Program]
    numbers: int  # how many a distribution over numbers has
    choices: dict[tuple[int, int], list[str]]  # for a rule to say what its words are, by place

    def members(self, option: int = 0) -> Tensor:
        """[steps, n]"""
        return self.memberships[self.rows, self.first + option]

    def words(self, option: int = 0) -> Tensor:
        """[steps, n, words]"""
        return self.scenes.word_table(self.evidence.labels[self.rows, self.first + option], self.rows)

    def related(self, option: int = 0) -> Tensor:
        """[steps, subjects, references]"""
        return self.evidence.relations[self.rows, self.first + option]

    def pinned(self, objects: Tensor) -> Tensor:
        """[steps, n]: the objects that each step may take."""
        pins = self.evidence.pins
        return objects * self.scenes.among([pins.get(place) for place in self.places]) if pins else objects

    def planned(self, objects: Tensor) -> tuple[Tensor, Tensor]:
        """The plan's row for each step that has one, or else ``objects``; and which have one [steps]."""
        plan, single = self.evidence.plan, self.evidence.single
        rows = self.rows.new_tensor([single.get(place, -1) for place in self.places])
        if plan is None or not single:
            return objects, rows >= 0
        return torch.where(rows[:, None] >= 0, plan[rows], objects), rows >= 0


Rule = Callable[..., Tensor | Supported]
RULES: dict[str, Rule] = {}


def _rule(function: Rule) -> Rule:
    RULES[function.__name__.removesuffix("_")] = function
    return function


def _truth(probability: Tensor) -> Tensor:
    return torch.stack([1 - probability, probability], dim=1)


def _any(chances: Tensor) -> Tensor:
    return 1 - (1 - chances).prod(dim=-1)


def _alone(chances: Tensor) -> Tensor:
    """The probability that each is the only one. Running products, since a division would meet 0."""
    absent = nn.functional.pad(1 - chances, (1, 1), value=1.0)
    before, after = absent[:, :-2].cumprod(1), absent[:, 2:].flip(1).cumprod(1).flip(1)
    return chances * before * after


def _counts(chances: Tensor) -> Tensor:
    """The distribution of the number of events that happen: [..., n] → [..., n + 1]."""
    counts = chances.new_ones(*chances.shape[:-1], 1)
    for place in range(chances.shape[-1]):
        chance = chances[..., place, None]
        counts = nn.functional.pad(counts * (1 - chance), (0, 1)) + nn.functional.pad(counts * chance, (1, 0))
    return counts


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=_TINY)


def _one_of(chances: list[Tensor]) -> Supported:
    each = torch.stack(chances, dim=1)
    return _normalised(each), _any(each)


def _words_of(objects: Tensor, table: Tensor) -> Tensor:
    """[steps, words]: that one of the objects has it."""
    return _any(table.mT * objects[:, None])


@_rule
def scene(at: Steps) -> Tensor:
    return at.scenes.objects[at.rows].to(at.memberships.dtype)


@_rule
def filter_(at: Steps, objects: Tensor) -> Tensor:
    return objects * at.members()


@_rule
def exclude(at: Steps, objects: Tensor) -> Tensor:
    return objects * (1 - at.members())


@_rule
def unique(at: Steps, objects: Tensor) -> Supported:
    alone = _alone(at.pinned(objects))
    return _normalised(at.planned(alone)[0]), alone.sum(1)


@_rule
def the(at: Steps, objects: Tensor) -> Supported:
    """It is taken for granted, so the best candidate counts as certain."""
    objects = at.pinned(objects)
    weights, planned = at.planned(objects)
    fit = _any(objects)
    # Sinkhorn gives much of a row to the best of several poor fits, which makes it no likelier.
    support = torch.where(planned, weights.sum(1).minimum(fit.clamp(min=_GRANTED)), fit)
    return weights / weights.amax(1, keepdim=True).clamp(min=_TINY), support


@_rule
def union(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return first + second - first * second


@_rule
def intersect(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return first * second


@_rule
def relate(at: Steps, reference: Tensor) -> Tensor:
    return (at.related() * reference[:, None]).sum(2)


@_rule
def subjects(at: Steps, references: Tensor) -> Tensor:
    return _any(at.related() * references[:, None])


@_rule
def objects_(at: Steps, subjects: Tensor) -> Tensor:
    return _any(at.related().mT * subjects[:, None])


@_rule
def belonging_to(at: Steps, owners: Tensor) -> Tensor:
    return _any(at.scenes.ownership[at.rows] * owners[:, None])


@_rule
def owners_of(at: Steps, things: Tensor) -> Tensor:
    return _any(at.scenes.ownership[at.rows].mT * things[:, None])


@_rule
def same(at: Steps, reference: Tensor) -> Supported:
    table = at.words()
    support = (table.sum(2).clamp(max=1) * reference).sum(1)
    return (alike(table) * reference[:, None]).sum(2), support


@_rule
def sharing(at: Steps, references: Tensor) -> Tensor:
    return _any(alike(at.words()) * references[:, None])


@_rule
def count(at: Steps, objects: Tensor) -> Tensor:
    return _counts(objects)


@_rule
def exist(at: Steps, objects: Tensor) -> Tensor:
    return _truth(_any(objects))


def _word_among(objects: Tensor, table: Tensor) -> Supported:
    weights = (table * objects[:, :, None]).sum(1)
    return _normalised(weights), weights.sum(1).clamp(max=1)


@_rule
def query(at: Steps, item: Tensor) -> Supported:
    """Of several words that hold for an object, only the likeliest is its value."""
    table = at.words()
    is_likeliest = nn.functional.one_hot(table.argmax(2), table.shape[2]).bool()
    return _word_among(item, table * (is_likeliest | (table <= LIKELY)))


@_rule
def describe(at: Steps, objects: Tensor) -> Supported:
    return _word_among(objects, at.words())


@_rule
def equal(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth((first * second).sum(1))


@_rule
def less_than(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth(((first.cumsum(1) - first) * second).sum(1))


@_rule
def greater_than(at: Steps, first: Tensor, second: Tensor) -> Tensor | Supported:
    return less_than(at, second, first)


@_rule
def at_least(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth((first * second.cumsum(1)).sum(1).clamp(max=1))


@_rule
def at_most(at: Steps, first: Tensor, second: Tensor) -> Tensor | Supported:
    return at_least(at, second, first)


@_rule
def number(at: Steps) -> Tensor:
    values = at.rows.new_tensor([int(at.programs[row].steps[index].value) for row, index in at.places])
    return nn.functional.one_hot(values, at.numbers).to(at.memberships.dtype)


def _owning(at: Steps, fitting: Tensor, things: Tensor) -> Tensor:
    """The owners whose number of ``things`` is one that is ``fitting``, [steps, numbers]."""
    owned = at.scenes.ownership[at.rows].mT * things[:, None]  # [steps, owners, things]
    most = int((owned > 0).sum(2).max())  # an owner has few things, so only those are counted
    counts = _counts(owned.topk(most, dim=2).values)  # [steps, owners, most + 1]
    return (counts * fitting[:, None, : most + 1]).sum(2).clamp(max=1) * at.scenes.objects[at.rows]


@_rule
def with_exactly(at: Steps, amount: Tensor, things: Tensor) -> Tensor:
    return _owning(at, amount, things)


@_rule
def with_at_least(at: Steps, amount: Tensor, things: Tensor) -> Tensor:
    return _owning(at, amount.cumsum(1), things)


@_rule
def with_at_most(at: Steps, amount: Tensor, things: Tensor) -> Tensor:
    return _owning(at, amount.flip(1).cumsum(1).flip(1), things)


@_rule
def and_(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth(first[:, 1] * second[:, 1])


@_rule
def or_(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth(1 - first[:, 0] * second[:, 0])


@_rule
def not_(at: Steps, truth: Tensor) -> Tensor:
    return truth.flip(1)


@_rule
def choose(at: Steps, objects: Tensor) -> Supported:
    return _one_of([_any(objects * at.members(option)) for option in range(at.options)])


@_rule
def relation(at: Steps, subjects: Tensor, references: Tensor) -> Supported:
    pairs = subjects[:, :, None] * references[:, None]
    return _one_of([_any((pairs * at.related(option)).flatten(1)) for option in range(at.options)])


@_rule
def common(at: Steps, first: Tensor, second: Tensor) -> Supported:
    tables = [at.words(option) for option in range(at.options)]
    return _one_of([_any(_words_of(first, table) * _words_of(second, table)) for table in tables])


@_rule
def alike_(at: Steps, first: Tensor, second: Tensor) -> Tensor:
    return _truth(common(at, first, second)[1])


@_rule
def uniform(at: Steps, objects: Tensor) -> Tensor:
    words = _words_of(objects, at.words())
    return _truth((1 - words).prod(1) + _alone(words).sum(1))


@_rule
def without(at: Steps, objects: Tensor, unwanted: Tensor) -> Tensor:
    return objects * (1 - unwanted)


@_rule
def just(at: Steps, item: Tensor) -> Tensor:
    return item


RULES["pair"] = union


@_rule
def among(at: Steps, item: Tensor, objects: Tensor) -> Tensor:
    return _truth((item * objects).sum(1))


def _given_some(objects: Tensor, truth: Tensor, if_none: Tensor | float = 1.0) -> Supported:
    """``truth``, less what it owes to an empty set."""
    support = _any(objects)
    return _truth(((truth - (1 - support) * if_none) / support.clamp(min=_TINY)).clamp(0, 1)), support


@_rule
def all_(at: Steps, objects: Tensor, fitting: Tensor) -> Supported:
    return _given_some(objects, (1 - objects * (1 - fitting)).prod(1))


@_rule
def only(at: Steps, objects: Tensor, fitting: Tensor) -> Supported:
    agree = objects * fitting + (1 - objects) * (1 - fitting)
    return _given_some(objects, agree.prod(1), 1 - _any(fitting))


@_rule
def either(at: Steps, item: Tensor, first: Tensor, second: Tensor) -> Supported:
    weights = item * (first + second - first * second)
    return _normalised(weights), weights.sum(1)


@_rule
def relate_all(at: Steps, references: Tensor) -> Supported:
    related = 1 - _any((1 - at.related()) * references[:, None])
    return related * at.scenes.objects[at.rows], _any(references)


def _held_by_all(objects: Tensor, table: Tensor) -> Tensor:
    """[steps, words]: that one of the objects has it, and so does each of them that has any word."""
    has_any = objects * table.sum(2).clamp(max=1)
    has_only_others = has_any[:, :, None] - objects[:, :, None] * table
    return ((1 - has_only_others).prod(1) - (1 - has_any).prod(1, keepdim=True)).clamp(min=0)


@_rule
def shared(at: Steps, objects: Tensor) -> Supported:
    held = _held_by_all(objects, at.words())
    earlier = held.cumsum(1) - held
    first = torch.minimum(held, (1 - earlier).clamp(min=0))  # of several, the first in the alphabet
    return _normalised(first), first.sum(1)


@_rule
def all_same(at: Steps, objects: Tensor) -> Supported:
    table = at.words()
    valued = objects * table.sum(2).clamp(max=1)
    return _given_some(valued, _held_by_all(objects, table).sum(1), 0.0)


@_rule
def distinct(at: Steps, objects: Tensor) -> Tensor | Supported:
    return count(at, _words_of(objects, at.words()))


RULES["like"] = sharing


@_rule
def unlike(at: Steps, reference: Tensor) -> Supported:
    table = at.words()
    valued = table.sum(2).clamp(max=1)
    agreeing = ((table @ table.mT).clamp(max=1) * reference[:, None]).sum(2)
    return valued * (1 - agreeing), (valued * reference).sum(1)


@_rule
def repeated(at: Steps, objects: Tensor) -> Tensor:
    return objects * _any(alike(at.words()) * objects[:, None])


def _by_frequency(objects: Tensor, table: Tensor, sign: int) -> Tensor:
    """By each word's expected count, rounded."""
    counts = (table * objects[:, :, None]).sum(1).round()
    ranks = (sign * counts).masked_fill(counts == 0, -torch.inf)
    wanted = (ranks == ranks.amax(1, keepdim=True)) & (counts > 0)
    return objects * _any(table * wanted[:, None])


@_rule
def commonest(at: Steps, objects: Tensor) -> Tensor:
    return _by_frequency(objects, at.words(), 1)


@_rule
def rarest(at: Steps, objects: Tensor) -> Tensor:
    return _by_frequency(objects, at.words(), -1)
