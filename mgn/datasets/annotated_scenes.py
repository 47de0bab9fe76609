"""Convert scene graphs from datasets and annotation tools to mgn's own records of open-vocabulary scenes.

Their objects have ids, names and boxes. Their relations are stored with each object or in one list. This
covers Visual Genome's files, and any file that departs from GQA's exact format.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from executor.scene import SETTING_ATTRIBUTES, SETTING_NAME, SceneEdge, check_size
from mgn.datasets.boxes import Size, has_box, is_box_field, read_boxes
from mgn.datasets.open_scenes import PROBABILITY_FIELDS, RELATION_FIELD, read_edges, split_sides
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import id_text, tidy
from mgn.io.tables import number
from programs.errors import InputError

Fields = dict[str, Any]

_ATTRIBUTE_FIELD = re.compile(r"attr(ibute)?s?|properties")
OBJECT_IDS = ("object_id", "id")
_NAMES = ("name", "names", "label", "category", "category_name", "class", "class_name")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
_NO_LABELS = {*OBJECT_IDS, "names", "synsets", "merged_object_ids", "image_id", *_REMARKS}
_SUBJECT = ("subject", "subject_id", "source", "from")
_PREDICATE = ("predicate", "name", "relation", "relationship", "label", "type")
_OBJECT = ("object", "object_id", "target", "target_id", "to", "reference")
_POSITIONS = (
    "the ends of a scene's 'edges' are read as positions from 0; if they are ids, name the list 'relations'"
)
_GAPS = (
    "some of Visual Genome's relationships lack a word or an object; as in its own reader, they are left out"
)


def is_scene_graph(record: Fields) -> bool:
    """Return whether the record has a scene-graph layout that no closed world can read."""
    objects = record.get("objects")
    are_names = isinstance(objects, list) and any(isinstance(entry, str) for entry in objects)
    return are_names or isinstance(objects, dict) or isinstance(record.get("relationships"), list)


def has_relations(record: Fields) -> bool:
    """Return whether the record has relations other than CLEVR's lists and mgn's own ``edges``."""
    of_objects = (name for fields in _listed(record) for name in fields)
    names = (*(record.keys() - {"edges", "relationships"}), *of_objects)
    return is_scene_graph(record) or any(map(RELATION_FIELD.fullmatch, names))


def is_annotated(record: Fields) -> bool:
    """Return whether the record uses a field or layout that mgn's own format lacks, and needs converting."""

    def is_ours(fields: Fields) -> bool:
        is_boxed = isinstance(fields.get("box"), list) or not has_box(fields)
        named = fields.get("attributes")
        has_values = isinstance(named, dict) and any(isinstance(held, str | list) for held in named.values())
        return is_boxed and not has_values and fields.keys().isdisjoint(("names", "attrs", "properties"))

    has_lists = any(isinstance(record.get(name), list | dict) for name in ("attributes", "boxes", "bboxes"))
    is_other = has_lists or has_relations(record) or not all(map(is_ours, _listed(record)))
    return is_other or _edges_give_ids(record)


def _edges_give_ids(record: Fields) -> bool:
    """Return whether ``edges`` refers to objects by id. In mgn's own format it uses list positions."""
    if isinstance(record.get("objects"), dict):
        return True
    objects = list(_listed(record)) if record.get("edges") else []
    ids = [id_text(_first(fields, OBJECT_IDS)) for fields in objects]
    if not (ids and all(ids)):
        return False
    try:
        ends = {end for edge in read_edges(record["edges"]) for end in (edge.subject, edge.reference)}
    except InputError:
        return True
    is_ours = all(isinstance(fields.get("object_id", ""), str) and "id" not in fields for fields in objects)
    if is_ours or not set(map(str, ends)) <= set(ids):
        return False
    if not ends <= set(range(len(ids))):
        return True
    if any(ids[end] != str(end) for end in ends):
        warnings.warn(_POSITIONS, stacklevel=1)
    return False


def open_record(record: Fields) -> Fields:
    """Convert an annotated scene to mgn's own format. Its field names must be normalised by `tidy`."""
    if record.keys() & {"boxes", "bboxes"}:
        raise InputError("its boxes are listed apart from its objects; give each object its own box")
    by_ids = _edges_give_ids(record)
    listings = [name for name in record if RELATION_FIELD.fullmatch(name) and (by_ids or name != "edges")]
    listings = [name for name in listings if not (name == "relationships" and _is_clevrs(record[name]))]
    relations = [_relation(entry) for name in listings for entry in _entries(record[name], name)]
    objects = _objects(record, relations)
    check_size(len(objects))
    for fields in objects.values():
        if {"x", "y"} <= fields.keys() and not has_box(fields):  # a point
            fields.update(w=0, h=0)
    boxes = read_boxes(objects, picture_size(record), "object")
    is_keyed = isinstance(record.get("objects"), dict)
    listed = [
        _object(fields) | {"box": box, "object_id": key if is_keyed else _first(fields, OBJECT_IDS)}
        for (key, fields), box in zip(objects.items(), boxes, strict=True)
    ]
    if setting := {name: [record[name]] for name in SETTING_ATTRIBUTES if isinstance(record.get(name), str)}:
        listed.append({"name": SETTING_NAME, **setting})

    for key, fields in objects.items():
        for name in filter(RELATION_FIELD.fullmatch, fields):
            relations += [{"subject": key} | _relation(entry) for entry in _entries(fields[name], name)]
    own = () if by_ids else read_edges(record.get("edges"))
    relationships, edges = split_sides([*own, *_edges(relations, objects, listed)], len(listed))
    if "relationships" not in listings:
        relationships |= record.get("relationships", {})
    return record | {
        "objects": listed,
        "relationships": relationships,
        "edges": [edge._asdict() for edge in edges],
    }


def _listed(record: Fields) -> Iterator[Fields]:
    objects = record.get("objects")
    return (
        tidy(fields) for fields in (objects if isinstance(objects, list) else ()) if isinstance(fields, dict)
    )


def _is_clevrs(relationships: Any) -> bool:
    return isinstance(relationships, dict) and all(
        isinstance(lists, list) for lists in relationships.values()
    )


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _fields(given: Any, what: str) -> Fields:
    if not isinstance(given, dict):
        raise InputError(f"{what} must be a mapping of fields, not {repr(given)[:60]}")
    return tidy(given)


def picture_size(record: Fields) -> Size | None:
    given = record.get("image_size") or [
        _first(record, (name, f"image_{name}")) for name in ("width", "height")
    ]
    match [number(str(side)) for side in given] if isinstance(given, list) else None:
        case [float(width), float(height)] if width > 0 and height > 0:
            return width, height
    return None


def _objects(record: Fields, relations: list[Fields]) -> dict[str, Fields]:
    """Return the objects by id, or by position if they have none.

    Visual Genome also defines objects inside its relationships and attributes.
    """
    given = record.get("objects", [])
    if not isinstance(given, dict | list):
        raise InputError("'objects' must be a list, or a mapping from ids")
    objects: dict[str, Fields] = {}
    for key, entry in given.items() if isinstance(given, dict) else enumerate(given):
        fields = _fields({"name": entry} if isinstance(entry, str) else entry, f"object {key}")
        own = _first(fields, OBJECT_IDS)
        key = str(key if isinstance(given, dict) else id_text(own) or key)
        if objects.setdefault(key, fields) != fields:
            raise InputError(f"two objects have the id {key[:60]!r}")
        if isinstance(given, dict) and _first(fields, (*_NAMES, "labels")) is None:
            if key.isdecimal():
                raise InputError(f"object {key[:60]!r} has no name")
            fields["name"] = re.sub(r"[\W_]*\d+$", "", key)

    ends = [end for one in relations for end in (one.get("subject"), one["object"]) if isinstance(end, dict)]
    described = record.get("attributes", [])
    for entry in [*ends, *(described if isinstance(described, list) else [described])]:
        fields = _fields(entry, "each of its 'attributes'")
        fields = _fields(fields["attribute"], "") if isinstance(fields.get("attribute"), dict) else fields
        if (key := id_text(_first(fields, OBJECT_IDS))) is None:
            raise InputError(f"{repr(entry)[:60]} has no object_id to say which object it describes")
        if key not in objects and _first(fields, _NAMES) is None:
            raise InputError(f"its 'attributes' refer to {key[:60]!r}, which is not in the scene")
        known = objects.setdefault(key, fields)
        for name in filter(_ATTRIBUTE_FIELD.fullmatch, fields if known is not fields else ()):
            known[name] = [*_words(known.get(name, [])), *_words(fields[name])]
    if "objects" not in record and not objects:
        raise InputError("has no 'objects', so it is not a scene")
    return objects


def _words(given: Any) -> list[Any]:
    words = given.split(",") if isinstance(given, str) else given if isinstance(given, list) else [given]
    return [word for word in words if not isinstance(word, str) or word.strip()]


def _object(given: Fields) -> Fields:
    fields = {name: held for name, held in given.items() if name not in _NO_LABELS}
    fields = {name: held for name, held in fields.items() if not RELATION_FIELD.fullmatch(name)}
    if has_box(given):
        fields = {name: held for name, held in fields.items() if not is_box_field(name, held)}
    named = _first(given, _NAMES)
    if isinstance(named, str | list) and (names := _words([named] if isinstance(named, str) else named)):
        fields["name"] = names[0] if len(names) == 1 else names
        if fields.get("label") == named:
            del fields["label"]
    for name in list(filter(_ATTRIBUTE_FIELD.fullmatch, fields)):
        held = fields.pop(name)
        if isinstance(held, dict):  # {"color": "black", "sleeping": 0.9}
            values = {key: value for key, value in tidy(held).items() if isinstance(value, str | list)}
            if twice := values.keys() & fields.keys():
                raise InputError(f"an object gives its {min(twice)} twice")
            fields |= values
            held = {key: value for key, value in held.items() if not isinstance(value, str | list | None)}
        if "attributes" in fields:
            raise InputError(f"an object has both {name!r} and another field of attributes")
        fields["attributes"] = held if isinstance(held, dict) else _words(held)
    return fields


def _entries(given: Any, name: str) -> list[Any]:
    """List the relations, which may be a list, a mapping from ids, or {"on": "2", "near": ["3", "4"]}."""
    if isinstance(given, list):
        return given
    if not isinstance(given, dict):
        raise InputError(f"{name!r} must be a list of relations")
    if _first(given, _PREDICATE) is not None and _first(given, _OBJECT) is not None:
        return [given]
    listed = (
        (key, one) for key, held in given.items() for one in (held if isinstance(held, list) else [held])
    )
    return [one if isinstance(one, dict) else [key, one] for key, one in listed]


def _relation(entry: Any) -> Fields:
    match entry:
        case [str(predicate), reference]:
            return {"predicate": predicate, "object": reference}
        case [subject, str(predicate), reference, *rest] | [
            int(subject),
            int(reference),
            str(predicate),
            *rest,
        ]:
            return {
                "subject": subject,
                "predicate": predicate,
                "object": reference,
                "probability": [*rest, 1][0],
            }
        case dict() if _first(fields := tidy(entry), _OBJECT) is not None:
            parts = {
                "subject": _SUBJECT,
                "predicate": _PREDICATE,
                "object": _OBJECT,
                "probability": PROBABILITY_FIELDS,
            }
            found = {part: _first(fields, names) for part, names in parts.items()}
            return tidy(found) | {"may_have_gaps": "relationship_id" in fields}
    raise InputError(f"a relation needs a subject, a predicate and an object, but is {repr(entry)[:80]}")


def _edges(relations: list[Fields], objects: dict[str, Fields], listed: list[Fields]) -> Iterator[SceneEdge]:
    """Convert relations to edges. Each end is an object's id, or a name that only one object has."""
    names = [str(fields.get("name")) for fields in listed]
    times = Counter(names)
    rows = {name: row for row, name in enumerate(names) if times[name] == 1 and "name" in listed[row]}
    for row, fields in enumerate(objects.values()):
        rows |= {str(merged): row for merged in _words(fields.get("merged_object_ids", []))}
    rows |= {key: row for row, key in enumerate(objects)}
    for relation in relations:
        given = relation.get("subject"), relation["object"]
        ends = [
            str(id_text(_first(tidy(end), OBJECT_IDS) if isinstance(end, dict) else end)) for end in given
        ]
        predicate = relation.get("predicate")
        label = plain_word(predicate.replace("_", " ")) if isinstance(predicate, str) else ""
        missing = [end for end in ends if end not in rows]
        if (missing or not label) and relation.get("may_have_gaps"):
            warnings.warn(_GAPS, stacklevel=1)
        elif not label:
            raise InputError(
                f"the relation of {ends[0][:60]!r} to {ends[1][:60]!r} has no word as its predicate"
            )
        elif missing:
            raise InputError(
                f"the relation {label[:60]!r} names {missing[0][:60]!r}, which is not in the scene"
            )
        elif rows[ends[0]] != rows[ends[1]]:  # no question is about a self-loop
            probability = number(str(relation.get("probability", 1)))
            if probability is None or not 0 <= probability <= 1:
                raise InputError(f"the probability of the relation {label[:60]!r} must be from 0 to 1")
            yield SceneEdge(rows[ends[0]], label, rows[ends[1]], probability)
