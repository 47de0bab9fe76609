"""Learning which words co-occur: the names that a relation joins, and a name's attributes."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from executor.scene import Scene
from mgn.perception.photographs.network import PRESUPPOSED, PhotoNetwork, Priors
from mgn.perception.photographs.roles import mentions_of, step_roles
from programs.program import Program

_DRAWN = 256  # how many facts of each kind are sampled in a step

Fact = tuple[str, str, str]  # subject, relation, reference; or attribute, "", name


def edges_of(scene: Scene) -> list[tuple[int, str, int]]:
    listed = [
        (i, word, j)
        for word, lists in scene.relationships.items()
        for j, own in enumerate(lists)
        for i in own
    ]
    return [*listed, *(edge[:3] for edge in scene.edges)]


def facts_of_scene(scene: Scene) -> set[Fact]:
    names = [item.attributes.get("name", "") for item in scene.objects]
    owned = {
        (label.value, "", name)
        for item, name in zip(scene.objects, names, strict=True)
        for label in item.holding
    }
    return owned | {(names[i], word, names[j]) for i, word, j in edges_of(scene)}


def facts_of_program(program: Program) -> Iterator[Fact]:
    """Yield the facts that the program presupposes."""
    for step, role, mention in zip(program.steps, step_roles(program), mentions_of(program), strict=True):
        if step.operation == "filter" and role == PRESUPPOSED:
            if step.attribute != "name":
                yield step.value, "", mention.name
            elif mention.relation:
                fact = step.value, mention.relation, mention.other
                yield fact if mention.is_subject else (fact[2], fact[1], fact[0])


class Cooccurrence(nn.Module):
    """The cross-entropy of one word of a fact given the others, on a random sample of facts."""

    def __init__(self, network: PhotoNetwork, facts: Iterable[Fact]) -> None:
        super().__init__()
        config = network.config
        names, attributes, relations = (
            {word: row for row, word in enumerate(words)}
            for words in (config.names, config.attributes, ("", *config.relations))
        )
        # Each row holds the target word, the other word, the relation, and whether the target is the subject.
        links, owned = [], []
        for first, relation, second in sorted(facts):
            if not relation and first in attributes and second in names:
                owned.append((attributes[first], names[second], 0, 0))
            elif relation and relation in relations and first in names and second in names:
                ends = names[first], names[second]
                links += [(*ends, relations[relation], 1), (*ends[::-1], relations[relation], 0)]
        self._kinds = [
            (slice(len(names)), torch.tensor(links)),
            (slice(len(names), None), torch.tensor(owned)),
        ]
        counts = torch.tensor([*config.names.values(), *config.attributes.values()])
        self.register_buffer("usual", counts.log1p(), persistent=False)
        self.register_buffer("embeddings", network.embeddings(), persistent=False)
        self.register_buffer("relations", network.relation_words(list(relations)), persistent=False)

    def forward(self, priors: Priors) -> Tensor:
        usual, embeddings, relations = map(self.get_buffer, ("usual", "embeddings", "relations"))
        loss = usual.new_zeros(())
        for rows, facts in self._kinds:
            if len(facts):
                wanted, other, relation, side = facts[torch.randint(len(facts), (_DRAWN,))].to(usual.device).T
                others = embeddings[other]
                others[: _DRAWN // 8] = 0  # a question may not give that name
                lifts = priors.cooccurrence(others, relations[relation], side, embeddings[rows])
                loss = loss + cross_entropy(lifts + usual[rows], wanted)
        return loss
