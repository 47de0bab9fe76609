"""Alternative names that files use for an edge's weight and label."""

from collections.abc import Sequence
from typing import Any

from mgn.io.decoding import field_name

# These are compared with a name's last word, as in "combined_score". Earlier entries take precedence.
_WEIGHTS = ("weight", "weights", "value", "score", "strength", "count", "distance", "length", "cost", "w")
LABELS = (
    "label",
    "relation",
    "predicate",
    "relationship",
    "rel",
    "interaction",
    "relation_type",
    "edge_type",
)
GEPHI_TYPES = ("directed", "undirected", "mutual")  # values of Gephi's Type column, which is not a label
_STATISTICS = ("p_value", "q_value")


def add_usual_names(edges: Sequence[dict[Any, Any]]) -> None:
    """If no edge has a ``weight`` or a ``label``, copy it from an attribute with an alternative name."""
    keys = {key: None for attributes in edges for key in attributes}
    names = {field_name(key): key for key in keys if isinstance(key, str)}
    weights = (
        key
        for word in _WEIGHTS
        for name, key in names.items()
        if name.rpartition("_")[2] == word and name not in _STATISTICS
        if all(isinstance(attributes.get(key, 1), int | float) for attributes in edges)
    )
    labels = (names[name] for name in LABELS if name in names)
    for usual, found in (("weight", weights), ("label", labels)):
        if usual not in keys and (key := next(found, None)):
            for attributes in edges:
                if key in attributes:
                    attributes[usual] = attributes[key]
