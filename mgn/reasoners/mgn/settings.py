"""MGN's settings, and the configuration that a model folder stores."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mgn.nn.settings import EncoderSettings
from parsers.text.lexicon import Lexicon, rule_lexicon
from programs.errors import InputError
from programs.generator.settings import GeneratorSettings
from programs.world import World

KIND = "mgn"
UNKNOWN = "<unknown>"
# The first symbols of every vocabulary.
MARKERS = ("<pad>", UNKNOWN, "<mention>", "<plural>", "<spatial>", "<matching>")

OffsetTable = dict[str, dict[str, float]]  # a text's word → a scene's word → an offset to the log-odds

_SMALL_DEAL = EncoderSettings(
    width=32, heads=4, inner_width=64, language_layers=2, vision_layers=1, cross_layers=2, concepts=2
)


@dataclass(frozen=True)
class MGNSettings:
    """The architecture and inference settings of an MGN model.

    Args:
        encoder: the network before Sinkhorn: a graph network, or DEAL's encoders. With "none" there
            is no graph at all. "custom" is the caller's, from ``train(encoder=...)``.
        features: where word vectors come from. With the parser "rules": "learned", or an installed
            spaCy pipeline. With "tagger": an MGN that has word vectors, or hub encoders joined by "+".
        node_width: D of equation 1. The joint vector is twice as wide.
        capacity: with exact grounding, how many nodes of the text may share one node of the scene.
        sinkhorn_iterations: with 0, each row of the correspondence is a plain softmax.
        nodes: give the generator each mention's matched vector, besides the joint vector.
        beam: how many programs to try when the likeliest one is uncertain or fails on the scene.
        deal: the sizes of DEAL's encoders, if they are chosen.
        grounding: with "soft", the matcher decides what the program's words mean. With "exact" (the paper's),
            words match only equal labels, and the matching only feeds the generator. With the parser "rules",
            the encoder "none" and spaCy's features imply exact grounding.
        consensus_rounds: how many links deep soft grounding refines a mention.
        least_support: a step that presupposes its objects, such as ``the``, fails unless its probability
            of having a value is above this.
        entailments: the source of a tagger model's entailment tables: an MGN that has such tables,
            or an NLI model on the hub.
        vector_width, tagger_width: the widths of the word vectors and of the tagger's LSTM.
        parser: "rules" finds the words that the world lists, as in the paper. "tagger" learns to read any
            words. "format-2" is the parser of migrated folders of the first `everyday` model.
        fusion: with soft grounding, give the generator h_st. With exact grounding it always gets it.
        least_rival: the probability, relative to the likeliest program, that another needs to replace it.
            Without this floor, a question that has no answer would get the answer of some other question.
        ambiguity: how to treat a question whose answer depends on which object "the X" means. With "warn" it
            gets the answer with the most weight, as GQA expects, and a warning.
        soft_deal: whether DEAL's encoders follow `grounding`. It is set when they are chosen; older models
            lack it, and use exact grounding with them.
    """

    encoder: Literal["gin", "gcn", "deal", "none", "custom"] = "gin"
    features: str = "learned"
    feature_width: int = 48
    node_width: int = 50
    capacity: float = 2.0
    sinkhorn_iterations: int = 3
    nodes: bool = True
    beam: int = 10
    generator: GeneratorSettings = field(default_factory=GeneratorSettings)
    deal: EncoderSettings = _SMALL_DEAL
    grounding: Literal["exact", "soft"] = "exact"
    consensus_rounds: int = 6
    least_support: float = 0.5
    vector_width: int = 112
    tagger_width: int = 96
    parser: Literal["rules", "tagger", "format-2"] = "rules"
    fusion: bool = False
    least_rival: float = 0.3
    entailments: str = "gqa"
    ambiguity: Literal["refuse", "warn"] = "refuse"
    soft_deal: bool = False

    def __post_init__(self) -> None:
        if min(self.feature_width, self.node_width, self.beam) < 1:
            raise InputError("feature_width, node_width and beam must be at least 1")
        if not 0.01 <= self.capacity <= 1e6 or self.sinkhorn_iterations < 0:
            raise InputError("capacity must be 0.01 to 1e6, and sinkhorn_iterations cannot be negative")
        if self.consensus_rounds < 0 or not 0 <= self.least_support < 1:
            raise InputError("consensus_rounds cannot be negative, and least_support is from 0 to under 1")
        if min(self.vector_width, self.tagger_width) < 1:
            raise InputError("vector_width and tagger_width must be at least 1")
        if max(self.beam, self.sinkhorn_iterations) > 1000:
            raise InputError("beam and sinkhorn_iterations can be at most 1000")
        fits_tagger = self.grounding == "soft" and self.generator.pointers and not self._is_exact_deal
        if self.parser == "tagger" and not fits_tagger:
            raise InputError(
                "the tagger needs soft grounding and pointers, and also soft_deal if the encoder is DEAL's"
            )

    @property
    def _is_exact_deal(self) -> bool:
        return self.encoder == "deal" and not self.soft_deal

    @property
    def is_soft(self) -> bool:
        """Whether the matcher decides what words mean."""
        has_graphs = self.encoder != "none" and not self._is_exact_deal and self.features == "learned"
        return self.parser == "tagger" or (self.grounding == "soft" and has_graphs)


@dataclass(frozen=True)
class Calibration:
    """The statistics and weights of the confidence model. See `confidence`.

    Args:
        functions: for each significant word, the traits of which a program must have one to cover it.
        cues: for each operation, the words of which a sentence needs one to call for it.
        followers: for each word, the words that followed it in training, separated by spaces.
        weights: the fitted weights of the logistic regression on `ConfidenceFeatures`, if any.
        least_confidence: an answer with a lower confidence gets a warning.
    """

    functions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cues: dict[str, tuple[str, ...]] = field(default_factory=dict)
    followers: dict[str, str] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    least_confidence: float = 0.9


@dataclass(frozen=True)
class Entailments:
    """Entailment tables. A word's entry lists what it implies, in percent: "dog 98,animal 95".

    Args:
        labels: for names and attributes.
        relations: for prepositions, and for verbs by their infinitives.
        infinitives: the infinitives of the verb forms that no suffix rule finds.
    """

    labels: dict[str, str] = field(default_factory=dict)
    relations: dict[str, str] = field(default_factory=dict)
    infinitives: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class MGNConfig:
    """Everything that a model folder stores, apart from the weights.

    Args:
        world: the world in whose language the generator writes, also used for scenes that fit no other.
        zero_shot: false once the model was tuned, or trained on our grammar, which also generates a test.
        provenance: the command, recipe, data and seed of each training that the weights went through.
        tokens: the functions that the generator writes, in weight order. By default the world's.
        vector_words: the words that have vectors of their own.
        label_counts, relation_counts: how often the training graphs have each word.
        other_worlds: a scene that belongs to one of these is answered in that world's own functions.
        label_offsets, relation_offsets: what tuning has taught the matcher; see `WordOffsets`.
    """

    world: World
    settings: MGNSettings
    vocabulary: tuple[str, ...]
    pretrained_width: int | None = None
    zero_shot: bool = True
    provenance: tuple[dict[str, Any], ...] = ()
    tokens: tuple[str, ...] = ()
    vector_words: tuple[str, ...] = ()
    label_counts: dict[str, int] = field(default_factory=dict)
    relation_counts: dict[str, int] = field(default_factory=dict)
    other_worlds: tuple[World, ...] = ()
    lexicon: Lexicon = field(default_factory=rule_lexicon)
    calibration: Calibration = field(default_factory=Calibration)
    entailments: Entailments = field(default_factory=Entailments)
    label_offsets: OffsetTable = field(default_factory=dict)
    relation_offsets: OffsetTable = field(default_factory=dict)

    @property
    def worlds(self) -> tuple[World, ...]:
        """In the order in which they are tried on a scene."""
        return (*self.other_worlds, self.world)
