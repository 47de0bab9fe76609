"""Migration from format 2 to format 3, in which an MGN's config names its components and its lexicon."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

_LEXICONS = Path(__file__).with_name("format_2_lexicons.json")  # format 2 kept these lists in the code
# For each calibrator: its number of features in format 2, the columns since removed, and the number added.
_PHOTO_FEATURES = {"trust_label": (35, (17, 31, 33, 34), 21), "trust_edge": (22, (), 4)}


def upgrade_config(config: dict[str, Any]) -> dict[str, Any]:
    if config.get("kind") == "photo-parser" and isinstance(config.get("settings"), dict):
        return config | {"settings": config["settings"] | {"recogniser": True}}
    if config.get("kind") != "mgn" or not isinstance(config.get("settings"), dict):
        return config
    lexicons, wording = json.loads(_LEXICONS.read_bytes()), config.get("wording")
    parser, lexicon = "rules", lexicons["rules"]
    upgraded = dict(config)
    if _has_tagger(config):
        parser, lexicon = "tagger", lexicons["tagger"]
    elif isinstance(wording, dict):
        parser, upgraded["calibration"] = "format-2", wording
        lookalikes = wording.get("lookalikes")
        lexicon["real_words"] += lookalikes if isinstance(lookalikes, list) else []
        lexicon["foreign"] = wording.get("foreign", [])
    # Only the first `everyday` model was reluctant to fall back on programs other than its likeliest.
    parts = {"parser": parser} if parser == "format-2" else {"parser": parser, "least_rival": 1e-3}
    if parser == "tagger":  # it grounded softly whatever the setting said, and answered ambiguous questions
        parts |= {"grounding": "soft", "ambiguity": "warn"}
    return upgraded | {"settings": config["settings"] | parts, "lexicon": lexicon}


def upgrade_weights(config: dict[str, Any], weights: dict[str, "Tensor"]) -> dict[str, "Tensor"]:
    """Rename and resize the weights of a photograph parser, or of an MGN with a tagger.

    The old generator read word vectors where it now reads the matcher's vectors, and treated a plural like
    any other name. The caption judge is dropped, since a caption's program now decides alone. The matcher
    gives zero weight to the two new entailment features.
    """
    if config.get("kind") == "photo-parser":
        weights = {_in_ensemble(name): _with_new_features(name, weight) for name, weight in weights.items()}
        if "usual" in weights and weights["usual"].shape[:1] == (2,):
            weights["usual"], weights["usual_gists"] = weights["usual"]
            weights["mentioned"] = weights["usual"].new_zeros(*weights["usual"].shape, 2)
        return weights
    if config.get("kind") != "mgn" or not _has_tagger(config):
        return weights
    weights = {
        name.replace("generator.read_node.", "generator.read_vector."): weight
        for name, weight in weights.items()
        if not name.startswith("judge.")
    }
    cues = weights.get("matcher.cues.read.weight")
    if cues is not None and cues.dim() == 2:
        widened = cues.new_zeros(len(cues), cues.shape[1] + 2)
        # The last input is not a word feature, and stays last.
        widened[:, :-3], widened[:, -1:] = cues[:, :-1], cues[:, -1:]
        weights["matcher.cues.read.weight"] = widened
    vocabulary, table = config["vocabulary"], weights.get("generator.embed_symbol.weight")
    if (
        table is not None
        and table.shape[:1] == (len(vocabulary),)
        and {"<plural>", "<name>"} <= set(vocabulary)
    ):
        table[vocabulary.index("<plural>")] = table[vocabulary.index("<name>")]
    return weights


def _in_ensemble(name: str) -> str:
    """Rename a weight of the single label or edge calibrator as that of an ensemble's first member."""
    trust, _, layer = name.partition(".")
    return f"{trust}.0.{layer}" if trust in _PHOTO_FEATURES else name


def _with_new_features(name: str, weight: "Tensor") -> "Tensor":
    """Give zero weight to a photograph parser's new features, and drop those for particular words.

    The new columns come before the last ones, which hold a bias or the kinds of label.
    """
    trust, _, layer = name.partition(".")
    if trust not in _PHOTO_FEATURES or layer not in ("by_kind.weight", "by_role.weight", "read.weight"):
        return weight
    count, dropped, added = _PHOTO_FEATURES[trust]
    if weight.dim() != 2 or weight.shape[1] <= count:  # loading reports the bad shape
        return weight
    kept = [column for column in range(count) if column not in dropped]
    upgraded = weight.new_zeros(len(weight), weight.shape[1] - len(dropped) + added)
    upgraded[:, : len(kept)], upgraded[:, len(kept) + added :] = weight[:, kept], weight[:, count:]
    return upgraded


def _has_tagger(config: dict[str, Any]) -> bool:
    return bool(config.get("vector_words"))
