import random
from collections import Counter
from itertools import product

from mgn.experiments.caption_truth import is_new, swapped
from mgn.reasoners.paper.caption_claims import VOCABULARY, claims_of
from mgn.synthesis.captions import attribute_captions, scene_captions
from mgn.synthesis.scenes import make_scene
from parsers.text.parser import TextParser
from programs.clevr import CLEVR


def one_object_captions(palette):
    rng = random.Random(0)
    scenes = [make_scene(rng, palette=palette, min_objects=1, max_objects=1) for _ in range(100)]
    return scenes, attribute_captions(rng, scenes, 4)


def test_attribute_captions_are_rightly_labelled_balanced_and_in_every_order():
    scenes, captions = one_object_captions("A")
    for caption in captions:
        held = scenes[caption.scene].objects[0].attributes.items()
        words = {word for value in held for word in CLEVR.words(*value)}
        assert caption.truth == (set(caption.text.split()) <= words)
    true, false = (Counter(c.text for c in captions if c.truth == truth) for truth in (True, False))
    assert true == false
    assert len({tuple(name for name, _ in caption.values) for caption in captions}) == 4 + 12 + 24 + 24


def test_no_caption_of_palette_a_names_a_pair_of_b():
    assert not any(map(is_new, one_object_captions("A")[1]))
    for caption in one_object_captions("B")[1]:
        said = dict(caption.values)
        assert is_new(caption) == ("color" in said and said.get("shape") in ("cube", "cylinder"))


def test_swapped_captions_are_false_only_by_the_shape_that_a_suggests():
    scenes, captions = one_object_captions("B")
    pairs = swapped(captions)
    assert len(pairs) == sum(map(is_new, captions)) > 0
    for true, false in zip(pairs[::2], pairs[1::2], strict=True):
        wrong = set(false.text.split()) - set(scenes[false.scene].objects[0].attributes.values())
        assert wrong == {"cube", "cylinder"} - {dict(true.values)["shape"]}
        assert (true.truth, false.truth, true.scene) == (True, False, false.scene)


def test_scene_captions_mean_what_their_labels_say():
    """Each text is read back, and every choice of objects for its mentions is tried."""
    rng, parser = random.Random(0), TextParser(CLEVR, VOCABULARY)
    scenes = [make_scene(rng, min_objects=1, max_objects=5) for _ in range(30)]
    captions = scene_captions(rng, scenes, 6)
    assert 2 * sum(caption.truth for caption in captions) == len(captions)
    assert {len(caption.referents) for caption in captions} == {1, 2, 3}

    def holds(edge, claim, scene, choice):
        one, other = (choice[claim.nodes[end].owner] for end in edge[:2])
        if edge.kind == "spatial":
            return one in scene.relationships[edge.label][other]
        column = scene.columns[edge.label]
        if edge.kind == "attribute":
            return column[one] == claim.nodes[edge.target].label
        return one != other and column[one] == column[other]

    for caption in captions:
        scene, (claim,) = scenes[caption.scene], claims_of(parser.parse(caption.text), CLEVR)
        choices = product(range(len(scene.objects)), repeat=len(claim.objects))
        fitting = {c[0] for c in choices if all(holds(edge, claim, scene, c) for edge in claim.edges)}
        assert (caption.truth, set(caption.referents[0])) == (bool(fitting), fitting), caption.text
