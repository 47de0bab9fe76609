"""The words that a program's steps have to find in a scene."""

from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

from executor.library.clevr import is_filtered
from executor.library.gqa import is_of_kind
from executor.scene import Label, SceneObject
from programs.catalogue import Function, Option
from programs.program import Program

Role = Literal["filter", "label", "attribute", "kind"]

_ROLES: dict[str, Role] = {
    "filter": "filter",
    **dict.fromkeys(("exclude", "choose"), "label"),
    **dict.fromkeys(("query", "same", "like", "unlike", "shared", "all_same"), "attribute"),
    **dict.fromkeys(("repeated", "distinct", "commonest", "rarest"), "attribute"),
    **dict.fromkeys(("describe", "sharing", "alike", "common", "uniform"), "kind"),
}
_ON_RELATIONS = ("relate", "relate_all", "subjects", "objects", "relation")


class Argument(NamedTuple):
    """A word of a program that must be matched to a scene's labels."""

    word: str
    role: Role
    step: Function
    place: int  # the index of the step
    option: Option | None = None

    @property
    def key(self) -> Hashable:
        """Arguments with equal keys fit the same labels, in whichever programs they stand."""
        return self.word, self.role, self.step.attribute, self.step.covered, self.option

    def fits(self, held: Sequence[tuple[SceneObject, Label]]) -> list[bool]:
        """Return whether the argument matches each (object, label) pair, by the interpreter's rules."""
        step, option = self.step, self.option
        if self.role == "filter":
            return [label.value in step.covered and is_filtered(item, label, step) for item, label in held]
        if option is None:
            return [
                item.may_give(label, step.attribute) and bool(label.attribute or label.value in step.covered)
                for item, label in held
            ]
        if self.role == "kind":
            return [is_of_kind(label, option) for _, label in held]
        return [label.value in option.covered for _, label in held]


class Arguments:
    """A program's label and relation arguments. ``first[i]`` indexes step i's first one in its list."""

    def __init__(self, program: Program) -> None:
        self.labels: list[Argument] = []
        self.relations: list[str] = []
        self.first: list[int] = []
        for index, step in enumerate(program.steps):
            if step.operation in _ON_RELATIONS:
                self.first.append(len(self.relations))
                self.relations += [option.word for option in step.options] or [step.value]
                continue
            self.first.append(len(self.labels))
            if role := _ROLES.get(step.operation):
                options = [Argument(option.word, role, step, index, option) for option in step.options]
                self.labels += options or [Argument(step.value or step.attribute, role, step, index)]
