"""Distilling entailments, with an NLI model whose scores are given."""

from dataclasses import replace

import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

import mgn
from mgn.reasoners.mgn.entailment import parse_entry
from mgn.reasoners.mgn.settings import Entailments
from mgn.training.mgn import entailments
from mgn.training.mgn.wordnet import WordNet
from parsers.text.vectors import WordVectors
from tests.reasoners.test_trust import graph

WORDS = ("dog", "puppy", "cat", "guy", "hat", "head", "beagle", "animal")
SCENES = [graph(["dog", "cat", "hat", "head"], (2, "on", 3), (0, "chasing", 1))] * 20


def distilled(monkeypatch, score):
    try:
        WordNet()
    except mgn.InputError:
        pytest.skip("WordNet is not installed")
    vectors = WordVectors(WORDS, 4)
    vectors.table.fill_(100)  # so each word is proposed for each other
    monkeypatch.setattr(entailments, "_judge", lambda _, pairs, *rest: [score(*pair[1:]) for pair in pairs])
    tables = entailments.entailments_of(
        "an/nli-model", SCENES, vectors, replace(mgn.OPEN, loose_plurals=True)
    )
    return {
        word: {other for other, p in parse_entry(entry).items() if p > 0.5}
        for word, entry in tables.labels.items()
    }


def test_the_nli_model_chooses_among_wordnets_senses(monkeypatch):
    implied = distilled(monkeypatch, lambda premise, conclusion: 0.0 if conclusion == "guy" else 0.82)
    assert {"animal"} == implied["cat"] & set(WORDS)  # WordNet also has "cat" for "guy"
    assert "dog" in implied["puppy"] and "puppy" not in implied["dog"]


def test_a_part_is_not_its_whole_however_sure_the_nli_model_is(monkeypatch):
    implied = distilled(monkeypatch, lambda premise, conclusion: 1.0)
    assert "head" not in implied["hat"] and "dog" in implied["cat"]


def test_the_entailment_class_is_found_by_its_name(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    names = {0: "neutral", 1: "ENTAILMENT", 2: "contradiction"}
    model = BertForSequenceClassification(BertConfig(vocab_size=len(tokens), id2label=names, **sizes))
    with torch.no_grad():
        model.classifier.bias.copy_(torch.tensor([0.0, 9.0, 0.0]))
    model.save_pretrained(tmp_path)
    BertTokenizer(vocab={token: row for row, token in enumerate(tokens)}).save_pretrained(tmp_path)
    (score,) = entailments._judge(str(tmp_path), [entailments.Pair("n", "a", "b")], {"n": "{}"}, False)
    assert score > 0.99


def test_a_label_implies_what_questions_often_call_it():
    sayings = (
        [("name", "faucet", "faucet")] * 90 + [("name", "faucet", "tap")] * 9 + [("name", "faucet", "sink")]
    )
    tables = entailments.with_sayings(Entailments({"faucet": "fixture 90"}), sayings)
    assert parse_entry(tables.labels["faucet"]).keys() == {"fixture", "tap"}
