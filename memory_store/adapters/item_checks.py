"""Checks on what is handed to the LangGraph store, and the limits on its size."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import InvalidNamespaceError

from threadkeep.memory_store.adapters.items import Namespace, StoredItem, expiry
from threadkeep.memory_store.checks import checked_metadata, checked_text, shown
from threadkeep.memory_store.errors import InvalidInputError

MAX_VALUE_CHARS = 1_000_000
MAX_LABELS = 16
MAX_NAME_CHARS = 4_096
"""For a key, a label or a path in `index=`. An escaped user id can be twelve times as long as the id."""
MAX_INDEX_PATHS = 64
MAX_TTL_MINUTES = 100 * 365 * 24 * 60


class NamespaceError(InvalidInputError, InvalidNamespaceError):
    """Also LangGraph's own error for this, which callers of any store may catch."""


def new_item(namespace: object, key: object, value: Any, index: Any, ttl: Any) -> StoredItem:
    labels, name = checked_namespace(namespace), checked_name(key, "key")
    if not labels or labels[0] == "langgraph":
        raise NamespaceError('A namespace must have a label, and cannot begin with "langgraph".')
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"An item's value must be a dict, not {type(value).__name__}.")
    try:
        value = checked_metadata(value, MAX_VALUE_CHARS)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace("The metadata", "The item's value", 1)) from error
    if ttl is not None and (type(ttl) not in (int, float) or not 0 < ttl <= MAX_TTL_MINUTES):
        raise InvalidInputError(f"ttl must be a number of minutes above 0 and up to 100 years, not {shown(ttl)}.")
    now = datetime.now(UTC)
    item = StoredItem(
        namespace=labels,
        key=name,
        value=value,
        created_at=now,
        updated_at=now,
        index=_checked_index(index),
        ttl=ttl,
        expires_at=expiry(ttl),
    )
    item.passages()  # refuses too many
    return item


def checked_namespace(namespace: object) -> Namespace:
    if not isinstance(namespace, tuple | list):
        raise NamespaceError(f"A namespace must be a tuple of labels, not {shown(namespace)}.")
    if len(namespace) > MAX_LABELS:
        raise NamespaceError(f"The namespace has {len(namespace):,} labels; the limit is {MAX_LABELS}.")
    for label in namespace:
        if not isinstance(label, str) or not label or "." in label:
            raise NamespaceError(
                f"A label must be text without a dot, not {shown(label)}. For a user's id, use store.label(user_id)."
            )
    return tuple(checked_name(label, "label") for label in namespace)


def checked_name(name: Any, what: str) -> str:
    """Names are compared exactly, so a bad one is refused: tidying it could merge two items."""
    if checked_text(name, what, MAX_NAME_CHARS) != name:
        raise InvalidInputError(f"The {what} {shown(name)} holds a NUL or a lone surrogate.")
    return name


def checked_page(offset: int, limit: int) -> slice:
    if not all(isinstance(number, int) and number >= 0 for number in (offset, limit)):
        raise InvalidInputError(f"offset and limit must be whole numbers from 0 up, not {shown((offset, limit))}.")
    return slice(offset, offset + limit)


def _checked_index(index: Any) -> Any:
    if index is None or index is False:
        return index
    if not isinstance(index, list | tuple) or len(index) > MAX_INDEX_PATHS:
        raise InvalidInputError(f"index must be False or a list of up to {MAX_INDEX_PATHS} paths, not {shown(index)}.")
    return [checked_name(path, "path in index=") for path in index]
