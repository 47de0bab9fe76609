import json
import math
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load, save

from mgn.io.model_folder import CONFIG, WEIGHTS
from programs.errors import InputError
from tests.fuzz.model_folders import KINDS, open_model, sound_folder, use

REMEDY = "; copy or train the model again$"


@pytest.fixture
def folder(kind, tmp_path, tmp_path_factory):
    return shutil.copytree(sound_folder(kind, tmp_path_factory.getbasetemp()), tmp_path / "model")


def setting(path, value):
    """A change to the config."""

    def change(data):
        part = config = json.loads(data)
        *parents, name = path.split(".")
        for parent in parents:
            part = part[parent]
        part[name] = value
        return json.dumps(config).encode()

    return change


def first_matrix(alter):
    """A change to the weights."""

    def change(data):
        weights = load(data)
        name = min(name for name, tensor in weights.items() if tensor.dim() == 2)
        return save(
            {
                key: value
                for key, value in (weights | {name: alter(weights[name])}).items()
                if value is not None
            }
        )

    return change


def assert_refused(kind, path, change, message):
    path.unlink() if change is None else path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message) as caught:
        open_model(kind, path.parent)
    assert str(caught.value).startswith(str(path.parent))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (CONFIG, None, "config.json: is missing"),
        (CONFIG, lambda data: data[:100], "config.json: .*truncated"),
        (CONFIG, lambda data: b"[" * 5000, "config.json: .*"),
        (CONFIG, setting("settings", []), r"Expected `object`, got `array` - at `\$.settings`"),
        (CONFIG, setting("format_version", 0), "there is no format 0"),
        (CONFIG, setting("format_version", "1"), r"\$.format_version`"),
        (WEIGHTS, None, "weights.safetensors: is missing"),
        (WEIGHTS, lambda data: data[:-1], "damaged or cut short .*"),
        (WEIGHTS, lambda data: b"version https://git-lfs.github.com/spec/v1\n", "damaged or cut short .*"),
        (WEIGHTS, first_matrix(lambda tensor: None), "but the file has nothing"),
        (WEIGHTS, first_matrix(lambda tensor: tensor[0, :1].clone()), r"but the file has float \[1\]"),
        (WEIGHTS, first_matrix(torch.Tensor.int), "but the file has int32 .*"),
        (WEIGHTS, first_matrix(lambda tensor: tensor * math.nan), "holds NaN.*"),
        (WEIGHTS, first_matrix(lambda tensor: tensor + 1e38), "impossible numbers"),
    ],
)
def test_damage_to_any_kind_says_what_to_do(kind, folder, file, change, cause):
    assert_refused(kind, folder / file, change, cause + REMEDY)


@pytest.mark.parametrize("kind", KINDS)
def test_a_newer_format_asks_for_an_upgrade(kind, folder):
    assert_refused(kind, folder / CONFIG, lambda data: b'{"format_version": 9}', "format 9.*upgrade mgn")


@pytest.mark.parametrize(
    ("kind", "path", "value", "cause"),
    [
        ("mgn", "settings.generator.layers", 10**6, "too small for the sizes in the config"),
        ("mgn", "settings.generator.layers", 10**12, "no setting goes beyond"),
        ("mgn", "settings.feature_width", 10**6, "too small for the sizes"),
        ("mgn", "settings.node_width", 5, "the config needs float"),
        ("mgn", "settings.beam", 10**6, "at most 1000"),
        ("mgn", "pretrained_width", -1, "sizes in the config"),
        ("mgn", "vocabulary", [], "lacks its markers"),
        ("mgn", "vocabulary", ["a", "a"], "'a' in the vocabulary"),
        ("mgn", "tokens", ["count", "exist"], "lack the function scene"),
        ("mgn", "world.aliases", {"": "cat"}, "no letter or digit"),
        ("deal", "settings.encoders.cross_layers", 10**6, "too small for the sizes"),
        ("deal", "settings.encoders.reach", 10**30, "no setting goes beyond"),
        ("deal", "region_spec.features", 10**6, "too small for the sizes"),
        ("deal", "vocabulary", [], "the config needs float"),
        ("deal", "answers", ["", "1"], "'' in the answers"),
        ("caption-truth", "settings.feature_width", 50_000, "too small for the sizes"),
        ("caption-truth", "settings.sinkhorn_iterations", 10**6, "from 0 to 1000"),
        ("parser", "settings.attributes", {}, "need size and color"),
        ("parser", "settings.radii", [0.7], "each size needs a radius"),
        ("parser", "settings.viewpoint.size", [10**6, 10**6], "multiples of 32"),
        ("parser", "settings.viewpoint.focal_length", 0, "must look down on the ground"),
    ],
)
def test_impossible_settings(kind, folder, path, value, cause):
    assert_refused(kind, folder / CONFIG, setting(path, value), f"{cause}.*{REMEDY}")


@pytest.mark.parametrize("kind", ["mgn"])
def test_a_blank_word_in_the_lexicon_changes_no_answer(kind, folder):
    expected = use(kind, open_model(kind, folder))
    config = (folder / CONFIG).read_bytes()
    grammar = json.loads(config)["lexicon"]["grammar"]
    (folder / CONFIG).write_bytes(setting("lexicon.grammar", ["", *grammar])(config))
    assert use(kind, open_model(kind, folder)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_config_saved_by_an_editor_and_weights_in_another_precision(kind, folder):
    expected = use(kind, open_model(kind, folder))
    (folder / CONFIG).write_text((folder / CONFIG).read_text(), encoding="utf-8-sig", newline="\r\n")
    (folder / WEIGHTS).write_bytes(first_matrix(torch.Tensor.double)((folder / WEIGHTS).read_bytes()))
    assert use(kind, open_model(kind, folder)) == expected


def test_a_bert_that_is_not_saved_does_not_count_against_the_weights(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = transformers.BertConfig(
        vocab_size=300_000, hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
    )
    transformers.BertModel(sizes).save_pretrained(tmp_path / "bert")
    transformers.BertTokenizer(vocab={"[UNK]": 0}).save_pretrained(tmp_path / "bert")
    small = open_model("deal", sound_folder("deal", tmp_path))
    settings = replace(small.config.settings, bert=str(tmp_path / "bert"))
    type(small)(replace(small.config, settings=settings, vocabulary=())).save(tmp_path / "model")
    assert open_model("deal", tmp_path / "model").config.settings == settings


def test_damage_that_leaves_plausible_numbers_is_refused(tmp_path):
    folder = sound_folder("mgn", tmp_path)
    open_model("mgn", folder).save(folder)
    assert_refused(
        "mgn",
        folder / WEIGHTS,
        lambda data: data[:-256] + bytes(256),
        f"its checksum does not match its contents{REMEDY}",
    )
