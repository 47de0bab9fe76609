import json
import re
import shutil
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from mgn.perception import hub_detector
from mgn.perception.detectors import open_detector
from mgn.perception.hub_detector import HubDetector
from programs.errors import InputError
from tests.datasets.photo_samples import GQA, write_json

transformers = pytest.importorskip("transformers")

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))


def tiny_detector(folder, **backbone):
    torch.manual_seed(0)
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(depths=[1] * 4, out_indices=[1, 2, 3, 4], **backbone),
        **dict.fromkeys(("encoder_layers", "decoder_layers"), 1),
        **dict.fromkeys(("d_model", "encoder_ffn_dim", "decoder_ffn_dim"), 16),
        num_queries=20,
        num_labels=3,
        init_std=0.5,
    )
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    transformers.DetrImageProcessorPil(size={"shortest_edge": 48, "longest_edge": 64}).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return tiny_detector(tmp_path_factory.mktemp("detector"), embedding_size=4, hidden_sizes=[8] * 4)


@torch.no_grad()
def test_regions_are_the_most_confident_of_the_librarys_own_detections(detector):
    processor = transformers.DetrImageProcessorPil.from_pretrained(detector)
    model = transformers.DetrForObjectDetection.from_pretrained(detector)
    output = model(**processor(images=PICTURE, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(output, threshold=0)
    scores, best = found["scores"].topk(12)
    assert len(set(scores.tolist())) == 12
    regions = HubDetector(detector).regions(PICTURE)
    np.testing.assert_allclose(regions.positions, found["boxes"][best].clamp(0, 1), atol=1e-6)
    np.testing.assert_allclose(regions.features, output.last_hidden_state[0, best], atol=1e-5)


def test_a_checkpoint_for_timms_resnet_needs_no_timm(tmp_path, monkeypatch):
    expected = HubDetector(tiny_detector(tmp_path)).regions(PICTURE)

    def timms(name):
        name = re.sub(r"encoder\.stages\.(\d)\.layers", lambda stage: f"layer{int(stage[1]) + 1}", name)
        name = re.sub(r"layer\.(\d)\.conv\w+", lambda layer: f"conv{int(layer[1]) + 1}", name)
        name = re.sub(r"layer\.(\d)\.norm\w+", lambda layer: f"bn{int(layer[1]) + 1}", name)
        for ours, stem, shortcut in (("convolution", "conv1", 0), ("normalization", "bn1", 1)):
            name = name.replace(f"embedder.embedder.{ours}", stem)
            name = name.replace(f"shortcut.{ours}", f"downsample.{shortcut}")
        return name

    weights = tmp_path / "model.safetensors"
    save_file({timms(name): tensor for name, tensor in load_file(weights).items()}, weights)
    config = json.loads((tmp_path / "config.json").read_text())
    write_json(tmp_path / "config.json", config | {"backbone_config": None, "backbone": "resnet50"})
    monkeypatch.setitem(hub_detector._RESNET_DEPTHS, "resnet50", [1] * 4)
    np.testing.assert_allclose(HubDetector(str(tmp_path)).regions(PICTURE).features, expected.features)


def test_a_name_too_long_for_a_path_is_refused():
    with pytest.raises(InputError, match="cannot be loaded as a detector"):
        open_detector("x" * 300).regions(PICTURE)


def test_pickled_damaged_or_partial_weights_are_refused(detector, tmp_path):
    shutil.copytree(detector, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file({name: tensor for name, tensor in weights.items() if "bbox" not in name}, path)
    with pytest.raises(InputError, match="lacks weights such as bbox"):
        HubDetector(str(tmp_path)).regions(PICTURE)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="cannot be loaded as a detector"):
        HubDetector(str(tmp_path)).regions(PICTURE)
    path.unlink()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        HubDetector(str(tmp_path)).regions(PICTURE)


def test_a_missing_extra_says_what_to_install(detector, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    lazy = HubDetector(detector)
    with pytest.raises(InputError, match=r"pip install 'mgn\[transformers\]'"):
        lazy.regions(PICTURE)


def test_gqa_goes_from_photographs_through_training_to_a_score(detector, cli, tmp_path):
    images, store, model = tmp_path / "images", tmp_path / "store", tmp_path / "model"
    images.mkdir()
    PICTURE.save(images / "n1.jpg")
    PICTURE.rotate(180).save(images / "2354786.jpg")
    questions = ["--questions", write_json(tmp_path / "questions.json", GQA)]
    assert cli("data", "regions", "--images", images, "--detector", detector, "--out", store).exit_code == 0
    assert cli("data", "check", *questions, "--regions", store).exit_code == 0
    steps = ["--set", "easiest.steps=0", "--set", "short.steps=0", "--set", "all.steps=30"]
    training = [*questions, "--val-questions", questions[1], "--regions", store, *steps, "--out", model]
    assert cli("train", "deal", *training).exit_code == 0
    stored, seen = (
        json.loads(cli("eval", *questions, *source, "--model", model, "--json").stdout)
        for source in (["--regions", store], ["--images", images])
    )
    assert (stored["source"], stored["right"], stored["total"]) == ("regions", 3, 3)
    assert seen == stored | {"source": "pixels"}
