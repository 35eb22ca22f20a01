"""Who owns an item of the LangGraph store. An item has one owner or none; the first of these that applies decides.

1. The user whose id is the label after `user` or `users` in its namespace.
2. The user in whose run it was written, if their id is one of its labels.
3. The first label that is a user's id, if no label is marked as in rule 1. `FOLDER_NAMES` do not count.
4. The user in whose run it was made, until someone else writes it, and unless it has the label `shared`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote

from threadkeep.memory_store.qdrant.payloads import derived_id

SHARED = "shared"
BEFORE_A_USER = ("user", "users")
FOLDER_NAMES = frozenset(
    {SHARED, *BEFORE_A_USER, "memories", "memory", "files", "filesystem", "profile", "profiles", "preferences", "notes"}
)
"""Labels that are never taken for user ids.

Otherwise a user called "memories" would own every item under that label.
"""

_NEEDS_ESCAPE = re.compile(r"[^A-Za-z0-9_@+:-]")  # what both LangGraph and deepagents take in a label, less "~"


@dataclass(frozen=True)
class Writer:
    """What the runs that wrote an item reveal about its owner.

    Users are kept as hashes, since the item may outlive them.
    """

    named: str | None = None
    """The user of rule 2."""
    only: str | None = None
    """The user of rule 4."""


def label_of(user_id: str) -> str:
    """`ann@x.org` becomes `ann@x~2Eorg`. No two ids have the same label."""
    return _NEEDS_ESCAPE.sub(lambda found: "".join(f"~{byte:02X}" for byte in found[0].encode()), user_id)


def user_named_by(label: str) -> str:
    unescaped = unquote(label.replace("~", "%"))
    return unescaped if label_of(unescaped) == label else label


def hashed(user_id: str) -> str:
    return derived_id("owner", user_id)


def writer_after(old: Writer | None, namespace: Sequence[str], user_id: str | None) -> Writer:
    """What is known once this user, or the app outside any run, has written the item. `old` is None for a new one."""
    user = hashed(user_id) if user_id else None
    if old and old.named:
        return old
    if user_id and user_id in map(user_named_by, namespace):
        return Writer(named=user)
    is_only_writer = old is None or old.only == user
    return Writer(only=user) if is_only_writer and SHARED not in namespace else Writer()


def possible_owners(namespace: Sequence[str], writer: Writer) -> list[str]:
    """Hashes of everyone whom `owner` might name, to find a user's items by."""
    return [user for user in (*map(hashed, map(user_named_by, namespace)), writer.only) if user]


def owner(namespace: Sequence[str], writer: Writer, is_user: Callable[[str], bool]) -> str | None:
    """The hash of the item's owner."""

    def first_user(labels: Sequence[str]) -> str | None:
        named = (user_named_by(label) for label in labels if label not in FOLDER_NAMES)
        return next((hashed(user_id) for user_id in named if is_user(user_id)), None)

    marked = [label for before, label in pairwise(namespace) if before in BEFORE_A_USER and label not in FOLDER_NAMES]
    if marked:
        return first_user(marked) or writer.named or writer.only
    return writer.named or first_user(namespace) or writer.only
