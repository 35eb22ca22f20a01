"""The vectors of Threadkeep's own example sentences, kept on disk so that not every process works them out."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np


def cached_vectors(revision: str, texts: Sequence[str], compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Never for a user's words, which erasure could not reach here. A missing or read-only cache only costs time."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    key = sha256(json.dumps([revision, texts]).encode()).hexdigest()
    file = Path(HF_ASSETS_CACHE, "threadkeep", "examples", f"{key}.npy")
    with suppress(OSError, ValueError, EOFError):
        return np.load(file)
    vectors = compute()
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=file.parent, delete=False) as partial:
            np.save(partial, vectors)
        Path(partial.name).replace(file)
    return vectors
