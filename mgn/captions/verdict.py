"""What a caption checker gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    text: str
    truth: bool
    probability: float


@dataclass(frozen=True)
class Verdict:
    """The ``probability`` of being true is that of the weakest claim. Unknown words were left out."""

    truth: bool
    probability: float
    claims: tuple[Claim, ...]
    unknown_words: tuple[str, ...]
    corrections: tuple[tuple[str, str], ...]  # each mended typo, as typed and as read
    warning: str | None = None  # why the verdict should not be trusted
