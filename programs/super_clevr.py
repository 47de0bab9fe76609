"""The world of Super-CLEVR (Li et al., 2023): 21 kinds of vehicle in five classes."""

from dataclasses import replace

from programs.clevr import CLEVR

# Class → its shapes, as scene files name them → what questions and answers call them, where that differs.
_VEHICLES: dict[str, dict[str, tuple[str, ...]]] = {
    "car": {"suv": (), "wagon": (), "minivan": (), "sedan": (), "truck": ()},
    "bus": {
        "articulated": ("articulated bus",),
        "regular": ("regular bus",),
        "double": ("double bus",),
        "school": ("school bus",),
    },
    "motorbike": {"chopper": (), "dirtbike": (), "scooter": (), "cruiser": ()},
    "aeroplane": {"jet": (), "fighter": (), "biplane": (), "airliner": ()},
    "bicycle": {
        "road": ("road bike",),
        "utility": ("utility bike",),
        "mountain": ("mountain bike",),
        "tandem": ("tandem bike",),
    },
}

SUPER_CLEVR = replace(
    CLEVR,
    attributes=CLEVR.attributes
    | {"shape": {shape: words for shapes in _VEHICLES.values() for shape, words in shapes.items()}},
    aliases={alias: word for alias, word in CLEVR.aliases.items() if word not in CLEVR.attributes["shape"]}
    | {"airplane": "aeroplane", "plane": "aeroplane", "motorcycle": "motorbike", "buss": "bus"},
    classes={name: tuple(shapes) for name, shapes in _VEHICLES.items()} | {"vehicle": tuple(_VEHICLES)},
)
