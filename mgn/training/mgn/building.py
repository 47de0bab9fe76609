"""Building the model that training starts from: a new one, or an enlarged copy of an existing one."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import torch

from mgn.matching.encoders import EncoderFactory
from mgn.reasoners.mgn.inputs import vocabulary_of
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MARKERS, UNKNOWN, MGNConfig
from mgn.reasoners.paper.exact_grounding import GraphGrounding
from mgn.training.mgn.examples import TrainingExample, TrainingSet
from parsers.graphs.features import FeatureTable, spacy_vectors
from parsers.text.lexicon import INEXPRESSIBLE
from parsers.text.vectors import WordVectors
from parsers.text.words import split_words
from programs.catalogue import SPECIAL_TOKENS, Function
from programs.errors import InputError

_RARE = 8  # with a tagger, a word or a function that occurs less often gets no symbol or token
# The weights with a row for each token, and how many further rows they have for the pointers.
_TOKEN_TABLES = {
    "generator.choose_token.weight": 0,
    "generator.choose_token.bias": 0,
    "generator.constraints.permitted": 0,
    "generator.embed_action.weight": 3,
    "generator.embed_hole.weight": 2,
}


def new_model(
    config: MGNConfig,
    dataset: TrainingSet,
    vectors: WordVectors | None,
    device: str,
    encoder: EncoderFactory | None,
) -> MGN:
    """Build an untrained model. Its vocabulary, and its tokens if it has a tagger, come from ``dataset``."""
    settings, words = config.settings, sorted(_vocabulary(dataset, config))
    if vectors is not None:
        written = token_counts(dataset.with_programs)
        tokens = {"scene", *(token for token, count in written.items() if count >= _least(dataset))}
        config = replace(
            config,
            vocabulary=(*MARKERS, "<name>", *words),
            tokens=(*SPECIAL_TOKENS, *sorted(tokens)),
            vector_words=vectors.words,
        )
        model = MGN(config, device, encoder)
        assert model.network.vectors is not None
        model.network.vectors.load_state_dict(vectors.state_dict())
        return model
    config = replace(config, vocabulary=(*MARKERS, *words))
    if settings.features == "learned" or settings.encoder in ("deal", "none"):
        return MGN(config, device, encoder)
    features = spacy_vectors(settings.features, FeatureTable(config.world, 1).words)
    model = MGN(replace(config, pretrained_width=features.shape[1]), device, encoder)
    assert isinstance(model.network.grounding, GraphGrounding)
    model.network.grounding.features.vectors.copy_(features)
    return model


def grown_model(
    start: MGN, config: MGNConfig, dataset: TrainingSet, device: str, encoder: EncoderFactory | None
) -> MGN:
    """Copy ``start``, adding rows for new words and, with a tagger, for the new programs' functions.

    A new word starts with the embedding of the unknown word, which is how the model read it before.
    """
    known, tokens = start.config.vocabulary, start.config.tokens
    words = _vocabulary(dataset, config)
    if config.settings.parser == "tagger":
        words |= _answered_words(dataset, config)
        asked = Counter(item for one in dataset.with_given_programs for item in one.sketch or ())
        usual = (item for item, count in asked.items() if count >= _least(dataset))
        functions = {item.token for item in usual if not isinstance(item, int) and not _spells_word(item)}
        tokens = (*tokens, *sorted(functions.difference(tokens)))
    new = sorted(words.difference(known))
    model = MGN(replace(config, vocabulary=(*known, *new), tokens=tokens), device, encoder)
    learned, weights = start.network.state_dict(), model.network.state_dict()
    for name, grown in weights.items():
        table = learned.get(name)
        if table is None or table.shape[1:] != grown.shape[1:]:
            raise InputError("a model that is trained further can lose parts, but not gain or resize them")
        if table.shape == grown.shape:
            weights[name] = table
        elif name in _TOKEN_TABLES:
            old = len(table) - _TOKEN_TABLES[name]
            weights[name] = torch.cat([table[:old], grown[old : old + len(grown) - len(table)], table[old:]])
        else:  # a table of words, which ends in the vocabulary
            unknown = 0 if name.startswith("tagger.") else len(table) - len(known) + known.index(UNKNOWN)
            weights[name] = torch.cat([table, table[unknown].expand(len(new), -1)])
    model.network.load_state_dict(weights)
    return model


def _answered_words(dataset: TrainingSet, config: MGNConfig) -> set[str]:
    """Return the words that occur at least twice in the answered texts, and in over one in a thousand."""
    texts = {example.text for example in dataset.with_answers}
    counts = Counter(word.text for text in texts for word in split_words(text, config.lexicon.equivalents))
    return {word for word, count in counts.items() if count > max(len(texts) // 1000, 1)}


def _spells_word(function: Function) -> bool:
    """Return whether the function takes a word of the text, which a pointer should have copied."""
    return function.operation in ("filter", "exclude", "subjects", "objects", "choose", "relation")


def token_counts(examples: Iterable[TrainingExample]) -> Counter[str]:
    """Count how often each function occurs in the sketches."""
    sketches = (example.sketch or () for example in examples)
    return Counter(item.token for sketch in sketches for item in sketch if not isinstance(item, int))


def writable(dataset: TrainingSet, tokens: Collection[str]) -> TrainingSet:
    """Return ``dataset`` without the sketches that use a function which is not among ``tokens``."""
    examples = [
        example
        if all(isinstance(item, int) or item.token in tokens for item in example.sketch or ())
        else replace(example, sketch=None)
        for example in dataset.examples
    ]
    return TrainingSet(examples, dataset.world)


def _least(dataset: TrainingSet) -> int:
    return min(_RARE, 1 + len(dataset.with_programs) // 200)


def _vocabulary(dataset: TrainingSet, config: MGNConfig) -> set[str]:
    if config.settings.parser == "tagger":
        distinct = {id(example.phrases): example.phrases for example in dataset.with_programs}
        counts = Counter(word for phrases in distinct.values() for phrase in phrases for word in phrase.words)
        return {word for word, count in counts.items() if count >= _least(dataset)}
    # Answers alone cannot show that "not" or "nearest" has a program, so such words stay unknown.
    taught, asked = (
        vocabulary_of(
            {phrase for one in examples for phrase in one.phrases}, config.settings.generator.pointers
        )
        for examples in (dataset.with_programs, dataset.examples)
    )
    return taught | (asked - INEXPRESSIBLE)
