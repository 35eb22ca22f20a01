"""The caller's metadata as keywords in one indexed field.

A strict server filters only on indexed fields, and callers choose their own keys. So each key and value is stored
again as one label, and a filter looks for that label.
"""

import json
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

Scalar = str | int | float | bool | None


def label(path: str, value: Scalar) -> str:
    """A hash, so that a long value makes no long keyword. 1 and 1.0 have one label; 1, "1" and True have three."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return blake2b(json.dumps([path, value]).encode(), digest_size=12).hexdigest()


def labels_of(metadata: Mapping[str, Any]) -> list[str]:
    """Nested keys are joined by dots, and each item of a list has a label under the list's key."""
    labels, unvisited = set(), list(metadata.items())
    while unvisited:
        path, value = unvisited.pop()
        if isinstance(value, Mapping):
            unvisited += [(f"{path}.{key}", inner) for key, inner in value.items()]
        elif isinstance(value, list | tuple):
            unvisited += [(path, item) for item in value]
        else:
            labels.add(label(path, value))
    return sorted(labels)
