"""The results of checking a caption."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """One statement of a caption.

    Args:
        reason: what a false claim needs and the scene lacks, where that is why it is false.
        objects: the numbers of the objects that make it true, or that it is false of.
    """

    text: str
    truth: bool
    probability: float
    reason: str | None = None
    objects: tuple[int, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """Whether a caption is true. ``probability`` is that of its weakest claim. Unknown words are ignored."""

    truth: bool
    probability: float
    claims: tuple[Claim, ...]
    unknown_words: tuple[str, ...]
    corrections: tuple[tuple[str, str], ...]  # each corrected typo, as typed and as read
    warning: str | None = None  # why the verdict should not be trusted
