"""Scenes and programs for the executor's tests."""

from executor.scene import Scene, SceneObject, spatial_relationships
from programs.clevr import CLEVR
from programs.notation import from_tokens
from programs.operations import SET
from programs.world import Relation, World

ZOO = World(
    {"coat": {"plain": (), "striped": ()}, "animal": {"cat": (), "dog": (), "horse": ()}},
    {"above": Relation(("above",), (0, 0, 1))},
)


def scene_of(descriptions, positions=None, world=CLEVR):
    """By default the objects stand in a row, from the front left to the back right."""
    positions = positions or [(0.0, float(index), 0.0) for index in range(len(descriptions))]
    objects = tuple(
        SceneObject(dict(zip(world.attributes, words.split(), strict=True)), position)
        for words, position in zip(descriptions, positions, strict=True)
    )
    directions = {name: relation.direction for name, relation in world.relations.items()}
    return Scene(objects, spatial_relationships(positions, directions, world.margin))


ROW = scene_of(
    [
        "large blue metal sphere",
        "small red rubber cube",
        "large green rubber cylinder",
        "small gray metal sphere",
        "large red rubber cube",
    ]
)


def random_scene(rng, count, world=CLEVR):
    """In a crowd, the last object alone has each attribute's last value, so that ``unique`` can succeed."""
    common = [list(values)[: -1 if count > 10 else None] for values in world.attributes.values()]
    descriptions = [" ".join(map(rng.choice, common)) for _ in range(count)]
    if count > 10:
        descriptions[-1] = " ".join(list(values)[-1] for values in world.attributes.values())
    return scene_of(descriptions, [tuple(rng.uniform(-3, 3) for _ in "xyz") for _ in range(count)], world)


def random_program(rng, world=CLEVR, compiled=True):
    """A well-typed program whose result is of any type. ``compiled`` keeps to functions with a kernel."""
    functions = [f for f in world.catalogue.functions if f.kernel or not compiled]

    def grow(kind, depth):
        choices = [f for f in functions if kind in (None, f.output)]
        if depth < 0 and kind != SET and not compiled:  # the shortest way to a set
            choices = [f for f in choices if f.operation in ("unique", "count", "exist", "query")] or choices
        if kind == SET and (depth <= 0 or rng.random() < 0.3):
            choices = [f for f in choices if f.operation == "filter"]
            return [rng.choice(choices).token, "scene"]
        operation = rng.choice(sorted({f.operation for f in choices}))
        function = rng.choice([f for f in choices if f.operation == operation])
        return [function.token, *(token for wanted in function.inputs for token in grow(wanted, depth - 1))]

    return from_tokens(grow(None, rng.randint(1, 5)), world)
