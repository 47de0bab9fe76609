"""What a caption checker gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """``reason`` names what a false claim needs and the scene lacks, where that is why it is false."""

    text: str
    truth: bool
    probability: float
    reason: str | None = None


@dataclass(frozen=True)
class Verdict:
    """The ``probability`` of being true is that of the weakest claim. Unknown words were left out."""

    truth: bool
    probability: float
    claims: tuple[Claim, ...]
    unknown_words: tuple[str, ...]
    corrections: tuple[tuple[str, str], ...]  # each mended typo, as typed and as read
    warning: str | None = None  # why the verdict should not be trusted
