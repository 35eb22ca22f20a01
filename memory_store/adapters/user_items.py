"""One user's items of the LangGraph store: exporting, importing and erasing them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from threadkeep.memory_store.adapters.items import Items, StoredItem
from threadkeep.memory_store.adapters.owners import Writer, hashed, label_of, owner, user_named_by, writer_after
from threadkeep.memory_store.checks import checked_time
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.qdrant.filters import of_user
from threadkeep.memory_store.user_records import UserRecords


def owned_by(records: UserRecords) -> list[StoredItem]:
    """Oldest first, and expired ones too."""
    is_user, user = _user_test(records), hashed(records.user_id)
    candidates = Items(records.collection).possibly_of(records.user_id)
    return [item for item in candidates if owner(item.namespace, item.writer, is_user) == user]


def erase(records: UserRecords) -> None:
    items = Items(records.collection)
    with items.lock:
        items.remove([item.id for item in owned_by(records)])


def export(records: UserRecords) -> dict[str, Any]:
    """The `items` of an export, or nothing for a user who has none."""
    rows = [_to_row(item) for item in owned_by(records) if not item.has_expired()]
    return {"items": rows} if rows else {}


def read_export(data: Mapping[str, Any]) -> list[StoredItem]:
    """The export's items, checked. Each remembers who exported it, so that `restore` can hand it to another id."""
    rows, exporter = data.get("items") or [], data.get("user_id")
    if not isinstance(rows, list):
        raise InvalidInputError("The export's `items` is not a list")
    writer = Writer(only=hashed(exporter)) if isinstance(exporter, str) else Writer()
    items = []
    for number, row in enumerate(rows):
        try:
            items.append(replace(_from_row(row), writer=writer))
        except InvalidInputError as error:
            raise InvalidInputError(f"items[{number}]: {error}") from error
    return items


def restore(records: UserRecords, exported: Sequence[StoredItem]) -> None:
    """Only adds, and nothing shared or another user's: an uploaded file must not write into their memory."""
    items, is_user, user_id = Items(records.collection), _user_test(records), records.user_id
    for item in exported:
        namespace = tuple(_relabelled(label, item.writer, user_id) for label in item.namespace)
        item = replace(item, namespace=namespace, writer=writer_after(None, namespace, user_id))
        names_another = owner(namespace, Writer(), is_user) not in (None, hashed(user_id))
        if item.has_expired() or names_another or owner(namespace, item.writer, is_user) is None:
            continue
        with items.lock:
            if not items.get([item.id]):
                items.write(item, items.embed(item))


def _relabelled(label: str, exporter: Writer, importer: str) -> str:
    user_id = user_named_by(label)
    return label_of(importer) if user_id != importer and hashed(user_id) == exporter.only else label


def _user_test(records: UserRecords) -> Callable[[str], bool]:
    """Whether an id is this user's, or that of someone who has a record or has written an item."""
    collection, items = records.collection, Items(records.collection)

    @cache
    def is_user(user_id: str) -> bool:
        return user_id == records.user_id or collection.count(of_user(user_id)) > 0 or items.has_written(user_id)

    return is_user


def _to_row(item: StoredItem) -> dict[str, Any]:
    return {
        "namespace": list(item.namespace),
        "key": item.key,
        "value": item.value,
        "created_at": item.created_at.isoformat(),
        "updated_at": item.updated_at.isoformat(),
        "index": item.index,
        "ttl": item.ttl,
        "expires_at": item.expires_at and item.expires_at.isoformat(),
    }


def _from_row(row: Any) -> StoredItem:
    from threadkeep.memory_store.adapters.item_checks import new_item  # it loads LangGraph

    if not isinstance(row, Mapping):
        raise InvalidInputError(f"An item must be an object, not {type(row).__name__}.")
    item = new_item(row.get("namespace"), row.get("key"), row.get("value"), row.get("index"), row.get("ttl"))
    times: dict[str, Any] = {
        name: checked_time(row[name]) for name in ("created_at", "updated_at", "expires_at") if row.get(name)
    }
    return replace(item, **times)
