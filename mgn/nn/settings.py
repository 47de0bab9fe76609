"""The sizes of DEAL's encoders."""

from dataclasses import dataclass

from programs.errors import InputError


@dataclass(frozen=True)
class EncoderSettings:
    """The sizes and architecture of DEAL's encoders.

    Args:
        width: N_d, the width of every concept vector.
        inner_width: the hidden width of each layer's feed-forward network.
        concepts: how many embeddings each region has.
        reach: words attend to one another with a learned bias for each offset up to this. With 0, as in
            the paper, only the embeddings say where a word stands.
        join_concepts: the cross-modal encoder first maps each region's concepts to one token, which makes it
            several times faster. The paper's encoder attends to every concept.
        norm_first: normalise each layer's input, which tolerates higher learning rates. LXMERT normalises
            each layer's output.
        fixed_words: the cross-modal encoder updates only the regions and the global token, which attend to
            the same word features in each layer. LXMERT updates the words too.
        given_concepts: a region's features are its concepts already, side by side in parts of equal width,
            and each embedding reads only its own part.
    """

    width: int = 48
    heads: int = 4
    inner_width: int = 96
    language_layers: int = 1
    vision_layers: int = 1
    cross_layers: int = 4
    concepts: int = 5
    reach: int = 8
    join_concepts: bool = True
    norm_first: bool = True
    dropout: float = 0.0
    fixed_words: bool = False
    given_concepts: bool = False

    def __post_init__(self) -> None:
        if min(self.width, self.heads, self.inner_width, self.cross_layers, self.concepts) < 1:
            raise InputError("width, heads, inner_width, cross_layers and concepts must be at least 1")
        if self.width % self.heads:
            raise InputError(f"the width, {self.width}, must be a multiple of the heads, {self.heads}")
        if min(self.language_layers, self.vision_layers, self.reach) < 0 or not 0 <= self.dropout < 1:
            raise InputError("layers and reach cannot be negative, and dropout runs from 0 to below 1")
