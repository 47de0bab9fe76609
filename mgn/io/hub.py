"""The pinned revisions of Hugging Face Hub models, and the handling of download errors."""

import errno
import os
import shutil
from pathlib import Path

# Commits are pinned, so that a change on the hub cannot change an answer.
_REVISIONS = {
    "Salesforce/blip-vqa-base": "787b3d35d57e49572baabd22884b3d5a05acf072",
    "facebook/bart-large-mnli": "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "sentence-transformers/paraphrase-mpnet-base-v2": "6cc9279c672dc57f94445ef259b28a1b736fec8f",
}


def revision_of(name: str) -> str:
    """Return the revision to pass to ``from_pretrained``. A model that is not pinned uses "main"."""
    return _REVISIONS.get(name, "main")


def is_busy(error: BaseException) -> bool:
    """Return whether the hub answered with a rate limit or a server error, which is worth a retry."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    return status == 429 or status >= 500


def check_room(megabytes: int) -> None:
    """Refuse a download that the cache's disk cannot hold, before it fills that disk."""
    from huggingface_hub import constants

    cache = Path(constants.HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free
    if free < megabytes * 10**6:
        raise _full_disk(errno.ENOSPC, f" ({megabytes:,} MB are needed, and {free // 10**6:,} MB are free)")


def _full_disk(code: int, details: str = "") -> OSError:
    from huggingface_hub import constants

    advice = "make room, or set the environment variable HF_HOME to a folder on another disk"
    message = f"{os.strerror(code)} for a pretrained model{details}; {advice}"
    return OSError(code, message, constants.HF_HUB_CACHE)


def refuse_full_disk(error: BaseException | None) -> None:
    """Raise a clear error if a full disk caused ``error``. Some hub clients keep only the message's text."""
    while error is not None:
        for code in (errno.ENOSPC, errno.EDQUOT):
            if os.strerror(code) in str(error):
                raise _full_disk(code) from None
        error = error.__cause__ or error.__context__
