"""Formatting search results as text and as JSON."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from executor.scene import Scene
from mgn.io.image_names import image_key
from mgn.reports.answer import object_ids
from mgn.reports.table import format_table

if TYPE_CHECKING:
    from mgn.captions.retrieval import Hit

_MOST_LISTED = 4


def scene_title(key: Hashable, scene: Scene) -> str:
    """Return a scene's key, followed by its name in the file if the key does not already say it."""
    name = scene.name
    return f"{key} ({name})" if name and image_key(name) != image_key(str(key)) else str(key)


def format_hits(hits: Sequence["Hit"]) -> str:
    rows = [(scene_title(hit.key, hit.scene), f"{hit.probability:.2f}", _listed(hit)) for hit in hits]
    lines = [format_table(("scene", "probability", "objects"), rows)]
    if not any(hit.truth for hit in hits):
        lines.append("The text is true of no scene. These have most of its words.")
    for warning in dict.fromkeys(filter(None, (hit.warning for hit in hits))):
        keys = [str(hit.key) for hit in hits if hit.warning == warning]
        lines.append(f"Warning{'' if len(keys) == len(hits) else ' for ' + ', '.join(keys)}: {warning}")
    return "\n".join(lines)


def _listed(hit: "Hit") -> str:
    more = len(hit.objects) - _MOST_LISTED
    return ", ".join(map(hit.scene.describe, hit.objects[:_MOST_LISTED])) + f" and {more} more" * (more > 0)


def hits_json(hits: Sequence["Hit"]) -> list[dict[str, object]]:
    return [
        {name: getattr(hit, name) for name in ("key", "truth", "probability", "objects", "warning")}
        | ({"image_filename": hit.scene.image_filename} if hit.scene.image_filename else {})
        | ({"scene_id": hit.scene.id} if hit.scene.id else {})
        | object_ids(hit.scene, hit.objects)
        for hit in hits
    ]
