from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import mgn
from mgn.datasets.regions import scene_regions
from mgn.nn.equivariance import deviations, replaced_share, transformed
from mgn.nn.layers import SelfLayer, padding_bias
from mgn.nn.settings import EncoderSettings
from mgn.reasoners.deal.reasoner import DEAL
from mgn.reasoners.deal.settings import DEALConfig, DEALSettings, RegionSpec, scene_reader
from mgn.training.deal.objective import weighed
from tests.executor.samples import scene_of

SMALL = EncoderSettings(16, 2, 32, cross_layers=2)
LIKE_THE_PAPER = replace(SMALL, reach=0, join_concepts=False, norm_first=False)
SCENES = mgn.make_scenes(4)


def untrained(encoders=SMALL, region_spec=None):
    torch.manual_seed(0)
    words = ("how", "many", "red", "cubes")
    config = DEALConfig(
        mgn.CLEVR, DEALSettings(encoders), region_spec or RegionSpec("scenes", 15, 4), words, ("0", "1", "no")
    )
    return DEAL(config)


def regions(count):
    rng = np.random.default_rng(count)
    return mgn.Regions(rng.normal(size=(count, 15)), rng.normal(size=(count, 4)))


every_build = pytest.mark.parametrize("encoders", [SMALL, replace(SMALL, fixed_words=True), LIKE_THE_PAPER])


@pytest.mark.parametrize("norm_first", [True, False])
def test_a_layer_is_torchs_transformer_layer(norm_first):
    ours = SelfLayer(replace(SMALL, norm_first=norm_first))
    theirs = torch.nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True, norm_first=norm_first)
    attention, change = ours.attention, ours.feed_forward.change
    theirs.self_attn.in_proj_weight.data = torch.cat([attention.query.weight, attention.key_and_value.weight])
    theirs.self_attn.in_proj_bias.data = torch.cat([attention.query.bias, attention.key_and_value.bias])
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = attention.output, change[0], change[2]
    vectors, mask = torch.randn(2, 5, 16), torch.arange(5) < torch.tensor([[5], [3]])
    expected = theirs(vectors, src_key_padding_mask=~mask)
    torch.testing.assert_close(ours(vectors, padding_bias(mask))[mask], expected[mask])


@every_build
def test_padding_changes_nothing(encoders):
    network, credits = untrained(encoders).network, torch.eye(3)
    alone = network(network.batch([[1, 2]], [regions(2)]))
    batch = network.batch([[1, 2], [1, 2, 3, 4, 4], [3]], [regions(2), regions(7), regions(0)])
    batch.features[~batch.mask] = 1e3
    padded = network(batch)
    torch.testing.assert_close(padded.logits[:1], alone.logits)
    weights = [
        weighed(network, result.both, result.visual_concepts, credits[: len(result.logits)])[1][0][
            result.both.mask[0]
        ]
        for result in (alone, padded)
    ]
    torch.testing.assert_close(*weights)
    losses = [
        network.language_decoding.reconstruction(
            result.language_embeddings.take(slice(1)), result.language.vectors[:1]
        )
        for result in (alone, padded)
    ]
    torch.testing.assert_close(*losses)


@every_build
def test_replacing_nothing_or_everything_gives_the_two_samples_outputs(encoders):
    network = untrained(encoders).network
    result = network(network.batch([[1, 2], [4, 3, 2, 1]], [regions(5), regions(2)]))
    first, second, partners = result.both, result.both.take([1, 0]), torch.tensor([1, 0])

    def fuse(vectors, mask):
        return network.fuse(vectors, mask, result.visual_concepts)

    outputs, weights = weighed(network, first, result.visual_concepts, torch.eye(3)[:2])
    for delta, expected in ((0, result.output), (1, result.output[partners])):
        replaced = torch.full_like(first.mask, delta)
        assert replaced_share(first, second, weights, replaced).tolist() == pytest.approx([delta] * 2)
        torch.testing.assert_close(fuse(*transformed(first, second, replaced)), expected)
        assert deviations(fuse, first, outputs, weights, partners, replaced[None]).max() < 1e-10


@every_build
def test_a_weight_is_the_slope_of_the_true_answers_score(encoders):
    network = untrained(encoders).network.double()
    batch = network.batch([[1, 2, 3]], [regions(2)])
    result = network(batch._replace(features=batch.features.double(), positions=batch.positions.double()))
    weights = weighed(network, result.both, result.visual_concepts, torch.tensor([[0.0, 1, 0]]))[1][0]

    def score(position, shift):
        vectors = result.both.vectors.detach().clone()
        vectors[0, position] += shift
        return (
            network.head(network.fuse(vectors, result.both.mask, result.visual_concepts))
            .sigmoid()[0, 1]
            .item()
        )

    slopes = [
        (score(position, 1e-5) - score(position, -1e-5)) / 2e-5 / result.both.vectors.shape[2]
        for position in range(len(weights))
    ]
    assert weights.tolist() == pytest.approx(slopes, rel=1e-3, abs=1e-10)
    # Layer norm hides a shift of all of a token's numbers, which would make equation 13 vanish.
    assert weights.abs().min() > 1e-9


def test_an_open_scenes_regions_hold_its_labels_edges_and_boxes():
    objects = (
        mgn.SceneObject({"name": "cat"}, box=(0, 10, 50, 20), labels={"black": 0.9, "wet": 0.2}),
        mgn.SceneObject({"name": "mat"}, box=(20, 20, 100, 40), labels=["rare"]),
    )
    facts = "cat", "mat", "black", "wet", "on >", "> on"
    found = scene_reader(mgn.read_world("gqa"), facts)(mgn.Scene(objects, edges=((0, "on", 1),)))
    assert found.features.tolist() == [[1, 0, 1, 0, 1, 0], [0, 1, 0, 0, 0, 1]]
    assert found.positions.ravel().tolist() == pytest.approx([0, 0.25, 0.5, 0.5, 0.2, 0.5, 1, 1])


def test_a_scenes_regions_hold_its_attributes_and_ranks():
    objects = [
        mgn.SceneObject({"size": "small", "color": color, "material": "metal", "shape": "cube"})
        for color in ("gray", "red")
    ]
    related = {"left": [[], [0]], "right": [[1], []], "front": [[], []], "behind": [[], []]}
    found = scene_regions(mgn.Scene(tuple(objects), related), mgn.CLEVR)
    values = [value for known in mgn.CLEVR.attributes.values() for value in known]
    assert [values[index] for index in found.features[1].nonzero()[0]] == ["small", "red", "metal", "cube"]
    assert dict(zip(mgn.CLEVR.relations, found.positions[1], strict=True)) == {
        "left": 1, "right": 0, "front": 0, "behind": 0,
    }  # fmt: skip


def test_one_bad_example_does_not_stop_the_others(tmp_path):
    odd = mgn.Scene((mgn.SceneObject({"color": "mauve"}),), {})
    examples = [
        mgn.Example("How many shiny red cubes?", SCENES[0]),
        mgn.Example(" ", SCENES[0]),
        mgn.Example("Why?", SCENES[0]),
        mgn.Example("How many?"),
        mgn.Example("How many?", odd),
        mgn.Example("How many?", image=tmp_path / "gone.png"),
        mgn.Example("How many? " * 30, mgn.Scene((), dict.fromkeys(mgn.CLEVR.relations, ()))),
    ]
    good, *bad, long = untrained().predict(examples)
    assert good.answer in ("0", "1", "no") and good.unknown_words == ("shiny",) and good.program is None
    causes = ["no words", "none of", "no scene", "mauve", "gone.png"]
    for prediction, cause in zip(bad, causes, strict=True):
        assert prediction.answer is None and cause in prediction.error
    assert long.answer and "first 47 words" in long.warning


def test_a_saved_model_opens_by_load_and_answers_alike(tmp_path):
    model = untrained()
    model.save(tmp_path)
    assert mgn.load(tmp_path).ask(SCENES[1], "how many cubes") == model.ask(SCENES[1], "how many cubes")


def test_a_model_with_a_detector_looks_at_the_image_itself(tmp_path):
    model, picture = untrained(region_spec=RegionSpec("regions", 288, 4, "parser-a")), mgn.render(SCENES[0])
    found = model.detector.regions(picture.image)
    centres = sorted(item.pixel_coords[0] / 480 for item in picture.scene.objects)
    assert sorted(found.positions[:, [0, 2]].mean(1)) == pytest.approx(centres, abs=0.04)

    Image.fromarray(picture.image).save(tmp_path / "a.png")
    (answered,) = mgn.predict(model, [mgn.Question("how many", image_filename="a.png")], images=tmp_path)
    assert answered.example.scene is None
    assert answered.prediction == model.ask(picture.image, "how many")


def test_a_source_of_the_wrong_kind_is_refused(tmp_path):
    looking = untrained(region_spec=RegionSpec("regions", 288, 4, "parser-a"))
    with pytest.raises(mgn.InputError, match="needs an image"):
        looking.ask(SCENES[0], "how many")
    with pytest.raises(mgn.InputError, match="takes no parser"):
        next(mgn.predict(looking, [], images=tmp_path, parser=mgn.SceneParser("mine")))
    mgn.write_regions(tmp_path / "store", [("1.png", regions(2)), ("2.png", regions(0))], "parser")
    with pytest.raises(mgn.InputError, match="needs parser-a's"):
        next(mgn.predict(looking, [], regions=mgn.RegionStore(tmp_path / "store")))
    with pytest.raises(mgn.InputError, match="15 features"):
        untrained().predict([mgn.Example("how", regions=mgn.Regions(np.ones((2, 7)), np.ones((2, 4))))])


@every_build
def test_equation_8_is_the_first_word_after_the_last_layer(encoders):
    network = untrained(encoders).network
    result = network(network.batch([[1, 2], [4, 3, 2]], [regions(3), regions(2)]))
    cross = network.encoders.cross
    whole = cross.tokens(result.vision, result.language)[1].vectors
    torch.testing.assert_close(cross(result.vision, result.language), whole[:, 0])


def test_four_heads_look_four_ways():
    network = untrained(replace(SMALL, heads=4, concepts=1)).network
    boxes = torch.tensor([[[0, 0.6, 0.1, 0.7], [0.5, 0.1, 0.6, 0.2]]])  # the second is right of, and above
    looks = network._direction_bias(mgn.Tokens(boxes, torch.ones(1, 2, dtype=bool)))[0] == 0
    assert looks[:, 0, 1].tolist() == [False, True, True, False] == (~looks[:, 1, 0]).tolist()


def test_the_shipped_model_answers_new_questions_of_every_kind():
    scenes = mgn.make_scenes(40, split="val", seed=5)
    questions = mgn.make_questions(scenes, 10)
    by_type = mgn.evaluate(mgn.load("deal"), questions, scenes).by_type
    assert len(by_type) == 5 and min(accuracy.value for accuracy in by_type.values()) > 0.85


def test_without_regions_the_picture_does_not_matter():
    seeing = untrained()
    blind = DEAL(replace(seeing.config, settings=DEALSettings(SMALL, regions=0)))
    for model, outcomes in ((seeing, 2), (blind, 1)):
        assert len({model.ask(SCENES[index], "how many cubes").confidence for index in (0, 1)}) == outcomes


def test_the_shipped_model_has_no_answer_where_the_interpreter_has_none():
    scenes = list(mgn.make_scenes(40, split="val", seed=5).values())
    questions = mgn.make_questions(scenes, 10)
    moved = [(one, scenes[one.image_index - 1]) for one in questions]
    failing = [
        mgn.Example(one.question, scene)
        for one, scene in moved
        if mgn.execute(one.program, scene).answer is None
    ]
    predictions = mgn.load("deal").predict(failing)
    assert (
        len(failing) > 200 and np.mean([one.answer is None and bool(one.error) for one in predictions]) > 0.95
    )


@pytest.mark.parametrize(
    ("shapes", "answer"), [("cube sphere", "red"), ("cube cube", None), ("sphere sphere", None)]
)
def test_the_cube_must_be_one(shapes, answer):
    first, second = shapes.split()
    scene = scene_of(
        [f"small red metal {first}", f"large blue rubber {second}", "small green metal cylinder"]
    )
    assert mgn.load("deal").ask(scene, "What color is the cube?").answer == answer
