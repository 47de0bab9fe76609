"""CLEVR's world."""

from programs.world import Relation, World

CLEVR = World(
    attributes={
        "size": {"large": ("big",), "small": ("tiny",)},
        "color": dict.fromkeys(("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"), ()),
        "material": {"metal": ("metallic", "shiny"), "rubber": ("matte",)},
        "shape": {"cube": ("block",), "sphere": ("ball",), "cylinder": ()},
    },
    relations={
        "left": Relation(("left of", "to the left of", "on the left side of"), (-0.6563113, -0.7544903, 0.0)),
        "right": Relation(
            ("right of", "to the right of", "on the right side of"), (0.6563113, 0.7544903, 0.0)
        ),
        "front": Relation(("in front of",), (0.7544903, -0.6563113, 0.0)),
        "behind": Relation(("behind",), (-0.7544903, 0.6563113, 0.0)),
    },
    aliases={
        alias: word
        for word, aliases in {
            "thing": ("item", "figure", "piece"),
            "large": ("huge", "giant", "largest", "biggest", "the larger", "the bigger"),
            "small": ("little", "smallest", "tiniest", "the smaller"),
            "gray": ("grey", "silver"),
            "yellow": ("gold", "golden"),
            "cyan": ("teal", "turquoise", "aqua", "light blue", "blue green"),
            "blue": ("dark blue", "navy"),
            "purple": ("violet",),
            "brown": ("bronze", "copper", "tan"),
            "metal": ("reflective", "glossy", "chrome", "steel", "polished"),
            "rubber": (
                "dull",
                "plastic",
                "rubbery",
                "non shiny",
                "non metal",
                "non metallic",
                "non reflective",
            ),
            "cube": ("box", "square", "cubic", "cubical"),
            "sphere": ("circle", "orb", "globe", "round", "spherical"),
            "cylinder": ("cylindrical", "tube"),
            "color": ("colour", "hue", "colors", "colours"),
            "material": ("finish", "texture"),
            "left of": (
                "left from",
                "to the left from",
                "on the left of",
                "left side of",
                "to the left side of",
            ),
            "right of": (
                "right from",
                "to the right from",
                "on the right of",
                "right side of",
                "to the right side of",
            ),
            "in front of": ("infront of", "front of", "ahead of"),
            "behind": ("in back of", "to the rear of"),
        }.items()
        for alias in aliases
    },
)
