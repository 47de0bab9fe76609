"""The world `gqa`: python benchmarks/gqa_world.py DATA > mgn/models/gqa/world.json

Its classes are the lists that microsoft/DFOL-VQA (MIT) drew from GQA. A kind of attribute also gets the
words that the training programs filter or verify under its name.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

folder = Path(sys.argv[1], "gqa_subset")
classes = defaultdict(set)
for name in ("classes.json", "attribute_types.json"):
    for kind, words in json.loads((folder / name).read_text("utf-8")).items():
        classes[kind.lower()].update(words)
for name in ("train_on_graphs", "train_photos", "train_programs_only"):
    for record in json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes())).values():
        for step in record.get("semantic", ()):
            verb, _, kind = step["operation"].lower().partition(" ")
            if verb in ("filter", "verify", "choose") and kind in classes and "(" not in step["argument"]:
                classes[kind].update(word.strip() for word in step["argument"].split("|"))
for pronouns, people in ((("he", "him"), ("man", "boy", "guy")), (("she", "her"), ("woman", "girl", "lady"))):
    classes |= {pronoun: set(people) for pronoun in pronouns}
del classes["name"], classes["hposition"]  # the graphs mark these themselves

irregular = "man men, woman women, person people, child children, foot feet, tooth teeth, leaf leaves"
irregular += ", knife knives, shelf shelves, mouse mice, goose geese, calf calves, scarf scarves, loaf loaves"
irregular += ", tomato tomatoes, potato potatoes, mango mangoes, hoof hooves, wolf wolves, cactus cacti"
converse = """
to the left of: to the right of, left of: right of, left: right, in front of: behind, above: below,
over: under, on: under, on top of: under, atop: under, beneath: above, underneath: above,
higher than: lower than, in: containing, inside: containing, wearing: worn by, holding: held by,
carrying: carried by, riding: ridden by, pulling: pulled by, pushing: pushed by, following: followed by,
covering: covered by, surrounding: surrounded by, larger than: smaller than, bigger than: smaller than,
taller than: shorter than
"""
symmetric = """
near, next to, beside, by, close to, alongside, touching, across from, opposite, connected to, adjacent to
"""
converses = dict(pair.strip().split(": ") for pair in converse.split(","))
converses |= {relation.strip(): relation.strip() for relation in symmetric.split(",")}
world = {
    "open": True,
    "loose_plurals": True,
    "nouns": ["thing", "object", "item", "one"],
    "plurals": dict(pair.split() for pair in irregular.split(", ")),
    "converses": converses,
    "box_relations": {
        "left": ["to the left of", "left of", "left"],
        "right": ["to the right of", "right of", "right"],
        "top": ["higher than", "above", "over"],
        "bottom": ["lower than", "below", "under", "beneath", "underneath"],
    },
    "classes": {kind: sorted(words) for kind, words in sorted(classes.items())},
}
print(re.sub(r"\n {3,}|\n  (?=])", "", json.dumps(world, indent=1)))
