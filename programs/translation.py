"""Translation between the general language, which a model writes, and one world's own functions.

The general language is that of an open world. Its functions take sets, and its arguments are the words of
the question: ``describe[color](the(filter_name[ball](scene)))``. In CLEVR's world, the same program is
``query_color(unique(filter_shape[sphere](scene)))``.
"""

from collections.abc import Sequence
from typing import NamedTuple

from programs.catalogue import Function
from programs.errors import ProgramError
from programs.memo import Memo
from programs.operations import OBJECT
from programs.phrase import NAME
from programs.program import Program
from programs.terms import Term, relation_names, value_terms
from programs.trees import FILTERS, Tree, apply, trees_of
from programs.world import World

# For each general operation on a kind, the operations on a listed attribute of one object and of a set.
_ON_ATTRIBUTES = {
    "describe": ("query", "shared"),
    "sharing": ("same", "like"),
    "uniform": ("all_same", "all_same"),
    "list": ("list", "list"),
}
_ON_KINDS = {own: general for general, pair in _ON_ATTRIBUTES.items() for own in pair}
_LONGEST_TERM = 3  # words
_POSTURES = ("sitting", "standing", "lying", "resting")


class Translation(NamedTuple):
    """A translated program, with the mapping from the original's steps."""

    program: Program
    steps: Sequence[int]  # for each step of the original, the step that now gives its value
    foreign: tuple[str, ...] = ()  # words that the world lacks, which therefore match nothing


class Translator:
    """Translates general programs into the functions that ``world`` lists, wherever it lists one."""

    def __init__(self, world: World) -> None:
        self.world = world
        values = value_terms(world)
        # People use any value as a noun: "the reds".
        self._values = {world.plural(said): term._replace(plural=True) for said, term in values.items()}
        self._values |= values
        self._relations = {name: name for name in world.relations} | relation_names(world)
        self._alone = Memo(self._translate_alone, 2**14)
        self.terms = Memo(self._split_into_terms, 2**14)

    def __call__(self, program: Program) -> Translation:
        """Translate a program. Raises `ProgramError` if it asks about an attribute that the world lacks."""
        is_listed = all(step.token in self.world.catalogue.by_token for step in program.steps)
        if is_listed or all(self._alone(step) is step for step in program.steps):
            return Translation(program, range(len(program)))
        trees: list[Tree] = []
        foreign: dict[int, str] = {}
        plural: list[bool] = []  # whether each step's objects were named in the plural
        for index, (part, sources) in enumerate(zip(trees_of(program), program.inputs, strict=True)):
            step, inputs = part.function, [trees[source] for source in sources]
            is_plural = step.operation == "filter" and (
                plural[sources[0]] or any(term.plural for term in self.terms(step.value))
            )
            plural.append(is_plural)
            if self._is_on_backdrop(part):
                trees.append(self._apply("scene", []))
                foreign = {at: word for at, word in foreign.items() if at <= index - len(part.steps)}
                continue
            tree = self._step(step, inputs, step.operation == "the" and plural[sources[0]])
            if tree.function.operation == "foreign" and step.value and all(tree is not one for one in inputs):
                foreign[index] = step.value
            trees.append(tree)
        return Translation(trees[-1].program, _places(trees, program), tuple(foreign.values()))

    def _translate_alone(self, step: Function) -> Function | None:
        """Translate a step in isolation, or return None if the result may depend on other steps."""
        has_object = OBJECT in (step.output, *step.inputs)
        if has_object or step.operation == "intersect" or step.value in self.world.aliases:
            return None
        inputs = tuple(Tree(Function("", "", "", (), kind)) for kind in step.inputs)
        try:
            tree = self._step(step, list(inputs), plural=False)
        except ProgramError:
            return None
        return tree.function if tree.inputs == inputs and not self.terms(step.value) else None

    def _is_on_backdrop(self, part: Tree) -> bool:
        """Whether the subtree means "on the floor", or on any alias of "scene". Everything is on that."""
        if part.function.operation != "subjects" or {"on", "upon"}.isdisjoint(part.function.value.split()):
            return False
        steps = part.inputs[0].steps
        is_one_mention = all(step.operation in ("scene", "filter", "the") for step in steps)
        return is_one_mention and any(self.world.aliases.get(step.value) == "scene" for step in steps)

    def _split_into_terms(self, phrase: str) -> tuple[Term, ...]:
        """Split a phrase into listed terms, such as "light blue" and "ball". Returns () if that fails."""
        words, terms = phrase.replace("-", " ").split(), []
        while words:
            sizes = range(min(len(words), _LONGEST_TERM), 0, -1)
            size = next((size for size in sizes if " ".join(words[:size]) in self._values), None)
            if size is None:
                return ()
            terms.append(self._values[" ".join(words[:size])])
            words = words[size:]
        return tuple(terms)

    def is_generic(self, phrase: str) -> bool:
        """Whether the phrase is a noun for any object, such as "things"."""
        return phrase in self._values and not self._values[phrase].attribute

    def _step(self, step: Function, inputs: list[Tree], plural: bool) -> Tree:
        kind = self._attribute(step.value)
        match step.operation:
            case "filter":
                return self._filter(step, inputs[0])
            case "subjects" | "objects":
                return self._relation(step, inputs[0])
            case "just":
                return inputs[0]  # `apply` puts it back where a set is needed
            case "unique" | "the" if inputs[0].function.output == OBJECT:
                return inputs[0]
            case "the" if self.world.find_function("the") is None:
                return inputs[0] if plural else self._apply("unique", inputs)
            case "describe" | "sharing" | "uniform" | "list" if kind:
                return self._on_attribute(step.operation, kind, inputs[0])
            case "alike" if kind:
                values = [self._on_attribute("describe", kind, tree) for tree in inputs]
                return self._apply(f"equal_{kind}", values)
            case "choose" if choice := self._choice(step, inputs[0]):
                return choice
        if attribute := self._attribute(step.attribute):
            return self._apply(f"{step.operation}_{attribute}", inputs, step.value)
        return self._apply(step.name, inputs, self._relations.get(step.value, step.value))

    def _attribute(self, kind: str) -> str | None:
        """Return the listed attribute that a kind stands for. "name" stands for the noun attribute."""
        if kind == NAME and self.world.attributes:
            return self.world.noun_attribute
        return kind if kind in self.world.attributes else None

    def _apply(self, name: str, inputs: Sequence[Tree], value: str = "") -> Tree:
        function = self.world.find_function(name, value)
        if function is None:
            raise ProgramError(f"the scene's world has no {value or name!r}")
        return apply(function, inputs, self.world)

    def _or_foreign(self, step: Function, objects: Tree) -> Tree:
        function = self.world.find_function(step.name, step.value)
        return apply(function, [objects], self.world) if function else self._apply("foreign", [objects])

    def _filter(self, step: Function, objects: Tree) -> Tree:
        terms = self.terms(step.value)
        if not terms and step.value in self.world.relations:  # "on the left"
            return self._apply("side", [objects], step.value)
        if not terms:
            return self._or_foreign(step, objects)
        for term in terms:
            if term.attribute:
                objects = self._nested(self._apply(f"filter_{term.attribute}", [objects], term.value))
        return objects

    def _nested(self, tree: Tree) -> Tree:
        """Reorder filters as CLEVR nests them: in the order of the attributes, with the noun outermost."""
        (inner,), order = tree.inputs, list(self.world.attributes)
        if inner.function.operation != "filter" or inner.function.attribute not in order:
            return tree
        if order.index(inner.function.attribute) <= order.index(tree.function.attribute):
            return tree
        return Tree(inner.function, (self._nested(Tree(tree.function, inner.inputs)),))

    def _relation(self, step: Function, references: Tree) -> Tree:
        said = self._without_posture(step)
        relation = self._relations.get(said)
        if relation and step.operation == "objects":
            relation = self._converse(relation)
        if relation:
            operation = "relate" if references.function.output == OBJECT else "subjects"
            return self._apply(operation, [references], relation)
        if (measured := self.world.aliases.get(said)) in ("near", "touching"):
            return self._apply(measured, [references])
        return self._or_foreign(step, references)

    def _without_posture(self, step: Function) -> str:
        """Drop the verb of a relation such as "sitting next to", if the world does not know the whole."""
        verb, _, rest = step.value.partition(" ")
        is_known = step.value in self._relations or self.world.find_function(step.name, step.value)
        return rest if rest and verb in _POSTURES and not is_known else step.value

    def _converse(self, relation: str) -> str | None:
        relations = self.world.relations
        opposite = tuple(-part for part in relations[relation].direction)
        return next((name for name in relations if tuple(relations[name].direction) == opposite), None)

    def _on_attribute(self, operation: str, attribute: str, objects: Tree) -> Tree:
        of_one, of_several = _ON_ATTRIBUTES[operation]
        operation = of_one if objects.function.output == OBJECT else of_several
        return self._apply(f"{operation}_{attribute}", [objects])

    def _choice(self, step: Function, objects: Tree) -> Tree | None:
        """Translate a choice between two values of one listed attribute, or return None for any other."""
        options = [term for word in step.value.split("|") for term in self.terms(word)[:1]]
        if len(options) != 2 or not options[0].attribute or options[0].attribute != options[1].attribute:
            return None
        if objects.function.output == OBJECT:
            scene = self._apply("scene", [])
            fitting = [self._apply(f"filter_{term.attribute}", [scene], term.value) for term in options]
            objects = self._apply("either", [objects, *fitting])
        return self._on_attribute("describe", options[0].attribute, objects)


def _places(trees: list[Tree], original: Program) -> list[int]:
    """Return each tree's step index in the last tree. A tree that was rebuilt takes its consumer's."""
    numbers = {id(tree): number for number, tree in enumerate(trees[-1].subtrees)}
    places = [numbers.get(id(tree), -1) for tree in trees]
    for index, sources in reversed(list(enumerate(original.inputs))):
        for source in sources:
            if places[source] < 0:
                places[source] = places[index]
    return places


def generalised(program: Program, world: World, general: World, noun_as_name: bool = True) -> Program:
    """Rewrite a program of ``world`` for the open world ``general``. `Translator` is the inverse.

    Args:
        noun_as_name: a question about the noun attribute asks for the name ("What is it?"), and does not
            speak of that attribute ("What shape is it?").
    """
    nouns = list(world.attributes)[-1:]

    def call(name: str, inputs: Sequence[Tree], value: str = "") -> Tree:
        function = general.find_function(name, value)
        if function is None:
            raise ProgramError(f"the general language has no function {name}")
        return apply(function, inputs, general)

    def rewrite(step: Function, inputs: list[Tree]) -> Tree:
        kind = NAME if noun_as_name and step.attribute in nouns else step.attribute
        match step.operation:
            case "filter":
                return call(
                    "filter_name" if step.attribute in (NAME, *nouns) else "filter", inputs, step.value
                )
            case "exclude":
                return call("without", [*inputs, call("filter", [call("scene", [])], step.value)])
            case "unique":
                return inputs[0] if inputs[0].function.operation == "the" else call("the", inputs)
            case "just":
                return inputs[0]
            case "relate":
                return call("subjects", inputs, step.value)
            case "near" | "touching":
                return call("subjects", inputs, step.operation)
            case "pair":
                return call("union", inputs)
            case "among":
                return call("exist", [call("intersect", inputs)])
            case "equal" if step.attribute and all(tree.function.operation == "describe" for tree in inputs):
                return call("alike", [tree.inputs[0] for tree in inputs], kind)
            case "query" if options := _options(inputs[0]):
                return call("choose", inputs[0].inputs[0].inputs, options)
            case operation if operation in _ON_KINDS and step.attribute:
                return call(_ON_KINDS[operation], inputs, kind)
        return call(f"{step.operation}_{kind}" if kind else step.name, inputs, step.value)

    def convert(tree: Tree) -> Tree:
        return rewrite(tree.function, [convert(source) for source in tree.inputs])

    return convert(trees_of(program)[-1]).program


def _options(tree: Tree) -> str | None:
    """Return the two options of ``either``, if each of its sets is a single filter on the scene."""
    if tree.function.operation != "either" or tree.inputs[0].function.operation != "unique":
        return None
    options = tree.inputs[1:]
    if all(option.function.operation in FILTERS and len(option.steps) == 2 for option in options):
        return "|".join(option.function.value for option in options)
    return None
