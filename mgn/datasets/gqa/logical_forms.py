"""Convert logical forms of GQA's questions to GQA's program steps.

An example is ``exists($X) and color(red, $X) and object(bus, $X)``. The variables are lettered in the order
in which the original steps found the objects, so those steps can be reconstructed.
"""

import re
from typing import NamedTuple

from mgn.datasets.gqa.programs import Step
from programs.errors import UnknownFunctionError

_ATOM = re.compile(r"([\w ]+)\((.*)\)")
_RELATIONS = {
    "left of": "to the left of",
    "right of": "to the right of",
    "front of": "in front of",
    "on side": "on the side of",
    "on bottom of": "on the bottom of",
    "hangs on": "hanging on",
    "leans against": "leaning against",
    "rides": "riding",
    "uses": "using",
}


class _Atom(NamedTuple):
    predicate: str
    word: str
    variables: tuple[str, ...]


def logical_form_steps(form: str) -> list[Step]:
    # "or" and "and" also occur inside labels, but never after a bracket.
    sides = [list(map(_atom, re.split(r"(?<=\)) and ", side))) for side in re.split(r"(?<=\)) or ", form)]
    writer = _Writer()
    if len(sides) == 1:
        writer.conjunction(sides[0])
    elif len(sides) == 2 and all(side[0].predicate == "exists" for side in sides):
        writer.add("or", "", *map(writer.conjunction, sides))
    elif len(sides) == 2:
        writer.choice(sides[0], sides[1][0])
    else:
        raise UnknownFunctionError("the logical form has more than two alternatives")
    return writer.steps


def _atom(text: str) -> _Atom:
    match = _ATOM.fullmatch(text.strip())
    variables = tuple(re.findall(r"\$\w+", text))
    if not match or not variables or match[1] in ("cond", "equals"):
        raise UnknownFunctionError(f"no function does {text[:60]!r}")
    word = match[2].partition(",")[0].replace("_", " ").strip()
    return _Atom(match[1].replace("_", " "), "" if word.startswith("$") else word, variables)


def _is_relation(atom: _Atom) -> bool:
    return len(atom.variables) == 2 and not atom.word and atom.predicate != "query common"


def _is_question(atom: _Atom) -> bool:
    return atom.predicate.partition(" ")[0] in ("exists", "query", "verify", "same", "different")


class _Writer:
    """Collects the steps that compute a logical form. A step is referred to by its index."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def add(self, operation: str, argument: str, *inputs: int) -> int:
        self.steps.append(Step(operation, argument, inputs))
        return len(self.steps) - 1

    def conjunction(self, atoms: list[_Atom]) -> int:
        asked = [atom for atom in atoms if _is_question(atom)]
        facts = [atom for atom in atoms if not _is_question(atom)]
        if asked:
            first, *others = (self.question(atom, facts) for atom in asked)
            return self.add("and", "", first, others[0]) if others else first
        return self.about_relation("verify rel", facts, _label(facts[0]) if facts else "")

    def choice(self, atoms: list[_Atom], other: _Atom) -> None:
        head, *facts = atoms
        if _is_relation(head):
            self.about_relation("choose rel", atoms, f"{_label(head)}|{_label(other)}")
        else:
            self.add("choose", f"{head.word}|{other.word}", self.objects(head.variables[0], facts))

    def about_relation(self, operation: str, atoms: list[_Atom], label: str) -> int:
        head, *facts = atoms
        if not _is_relation(head):
            raise UnknownFunctionError("the logical form asks nothing")
        earlier, later = sorted(head.variables, key=_order)
        argument = f"{_name(later, facts)},{label},{'s' if later == head.variables[0] else 'o'}"
        return self.add(operation, argument, self.objects(earlier, facts))

    def question(self, atom: _Atom, facts: list[_Atom]) -> int:
        inputs = [self.objects(variable, facts) for variable in atom.variables]
        if atom.predicate in ("same", "different") and len(inputs) == 2:
            return self.add(f"{atom.predicate} {atom.word}", "", *inputs)
        operation = {"exists": "exist", "query common": "common"}.get(atom.predicate, atom.predicate)
        return self.add(operation, atom.word, *inputs)

    def objects(self, variable: str, facts: list[_Atom]) -> int:
        """Add the steps that select the objects of ``variable``, and return the index of the last."""
        name = _name(variable, facts)
        links = [atom for atom in facts if _is_relation(atom) and max(atom.variables, key=_order) == variable]
        if links:
            (link, *_), others = links, [atom for atom in facts if atom not in links]
            argument = f"{name},{_label(link)},{'s' if variable == link.variables[0] else 'o'}"
            step = self.add("relate", argument, self.objects(min(link.variables, key=_order), others))
        else:
            step = self.add("select", name)
        for atom in reversed(facts):
            if atom.variables == (variable,) and atom.predicate != "object":
                step = self.add("filter", atom.word, step)
        return step


def _order(variable: str) -> tuple[bool, str]:
    return variable < "$X", variable  # after Z they begin again at A


def _name(variable: str, facts: list[_Atom]) -> str:
    return next((atom.word for atom in facts if atom[::2] == ("object", (variable,))), "_")


def _label(relation: _Atom) -> str:
    if relation.predicate in ("color", "material", "shape"):
        return f"same {relation.predicate}"
    return _RELATIONS.get(relation.predicate, relation.predicate)
